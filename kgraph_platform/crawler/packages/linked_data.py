"""The classifier: elements as OSLC JSON-LD nodes, each in its package, and back again."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from kgraph_platform.model.elements import Edge, Element, Node, type_of
from kgraph_platform.registry.definitions import Registry

ELEMENT_ID = "kgraph:elementId"
EVIDENCE = "kgraph:evidence"
RECORD = "kgraph:inferredFrom"
ELEMENT_CLASS = "kgraph:Element"
_OWN_KEYS = ("kgraph:", "attribute:", "link:", "dcterms:title", "@id", "@type")

JsonNode = dict[str, Any]
NodeEvidence = dict[str, Any]
"""What one source says of a node: its `attributes`, and as `links` its edges by type and target."""


def iri(element_id: str) -> str:
    return f"urn:robos:{element_id}"


def package_of(element_id: str, registry: Registry) -> str:
    entity = registry.entities.get(type_of(element_id))
    return entity.package if entity else "core-platform"


def evidence_by_node(elements: Iterable[Element]) -> dict[str, NodeEvidence]:
    said: dict[str, NodeEvidence] = defaultdict(dict)
    for element in elements:
        if isinstance(element, Node):
            said[element.id]["attributes"] = element.attributes
        else:
            links = said[element.source_id].setdefault("links", {})
            links.setdefault(element.type, {})[element.target_id] = element.attributes
    return {element_id: evidence for element_id, evidence in said.items() if "attributes" in evidence}


def elements_of(element_id: str, evidence: NodeEvidence) -> Iterator[Element]:
    yield Node(element_id, type_of(element_id), evidence["attributes"])
    for relationship, targets in evidence.get("links", {}).items():
        for target_id, attributes in targets.items():
            yield Edge.between(element_id, relationship, target_id, attributes)


def json_node(element_id: str, by_source: Mapping[str, NodeEvidence], registry: Registry) -> JsonNode:
    """What the sources say together, without the evidence."""
    entity = type_of(element_id)
    node: JsonNode = {"@id": iri(element_id), "@type": [f"type:{entity}", ELEMENT_CLASS]}
    attributes: dict[str, Any] = {}
    links: dict[str, set[str]] = defaultdict(set)
    # The first source's value counts. Hundreds of sources may share a node, so this loop does little.
    for source in sorted(by_source, reverse=True):
        attributes |= by_source[source]["attributes"]
        if "links" in by_source[source]:
            for relationship, targets in by_source[source]["links"].items():
                links[relationship].update(targets)
    node |= {
        f"attribute:{name}": value for name, value in attributes.items() if not name.startswith("kgraph.")
    }
    name_attribute = registry.entities[entity].name_attribute if entity in registry.entities else ""
    node["dcterms:title"] = str(node.get(f"attribute:{name_attribute}", element_id))
    node[ELEMENT_ID] = element_id
    return node | {f"link:{name}": list(map(iri, sorted(targets))) for name, targets in links.items()}


def annotations_of(node: JsonNode) -> JsonNode:
    """What a person added to a node."""
    added = {key: value for key, value in node.items() if not key.startswith(_OWN_KEYS)}
    types = node.get("@type", [])
    types = [types] if isinstance(types, str) else types
    if added_types := [name for name in types if not name.startswith(("type:", "kgraph:"))]:
        added["@type"] = added_types
    return added

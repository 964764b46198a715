"""The SHACL gate: nothing is emitted that a W3C SHACL engine has not seen and passed."""

from collections.abc import Mapping

import msgspec
import shacl_rust

from kgraph_platform.crawler.packages.linked_data import (
    ELEMENT_CLASS,
    JsonNode,
    evidence_by_node,
    iri,
    json_node,
)
from kgraph_platform.errors import KgraphError
from kgraph_platform.model.elements import Edge, Element
from kgraph_platform.registry.definitions import Registry
from kgraph_platform.registry.generate.linked_data import PREFIXES, json_ld_context, shacl_shapes

# JSON-LD silently drops a node that it cannot read, and an empty graph fits every shape. This shape fails
# unless the engine sees every node.
_NODE_COUNT = """
kgraph:nodeCount a sh:NodeShape ; sh:targetNode {counted} ;
  sh:property [ sh:path [ sh:inversePath rdf:type ] ; sh:minCount {count} ; sh:maxCount {count} ] .
"""
_ELEMENT_CLASS_IRI = ELEMENT_CLASS.replace("kgraph:", PREFIXES["kgraph"])


def violations(nodes: list[JsonNode], registry: Registry) -> dict[str, str]:
    """Why each failing node fails, by its IRI."""
    if not nodes:
        raise KgraphError("The SHACL gate was given an empty graph, which proves nothing.")
    shapes = _shapes_for(nodes, registry) + _NODE_COUNT.format(counted=ELEMENT_CLASS, count=len(nodes))
    # With the context first, the engine need not hold the whole document back.
    document = msgspec.json.encode({"@context": json_ld_context(registry), "@graph": nodes}).decode()
    # The index halves the engine's time and memory.
    report = shacl_rust.validate(document, shapes, data_format="jsonld", experimental_index=True)
    found: dict[str, str] = {}
    for result in report["results"]:
        node = result["focusNode"].strip("<>")
        if node == _ELEMENT_CLASS_IRI:
            raise KgraphError(f"The SHACL engine did not see all {len(nodes)} nodes, so none was emitted.")
        path = result.get("resultPath", "").strip("<>").rpartition(":")[2]
        constraint = (
            result["sourceConstraintComponent"].rpartition("#")[2].removesuffix("ConstraintComponent>")
        )
        reason = f"{path} breaks the constraint {constraint}"
        # The engine reports in no fixed order, and a node's reason should not change between crawls.
        found[node] = min(reason, found.get(node, reason))
    return found


def _shapes_for(nodes: list[JsonNode], registry: Registry) -> str:
    """The shapes of the types that occur. Reading the others would be most of the work for a small source."""
    types = {name for node in nodes for name in node["@type"]}
    entities = {name: entity for name, entity in registry.entities.items() if f"type:{name}" in types}
    return shacl_shapes(registry.model_copy(update={"entities": entities}))


def admit(elements: Mapping[str, Element], registry: Registry) -> tuple[dict[str, Element], dict[str, str]]:
    """The elements that pass, and the reason for each node that is held back with its edges."""
    by_node = evidence_by_node(elements.values())
    nodes = [json_node(key, {"": evidence}, registry) for key, evidence in by_node.items()]
    failed = violations(nodes, registry) if nodes else {}
    held = {element_id: failed[iri(element_id)] for element_id in by_node if iri(element_id) in failed}
    passed = by_node.keys() - held.keys()

    def passes(element: Element) -> bool:
        ends = (element.source_id, element.target_id) if isinstance(element, Edge) else (element.id,)
        return passed.issuperset(ends)

    return {key: element for key, element in elements.items() if passes(element)}, held

"""The SHACL gate: nothing is emitted that a W3C SHACL engine has not seen and passed."""

from collections.abc import Mapping
from functools import partial

import msgspec
from shacl import Shapes

from kgraph_platform.crawler.packages.linked_data import ELEMENT_CLASS, JsonNode, iri, json_node, testimonies
from kgraph_platform.errors import KgraphError
from kgraph_platform.model.elements import Edge, Element
from kgraph_platform.registry.definitions import Registry
from kgraph_platform.registry.generate.linked_data import PREFIXES, json_ld_context, shacl_shapes

# JSON-LD drops a node that it cannot read, in silence, and an empty graph fits every shape. So it counts.
_CENSUS = """
kgraph:census a sh:NodeShape ; sh:targetNode {counted} ;
  sh:property [ sh:path [ sh:inversePath rdf:type ] ; sh:minCount {count} ; sh:maxCount {count} ] .
"""


def violations(nodes: list[JsonNode], registry: Registry) -> dict[str, str]:
    """Why each failing node fails, by its IRI."""
    if not nodes:
        raise KgraphError("The SHACL gate was given an empty graph, which proves nothing.")
    shapes = Shapes.from_turtle(
        shacl_shapes(registry) + _CENSUS.format(counted=ELEMENT_CLASS, count=len(nodes))
    )
    # With the context first, the engine need not hold the whole document back.
    document = msgspec.json.encode({"@context": json_ld_context(registry), "@graph": nodes})
    found: dict[str, str] = {}
    for result in shapes.validate_text(document.decode(), "jsonld").results:
        if result.root_shape and result.root_shape.strip("<>") == f"{PREFIXES['kgraph']}census":
            raise KgraphError(f"The SHACL engine did not see all {len(nodes)} nodes, so none was emitted.")
        path = (result.path or "").strip("<>").rpartition(":")[2]
        constraint = result.component.removesuffix("ConstraintComponent")
        found.setdefault(result.focus_node.strip("<>"), f"{path} breaks the constraint {constraint}")
    return found


def admit(elements: Mapping[str, Element], registry: Registry) -> tuple[dict[str, Element], dict[str, str]]:
    """The elements that pass, and the reason for each node that is held back with its edges."""
    said = testimonies(elements.values())
    as_json = partial(json_node, registry=registry)
    failed = violations([as_json(key, {"": each}) for key, each in said.items()], registry) if said else {}
    held = {element_id: failed[iri(element_id)] for element_id in said if iri(element_id) in failed}
    passed = said.keys() - held.keys()
    return {
        key: each
        for key, each in elements.items()
        if (
            each.source_id in passed and each.target_id in passed if isinstance(each, Edge) else key in passed
        )
    }, held

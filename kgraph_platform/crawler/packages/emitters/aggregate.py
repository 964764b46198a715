"""Every package's nodes in one document."""

from typing import Any

from kgraph_platform.crawler.packages import Packages
from kgraph_platform.crawler.packages.files import FORMAT_VERSION, document_text, node_text, write_atomically
from kgraph_platform.crawler.packages.linked_data import EVIDENCE, JsonNode
from kgraph_platform.crawler.packages.package import remembered
from kgraph_platform.registry.generate.linked_data import json_ld_context


@remembered
def _text(node: JsonNode) -> bytes:
    return node_text({key: value for key, value in node.items() if key != EVIDENCE})


def _write_aggregate(packages: Packages) -> None:
    context: dict[str, Any] = json_ld_context(packages.registry)
    for _, package in sorted(packages.by_id.items()):
        context = package.head.get("@context", {}) | context
    head = {
        "@context": context,
        "@id": "urn:robos:knowledge-graph",
        "@type": "oslc:ServiceProviderCatalog",
        "dcterms:title": "Knowledge graph",
        "kgraph:formatVersion": FORMAT_VERSION,
    }
    content = document_text(head, list(map(_text, packages.nodes())))
    write_atomically(packages.folder / "knowledge-graph.jsonld", content)


EMITTERS = [_write_aggregate]

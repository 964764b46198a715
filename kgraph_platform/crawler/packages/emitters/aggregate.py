"""Every package's nodes in one document."""

from typing import Any

from kgraph_platform.crawler.packages import FORMAT_VERSION, NODES, Packages, json_ld_bytes, write_atomically
from kgraph_platform.crawler.packages.linked_data import EVIDENCE
from kgraph_platform.registry.generate.linked_data import json_ld_context


def _write_aggregate(packages: Packages) -> None:
    context: dict[str, Any] = json_ld_context(packages.registry)
    for _, document in sorted(packages.documents.items()):
        context = document.get("@context", {}) | context
    aggregate = {
        "@context": context,
        "@id": "urn:robos:knowledge-graph",
        "@type": "oslc:ServiceProviderCatalog",
        "dcterms:title": "Knowledge graph",
        "kgraph:formatVersion": FORMAT_VERSION,
        NODES: [{key: value for key, value in node.items() if key != EVIDENCE} for node in packages.nodes()],
    }
    write_atomically(packages.folder / "knowledge-graph.jsonld", json_ld_bytes(aggregate))


EMITTERS = [_write_aggregate]

"""Documents, and the services that they name."""

from collections import defaultdict

from kgraph_platform.crawler.formats import folder_of, markdown, office
from kgraph_platform.crawler.formats.common.prose import Page, digest
from kgraph_platform.crawler.joins import Crawled, Join, Stage
from kgraph_platform.model.provenance import Place

_NAME_ATTRIBUTES = {
    "service": "service.name",
    "catalog.resource": "catalog.name",
    "compose.service": "workload.name",
    "k8s.container.spec": "workload.name",
}


def things_by_name(crawled: Crawled) -> dict[str, list[str]]:
    """By the digest of a name. A unit that states its service stands for it."""
    running, named = dict(crawled.graph.edges("runs")), defaultdict(list)
    for entity, attribute in _NAME_ATTRIBUTES.items():
        for node, attributes in crawled.graph.nodes(entity).items():
            named[digest(attributes.get(attribute, ""))].append(running.get(node, node))
    return {name: list(dict.fromkeys(nodes)) for name, nodes in named.items()}


def _nearest(key: str, nodes: list[str], homes: dict[str, str]) -> list[str]:
    """In a repository of many projects, a page that lies in one means that one's `db`."""
    if len({homes[node] for node in nodes if node in homes}) <= 1:
        return nodes
    return [node for node in nodes if node not in homes or key.startswith(f"{homes[node]}/")]


def _join(crawled: Crawled) -> None:
    graph, named = crawled.graph, things_by_name(crawled)
    homes = {node: folder_of(place.file) for node, place in crawled.compose_files.items()}
    for media_type in (markdown.MEDIA_TYPE, office.MEDIA_TYPE):
        for key, page in crawled.documents(media_type, Page):
            attributes = {
                "code.repository": crawled.repository,
                "document.path": key,
                "document.title": page.title,
                "document.kind": "decision" if page.is_decision else "page",
                "document.format": page.format,
                "document.status": page.status,
            }
            node = graph.node("document", attributes, Place(key))
            graph.edge(crawled.folder(folder_of(key), Place(key)), "contains", node, Place(key))
            for name in sorted(page.words.keys() & named.keys()):
                for thing in _nearest(key, named[name], homes):
                    graph.edge(node, "mentions", thing, Place(key, page.words[name] or None))


JOINS = [Join(_join, Stage.ATTACH)]

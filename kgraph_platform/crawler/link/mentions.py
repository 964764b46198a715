"""Documents, and the services that they name."""

from collections import defaultdict

from kgraph_platform.crawler.claims import Claims, Describes
from kgraph_platform.crawler.formats import folder_of, upwards
from kgraph_platform.crawler.formats.common.prose import digest
from kgraph_platform.crawler.link.declarations import Declarations
from kgraph_platform.model.provenance import Place

_NAME_ATTRIBUTES = {"service": "service.name", "catalog.resource": "catalog.name"}


def services_by_name(declarations: Declarations) -> dict[str, list[list[str]]]:
    """By the digest of a name: the services that have it, each as the nodes that stand for it."""
    running, deployed = dict(declarations.edges("runs")), dict(declarations.edges("deploys"))
    # A workload that states its service's name stands for that service, as do its other variants.
    stated = {deployed[workload]: service for workload, service in running.items() if workload in deployed}
    named: dict[str, dict[str, dict[str, None]]] = defaultdict(lambda: defaultdict(dict))
    for entity in sorted({end for _, end in declarations.registry.relationships["mentions"].endpoints}):
        for node, attributes in declarations.nodes(entity).items():
            name = digest(attributes.get(_NAME_ATTRIBUTES.get(entity, "workload.name"), ""))
            declared = deployed.get(node, node)
            named[name][running.get(node) or stated.get(declared, declared)][running.get(node, node)] = None
    return {name: list(map(list, services.values())) for name, services in named.items()}


def declare_mentions(claims: Claims, declarations: Declarations) -> None:
    if not claims.of(Describes):
        return
    named = services_by_name(declarations)
    homes = {
        node: folder_of(declarations.places(node)[0].file) for node in declarations.nodes("compose.service")
    }
    choices = {name: _Namesakes(services, homes) for name, services in named.items()}
    for page in claims.of(Describes):
        document = declarations.node(page.document.entity, page.document.attributes, page.place)
        key = page.place.file
        declarations.edge(declarations.folder(folder_of(key), page.place), "contains", document, page.place)
        for name in sorted(page.words.keys() & named.keys()):
            place = Place(key, page.words[name])
            for node in choices[name].meant_by(key):
                declarations.edge(document, "mentions", node, place, purpose=declarations.purpose_of(node))


class _Namesakes:
    """In a repository of many Compose projects, a page that lies in one means that one's `db`."""

    def __init__(self, services: list[list[str]], homes: dict[str, str]) -> None:
        self._anywhere: list[str] = []
        self._by_home: dict[str, list[str]] = defaultdict(list)
        located = [(nodes, {homes[node] for node in nodes if node in homes}) for nodes in services]
        is_ambiguous = len({frozenset(folders) for _, folders in located if folders}) > 1
        for nodes, folders in located:
            if not (folders and is_ambiguous):
                self._anywhere += nodes
                continue
            for folder in folders:
                self._by_home[folder] += nodes

    def meant_by(self, key: str) -> list[str]:
        homes = [folder for folder in upwards(folder_of(key)) if folder != "."]
        return self._anywhere + [node for home in homes for node in self._by_home.get(home, ())]

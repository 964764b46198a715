"""A Backstage catalog as services, resources, contracts and their owners."""

from typing import NamedTuple

from kgraph_platform.crawler.formats import folder_of
from kgraph_platform.crawler.formats.backstage import MEDIA_TYPE, Entity
from kgraph_platform.crawler.joins import Crawled, Join
from kgraph_platform.crawler.joins.contracts import declare_contracts
from kgraph_platform.model.provenance import Place

_DEFAULT_KINDS = {"owner": "group", "providesApis": "api", "consumesApis": "api"}


class _Reference(NamedTuple):
    kind: str
    namespace: str
    name: str

    @classmethod
    def parse(cls, text: str, kind: str, namespace: str) -> "_Reference":
        """`[kind:][namespace/]name`"""
        stated_kind, _, rest = text.strip().rpartition(":")
        stated_namespace, _, name = rest.rpartition("/")
        return cls(stated_kind.lower() or kind, (stated_namespace or namespace).lower(), name)

    @property
    def key(self) -> tuple[str, str, str]:
        """Backstage ignores letter case."""
        return self.kind, self.namespace, self.name.lower()


def _declare(
    crawled: Crawled, reference: _Reference, place: Place, entity: Entity | None = None
) -> str | None:
    kind, name = reference.kind, reference.name
    namespace = None if reference.namespace == "default" else reference.namespace
    node, subtype = crawled.graph.node, entity and entity.type
    stated = {"catalog.type": subtype, "catalog.lifecycle": entity and entity.lifecycle}
    if kind == "component":
        return node("service", {"service.namespace": namespace, "service.name": name} | stated, place)
    if kind == "resource":
        return node(
            "catalog.resource", {"catalog.namespace": namespace, "catalog.name": name} | stated, place
        )
    if kind == "api":
        attributes = {"api.scope": f"catalog/{reference.namespace}", "api.name": name, "api.format": subtype}
        return node("api.contract", attributes, place)
    return None


def _join(crawled: Crawled) -> None:
    graph = crawled.graph
    entities = [(key, each) for key, listed in crawled.documents(MEDIA_TYPE, list[Entity]) for each in listed]
    files = declare_contracts(crawled) if any(entity.definition for _, entity in entities) else {}
    nodes: dict[tuple[str, str, str], str] = {}
    declared = []
    for key, entity in entities:
        reference, place = (
            _Reference(entity.kind, entity.namespace.lower(), entity.name),
            Place(key, entity.line),
        )
        if node := _declare(crawled, reference, place, entity):
            nodes[reference.key] = node
            declared.append((node, key, entity))
            if entity.kind == "component":
                graph.edge(node, "built_from", crawled.folder(folder_of(key), place), place)
    # Other repositories know an API by its catalog name, so that node stays beside the file's.
    defined_by = {node: files[each.definition][0] for node, _, each in declared if each.definition in files}
    for node, key, entity in declared:
        for field, text, line in entity.relations:
            place = Place(key, line)
            reference = _Reference.parse(text, _DEFAULT_KINDS.get(field, "component"), entity.namespace)
            if field == "owner":
                name = f"{reference.namespace}/{reference.name}".removeprefix("default/")
                graph.edge(node, "owned_by", graph.node("team", {"team.name": name}, place), place)
            elif entity.kind != "api" and (
                other := nodes.get(reference.key) or _declare(crawled, reference, place)
            ):
                for target in filter(None, (other, defined_by.get(other))):
                    _relate(crawled, node, field, target, place)


def _relate(crawled: Crawled, node: str, field: str, other: str, place: Place) -> None:
    source, target = (other, node) if field == "dependencyOf" else (node, other)
    if source != target:
        crawled.graph.edge(source, "implements" if field == "providesApis" else "depends_on", target, place)


JOINS = [Join(_join)]

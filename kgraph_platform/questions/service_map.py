"""Things and their dependencies, for drawing and for export."""

from typing import Literal, TypedDict

from kgraph_platform.model.elements import Node
from kgraph_platform.questions.deps import Kind, Row, kind_of, row_of, row_order
from kgraph_platform.questions.identity.dependencies import Dependency
from kgraph_platform.questions.identity.resolver import Resolver
from kgraph_platform.questions.identity.things import distinct
from kgraph_platform.questions.owners import ownership
from kgraph_platform.questions.vocabulary import RESOURCE


class CatalogEntry(TypedDict):
    """What a Backstage catalog states of a thing."""

    kind: Literal["Component", "Resource"]
    type: str | None
    lifecycle: str | None


class MapNode(TypedDict):
    name: str
    id: str
    kind: Kind
    owners: list[str]
    observed: bool
    declared: bool
    catalog: CatalogEntry | None


class ServiceMap(TypedDict):
    nodes: list[MapNode]
    dependencies: list[Row]


def service_map(resolver: Resolver, centre: Node | None, depth: int) -> ServiceMap:
    dependencies = _around(resolver, centre, depth) if centre else resolver.dependencies()
    ends = [end for each in dependencies for end in (each.source, each.target)]
    brokers = {broker.id for each in dependencies for broker in each.brokers}
    # A broker that its topics stand for would be drawn alone, as if nothing used it.
    unconnected = [centre] if centre else [each for each in resolver.actors() if each.id not in brokers]
    queried = {each.target.id for each in dependencies if "queries" in each.relationships}
    seen = {each.target.id for each in dependencies if each.observed}
    nodes: list[MapNode] = []
    for thing in distinct([*ends, *unconnected]):
        provenance = [
            each
            for member in resolver.things.members(thing)
            for each in resolver.graph.filter.evidence(member)
        ]
        nodes.append(
            {
                "name": resolver.names.of(thing),
                "id": thing.id,
                "kind": "database" if thing.id in queried else kind_of(thing),
                "owners": ownership(resolver, thing)["owners"],
                "observed": thing.id in seen or any(not each.is_declared for each in provenance),
                "declared": any(each.is_declared for each in provenance),
                "catalog": _catalog_entry(resolver.things.members(thing)),
            }
        )
    rows = sorted((row_of(resolver, each) for each in dependencies), key=row_order)
    return {"nodes": sorted(nodes, key=lambda node: node["name"]), "dependencies": rows}


def _catalog_entry(members: list[Node]) -> CatalogEntry | None:
    for member in members:
        stated_type, lifecycle = map(member.attributes.get, ("catalog.type", "catalog.lifecycle"))
        if stated_type or lifecycle:
            kind: Literal["Component", "Resource"] = "Resource" if member.type == RESOURCE else "Component"
            return {"kind": kind, "type": stated_type, "lifecycle": lifecycle}
    return None


def _around(resolver: Resolver, centre: Node, depth: int) -> list[Dependency]:
    """What it depends on and what depends on it, each followed in its own direction only."""
    found: dict[tuple[str, str], Dependency] = {}
    for step, far_end in ((resolver.dependencies, "target"), (resolver.dependents, "source")):
        frontier, visited = [centre], {centre.id}
        for _ in range(depth):
            reached = [dependency for thing in frontier for dependency in step(thing)]
            found.update({(each.source.id, each.target.id): each for each in reached})
            frontier = distinct(end for each in reached if (end := getattr(each, far_end)).id not in visited)
            visited.update(thing.id for thing in frontier)
            if not frontier:
                break
    return list(found.values())

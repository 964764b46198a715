"""Things and their dependencies, for drawing and for export."""

from collections.abc import Iterable
from typing import Literal, TypedDict

from kgraph_platform.estate.model import Dependency, Estate, Kind, Thing
from kgraph_platform.questions.deps import Row, rows_of, touching
from kgraph_platform.questions.neighbourhood import neighbourhood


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


def service_map(estate: Estate, centres: list[Thing] | None, depth: int) -> ServiceMap:
    if centres is not None:
        return map_among(estate, neighbourhood(estate, centres, depth))
    dependencies = list(estate.dependencies())
    # A broker that its topics stand for would be drawn alone, as if nothing used it.
    brokers = {broker for dependency in dependencies for broker in dependency.brokers}
    return map_of(estate, (thing for thing in estate.listed() if thing.id not in brokers), dependencies)


def team_map(estate: Estate, owned: list[Thing], depth: int) -> ServiceMap:
    """At one step it holds the rows of `deps --team`, and none between two things of other teams."""
    inner = neighbourhood(estate, owned, depth - 1)
    near = {thing.id for thing in neighbourhood(estate, owned, depth)}
    return map_of(
        estate, owned, [used for used in touching(estate, inner) if near >= {used.source, used.target}]
    )


def map_among(estate: Estate, things: list[Thing]) -> ServiceMap:
    """These things, and every dependency between two of them."""
    ids = {thing.id for thing in things}
    between = [used for thing in things for used in thing.dependencies.values() if used.target in ids]
    return map_of(estate, things, between)


def map_of(estate: Estate, things: Iterable[Thing], dependencies: list[Dependency]) -> ServiceMap:
    """These things, these dependencies, and whatever is at their ends."""
    ends = {end for dependency in dependencies for end in (dependency.source, dependency.target)}
    shown = {end: estate.things[end] for end in ends} | {thing.id: thing for thing in things}
    seen = {dependency.target for dependency in dependencies if dependency.observed}
    nodes: list[MapNode] = [
        {
            "name": thing.name,
            "id": thing.id,
            "kind": thing.kind,
            "owners": list(thing.owners.teams),
            "observed": thing.id in seen or any(member.observed for member in thing.members),
            "declared": any(member.declared for member in thing.members),
            "catalog": _catalog_entry(thing),
        }
        for thing in sorted(shown.values(), key=lambda thing: thing.name)
    ]
    return {"nodes": nodes, "dependencies": rows_of(estate, dependencies)}


def _catalog_entry(thing: Thing) -> CatalogEntry | None:
    stated_type, lifecycle = map(thing.attributes.get, ("catalog.type", "catalog.lifecycle"))
    if not (stated_type or lifecycle):
        return None
    is_resource = any(member.type == "catalog.resource" for member in thing.members)
    return {"kind": "Resource" if is_resource else "Component", "type": stated_type, "lifecycle": lifecycle}

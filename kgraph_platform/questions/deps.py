"""What depends on what."""

from collections.abc import Iterable, Set
from typing import NotRequired, TypedDict

from kgraph_platform.estate.model import Dependency, Estate, Kind, Thing
from kgraph_platform.model.provenance import WEAK_BASES, Basis
from kgraph_platform.model.wording import percent


class Traffic(TypedDict):
    calls: int
    failed: int
    rate: float
    """Calls a second."""
    failed_share: float


def failures_of(traffic: Traffic) -> str:
    return f"{percent(traffic['failed_share'])} of {traffic['calls']:,}"


Row = TypedDict(
    "Row",
    {
        "from": str,
        "to": str,
        "observed": bool,
        "declared": bool,
        "relationships": list[str],
        "from_kind": Kind,
        "to_kind": Kind,
        "basis": Basis | None,
        "environments": list[str],
        "ambiguous": NotRequired[list[str]],
        "traffic": NotRequired[Traffic | None],
    },
)


def row_of(estate: Estate, dependency: Dependency) -> Row:
    target = estate.things[dependency.target]
    row: Row = {
        "from": estate.name_of(dependency.source),
        "to": target.name,
        "observed": dependency.observed,
        "declared": dependency.declared,
        "relationships": list(dependency.relationships),
        "from_kind": estate.things[dependency.source].kind,
        "to_kind": target.kind if target.role == "managed" else dependency.kind,
        "basis": dependency.basis,
        "environments": estate.environments_in(dependency.provenance),
    }
    if dependency.candidates:
        row["ambiguous"] = sorted(map(estate.name_of, dependency.candidates))
    return row


def is_weak(row: Row) -> bool:
    """Whether only a weak declaration speaks for it."""
    return not row["observed"] and row["basis"] in WEAK_BASES


def row_order(row: Row) -> tuple[str, str]:
    return row["from"], row["to"]


def rows_of(estate: Estate, dependencies: Iterable[Dependency]) -> list[Row]:
    unique = {(dependency.source, dependency.target): dependency for dependency in dependencies}
    return sorted((row_of(estate, dependency) for dependency in unique.values()), key=row_order)


def touching(estate: Estate, things: Iterable[Thing]) -> list[Dependency]:
    """The dependencies from and to these."""
    return [
        found for thing in things for found in (*thing.dependencies.values(), *estate.dependents(thing.id))
    ]


def concerns(dependency: Dependency, thing_ids: Set[str]) -> bool:
    return not thing_ids.isdisjoint([dependency.source, dependency.target, *dependency.brokers])


def deps(estate: Estate, things: list[Thing] | None, owned: list[Thing] | None = None) -> list[Row]:
    """All dependencies, or those from and to `things`, or a team's `owned` things, or both."""
    if things is None:
        return rows_of(estate, estate.dependencies() if owned is None else touching(estate, owned))
    own_ids = {one.id for one in owned or ()}
    return rows_of(
        estate, (found for found in touching(estate, things) if owned is None or concerns(found, own_ids))
    )

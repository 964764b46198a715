"""The answer, as `kgraph diff --json` prints it."""

from typing import Literal, TypedDict

from kgraph_platform.estate.model import Kind
from kgraph_platform.questions.blind_spots import BlindSpot
from kgraph_platform.questions.deps import Row
from kgraph_platform.questions.impact import Hurt

DEFAULT_ENVIRONMENT = "default"

Change = Literal["added", "removed"]
Subject = Literal["dependency", "service", "owner", "operation"]


class Revision(TypedDict):
    name: str
    commit: str | None
    """The working tree has none."""


class Placed(TypedDict):
    """Paths start at the repository's root. For what is removed, they are those of the base."""

    file: str | None
    line: int | None
    places: list[str]


class InEnvironments(TypedDict):
    """What is declared without an environment is in `default`."""

    holds_in: list[str]
    held_in: list[str] | None
    """Before the change, if they differ."""


class PlacedRow(Row, Placed, InEnvironments):
    was: Row | None
    """Of one that changed."""
    seen_in_traces: bool | None
    """Of one that is removed, if there are traces of its caller."""


class Service(Placed, InEnvironments):
    change: Change | Literal["renamed", "changed"]
    name: str
    kind: Kind
    owners: list[str]
    was: str | None
    """The earlier name of one that is renamed."""
    hurt: list[Hurt] | None
    """Of one that is removed. It is null unless a data folder knows it."""


class Owner(Placed):
    change: Change
    name: str
    team: str


class Operation(Placed):
    contract: str
    format: str
    operation: str
    still_in: list[str]
    """Other copies of the contract that keep it."""
    seen_in_traces: bool | None
    callers: list[str]
    """Those that traces show calling its service. The graph does not tell which operation each calls."""


class Unconfirmed(Placed):
    change: Change | Literal["changed"]
    subject: Subject
    name: str
    value: str
    """The dependency's target, the team or the operation."""


class Unread(TypedDict):
    file: str
    side: Literal["base", "head", "both"]
    reason: str


class Review(TypedDict):
    base: Revision
    head: Revision
    added: list[PlacedRow]
    removed: list[PlacedRow]
    changed: list[PlacedRow]
    services: list[Service]
    owners: list[Owner]
    operations: list[Operation]
    blind_spots: list[BlindSpot]
    unconfirmed: list[Unconfirmed]
    unread: list[Unread]
    notes: list[str]


def has_changes(review: Review) -> bool:
    """A new name alone is none."""
    rows = review["added"] or review["removed"] or review["changed"]
    services = any(service["change"] != "renamed" for service in review["services"])
    return bool(rows or services or review["owners"] or review["operations"])


def is_incomplete(review: Review) -> bool:
    """Code that lives in another repository is no part of the change."""
    spots = [spot for spot in review["blind_spots"] if spot["gap"] != "no source"]
    return bool(review["unread"] or review["unconfirmed"] or spots)

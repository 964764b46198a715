"""Services, dependencies, versions and owners that came or went, each with the time when it did."""

from collections.abc import Sequence
from operator import attrgetter
from typing import TypedDict

from kgraph_platform.estate.diff import Change, Subject
from kgraph_platform.estate.filter import Filter
from kgraph_platform.estate.settings import Alias
from kgraph_platform.estate.snapshot import Snapshot
from kgraph_platform.garbage import garbage_collection_paused
from kgraph_platform.questions.teams import Teams, team_spellings
from kgraph_platform.store.base import GraphStore


class Difference(TypedDict):
    at_unix_ms: int | None
    change: Change
    subject: Subject
    name: str
    value: str
    """The dependency's target, the version or the team. Empty for a service."""
    detail: str


class Changes(TypedDict):
    since_unix_ms: int
    until_unix_ms: int
    complete: bool
    """False when the log does not reach back to `since_unix_ms`."""
    log_starts_unix_ms: int
    changes: list[Difference]
    folded: int
    """Log entries about pods, processes and the like."""


def changes(
    store: GraphStore,
    filter: Filter,
    aliases: Sequence[Alias],
    since_ms: int,
    until_ms: int,
    team: str | None,
) -> Changes:
    from kgraph_platform.estate.history import history

    start, log, folded = Snapshot(store, with_versions=True), [], 0
    with garbage_collection_paused():
        for entry in store.changes_since(since_ms):
            if start.vocabulary.reads(entry.element_id, entry.source_id):
                log.append(entry)
            else:
                folded += entry.at_ms <= until_ms
        start.undo(log)
        # Kafka keeps the order of one element's events, but not that of different elements.
        within = sorted((entry for entry in log if entry.at_ms <= until_ms), key=attrgetter("at_ms"))
        steps = history(start, within, filter, aliases) if within else []
    if team is not None:
        # A team that has gone since then can still be asked about.
        spellings = [*team_spellings(Snapshot(store)), *team_spellings(start)]
        found = Teams([*spellings, *(name for step in steps for name in step.teams)]).find(team)
        steps = [step for step in steps if found.is_among(step.teams)]
    steps.sort(key=attrgetter("at_ms", "difference.thing", "difference.value", "difference.subject"))
    differences: list[Difference] = [
        {
            "at_unix_ms": at_ms,
            "change": change,
            "subject": subject,
            "name": name,
            "value": value,
            "detail": detail,
        }
        for at_ms, (change, subject, name, value, detail), *_ in steps
    ]
    position = store.log_position()
    return {
        "since_unix_ms": since_ms,
        "until_unix_ms": until_ms,
        "complete": position.complete_since_ms <= since_ms,
        "log_starts_unix_ms": position.complete_since_ms,
        "changes": differences,
        "folded": folded,
    }

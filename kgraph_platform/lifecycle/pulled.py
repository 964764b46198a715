"""Adds a pull to what its source said before, and lets lapse what has gone unseen for its TTL.

To the lifecycle a pulled source is pinned. Its deadlines are kept beside its statements and only a later pull
applies them, so a back end that cannot be read never empties the graph.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from kgraph_platform.durations import NS_PER_MS
from kgraph_platform.lifecycle.pinned import Replacement, digest_of, source_record
from kgraph_platform.model.contributions import Contribution, Publication, Sighting, Statement

# When each attribute lapses. Provenance is among them, so one environment can lapse while another stays.
AttributeDeadlines = dict[str, int]


@dataclass(frozen=True)
class Addition:
    publication: Publication
    """This holds only what the pull has just read."""
    deadlines: Mapping[str, AttributeDeadlines]
    """The keys are element ids."""
    from_ms: int
    until_ms: int
    ttl_ms: int
    is_complete: bool


class Held(NamedTuple):
    """What a pulled source says of one element."""

    statement: Statement
    deadlines: AttributeDeadlines


class Added(NamedTuple):
    """How many elements the source has now, how many of them are new, and how many lapsed."""

    elements: int
    new: int
    lapsed: int


class AdditionPlan(NamedTuple):
    replacement: Replacement
    deadlines: dict[str, AttributeDeadlines]
    record: dict[str, Any]
    added: Added


def deadlines_of(sightings: Iterable[Sighting]) -> dict[str, AttributeDeadlines]:
    found: dict[str, AttributeDeadlines] = defaultdict(dict)
    for (element, _, ttl_ns), observed_ns in sightings:
        deadlines = found[element.id]
        for name in element.attributes:
            deadlines[name] = max(deadlines.get(name, 0), observed_ns + (ttl_ns or 0))
    return found


def plan_addition(
    addition: Addition, before: Mapping[str, Held], record: Mapping[str, Any] | None, now_ns: int
) -> AdditionPlan:
    """What the pull has just read stays, however old it is. After an incomplete read, nothing lapses."""
    publication = addition.publication
    horizon_ns = addition.until_ms * NS_PER_MS if addition.is_complete else -1
    after = {
        element_id: kept for element_id, held in before.items() if (kept := _unexpired(held, horizon_ns))
    }
    for element_id, statement in publication.statements.items():
        read = Held(statement, addition.deadlines[element_id])
        after[element_id] = _merged(after[element_id], read) if element_id in after else read
    upserts = []
    for element_id, held in after.items():
        if held != before.get(element_id):
            contribution = Contribution(held.statement.element, publication.source.name, ttl_ns=None)
            upserts.append((Sighting(contribution, held.statement.observed_ns), digest_of(held.statement)))
    lapsed = sorted(before.keys() - after.keys())
    return AdditionPlan(
        Replacement(upserts, lapsed),
        {element_id: held.deadlines for element_id, held in after.items()},
        source_record(publication, now_ns) | {"elements": len(after)} | _coverage(addition, record),
        Added(len(after), len(after.keys() - before.keys()), len(lapsed)),
    )


def _unexpired(held: Held, horizon_ns: int) -> Held | None:
    element = held.statement.element
    deadlines = {
        name: due for name in element.attributes if (due := held.deadlines.get(name, 0)) > horizon_ns
    }
    element = element.with_attributes({name: element.attributes[name] for name in deadlines})
    return Held(Statement(element, held.statement.observed_ns), deadlines) if deadlines else None


def _merged(earlier: Held, read: Held) -> Held:
    """Keep the newer value of each attribute, since a pull may read a time before the last one."""
    attributes, deadlines = dict(earlier.statement.element.attributes), dict(earlier.deadlines)
    for name, value in read.statement.element.attributes.items():
        if read.deadlines[name] >= deadlines.get(name, 0):
            attributes[name], deadlines[name] = value, read.deadlines[name]
    observed_ns = max(earlier.statement.observed_ns, read.statement.observed_ns)
    return Held(Statement(read.statement.element.with_attributes(attributes), observed_ns), deadlines)


def _coverage(addition: Addition, record: Mapping[str, Any] | None) -> dict[str, Any]:
    """Return the time that the source's evidence comes from, and the parts of it that were read whole."""
    from_ms, until_ms = addition.from_ms, addition.until_ms
    windows = [(from_ms, until_ms)] if addition.is_complete else []
    if record:
        oldest_ms = until_ms - addition.ttl_ms if addition.is_complete else 0
        windows += [(max(start, oldest_ms), end) for start, end in record["windows"] if end > oldest_ms]
        if record["until_unix_ms"] > oldest_ms:
            from_ms = min(from_ms, max(record["from_unix_ms"], oldest_ms))
        until_ms = max(until_ms, record["until_unix_ms"])
    joined: list[list[int]] = []
    for start, end in sorted(windows):
        if joined and start <= joined[-1][1]:
            joined[-1][1] = max(joined[-1][1], end)
        else:
            joined.append([start, end])
    return {
        "from_unix_ms": from_ms,
        "until_unix_ms": until_ms,
        "windows": joined,
        "complete": addition.is_complete,
    }

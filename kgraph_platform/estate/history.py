"""The change log, replayed one moment at a time, as differences between estates."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from kgraph_platform.estate.diff import Difference, diff
from kgraph_platform.estate.filter import Filter
from kgraph_platform.estate.model import Thing
from kgraph_platform.estate.names import display_names
from kgraph_platform.estate.resolve import Resolver
from kgraph_platform.estate.settings import Alias
from kgraph_platform.estate.snapshot import Snapshot
from kgraph_platform.store.base import Change

# The streaming profile writes the elements of one crawl or trace one by one, within about this time.
_SETTLING_MS = 2_000


class Step(NamedTuple):
    at_ms: int
    difference: Difference
    """Its `thing` and a dependency's `value` are display names."""


def history(start: Snapshot, log: Sequence[Change], filter: Filter, aliases: Sequence[Alias]) -> list[Step]:
    """What `log` changed, from the graph at `start`. Things have the names that they have at its end."""
    resolver = Resolver(start.resolvable(), start.vocabulary, filter, aliases, is_tracking=True)
    current = resolver.things()
    seen = _with_targets(resolver, current)
    successors: dict[str, str] = {}
    steps = []
    for at_ms, grouped in groupby(log, attrgetter("at_ms")):
        changes = list(grouped)
        updated = resolver.update((change.before, change.after) for change in changes)
        before = {key: current.pop(key) for key in updated if key in current}
        after = {key: thing for key, thing in updated.items() if thing}
        current |= after
        seen |= _with_targets(resolver, after)
        found, touched = diff(before, after), {change.element_id for change in changes}
        successors |= found.successors
        for difference in found.differences:
            steps.append(Step(at_ms, difference._replace(element_ids=difference.element_ids & touched)))
    living = _with_targets(resolver, current)
    names = display_names(living.values())

    def final(thing_id: str) -> str:
        visited = set()
        while thing_id not in living and thing_id in successors and thing_id not in visited:
            visited.add(thing_id)
            thing_id = successors[thing_id]
        return thing_id

    def with_ids(convert: Callable[[str], str], steps: Iterable[Step]) -> Iterator[Step]:
        for at_ms, difference in steps:
            value = convert(difference.value) if difference.subject == "dependency" else difference.value
            yield Step(at_ms, difference._replace(thing=convert(difference.thing), value=value))

    settled = _settled(with_ids(final, steps))
    gone = {key for _, found in settled for key in (found.thing, found.value) if key in seen} - names.keys()
    names = display_names([*living.values(), *(seen[key] for key in gone)]) | names
    return list(with_ids(names.__getitem__, settled))


def _with_targets(resolver: Resolver, things: dict[str, Thing]) -> dict[str, Thing]:
    targets = {target for thing in things.values() for target in thing.dependencies}
    return things | {target: resolver.thing(target) for target in targets}


def _settled(steps: Iterable[Step]) -> list[Step]:
    """Leave out what showed while a write was half done. A rollback undoes the same elements, and stays."""
    by_fact: dict[tuple[str, str, str], list[Step]] = {}
    for step in steps:
        at_ms, difference = step
        earlier = by_fact.setdefault((difference.subject, difference.thing, difference.value), [])
        last = earlier[-1].difference if earlier and at_ms - earlier[-1].at_ms <= _SETTLING_MS else None
        changes = last and {last.change, difference.change}
        if last and changes == {"added", "removed"} and last.element_ids.isdisjoint(difference.element_ids):
            earlier.pop()
        elif not (last and last.change == difference.change and last.detail == difference.detail):
            earlier.append(step)
    return [step for fact in by_fact.values() for step in fact]

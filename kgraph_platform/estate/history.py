"""The change log, replayed one moment at a time, as differences between estates."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from kgraph_platform.estate.diff import Diff, Difference, diff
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
    written: frozenset[str]
    """The ids of all the elements that changed at that moment."""
    teams: frozenset[str] = frozenset()
    """Those that owned its thing or its target at some time in the log."""


def history(start: Snapshot, log: Sequence[Change], filter: Filter, aliases: Sequence[Alias]) -> list[Step]:
    """What `log` changed, from the graph at `start`. Things have the names that they have at its end."""
    resolver = Resolver(start.resolvable(), start.vocabulary, filter, aliases, is_tracking=True)
    current = resolver.things()
    seen = _with_targets(resolver, current)
    moments = []
    for at_ms, grouped in groupby(log, attrgetter("at_ms")):
        changes = list(grouped)
        updated = resolver.update((change.before, change.after) for change in changes)
        before = {key: current.pop(key) for key in updated if key in current}
        after = {key: thing for key, thing in updated.items() if thing}
        current |= after
        seen |= _with_targets(resolver, after)
        moments.append((at_ms, diff(before, after), frozenset(change.element_id for change in changes)))
    living = _with_targets(resolver, current)
    steps = _settled(_with_last_ids(moments, living))
    gone = {
        key for _, found, *_ in steps for key in (found.thing, found.value) if key in seen
    } - living.keys()
    names = display_names([*living.values(), *map(seen.__getitem__, gone)]) | display_names(living.values())
    owners = _owners(seen | living, steps)
    return [
        Step(at_ms, _renamed(found, names), written, frozenset(_teams(found, owners)))
        for at_ms, found, written, _ in steps
    ]


def _owners(things: Mapping[str, Thing], steps: list[Step]) -> dict[str, set[str]]:
    owners = defaultdict(set, {key: set(thing.owners.teams) for key, thing in things.items()})
    for step in steps:
        if step.difference.subject == "owner":
            owners[step.difference.thing].add(step.difference.value)
    return owners


def _teams(difference: Difference, owners: dict[str, set[str]]) -> set[str]:
    is_dependency = difference.subject == "dependency"
    return owners[difference.thing] | (owners[difference.value] if is_dependency else set())


def _renamed(difference: Difference, names: Mapping[str, str]) -> Difference:
    thing, value = difference.thing, difference.value
    value = names.get(value, value) if difference.subject == "dependency" else value
    return difference._replace(thing=names.get(thing, thing), value=value)


def _with_last_ids(moments: list[tuple[int, Diff, frozenset[str]]], living: Container[str]) -> list[Step]:
    """Going backwards, follow each thing to the last id that it had."""
    last_ids: dict[str, str] = {}
    steps = []
    for at_ms, (differences, successors), written in reversed(moments):
        for difference in differences:
            if (difference.change, difference.subject) == ("removed", "service"):
                last_ids.pop(difference.thing, None)
        last_ids |= {old: last_ids.get(new, new) for old, new in successors.items() if old not in living}
        steps += [Step(at_ms, _renamed(difference, last_ids), written) for difference in differences]
    return steps[::-1]


def _with_targets(resolver: Resolver, things: dict[str, Thing]) -> dict[str, Thing]:
    targets = {target for thing in things.values() for target in thing.dependencies}
    return things | {target: resolver.thing(target) for target in targets}


def _settled(steps: Iterable[Step]) -> list[Step]:
    """Leave out what showed while a write was half done. A rollback undoes the same elements, and stays."""
    by_fact: dict[tuple[str, str, str], list[Step]] = {}
    for step in steps:
        at_ms, difference, written, _ = step
        earlier = by_fact.setdefault((difference.subject, difference.thing, difference.value), [])
        last = earlier[-1].difference if earlier and at_ms - earlier[-1].at_ms <= _SETTLING_MS else None
        changes = last and {last.change, difference.change}
        if last and changes == {"added", "removed"} and written.isdisjoint(earlier[-1].written):
            earlier.pop()
        elif not (last and last.change == difference.change and last.detail == difference.detail):
            earlier.append(step)
    return [step for fact in by_fact.values() for step in fact]

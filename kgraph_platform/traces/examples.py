"""Picks an example trace for each call."""

from collections.abc import Iterable

from kgraph_platform.durations import NS_PER_MS
from kgraph_platform.model.calls import Call, Example
from kgraph_platform.store.examples import Examples, add_example
from kgraph_platform.traces.files.building import MADE_UP_PREFIX
from kgraph_platform.traces.pairing import Match
from kgraph_platform.traces.sides import Side


def add_sides(examples: Examples, sides: Iterable[Side]) -> None:
    for side in sides:
        if side.call:
            _add(examples, side.call, side.newest_key, side.newest_ns, side.is_failed)


def add_pairs(examples: Examples, pairs: Iterable[Match]) -> None:
    for parent, child, _, key in pairs:
        at_ns = min(parent.newest_ns, child.newest_ns)
        _add(examples, parent.call_to(child), key, at_ns, parent.is_failed or child.is_failed)


def _add(examples: Examples, call: Call, span_key: bytes, at_ns: int, is_failed: bool) -> None:
    if span_key and not span_key.startswith(MADE_UP_PREFIX):
        add_example(examples, call, Example(span_key[:16].hex(), at_ns // NS_PER_MS, is_failed))

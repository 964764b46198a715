"""Asks Prometheus how often each call was made in a window, and how often it failed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from math import isfinite
from typing import NamedTuple

from kgraph_platform.model.calls import OPERATION, Call
from kgraph_platform.model.tally import Tally
from kgraph_platform.traces.pull.backends.prometheus import Reply, ask, earlier_window
from kgraph_platform.traces.pull.metrics import FAMILIES
from kgraph_platform.traces.pull.metrics.edges import Family
from kgraph_platform.traces.pull.server import Server


class Counted(NamedTuple):
    call: Call
    counter: tuple[str, ...]
    """What counted it, and where. Two counters may each have counted the same requests."""
    calls: float
    failed: float


def counted_in(selector: str, window_ms: int) -> str:
    """Return PromQL for what each series of a counter counted in the window.

    `increase` misses what a series starts with, which in an outage may be every failure. So a new series
    counts whole, unless it is only new to a Prometheus that has just begun to scrape its target, or has
    started again from zero since.
    """
    window = f"[{window_ms}ms]"
    scrapes = f"max by (job, instance) (count_over_time(up{window}))"
    from_the_start = f"count_over_time({selector}{window}) >= on (job, instance) group_left () {scrapes}"
    old = f"last_over_time({selector}{earlier_window(window_ms)})"
    restarted = f"(resets({selector}{window}) > 0)"
    return (
        f"(last_over_time({selector}{window}) unless {old} unless ({from_the_start}) unless {restarted}) "
        f"or increase({selector}{window})"
    )


def read_traffic(server: Server, until_ms: int, window_ms: int) -> tuple[list[Counted], list[str]]:
    """Return the counts, and why they may be partial."""

    def summed(family: Family, selectors: Sequence[str]) -> Reply:
        series = " or ".join(f"({counted_in(selector, window_ms)})" for selector in selectors)
        return ask(server, f"sum by ({', '.join(family.labels)}) ({series})", until_ms)

    families = [family for family in FAMILIES if family.failures]
    with ThreadPoolExecutor() as pool:
        totals = pool.map(summed, families, [family.selectors[:1] for family in families])
        failures = pool.map(summed, families, [family.failures for family in families])
        replies = list(zip(families, totals, failures, strict=True))
    doubts = [doubt for _, *pair in replies for reply in pair for doubt in reply.doubts(server)]
    return [counted for found in replies for counted in _counts(*found)], list(dict.fromkeys(doubts))


def _counts(family: Family, totals: Reply, failures: Reply) -> Iterator[Counted]:
    numbers: dict[frozenset[tuple[str, str]], list[float]] = defaultdict(lambda: [0.0, 0.0])
    for column, reply in enumerate((totals, failures)):
        for series in reply.data.result:
            number = float(series.value[1])
            numbers[frozenset(series.metric.items())][column] = number if isfinite(number) else 0.0
    tally = Tally()
    for items, (calls, failed) in numbers.items():
        labels = dict(items)
        # An edge whose server has no name stays, since that is how most generators count one that is down.
        for edge in (edge for edge in family.edges([labels], tally) if edge.caller):
            counter = edge.origin, labels.get("reporter", ""), dict(edge.attributes).get(OPERATION, "")
            yield Counted(edge.call, counter, max(calls, failed), failed)

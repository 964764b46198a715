"""Prometheus's query API. Each edge that had traffic becomes made-up spans."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Literal

import msgspec

from kgraph_platform.durations import NS_PER_MS
from kgraph_platform.traces.files.building import request_bytes
from kgraph_platform.traces.pull.metrics import FAMILIES
from kgraph_platform.traces.pull.metrics.edges import (
    Edge,
    Family,
    Labels,
    named_ends,
    spans_of,
    with_known_workloads,
)
from kgraph_platform.traces.pull.run import Run
from kgraph_platform.traces.pull.server import Product, Server

PRODUCT = Product("Prometheus", 9090)
# A longer time is read in parts, so that no query is too heavy, and each edge gets a time of its own.
_PART_MS = 6 * 3_600_000
_SHORTEST_LOOK_BACK_MS = 3_600_000
_EDGES_PER_DOCUMENT = 1_000


class _Series(msgspec.Struct):
    metric: dict[str, str]
    value: tuple[float, str] = (0, "0")


class _Data(msgspec.Struct):
    result: list[_Series]


class Reply(msgspec.Struct, rename="camel"):
    status: Literal["success"]
    data: _Data
    warnings: list[str] | None = None
    is_partial: bool = False
    """VictoriaMetrics sets this in place of a warning."""

    def doubts(self, server: Server) -> list[str]:
        # Thanos and Mimir warn of stores that did not answer. Remarks on the query start with "PromQL".
        return [
            f"The server's answer may be partial: {server.quoted(warning)}."
            for warning in self.warnings or ["a store is missing"] * self.is_partial
            if not warning.startswith("PromQL")
        ]


def ask(server: Server, query: str, at_ms: int) -> Reply:
    return server.get_json("/api/v1/query", Reply, {"query": query, "time": f"{at_ms / 1_000:.3f}"})


def earlier_window(window_ms: int) -> str:
    return f"[{max(window_ms, _SHORTEST_LOOK_BACK_MS)}ms] offset {window_ms}ms"


def active_series(selector: str, window_ms: int) -> str:
    """Return PromQL for the series of a counter that counted something in the window.

    `increase` alone misses a new series that counted once, and a count just before the first sample.
    """
    window, before = f"[{window_ms}ms]", earlier_window(window_ms)
    last = f"last_over_time({selector}{window})"
    return (
        f"(increase({selector}{window}) > 0) "
        f"or (({last} > 0) unless ({last} == last_over_time({selector}{before})))"
    )


class Prometheus:
    def __init__(self, server: Server, run: Run) -> None:
        self._server = server
        self._run = run

    def documents(self) -> Iterator[bytes]:
        run, seen_ms = self._run, self._edges()
        run.metrics.update(Counter(edge.origin for edge in seen_ms))
        run.tally.counts["edges"] = len(seen_ms)
        edges = zip(with_known_workloads(seen_ms), seen_ms.values(), strict=True)
        while part := list(islice(edges, _EDGES_PER_DOCUMENT)):
            yield request_bytes(group for edge, at_ms in part for group in spans_of(edge, at_ms * NS_PER_MS))

    def _edges(self) -> dict[Edge, int]:
        """Return each edge with the end of the newest part that has it."""
        run, seen_ms = self._run, dict[Edge, int]()
        for until_ms in range(run.until_ms, run.from_ms, -_PART_MS):
            window_ms = min(_PART_MS, until_ms - run.from_ms)
            for family in FAMILIES:
                series = list(self._series(family, until_ms, window_ms))
                for edge in named_ends(family.edges(series, run.tally), run.tally):
                    if edge not in seen_ms and len(seen_ms) >= run.limit:
                        message = f"The limit of {run.limit:,} edges was reached. Raise --limit."
                        run.missed("over_limit", message)
                        return seen_ms
                    seen_ms.setdefault(edge, until_ms)
                share = (run.until_ms - until_ms) / (run.until_ms - run.from_ms)
                run.on_progress(f"{len(seen_ms):,} edges, {share:.0%} of the time")
        return seen_ms

    def _series(self, family: Family, until_ms: int, window_ms: int) -> Iterator[Labels]:
        for selector in family.selectors:
            query = f"sum by ({', '.join(family.labels)}) ({active_series(selector, window_ms)})"
            reply = ask(self._server, query, until_ms)
            for doubt in reply.doubts(self._server):
                self._run.missed("partial_answers", doubt)
            yield from (series.metric for series in reply.data.result)

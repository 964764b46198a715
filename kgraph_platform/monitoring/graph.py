"""What the store shows: how fresh the graph is, and what it holds."""

from collections.abc import Callable, Iterator
from functools import partial

from prometheus_client.core import Metric

from kgraph_platform.engines.profile import open_store
from kgraph_platform.monitoring.metrics import gauge, gauges, tally, timestamp
from kgraph_platform.monitoring.probe import Probe
from kgraph_platform.questions.health import health
from kgraph_platform.settings import Settings
from kgraph_platform.store.base import GraphStore, LogPosition, Role, now_ms

_LIFECYCLE = {
    "points": "Datapoints of evidence.",
    "empty_points": "Datapoints that yielded no element.",
    "upserts": "Elements that appeared or changed.",
    "deletes": "Elements that expired or were retracted.",
    "clamped_timestamps": "Datapoints from too far in the future.",
    "bad_values": "Attribute values that did not fit their type.",
    "unknown_connections": "Pairs whose connection selects no relationship.",
    "ignored_metrics": "Metrics that are no evidence.",
    "rejected_metrics": "Evidence metrics that are not delta sums.",
    "unreadable_messages": "Messages that could not be read.",
    "oversized_events": "Events too large for Kafka.",
    "elements_over_cap": "New elements refused, since their type has too many.",
    "contributors_over_cap": "New contributors refused, since their element has too many.",
}


def graph_probes(settings: Settings, role: Role = "reader") -> list[Probe]:
    """Return a probe of whether the store answers, and a rarer one that counts the whole graph."""
    opened = partial(open_store, settings, role)
    return [
        Probe("store", partial(_freshness, opened)),
        Probe("counts", _Counts(opened), every=60, timeout=300),
    ]


def _freshness(opened: Callable[[], GraphStore]) -> Iterator[Metric]:
    with opened() as store:
        report = health(store, now_ms())
    yield gauge("graph_stale", "Whether `kgraph status` calls the graph stale.", report["stale"])
    if lifecycle := report["stages"].get("lifecycle"):
        last_ms = lifecycle.get("last_evidence_at_unix_ms")
        yield timestamp("last_evidence", "When evidence last reached the lifecycle.", last_ms)
        yield from tally("lifecycle", _LIFECYCLE, lifecycle["counters"])


class _Counts:
    def __init__(self, opened: Callable[[], GraphStore]) -> None:
        self._opened = opened
        self._counted_at: LogPosition | None = None
        self._counts: dict[str, int] = {}

    def __call__(self) -> Iterator[Metric]:
        with self._opened() as store, store.reading():
            registry, position = store.required_registry(), store.log_position()
            if position != self._counted_at:
                self._counts, self._counted_at = store.counts(), position
        for kind, types in (("nodes", registry.entities), ("edges", registry.relationships)):
            by_type = {name: self._counts.get(name, 0) for name in types}
            yield gauges(f"graph_{kind}", f"The graph's {kind}.", "type", by_type)

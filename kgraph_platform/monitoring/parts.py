"""The health and metrics of each part that keeps running."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, get_args

from prometheus_client.core import Metric

from kgraph_platform.durations import NS_PER_MS
from kgraph_platform.model.tally import pairing_rate
from kgraph_platform.monitoring.endpoints import PartStatus
from kgraph_platform.monitoring.graph import graph_probes
from kgraph_platform.monitoring.metrics import counters, gauge, state, tally, timestamp
from kgraph_platform.monitoring.probe import Probe, answers
from kgraph_platform.settings import Settings
from kgraph_platform.store.base import now_ms

if TYPE_CHECKING:
    from kgraph_platform.crawler.runner.service.server import ParserService
    from kgraph_platform.crawler.runner.sharing.worker import CrawlWorker
    from kgraph_platform.gremlin.server import GremlinServer
    from kgraph_platform.indexer.service import Indexer
    from kgraph_platform.traces.receiver.service import Receiver

_RECEIVER = {
    "spans": "Spans received.",
    "rejected_spans": "Spans without a service.name or valid ids.",
    "pairs": "Spans paired with another service's.",
    "unpaired": "Spans whose parent or link never came.",
    "dropped_early": "Spans that left the pairing window because it was full.",
    "bad_requests": "Requests that were not OTLP traces.",
    "oversized_requests": "Requests over receiver.max_request_size.",
    "unauthorized_requests": "Requests without the token.",
    "throttled_requests": "Requests that the sender was asked to repeat later.",
    "uncounted_series": "Times that a call was left out of the service graph by receiver.max_call_series.",
}
_INDEXER = {
    "events": "Events read from Kafka.",
    "changes": "Elements changed in the store.",
    "dead_letters": "Records that the indexer could not read.",
}
_PARSE_FAILURES = ("INVALID_ARGUMENT", "DEADLINE_EXCEEDED", "RESOURCE_EXHAUSTED", "ABORTED", "UNAVAILABLE")


def receiver_status(receiver: "Receiver", settings: Settings, *, with_graph: bool) -> PartStatus:
    from kgraph_platform.monitoring.service_graph import service_graph_metrics

    started_ms = now_ms()

    def metrics() -> Iterator[Metric]:
        counts, last_ns = dict(receiver.tally.counts), receiver.last_span_ns
        yield from tally("receiver", _RECEIVER, counts)
        yield gauge("receiver_pairing_ratio", "The pairing rate since the start.", pairing_rate(counts))
        yield gauge("receiver_waiting_spans", "Spans in the pairing window.", receiver.waiting_spans)
        yield timestamp("receiver_last_span", "When a span last came.", last_ns and last_ns / NS_PER_MS)
        yield from service_graph_metrics(receiver.call_counts(), started_ms)

    return PartStatus(
        lambda: "evidence cannot be written" if receiver.is_failing else None,
        metrics,
        graph_probes(settings) if with_graph else (),
    )


def explorer_status(settings: Settings) -> PartStatus:
    probes = graph_probes(settings)
    return PartStatus(lambda: _probe_problem(probes[0]), probes=probes)


def indexer_status(indexer: "Indexer", settings: Settings) -> PartStatus:
    from kgraph_platform.indexer.service import State
    from kgraph_platform.monitoring.streaming import pipeline_probes

    def problem() -> str | None:
        # A standby indexer counts as ready, or a rolling update would wait for it for ever.
        return None if indexer.state in ("indexing", "standby") else indexer.state.replace("_", " ")

    def metrics() -> Iterator[Metric]:
        yield state("indexer", "1 for the state that the indexer is in.", get_args(State), indexer.state)
        has_gap = indexer.state == "indexing" and indexer.problem is not None
        yield gauge("indexer_needs_rebuild", "Whether the store may have missed deletes.", has_gap)
        yield from tally("indexer", _INDEXER, indexer.tally.counts)

    return PartStatus(problem, metrics, [*graph_probes(settings, "writer"), *pipeline_probes(settings)])


def gremlin_status(server: "GremlinServer") -> PartStatus:
    def metrics() -> Iterator[Metric]:
        yield gauge("gremlin_replica_lag_seconds", "Since it last equalled the store.", server.lag_seconds)
        yield from tally("gremlin", {"restarts": "Restarts of the JVM."}, {"restarts": server.restarts})

    return PartStatus(lambda: None if server.is_serving else "the graph is loading", metrics)


def parser_status(service: "ParserService") -> PartStatus:
    def metrics() -> Iterator[Metric]:
        counts = dict.fromkeys(("OK", *_PARSE_FAILURES), 0) | dict(service.parsed)
        yield counters("parser_documents", "Documents, by gRPC status.", "status", counts)

    return PartStatus(metrics=metrics)


def worker_status(worker: "CrawlWorker") -> PartStatus:
    from kgraph_platform.monitoring.streaming import queue_probe

    def metrics() -> Iterator[Metric]:
        meanings = {"tuples": "Tuples whose outcome is in Kafka.", "failures": "Tuples that failed."}
        yield from tally("crawl_worker", meanings, {"tuples": worker.ended, "failures": worker.failed})

    queue = queue_probe(worker.kafka, worker.topics.worker_group, worker.topics.tuples)
    return PartStatus(lambda: _probe_problem(queue), metrics, [queue])


def _probe_problem(probe: Probe) -> str | None:
    return f"no answer from {probe.name}" if answers([probe])[probe.name] is None else None

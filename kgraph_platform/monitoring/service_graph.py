"""The receiver's calls, under the names that Tempo and the Collector give their service graphs."""

from collections.abc import Iterator, Mapping

from prometheus_client.core import CounterMetricFamily, Metric

from kgraph_platform.model.calls import Call
from kgraph_platform.traces.pull.metrics.service_graph import labels_of
from kgraph_platform.traces.receiver.counting import Count


def service_graph_metrics(counts: Mapping[Call, Count], started_ms: int) -> Iterator[Metric]:
    """Each start has series of its own. Prometheus sees a restart only if a counter is lower after it."""
    requests = CounterMetricFamily("traces_service_graph_request", "Calls from one node to another.")
    failures = CounterMetricFamily("traces_service_graph_request_failed", "Those of them that failed.")
    for call, count in counts.items():
        labels = labels_of(call) | {"receiver_started": str(started_ms)}
        requests.add_sample(f"{requests.name}_total", labels, count.calls)
        failures.add_sample(f"{failures.name}_total", labels, count.failed)
    yield from (requests, failures)

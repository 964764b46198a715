"""Evidence on the wire: positive delta sums in OTLP Protobuf."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from google.protobuf.message import DecodeError
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.metrics.v1.metrics_pb2 import AGGREGATION_TEMPORALITY_DELTA

from kgraph_platform.errors import KgraphError
from kgraph_platform.extraction.conditions import Labels
from kgraph_platform.model.tally import Tally
from kgraph_platform.model.wire import MetricsView, resource_labels, text_of
from kgraph_platform.registry.definitions import EvidenceSource, Registry

# This is well under the megabyte that a Kafka broker accepts by default.
MAX_MESSAGE_BYTES = 512 * 1024
_CACHED_LABELS = 20_000


class UnreadableEvidenceError(KgraphError):
    def __init__(self, cause: DecodeError) -> None:
        super().__init__(f"not an OTLP Protobuf metrics request: {cause}")


class Series(NamedTuple):
    source: EvidenceSource
    attributes: tuple[bytes, ...]
    """The labels, as `encode_labels` encodes them."""


class PointGroup(NamedTuple):
    source: EvidenceSource
    resource: bytes
    points: Sequence[Any]
    """Each point has `time_ns`, `as_int`, `as_double`, and `attributes` as undecoded bytes."""

    def labels(self, point: Any) -> dict[str, str]:
        try:
            return _resource_labels(self.resource) | dict(map(_label, point.attributes))
        except DecodeError as error:
            raise UnreadableEvidenceError(error) from None


# Series differ in few of their labels, and the points of a group share their resource.
_resource_labels = lru_cache(1)(resource_labels)


@lru_cache(_CACHED_LABELS)
def _label(attribute: bytes) -> tuple[str, str]:
    decoded = KeyValue.FromString(attribute)
    return decoded.key, text_of(decoded.value)


def encode_labels(labels: Labels) -> tuple[bytes, ...]:
    return tuple(
        KeyValue(key=key, value=AnyValue(string_value=text)).SerializeToString()
        for key, text in sorted(labels.items())
    )


def encode_evidence(registry: Registry, seen: Iterable[Series], time_ns: int) -> Iterator[bytes]:
    """Encode the series as requests of bounded size, with every point stamped `time_ns`."""
    batch: dict[EvidenceSource, list[dict[str, Any]]] = {}
    size = 0
    for source, attributes in seen:
        batch.setdefault(source, []).append({"attributes": attributes, "time_ns": time_ns, "as_int": 1})
        size += sum(map(len, attributes)) + 3 * len(attributes) + 24
        if size >= MAX_MESSAGE_BYTES:
            yield _request(registry, batch)
            batch, size = {}, 0
    if batch:
        yield _request(registry, batch)


def _request(registry: Registry, batch: dict[EvidenceSource, list[dict[str, Any]]]) -> bytes:
    shape = {"temporality": AGGREGATION_TEMPORALITY_DELTA, "is_monotonic": True}
    metrics = [
        {"name": registry.evidence.metrics[source], "sum": {"data_points": points, **shape}}
        for source, points in batch.items()
    ]
    return bytes(
        MetricsView(resource_metrics=[{"scope_metrics": [{"metrics": metrics}]}]).SerializeToString()
    )


def decode_evidence(registry: Registry, message: bytes, tally: Tally) -> Iterator[PointGroup]:
    try:
        request = MetricsView.FromString(message)
    except DecodeError as error:
        raise UnreadableEvidenceError(error) from None
    sources = {metric: source for source, metric in registry.evidence.metrics.items()}
    for resource_metrics in request.resource_metrics:
        for scope_metrics in resource_metrics.scope_metrics:
            for metric in scope_metrics.metrics:
                if metric.name not in sources:
                    tally.counts["ignored_metrics"] += 1
                elif metric.sum.temporality != AGGREGATION_TEMPORALITY_DELTA:
                    # A cumulative sum is repeated for ever, and would keep a dead service alive.
                    tally.warn(
                        "rejected_metrics", metric.name, f"{metric.name} is ignored: it is not a delta sum."
                    )
                else:
                    yield PointGroup(sources[metric.name], resource_metrics.resource, metric.sum.data_points)

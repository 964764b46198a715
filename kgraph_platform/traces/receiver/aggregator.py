"""Collects the series seen since the last flush, from requests on any thread."""

import threading
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from google.protobuf.message import DecodeError

from kgraph_platform.durations import to_ns
from kgraph_platform.extraction.evidence import Series, encode_evidence, encode_labels
from kgraph_platform.model.calls import Call
from kgraph_platform.model.tally import Tally
from kgraph_platform.model.wire import TracesView
from kgraph_platform.registry.definitions import Registry
from kgraph_platform.store.examples import Examples
from kgraph_platform.traces.examples import add_pairs, add_sides
from kgraph_platform.traces.pairing import Pair, evidence_series
from kgraph_platform.traces.receiver.counting import CallCounter, Count
from kgraph_platform.traces.receiver.settings import ReceiverSettings
from kgraph_platform.traces.sides import LabelItems, Side
from kgraph_platform.traces.spans import SpanReader
from kgraph_platform.traces.window import PairingWindow, restored_batches

# The caches are emptied this often, or they would fill up with pods that are long gone.
_CACHED_NS = to_ns(300)


class BadRequestError(Exception):
    """The request is invalid, and sending it again cannot help."""


class ThrottledError(Exception):
    """Nothing of the request was taken, and the sender should try again."""


@lru_cache(100_000)
def _encoded(labels: LabelItems) -> tuple[bytes, ...]:
    return encode_labels(dict(labels))


class Aggregator:
    def __init__(
        self,
        registry: Registry,
        settings: ReceiverSettings,
        clock: Callable[[], int],
        *,
        counts_calls: bool = True,
    ) -> None:
        self.tally = Tally()
        self.last_span_ns: int | None = None
        self._registry = registry
        self._max_pending = settings.max_pending_series
        self._clock = clock
        self._lock = threading.Lock()
        self._reader = SpanReader(registry, self.tally)
        self._reader_since_ns = clock()
        self._window = PairingWindow(to_ns(settings.pairing_wait), settings.max_waiting_spans, self.tally)
        self._sides: set[Side] = set()
        self._pairs: dict[Pair, bytes] = {}
        """Each has the key of one such parent."""
        self._counts_calls = counts_calls
        self._counter = CallCounter(settings.max_call_series, self._window.span_of, self.tally)

    def receive(self, encoded: bytes) -> int:
        """Take one OTLP request, and return how many of its spans were rejected."""
        with self._lock:
            if len(self._sides) + len(self._pairs) >= self._max_pending:
                self.tally.counts["throttled_requests"] += 1
                raise ThrottledError("evidence is arriving faster than it can be written")
            try:
                batch = self._reader.read(TracesView.FromString(encoded))
            except DecodeError:
                raise BadRequestError("the body is not an OTLP Protobuf trace request") from None
            if batch.sides:
                self.last_span_ns = now_ns = self._clock()
                self._sides.update(batch.sides.values())
                pairs = self._window.add(batch, now_ns)
                self._pairs.update({(parent, child): key for parent, child, _, key in pairs})
                if self._counts_calls:
                    self._counter.add(batch, pairs, now_ns)
            return batch.rejected

    def count(self, counter: str) -> None:
        with self._lock:
            self.tally.counts[counter] += 1

    def flush(self, registry: Registry, examples: Examples | None = None) -> list[bytes]:
        """Return the evidence since the last call, stamped now, and add its example traces to `examples`.

        Later spans are read by `registry`.
        """
        with self._lock:
            now_ns = self._clock()
            sides, pairs, self._sides, self._pairs = self._sides, self._pairs, set(), {}
            self._counter.flush(now_ns)
            self._window.expire(now_ns)
            if registry is not self._registry or not 0 <= now_ns - self._reader_since_ns < _CACHED_NS:
                self._registry, self._reader = registry, SpanReader(registry, self.tally)
                self._reader_since_ns = now_ns
                _encoded.cache_clear()
            if examples is not None:
                add_sides(examples, sides)
                add_pairs(examples, ((*pair, 1, key) for pair, key in pairs.items()))
        seen = {
            Series(source, sum(map(_encoded, label_parts), ()))
            for source, label_parts, _ in evidence_series(sides, pairs, self._reader.maker)
        }
        return list(encode_evidence(registry, seen, now_ns))

    def call_counts(self) -> dict[Call, Count]:
        with self._lock:
            return dict(self._counter.totals)

    @property
    def waiting_spans(self) -> int:
        return self._window.size

    def snapshot(self) -> list[Any]:
        with self._lock:
            return self._window.snapshot()

    def restore(self, snapshot: list[Any]) -> None:
        with self._lock:
            for batch in restored_batches(snapshot, self._reader.maker):
                self._window.add(batch, self._clock())

"""Matches live spans, which wait a while for their partners in bounded memory."""

import logging
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.json import Decoder

from kgraph_platform.extraction.stored import StoredValueCleaner
from kgraph_platform.lifecycle.frames import DamagedStateError, decode_frame, encode_frame
from kgraph_platform.model.tally import Tally
from kgraph_platform.registry.definitions import SPAN_KIND
from kgraph_platform.traces.pairing import Match, pairs_between_services
from kgraph_platform.traces.sides import Side, SideMaker
from kgraph_platform.traces.spans import SpanBatch

logger = logging.getLogger(__name__)

SNAPSHOT = Decoder(tuple[list[dict[str, str]], dict[bytes, int], list[tuple[bytes, int]]])


class _Arrival(NamedTuple):
    at_ns: int
    span_keys: list[bytes]
    awaited_keys: list[bytes]


class PairingWindow:
    def __init__(self, wait_ns: int, max_spans: int, tally: Tally) -> None:
        self._wait_ns = wait_ns
        self._max_spans = max_spans
        self._tally = tally
        self._spans: dict[bytes, Side] = {}
        self._waiting: dict[bytes, list[Side]] = {}
        self._arrivals: deque[_Arrival] = deque()
        self.size = 0

    def add(self, batch: SpanBatch, now_ns: int) -> list[Match]:
        """Add a batch, and return the pairs that it completes."""
        spans, waiting = self._spans, self._waiting
        spans.update(batch.sides)
        matches = [
            (spans[key], child, 1, key)
            for key in waiting.keys() & batch.sides.keys()
            for child in waiting.pop(key)
        ]
        awaited = []
        for key, child in batch.references:
            if parent := spans.get(key):
                matches.append((parent, child, 1, key))
            else:
                waiting.setdefault(key, []).append(child)
                awaited.append(key)
        if batch.sides or awaited:
            self._arrivals.append(_Arrival(now_ns, list(batch.sides), awaited))
            self.size += len(batch.sides) + len(awaited)
        while self.size > self._max_spans:
            self._tally.counts["dropped_early"] += len(self._arrivals[0].span_keys)
            self._drop_oldest()
        return list(pairs_between_services(matches, self._tally))

    def span_of(self, key: bytes) -> Side | None:
        return self._spans.get(key)

    def expire(self, now_ns: int) -> None:
        while self._arrivals and self._arrivals[0].at_ns + self._wait_ns <= now_ns:
            self._drop_oldest()

    def _drop_oldest(self) -> None:
        _, span_keys, awaited_keys = self._arrivals.popleft()
        self.size -= len(span_keys) + len(awaited_keys)
        for key in span_keys:
            self._spans.pop(key, None)
        for key in awaited_keys:
            if children := self._waiting.get(key):
                self._tally.counts["unpaired"] += 1
                del children[0]
                if not children:
                    del self._waiting[key]

    def snapshot(self) -> list[Any]:
        """Return plain data for `restored_batches`, so that a restart loses no pair."""
        numbers: dict[Side, int] = {}
        spans = {key: numbers.setdefault(side, len(numbers)) for key, side in self._spans.items()}
        references = [
            (key, numbers.setdefault(child, len(numbers)))
            for key, children in self._waiting.items()
            for child in children
        ]
        return [[dict(side.labels) for side in numbers], spans, references]


def clean_saved_window(file: Path, cleaner: StoredValueCleaner) -> None:
    """Apply the current rules for values to the spans that a stopped receiver left waiting."""
    try:
        labels, spans, references = decode_frame(file.read_bytes(), SNAPSHOT)
    except FileNotFoundError:
        return
    except DamagedStateError as error:
        file.unlink()
        logger.warning("Deleted %s, which may hold secrets and cannot be cleaned. %s", file, error)
        return
    draft = file.with_suffix(".tmp")
    draft.write_bytes(encode_frame([list(map(cleaner.clean_values, labels)), spans, references]))
    draft.replace(file)


def restored_batches(snapshot: list[Any], maker: SideMaker) -> Iterator[SpanBatch]:
    """Yield the snapshot in small batches, since a full window drops a whole batch at a time."""
    labels, spans, references = snapshot
    sides = {
        number: side
        for number, side_labels in enumerate(labels)
        if SPAN_KIND in side_labels and (side := maker.make(side_labels))
    }
    if not sides.keys() >= {*spans.values(), *(number for _, number in references)}:
        raise DamagedStateError("a span has no service or kind")
    keys, part = list(spans), 1_000
    for start in range(0, len(keys), part):
        yield SpanBatch({key: sides[spans[key]] for key in keys[start : start + part]}, [], 0, 0)
    for start in range(0, len(references), part):
        yield SpanBatch({}, [(key, sides[number]) for key, number in references[start : start + part]], 0, 0)

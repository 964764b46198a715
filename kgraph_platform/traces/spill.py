"""Matches the spans of an import, where a parent may be anywhere in any file. The spans wait on disk."""

from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from itertools import count
from operator import attrgetter, itemgetter
from typing import Any

from msgspec.json import Decoder

from kgraph_platform.extraction.conditions import Labels
from kgraph_platform.model.elements import canonical_json
from kgraph_platform.model.tally import Tally
from kgraph_platform.registry.definitions import SPAN_KIND, Registry
from kgraph_platform.store.scratch import Scratch, batched
from kgraph_platform.traces.pairing import Match, pairs_between_services
from kgraph_platform.traces.sides import Side
from kgraph_platform.traces.spans import SpanReader

_SCHEMA = """
CREATE TABLE spans (key INTEGER, side INTEGER);
CREATE TABLE refs (key INTEGER, side INTEGER, whole_key BLOB);
CREATE TABLE sides (side INTEGER PRIMARY KEY, kind TEXT, service TEXT, is_failed INTEGER, labels TEXT);
CREATE TABLE newest (side INTEGER PRIMARY KEY, at_ns INTEGER, whole_key BLOB);
"""
_NOTE_NEWEST = """
INSERT INTO newest VALUES {} ON CONFLICT (side)
DO UPDATE SET at_ns = excluded.at_ns, whole_key = excluded.whole_key WHERE excluded.at_ns > at_ns
"""
# With both tables indexed, the join reads each page once however large the input is.
_INDEXES = "CREATE INDEX spans_by_key ON spans (key, side); CREATE INDEX refs_by_key ON refs (key, side);"
# In Zipkin a client and its server may share one id. They are a pair, and the id's children are the server's,
# except those that the client's own service sent.
_SEPARATE_SHARED = """
CREATE TABLE shared AS
SELECT key, max(iif(kind = 'client', side, NULL)) AS client, max(iif(kind = 'server', side, NULL)) AS server
FROM spans JOIN sides USING (side)
WHERE key IN (SELECT key FROM spans GROUP BY key HAVING min(side) < max(side))
GROUP BY key HAVING client IS NOT NULL AND server IS NOT NULL;
DELETE FROM spans WHERE (key, side) IN (SELECT key, client FROM shared);
DELETE FROM refs WHERE rowid IN (
    SELECT refs.rowid FROM shared CROSS JOIN refs USING (key)
    JOIN sides AS caller ON caller.side = client JOIN sides AS child ON child.side = refs.side
    WHERE caller.service = child.service
);
"""
_JOIN = """
CREATE TABLE matches AS
SELECT parent, child, count, (SELECT whole_key FROM refs WHERE rowid = example) AS whole_key FROM (
    SELECT spans.side AS parent, refs.side AS child, count(*) AS count, max(refs.rowid) AS example
    FROM refs INDEXED BY refs_by_key LEFT JOIN spans USING (key) GROUP BY 1, 2
)
UNION ALL SELECT client, server, count(*), x'' FROM shared GROUP BY 1, 2;
CREATE INDEX matches_by_parent ON matches (parent);
"""
_SIDES = "SELECT side, is_failed, labels, at_ns, whole_key FROM newest JOIN sides USING (side)"
_UNWRITTEN_SPANS = 10_000
_UNWRITTEN_SIDES = 10_000
_NUMBERED_SIDES = 100_000
_SIDES_PER_ROUND = 2_000
_MAX_INTEGER = 2**63 - 1

_decode_labels = Decoder(dict[str, str]).decode


class SpilledPairing:
    """Sides are numbered as they first appear, so those of one pod and of one trace are close together."""

    def __init__(self, registry: Registry, tally: Tally) -> None:
        self._tally = tally
        self._scratch = Scratch("Spans", _SCHEMA)
        self._reader = SpanReader(registry, tally, self._stand_in)
        self.maker = self._reader.maker
        self._spans: list[tuple[object, ...]] = []
        self._references: list[tuple[object, ...]] = []
        self._seen: set[Side] = set()
        self._sides: list[tuple[object, ...]] = []
        self._numbers: dict[int, int] = {}
        self._next_numbers = count()

    def _stand_in(self, labels: Labels, is_failed: bool) -> Side | None:
        """Set the labels aside for the disk, and return a side without them for the reader to remember."""
        if (service := self.maker.service_of(labels)) is None:
            return None
        side, text = Side({}, labels[SPAN_KIND], service), canonical_json(labels).decode()
        digest = hash((text, is_failed))
        if digest not in self._numbers:
            self._numbers[digest] = number = next(self._next_numbers)
            self._sides.append((number, side.kind, repr(service), int(is_failed), text))
        side.number = self._numbers[digest]
        return side

    def add(self, request: Any) -> int:
        """Take a `TracesView`, and return when its earliest span began."""
        batch = self._reader.read(request)
        self._seen.update(batch.sides.values(), map(itemgetter(1), batch.repeats))
        self._spans += zip(*_columns(batch.sides, batch.sides.values()), strict=True)
        self._spans += ((hash(key), side.number) for key, side in batch.repeats)
        keys = list(map(itemgetter(0), batch.references))
        self._references += zip(*_columns(keys, map(itemgetter(1), batch.references)), keys, strict=True)
        if len(self._spans) >= _UNWRITTEN_SPANS:
            self._write_spans()
        if len(self._seen) >= _UNWRITTEN_SIDES:
            self._write_newest()
        if len(self._numbers) >= _NUMBERED_SIDES:
            # A side that comes again gets a second number, which can change only its example trace.
            self._numbers.clear()
        return batch.earliest_ns

    def _write_spans(self) -> None:
        self._scratch.insert("INSERT INTO spans VALUES {}", self._spans)
        self._scratch.insert("INSERT INTO refs VALUES {}", self._references)
        self._scratch.insert("INSERT INTO sides VALUES {}", self._sides)
        self._spans, self._references, self._sides = [], [], []

    def _write_newest(self) -> None:
        rows = [(side.number, min(side.newest_ns, _MAX_INTEGER), side.newest_key) for side in self._seen]
        self._scratch.insert(_NOTE_NEWEST, sorted(rows))
        self._seen.clear()

    def finish(self) -> int | None:
        """Match all spans, and return when the newest began, or `None` if there is none."""
        self._write_spans()
        self._write_newest()
        self._reader.forget()
        self._scratch.run(_INDEXES + _SEPARATE_SHARED + _JOIN)
        self._tally.counts["unpaired"] += self._scratch.value(
            "SELECT coalesce(sum(count), 0) FROM matches WHERE parent IS NULL"
        )
        newest_ns: int | None = self._scratch.value("SELECT max(at_ns) FROM newest")
        return newest_ns

    def rounds(self) -> Iterator[tuple[Collection[Side], Iterator[Match]]]:
        """Yield the sides, a bounded number at a time, with the pairs of which they are the parent."""
        for rows in batched(self._scratch.rows(f"{_SIDES} ORDER BY side"), _SIDES_PER_ROUND):
            sides = {row[0]: self._side(*row[1:]) for row in rows}
            yield sides.values(), pairs_between_services(self._matches(sides), self._tally)

    def _matches(self, parents: dict[int, Side]) -> Iterator[Match]:
        @lru_cache(1)
        def load(number: int) -> Side:
            return self._side(*next(self._scratch.rows(f"{_SIDES} WHERE side = ?", number))[1:])

        query = "SELECT parent, child, count, whole_key FROM matches WHERE parent BETWEEN ? AND ?"
        # In this order, each child is loaded only once.
        rows = self._scratch.rows(f"{query} ORDER BY child, parent", min(parents), max(parents))
        for parent, child, times, key in rows:
            yield parents[parent], parents.get(child) or load(child), times, key

    def _side(self, is_failed: int, labels: str, newest_ns: int, newest_key: bytes) -> Side:
        side = self.maker.make(_decode_labels(labels), bool(is_failed))
        assert side is not None
        side.newest_ns, side.newest_key = newest_ns, newest_key
        return side

    def close(self) -> None:
        self._scratch.close()


def _columns(keys: Iterable[bytes], sides: Iterable[Side]) -> tuple[Iterable[int], Iterable[int]]:
    # A key's 64-bit hash is as unique as a span id is, and SQLite sorts numbers far faster than bytes.
    return map(hash, keys), map(attrgetter("number"), sides)

"""Matches the spans of an import, where a parent may be anywhere in any file. Span ids wait on disk."""

import sqlite3
from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from operator import attrgetter, itemgetter

from kgraph_platform.model.tally import Tally
from kgraph_platform.traces.pairing import Match, pairs_between_services
from kgraph_platform.traces.sides import LabelItems, Side
from kgraph_platform.traces.spans import SpanBatch

_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA cache_size = -8192;
PRAGMA temp_store = FILE;
CREATE TABLE spans (key INTEGER, side INTEGER);
CREATE TABLE refs (key INTEGER, side INTEGER, whole_key BLOB);
CREATE TABLE sides (side INTEGER PRIMARY KEY, kind TEXT, service TEXT);
BEGIN;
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
SELECT parent, child, count, (SELECT whole_key FROM refs WHERE rowid = example) FROM (
    SELECT spans.side AS parent, refs.side AS child, count(*) AS count, max(refs.rowid) AS example
    FROM refs INDEXED BY refs_by_key LEFT JOIN spans USING (key) GROUP BY 1, 2
)
UNION ALL SELECT client, server, count(*), x'' FROM shared GROUP BY 1, 2
"""
_ROWS_PER_INSERT = 400


class _Table:
    """Inserts many rows with each statement, which takes a third of the time of `executemany`."""

    def __init__(self, database: sqlite3.Connection, name: str, width: int) -> None:
        self._database = database
        self._name = name
        self._width = width
        self._values: list[object] = []

    def add(self, keys: Collection[bytes], sides: Iterable[Side]) -> None:
        # A key's 64-bit hash is as unique as a span id is, and SQLite sorts numbers far faster than bytes.
        columns: list[Iterable[object]] = [map(hash, keys), map(attrgetter("number"), sides), keys]
        self._values += chain.from_iterable(zip(*columns[: self._width], strict=True))
        while len(self._values) >= self._width * _ROWS_PER_INSERT:
            self._insert(_ROWS_PER_INSERT)

    def flush(self) -> None:
        if self._values:
            self._insert(len(self._values) // self._width)

    def _insert(self, rows: int) -> None:
        row, first = f"({', '.join('?' * self._width)})", -self._width * rows
        self._database.execute(
            f"INSERT INTO {self._name} VALUES {', '.join([row] * rows)}", self._values[first:]
        )
        del self._values[first:]


class SpilledPairing:
    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        # SQLite removes a nameless database as soon as it opens it, so even a kill leaves no file behind.
        self._database = sqlite3.connect("", isolation_level=None)
        self._database.executescript(_SCHEMA)
        self._spans, self._references = _Table(self._database, "spans", 2), _Table(self._database, "refs", 3)
        self._numbers: dict[tuple[LabelItems, bool], int] = {}
        self.sides: list[Side] = []

    def add(self, batch: SpanBatch) -> None:
        for side in set(batch.sides.values()).union(side for _, side in (*batch.references, *batch.repeats)):
            if side.number < 0:
                side.number = self._numbers.setdefault((side.labels, side.is_failed), len(self.sides))
                if side.number == len(self.sides):
                    self.sides.append(side)
            first = self.sides[side.number]
            if side.newest_ns > first.newest_ns:
                first.newest_ns, first.newest_key = side.newest_ns, side.newest_key
        self._spans.add(batch.sides, batch.sides.values())
        for table, rows in ((self._spans, batch.repeats), (self._references, batch.references)):
            table.add(list(map(itemgetter(0), rows)), map(itemgetter(1), rows))

    def pairs(self) -> Iterator[Match]:
        """Call this once, after the last batch."""
        return pairs_between_services(self._matches(), self._tally)

    def _matches(self) -> Iterator[Match]:
        self._spans.flush()
        self._references.flush()
        described = ((side.number, side.kind, repr(side.service)) for side in self.sides)
        self._database.executemany("INSERT INTO sides VALUES (?, ?, ?)", described)
        self._database.executescript(_INDEXES + _SEPARATE_SHARED)
        for parent, child, count, key in self._database.execute(_JOIN):
            if parent is None:
                self._tally.counts["unpaired"] += count
            else:
                yield self.sides[parent], self.sides[child], count, key

    def close(self) -> None:
        self._database.close()

"""Matches the spans of an import, where a parent may be anywhere in any file. Span ids wait on disk."""

import sqlite3
from collections.abc import Iterator

from kgraph_platform.model.tally import Tally
from kgraph_platform.traces.pairing import Match, Pair, pairs_between_services
from kgraph_platform.traces.sides import LabelItems, Side
from kgraph_platform.traces.spans import SpanBatch

_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA cache_size = -8192;
PRAGMA temp_store = FILE;
CREATE TABLE spans (key BLOB, side INTEGER);
CREATE TABLE refs (key BLOB, side INTEGER);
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
SELECT spans.side, refs.side, count(*) FROM refs INDEXED BY refs_by_key
LEFT JOIN spans USING (key) GROUP BY 1, 2
UNION ALL SELECT client, server, count(*) FROM shared GROUP BY 1, 2
"""


class SpilledPairing:
    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        # SQLite removes a nameless database as soon as it opens it, so even a kill leaves no file behind.
        self._database = sqlite3.connect("", isolation_level=None)
        self._database.executescript(_SCHEMA)
        self._numbers: dict[LabelItems, int] = {}
        self.sides: list[Side] = []

    def add(self, batch: SpanBatch) -> None:
        for side in set(batch.sides.values()).union(side for _, side in (*batch.references, *batch.repeats)):
            if side.number < 0:
                side.number = self._numbers.setdefault(side.labels, len(self.sides))
                if side.number == len(self.sides):
                    self.sides.append(side)
            first = self.sides[side.number]
            first.newest_ns = max(first.newest_ns, side.newest_ns)
        # sqlite3 binds a bytearray faster than bytes, for which it first looks for an adapter.
        for table, rows in (
            ("spans", batch.sides.items()),
            ("spans", batch.repeats),
            ("refs", batch.references),
        ):
            self._database.executemany(
                f"INSERT INTO {table} VALUES (?, ?)", [(bytearray(key), side.number) for key, side in rows]
            )

    def pairs(self) -> Iterator[Pair]:
        """Call this once, after the last batch."""
        return pairs_between_services(self._matches(), self._tally)

    def _matches(self) -> Iterator[Match]:
        described = ((side.number, side.kind, repr(side.service)) for side in self.sides)
        self._database.executemany("INSERT INTO sides VALUES (?, ?, ?)", described)
        self._database.executescript(_INDEXES + _SEPARATE_SHARED)
        for parent, child, count in self._database.execute(_JOIN):
            if parent is None:
                self._tally.counts["unpaired"] += count
            else:
                yield self.sides[parent], self.sides[child], count

    def close(self) -> None:
        self._database.close()

"""Lifecycle state in the store's SQLite file, so that one transaction covers both.

Most elements are stated by one pinned source and by nothing else. Such a *sole* element has no frames, since
its row in the store says the same. It gets them when the lifecycle first reads it.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from kgraph_platform.lifecycle.state import Contributor, Deadlines, Head
from kgraph_platform.model.contributions import Statement
from kgraph_platform.model.elements import canonical_json, payload_hash
from kgraph_platform.store.database import Database
from kgraph_platform.store.scratch import batched
from kgraph_platform.store.sqlite import stored_elements

_FORMAT_STEPS = [
    [
        "CREATE TABLE heads (element_id TEXT PRIMARY KEY, frame BLOB)",
        """CREATE TABLE contributors (
            element_id TEXT, contributor_id TEXT, frame BLOB,
            PRIMARY KEY (element_id, contributor_id))""",
        """CREATE TABLE timers (
            element_id TEXT PRIMARY KEY, event_ns INTEGER, processing_ns INTEGER)""",
        "CREATE INDEX timers_by_event ON timers (event_ns)",
        "CREATE INDEX timers_by_processing ON timers (processing_ns)",
        """CREATE TABLE published (
            source TEXT, element_id TEXT, digest TEXT,
            PRIMARY KEY (source, element_id)) WITHOUT ROWID""",
    ],
    ["CREATE TABLE sole (element_id TEXT PRIMARY KEY, source TEXT, observed_ns INTEGER) WITHOUT ROWID"],
]
_PAGE = 5_000
_SOLE = "SELECT element_id, source, observed_ns FROM"
_BY_IDS = "json_each(?) CROSS JOIN {} ON element_id = value"
_ANY_ID = "element_id IN (SELECT value FROM json_each(?))"


def _json(element_ids: Iterable[str]) -> str:
    return canonical_json(list(element_ids)).decode()


class SqliteElementState:
    """One element's state, which buffers its changes until its batch is written."""

    __slots__ = ("_database", "_element_id", "_is_stored", "changed_contributors", "head", "moved_timers")

    def __init__(self, database: Database, element_id: str, head: bytes | None) -> None:
        self._database = database
        self._element_id = element_id
        self._is_stored = head is not None
        self.head = head
        self.changed_contributors: dict[str, bytes | None] = {}
        self.moved_timers: list[Deadlines | None] = []

    def read_head(self) -> bytes | None:
        return self.head

    def write_head(self, frame: bytes | None) -> None:
        self.head = frame

    def read_contributor(self, contributor_id: str) -> bytes | None:
        if contributor_id in self.changed_contributors or not self._is_stored:
            return self.changed_contributors.get(contributor_id)
        query = "SELECT frame FROM contributors WHERE element_id = ? AND contributor_id = ?"
        frame: bytes | None = self._database.value(query, self._element_id, contributor_id)
        return frame

    def write_contributor(self, contributor_id: str, frame: bytes | None) -> None:
        self.changed_contributors[contributor_id] = frame

    def contributors(self) -> Iterable[tuple[str, bytes]]:
        query = "SELECT contributor_id, frame FROM contributors WHERE element_id = ?"
        frames = dict(self._database.rows(query, self._element_id)) | self.changed_contributors
        return [(contributor_id, frame) for contributor_id, frame in frames.items() if frame]

    def move_timers(self, old: Deadlines | None, new: Deadlines | None) -> None:
        self.moved_timers.append(new)


class SqliteState:
    """Nothing is cached between transactions, since other processes write here too."""

    def __init__(self, database: Database) -> None:
        self._database = database
        database.ensure_format("lifecycle state", _FORMAT_STEPS)

    @contextmanager
    def batch(self, element_ids: Iterable[str]) -> Iterator[dict[str, SqliteElementState]]:
        """Yield the state of these elements, and then write it in bulk. Call this inside a transaction."""
        database, ordered = self._database, sorted(set(element_ids))
        heads = dict(
            database.rows(f"SELECT element_id, frame FROM {_BY_IDS.format('heads')}", _json(ordered))
        )
        states = {
            element_id: SqliteElementState(database, element_id, heads.get(element_id))
            for element_id in ordered
        }
        if frameless := [element_id for element_id in ordered if element_id not in heads]:
            self._give_frames(frameless, states)
        yield states
        self._write(
            "heads", "element_id = ?", (((element_id,), state.head) for element_id, state in states.items())
        )
        self._write(
            "contributors",
            "element_id = ? AND contributor_id = ?",
            (
                ((element_id, contributor_id), frame)
                for element_id, state in states.items()
                for contributor_id, frame in state.changed_contributors.items()
            ),
        )
        timers = {
            element_id: state.moved_timers[-1] for element_id, state in states.items() if state.moved_timers
        }
        self._write("timers", "element_id = ?", (((element_id,), due) for element_id, due in timers.items()))

    def _give_frames(self, element_ids: list[str], states: Mapping[str, SqliteElementState]) -> None:
        rows = list(self._database.rows(f"{_SOLE} {_BY_IDS.format('sole')}", _json(element_ids)))
        for head, source, contributor in self._sole_contributions(rows):
            states[head.element.id].write_head(head.to_frame())
            states[head.element.id].write_contributor(source, contributor.to_frame())
        self._remove("sole", [row[0] for row in rows])

    def _sole_contributions(self, rows: Iterable[Any]) -> Iterator[tuple[Head, str, Contributor]]:
        for page in batched(rows, _PAGE):
            said = {element_id: (observed_ns, source) for element_id, source, observed_ns in page}
            for element, first_seen_ns in stored_elements(self._database, said):
                observed_ns, source = winner = said[element.id]
                winners = dict.fromkeys(element.attributes, winner)
                head = Head(element, first_seen_ns, winners, 1, published_hash=payload_hash(element))
                yield head, source, Contributor(element.attributes, observed_ns, None)

    def shared(self, source: str, element_ids: Iterable[str]) -> set[str]:
        """Return those of the ids that have frames, or are another source's. The rest can be sole."""
        query = (
            f"SELECT element_id FROM {_BY_IDS.format('heads')} "
            f"UNION ALL SELECT element_id FROM {_BY_IDS.format('sole')} WHERE source != ?"
        )
        ids = _json(element_ids)
        return {element_id for (element_id,) in self._database.rows(query, ids, ids, source)}

    def mark_sole(self, source: str, observed: Mapping[str, int | None]) -> None:
        """Record when the source observed each element, or with `None` that it has retracted it."""
        self._remove("sole", [element_id for element_id, at_ns in observed.items() if at_ns is None])
        rows = [(element_id, source, at_ns) for element_id, at_ns in observed.items() if at_ns is not None]
        self._database.replace_rows("sole", rows)

    def _remove(self, table: str, element_ids: Collection[str]) -> None:
        if element_ids:
            self._database.execute(f"DELETE FROM {table} WHERE {_ANY_ID}", (_json(element_ids),))

    def _write(self, table: str, by_key: str, changes: Iterable[tuple[tuple[str, ...], object]]) -> None:
        """A value of `None` removes the row, and a tuple fills several columns."""
        removed, rows = [], []
        for key, value in changes:
            if value is None:
                removed.append(key)
            else:
                rows.append(key + (value if isinstance(value, tuple) else (value,)))
        self._database.executemany(f"DELETE FROM {table} WHERE {by_key}", removed)
        self._database.replace_rows(table, rows)

    def due(self, horizon: Deadlines, limit: int) -> list[str]:
        query = "SELECT element_id FROM timers WHERE event_ns <= ? OR processing_ns <= ? LIMIT ?"
        return [element_id for (element_id,) in self._database.rows(query, *horizon, limit)]

    def live_ids(self) -> Iterator[str]:
        return (element_id for (element_id,) in self._database.rows("SELECT element_id FROM timers"))

    def contributions(self) -> Iterator[tuple[Head, str, Contributor]]:
        query = (
            "SELECT heads.frame, contributor_id, contributors.frame "
            "FROM heads JOIN contributors USING (element_id)"
        )
        for head, contributor_id, contributor in self._database.rows(query):
            yield Head.from_frame(head), contributor_id, Contributor.from_frame(contributor)
        yield from self._sole_contributions(self._database.rows(f"{_SOLE} sole"))

    def erase(self, element_ids: Collection[str]) -> None:
        """Remove all state of these elements. Call this inside a transaction."""
        for table in ("heads", "contributors", "timers", "published", "sole"):
            self._remove(table, element_ids)

    def published(self, source: str) -> Iterator[tuple[str, str]]:
        """Yield the ids and digests in order. Those already yielded may be changed meanwhile."""
        query = (
            "SELECT element_id, digest FROM published "
            "WHERE source = ? AND element_id > ? ORDER BY element_id LIMIT ?"
        )
        after = ""
        while page := list(self._database.rows(query, source, after, _PAGE)):
            yield from page
            after = page[-1][0]

    def statements(self, source: str) -> Iterator[Statement]:
        query = (
            "SELECT heads.frame, contributors.frame FROM published "
            "JOIN heads USING (element_id) JOIN contributors USING (element_id) "
            "WHERE source = ? AND contributor_id = source"
        )
        for head, frame in self._database.rows(query, source):
            attributes, observed_ns, _ = Contributor.from_frame(frame)
            yield Statement(Head.from_frame(head).element.with_attributes(attributes), observed_ns)
        query = "SELECT element_id, source, observed_ns FROM published JOIN sole USING (element_id, source)"
        rows = self._database.rows(f"{query} WHERE source = ?", source)
        for sole, _, contributor in self._sole_contributions(rows):
            yield Statement(sole.element, contributor.observed_ns)

    def mark_published(self, source: str, digests: Mapping[str, str | None]) -> None:
        """A digest of `None` removes the mark."""
        if gone := [element_id for element_id, digest in digests.items() if digest is None]:
            self._database.execute(
                f"DELETE FROM published WHERE source = ? AND {_ANY_ID}", (source, _json(gone))
            )
        rows = [(source, element_id, digest) for element_id, digest in digests.items() if digest is not None]
        self._database.replace_rows("published", rows)

"""Lifecycle state in the store's SQLite file, so that one transaction covers both."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager

from kgraph_platform.lifecycle.state import Contributor, Deadlines, Head
from kgraph_platform.model.contributions import Statement
from kgraph_platform.model.elements import canonical_json
from kgraph_platform.store.database import Database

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
    ]
]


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
        query = "SELECT element_id, frame FROM json_each(?) CROSS JOIN heads ON element_id = value"
        heads = dict(database.rows(query, canonical_json(ordered).decode()))
        states = {
            element_id: SqliteElementState(database, element_id, heads.get(element_id))
            for element_id in ordered
        }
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

    def erase(self, element_ids: Collection[str]) -> None:
        """Remove all state of these elements. Call this inside a transaction."""
        ids = canonical_json(list(element_ids)).decode()
        for table in ("heads", "contributors", "timers", "published"):
            query = f"DELETE FROM {table} WHERE element_id IN (SELECT value FROM json_each(?))"
            self._database.execute(query, (ids,))

    def published(self, source: str) -> dict[str, str]:
        return dict(self._database.rows("SELECT element_id, digest FROM published WHERE source = ?", source))

    def statements(self, source: str) -> Iterator[Statement]:
        query = (
            "SELECT heads.frame, contributors.frame FROM published "
            "JOIN heads USING (element_id) JOIN contributors USING (element_id) "
            "WHERE source = ? AND contributor_id = source"
        )
        for head, frame in self._database.rows(query, source):
            attributes, observed_ns, _ = Contributor.from_frame(frame)
            yield Statement(Head.from_frame(head).element.with_attributes(attributes), observed_ns)

    def mark_published(self, source: str, digests: Mapping[str, str | None]) -> None:
        changes = (((source, element_id), digest) for element_id, digest in digests.items())
        self._write("published", "source = ? AND element_id = ?", changes)

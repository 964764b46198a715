"""A SQLite file that several processes share."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_random

from kgraph_platform.errors import FormatTooNewError, KgraphError
from kgraph_platform.store.base import StoreUnavailableError

_WAIT_FOR_WRITER_SECONDS = 600
_ROWS_PER_STATEMENT = 500
# Each batch touches most index pages, so rare checkpoints copy each of them far less often.
_PRAGMAS = """
PRAGMA synchronous = FULL;
PRAGMA cache_size = -65536;
PRAGMA temp_store = MEMORY;
PRAGMA wal_autocheckpoint = 32768;
PRAGMA journal_size_limit = 134217728;
"""


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        inode = self._current_inode()
        with self._explained():
            self._connection = sqlite3.connect(
                path, timeout=_WAIT_FOR_WRITER_SECONDS, isolation_level=None, check_same_thread=False
            )
            self._use_write_ahead_log()
            self._connection.executescript(_PRAGMAS)
        self._inode = inode or self._current_inode()
        # Unlike `rows`, these raise SQLite's own errors, so they belong inside `writing` or `reading`.
        self.execute = self._connection.execute
        self.executemany = self._connection.executemany

    # Two processes that create the file at once are refused here without SQLite's usual wait.
    @retry(
        retry=retry_if_exception_type(sqlite3.OperationalError),
        stop=stop_after_delay(2),
        wait=wait_random(0, 0.05),
        reraise=True,
    )
    def _use_write_ahead_log(self) -> None:
        self._connection.execute("PRAGMA journal_mode = WAL")

    def _current_inode(self) -> int | None:
        return self.path.stat().st_ino if self.path.exists() else None

    def is_lost(self) -> bool:
        """SQLite goes on writing to a file that was removed."""
        return self._current_inode() != self._inode

    def ensure_format(self, name: str, steps: Sequence[Sequence[str]]) -> None:
        """Bring one format up to date. Step `n` holds the statements that make version `n + 1`."""
        if self._version(name, len(steps)) == len(steps):
            return
        with self.writing():
            self.execute(
                "CREATE TABLE IF NOT EXISTS formats (name TEXT PRIMARY KEY, version INTEGER NOT NULL)"
            )
            for step in steps[self._version(name, len(steps)) :]:
                for statement in step:
                    self.execute(statement)
            self.execute("INSERT OR REPLACE INTO formats VALUES (?, ?)", (name, len(steps)))

    def _version(self, name: str, supported: int) -> int:
        if not self.value("SELECT 1 FROM sqlite_schema WHERE name = 'formats'"):
            return 0
        version: int = self.value("SELECT version FROM formats WHERE name = ?", name) or 0
        if version > supported:
            raise FormatTooNewError(f"The {name} in {self.path}", version, supported)
        return version

    def rows(self, query: str, *parameters: object) -> Iterator[Any]:
        with self._explained():
            yield from self.execute(query, parameters)

    def value(self, query: str, *parameters: object) -> Any:
        """The first column of the only row, or `None`."""
        rows = list(self.rows(query, *parameters))
        return rows[0][0] if rows else None

    def replace_rows(self, table: str, rows: Sequence[Sequence[object]]) -> None:
        """Inside `writing`. Many rows to a statement are much faster than one.

        Give the table no NOT NULL. If a statement can fail halfway, SQLite copies each page that it touches.
        """
        for start in range(0, len(rows), _ROWS_PER_STATEMENT):
            part = rows[start : start + _ROWS_PER_STATEMENT]
            values = ", ".join([f"({', '.join('?' * len(part[0]))})"] * len(part))
            self.execute(f"INSERT OR REPLACE INTO {table} VALUES {values}", list(chain.from_iterable(part)))

    def compact(self) -> None:
        """Write the file anew and empty its log, so that neither holds what was deleted. Not in a transaction."""
        with self._explained():
            self.execute("VACUUM")
            if self.value("PRAGMA wal_checkpoint(TRUNCATE)"):
                raise StoreUnavailableError(f"{self.path}: another process is still reading its old pages")

    def writing(self) -> AbstractContextManager[None]:
        return self._transaction("BEGIN IMMEDIATE")

    def reading(self) -> AbstractContextManager[None]:
        return self._transaction("BEGIN")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        """One inside another joins the outer one."""
        if self._connection.in_transaction:
            yield
            return
        with self._explained(), self._connection:
            self.execute(begin)
            yield

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise StoreUnavailableError(f"{self.path}: {error}") from error
        except sqlite3.DatabaseError as error:
            raise KgraphError(f"{self.path}: {error}") from error

    def close(self) -> None:
        self._connection.close()

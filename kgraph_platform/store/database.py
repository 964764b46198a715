"""A SQLite file that several processes share."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from tenacity import retry, retry_if_exception, stop_after_delay, wait_random

from kgraph_platform.errors import KgraphError, check_format_version
from kgraph_platform.store.base import StoreUnavailableError

_WAIT_FOR_WRITER_SECONDS = 600
# With only these sizes, every statement is compiled once. A long one seldom waits for the interpreter lock.
_ROWS_PER_STATEMENT = (2_048, 256, 32, 4, 1)
_DISK_ERRORS = (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_FULL, sqlite3.SQLITE_CANTOPEN)
_NEARLY_NO_BYTES = 2**20
# Rows hold several long ids, so larger pages split less often. An existing file keeps its own size.
_PAGE_BYTES = 16_384
# Each batch touches most index pages, so rare checkpoints copy each of them far less often.
_LOG_BYTES = 128 * 2**20
_PRAGMAS = f"""
PRAGMA synchronous = FULL;
PRAGMA cache_size = -65536;
PRAGMA temp_store = MEMORY;
PRAGMA journal_size_limit = {_LOG_BYTES};
"""


def _is_busy(error: BaseException) -> bool:
    return isinstance(error, sqlite3.OperationalError) and not _is_disk_error(error)


def _is_disk_error(error: sqlite3.OperationalError) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _DISK_ERRORS


def _why_unwritable(path: Path) -> str | None:
    """Name the real cause, since SQLite says only "disk I/O error" or "unable to open database file"."""
    with suppress(OSError):
        disk = os.statvfs(path.parent)
        if disk.f_flag & os.ST_RDONLY:
            return "its disk is read-only"
        if disk.f_bavail * disk.f_frsize < _NEARLY_NO_BYTES or (disk.f_files and not disk.f_favail):
            return "its disk is full"
        if not all(os.access(place, os.W_OK) for place in (path.parent, path) if place.exists()):
            return "it is read-only for this user"
    return None


def insert_rows(
    connection: sqlite3.Connection, statement: str, rows: Sequence[Sequence[object]], values: str = ""
) -> None:
    """Insert many rows with each statement, which takes a third of the time of `executemany`.

    `statement` has `{}` in place of the rows. `values` has one row's expressions, if any is more than `?`.
    """
    start = 0
    for size in _ROWS_PER_STATEMENT:
        while start + size <= len(rows):
            text = _with_rows(statement, values or ", ".join("?" * len(rows[0])), size)
            connection.execute(text, list(chain.from_iterable(rows[start : start + size])))
            start += size


@cache
def _with_rows(statement: str, values: str, count: int) -> str:
    return statement.format(", ".join([f"({values})"] * count))


class Database:
    def __init__(self, path: Path, *, is_reader: bool = False) -> None:
        self.path = path
        self._log = path.with_name(f"{path.name}-wal")
        self._unshared_state: list[tuple[int, int]] | None = None
        inode = self._current_inode()
        with self._explained():
            try:
                self._connect_shared()
            except sqlite3.OperationalError as error:
                if not (is_reader and _is_disk_error(error)):
                    raise
                self._connect_unshared()
        self._inode = inode or self._current_inode()
        # Unlike `rows`, these raise SQLite's own errors, so use them inside `writing` or `reading`.
        self.execute = self._connection.execute
        self.executemany = self._connection.executemany

    # When two processes create the file at once, SQLite refuses one here without its usual wait.
    @retry(
        retry=retry_if_exception(_is_busy), stop=stop_after_delay(2), wait=wait_random(0, 0.05), reraise=True
    )
    def _connect_shared(self) -> None:
        self._connect("", f"PRAGMA page_size = {_PAGE_BYTES}; PRAGMA journal_mode = WAL;")
        self._connection.execute(f"PRAGMA wal_autocheckpoint = {_LOG_BYTES // self.page_bytes}")

    def _connect_unshared(self) -> None:
        """Read without locks, on a disk where the `-shm` file cannot be written. No writer can run there."""
        self._unshared_state = self._file_state()
        if self._log.exists() and self._log.stat().st_size:
            self._connect("?mode=ro&vfs=unix-none", "PRAGMA locking_mode = EXCLUSIVE;")
        else:
            self._connect("?immutable=1", "")

    def _connect(self, options: str, pragma: str) -> None:
        self._connection = sqlite3.connect(
            self.path.absolute().as_uri() + options if options else self.path,
            timeout=_WAIT_FOR_WRITER_SECONDS,
            isolation_level=None,
            check_same_thread=False,
            uri=bool(options),
        )
        try:
            self._connection.executescript(f"{pragma}{_PRAGMAS}SELECT count(*) FROM sqlite_schema;")
        except sqlite3.Error:
            self._connection.close()
            raise

    @property
    def page_bytes(self) -> int:
        return int(self._connection.execute("PRAGMA page_size").fetchone()[0])

    def _current_inode(self) -> int | None:
        return self.path.stat().st_ino if self.path.exists() else None

    def _file_state(self) -> list[tuple[int, int]]:
        stats = [file.stat() for file in (self.path, self._log) if file.exists()]
        return [(stat.st_size, stat.st_mtime_ns) for stat in stats if stat.st_size]

    def is_lost(self) -> bool:
        """Return whether the file was removed or replaced, or has changed while it was read without locks."""
        return self._current_inode() != self._inode or self._is_outdated()

    def _is_outdated(self) -> bool:
        return self._unshared_state is not None and self._unshared_state != self._file_state()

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
        check_format_version(f"The {name} in {self.path}", version, supported)
        return version

    def rows(self, query: str, *parameters: object) -> Iterator[Any]:
        with self._explained():
            yield from self.execute(query, parameters)

    def value(self, query: str, *parameters: object) -> Any:
        """Return the first column of the only row, or `None`."""
        rows = list(self.rows(query, *parameters))
        return rows[0][0] if rows else None

    def replace_rows(self, table: str, rows: Sequence[Sequence[object]], values: str = "") -> None:
        """Insert or replace rows, as `insert_rows` does. Call this inside `writing`.

        Give the table no NOT NULL. If a statement can fail halfway, SQLite copies each page that it touches.
        """
        insert_rows(self._connection, f"INSERT OR REPLACE INTO {table} VALUES {{}}", rows, values)

    def compact(self) -> None:
        """Rewrite the file and empty its log, so that neither holds what was deleted."""
        with self._explained():
            self.execute("VACUUM")
            if self.value("PRAGMA wal_checkpoint(TRUNCATE)"):
                raise StoreUnavailableError(f"{self.path}: another process is still reading its old pages")

    def save_as(self, path: Path, page_bytes: int) -> None:
        with self._explained():
            self.execute(f"PRAGMA page_size = {page_bytes}")
            self.execute("VACUUM INTO ?", (str(path),))

    def writing(self) -> AbstractContextManager[None]:
        return self._transaction("BEGIN IMMEDIATE")

    def reading(self) -> AbstractContextManager[None]:
        return self._transaction("BEGIN")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        """Begin a transaction. A nested one joins the outer one."""
        if self._connection.in_transaction:
            yield
            return
        with self._explained(), self._connection:
            self.execute(begin)
            yield
            if self._is_outdated():
                raise StoreUnavailableError(f"{self.path} became writable and has changed. Open it again.")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            cause = _why_unwritable(self.path) if _is_disk_error(error) else None
            said = f"{cause} ({error})" if cause else error
            raise StoreUnavailableError(f"{self.path}: {said}") from error
        except sqlite3.DatabaseError as error:
            raise KgraphError(f"{self.path}: {error}") from error

    def close(self) -> None:
        self._connection.close()

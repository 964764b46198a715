"""Temporary tables on disk, for work that must not grow in memory with its input."""

import sqlite3
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

from kgraph_platform.errors import KgraphError
from kgraph_platform.store.database import insert_rows

_PRAGMAS = """
PRAGMA page_size = 16384;
PRAGMA journal_mode = OFF;
PRAGMA cache_size = -8192;
PRAGMA temp_store = FILE;
PRAGMA threads = 1;
"""
_ROWS_IN_MEMORY = 512

T = TypeVar("T")


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


class Scratch:
    """A database that lasts until it is closed or no longer referred to."""

    def __init__(self, holds: str, schema: str) -> None:
        """`holds` begins the message about a full disk, as "Spans" does."""
        self._holds = holds
        # SQLite removes a nameless database as soon as it opens it, so even a kill leaves no file behind.
        self._connection = sqlite3.connect("", isolation_level="DEFERRED", check_same_thread=False)
        self.close = weakref.finalize(self, self._connection.close)
        self.run(_PRAGMAS + schema)

    def run(self, script: str) -> None:
        with self._explained():
            self._connection.executescript(script)

    def execute(self, statement: str, *parameters: object) -> sqlite3.Cursor:
        try:
            return self._connection.execute(statement, parameters)
        except sqlite3.OperationalError as error:
            raise self._no_room(error) from None

    def rows(self, query: str, *parameters: object) -> Iterator[Any]:
        with self._explained():
            # `yield from` would close the cursor, which fails if the database was closed first.
            for row in self._connection.execute(query, parameters):  # noqa: UP028
                yield row

    def value(self, query: str, *parameters: object) -> Any:
        return next(self.rows(query, *parameters))[0]

    def insert(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        """`statement` has `{}` in place of its rows of values."""
        for batch in batched(rows, _ROWS_IN_MEMORY):
            with self._explained():
                insert_rows(self._connection, statement, batch)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise self._no_room(error) from None

    def _no_room(self, error: Exception) -> KgraphError:
        return KgraphError(f"{self._holds} could not wait in the temporary folder (TMPDIR): {error}")

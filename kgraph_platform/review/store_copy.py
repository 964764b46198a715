"""Opens a data folder's graph without changing a byte of the folder.

Even a reader of SQLite writes beside the file, and may fold the log into it. So a copy is read.
"""

import shutil
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from kgraph_platform.engines.profile import open_store, sqlite_path, uses_arango
from kgraph_platform.errors import KgraphError
from kgraph_platform.estate.cache import cache_files
from kgraph_platform.settings import Settings
from kgraph_platform.store.base import GraphStore
from kgraph_platform.store.sqlite import SqliteStore

_ATTEMPTS = 5
_LOG_HEADER_SIZE = 32


def has_store(settings: Settings) -> bool:
    return sqlite_path(settings).is_file() or uses_arango(settings)


def open_copy(settings: Settings, stack: ExitStack) -> tuple[GraphStore, Settings]:
    """Also gives settings whose data folder is the temporary one, for the estate's cache."""
    copy = replace(settings, home=Path(stack.enter_context(TemporaryDirectory(prefix="kgraph-diff-"))))
    for cached in cache_files(settings.home):
        with suppress(OSError):
            shutil.copy(cached, copy.home)
    if uses_arango(settings):
        return stack.enter_context(open_store(settings)), copy
    _copy_database(sqlite_path(settings), sqlite_path(copy))
    return stack.enter_context(SqliteStore(sqlite_path(copy))), copy


def _log_of(database: Path) -> Path:
    return database.with_name(f"{database.name}-wal")


def _state(database: Path) -> object:
    """A writer may append to the log. A copy is torn only if it folds the log in, or restarts it."""
    header = b""
    with suppress(FileNotFoundError), _log_of(database).open("rb") as log:
        header = log.read(_LOG_HEADER_SIZE)
    return database.stat().st_mtime_ns, header


def _copy_database(original: Path, copy: Path) -> None:
    for _ in range(_ATTEMPTS):
        before = _state(original)
        shutil.copyfile(original, copy)
        _log_of(copy).unlink(missing_ok=True)
        with suppress(FileNotFoundError):
            shutil.copyfile(_log_of(original), _log_of(copy))
        if _state(original) == before:
            return
    raise KgraphError(f"{original} kept changing while it was copied.")

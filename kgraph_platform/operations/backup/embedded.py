"""The embedded profile, whose graph, lifecycle state and change log are one SQLite file."""

from pathlib import Path

from kgraph_platform.engines.embedded.state import SqliteState
from kgraph_platform.engines.profile import cleared_marker, open_store, sqlite_path
from kgraph_platform.errors import KgraphError
from kgraph_platform.operations.backup.contents import Contents, Progress, copy_database
from kgraph_platform.registry.definitions import Registry
from kgraph_platform.settings import Settings
from kgraph_platform.store.base import SOURCE_RECORDS, STATUS_RECORDS
from kgraph_platform.store.sqlite import SqliteStore

_GRAPH = "graph.db"


def save(settings: Settings, scratch: Path) -> Contents:
    with open_store(settings):
        copy_database(sqlite_path(settings), scratch / _GRAPH)
    # Check the copy, or backups of a damaged file would replace the good ones in their folder.
    return _checked(scratch / _GRAPH, sqlite_path(settings))


def check_database(store: SqliteStore, shown_as: Path) -> None:
    if (fault := store.database.value("PRAGMA quick_check(1)")) != "ok":
        raise KgraphError(f"{shown_as} is damaged: {' '.join(fault.split())}")


def _checked(path: Path, shown_as: Path) -> Contents:
    with SqliteStore(path) as store:
        check_database(store, shown_as)
        SqliteState(store.database)
        return Contents(store.required_registry(), store.counts(), list(store.records(SOURCE_RECORDS)))


class Saved:
    def __init__(self, scratch: Path) -> None:
        self._path = scratch / _GRAPH
        self.contents = _checked(self._path, self._path)

    @staticmethod
    def would_replace(settings: Settings) -> bool:
        if not sqlite_path(settings).is_file():
            return False
        try:
            with open_store(settings) as store:
                return bool(store.counts() or store.records(SOURCE_RECORDS))
        except KgraphError as error:
            raise KgraphError(
                f"{error}\nTo restore over it, move it away first, with its -wal and -shm files."
            ) from error

    def restore(self, settings: Settings, registry: Registry, progress: Progress) -> None:
        """Prepare everything in the copy, so that the graph changes in one transaction."""
        with SqliteStore(self._path) as copy, open_store(settings, "migrator") as store:
            ended = {
                name: status | {"running": False} for name, status in copy.records(STATUS_RECORDS).items()
            }
            for name, status in (ended | store.records(STATUS_RECORDS)).items():
                copy.put_record(STATUS_RECORDS, name, status)
            copy.migrate(registry)
            copy.renew_epoch()
            assert isinstance(store, SqliteStore)
            prepared, page_bytes = self._path, store.database.page_bytes
            if copy.database.page_bytes != page_bytes:
                # SQLite copies into a shared file only from one with the same page size.
                copy.database.save_as(prepared := self._path.with_suffix(".resized"), page_bytes)
            # If the restore is killed from here on, the next command clears what an older release kept.
            cleared_marker(settings).unlink(missing_ok=True)
            copy_database(prepared, sqlite_path(settings))

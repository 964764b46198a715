"""Opens a data folder for questions, whether or not it holds a graph yet."""

from contextlib import suppress
from pathlib import Path

from kgraph_platform.engines.profile import STREAMING, NoGraphError, open_store, profile_of
from kgraph_platform.settings import Settings
from kgraph_platform.store.base import GraphStore
from kgraph_platform.store.sqlite import SqliteStore


def store_or_empty(settings: Settings) -> tuple[GraphStore, list[str]]:
    """An unused data folder answers as an empty graph does, with a note that says so, and stays unused."""
    if profile_of(settings) == STREAMING:
        return open_store(settings), []
    with suppress(NoGraphError):
        if (store := open_store(settings)).registry():
            return store, []
        store.close()
    from kgraph_platform.registry.resolve import load_registry

    empty = SqliteStore(Path(":memory:"))
    empty.migrate(load_registry())
    return empty, [f"There is no graph in {settings.home} yet. `kgraph demo` makes one to try."]

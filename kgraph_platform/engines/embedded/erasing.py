"""Erases elements, or their earlier versions, from every table.

The bytes stay in the file's free pages and its write-ahead log until `Database.compact` has run.
"""

from collections.abc import Collection

from kgraph_platform.engines.embedded.state import SqliteState
from kgraph_platform.store.examples import EXAMPLE_RECORDS
from kgraph_platform.store.sqlite import SqliteStore


def erase(store: SqliteStore, element_ids: Collection[str]) -> None:
    """Remove the elements and their edges from all sources, with their history and lifecycle state.

    A source that still states one brings it back when it is next published.
    """
    state = SqliteState(store.database)
    with store.writing():
        state.erase(store.erase(element_ids))
        # An example repeats the names of its call's ends, and is not tied to their ids.
        for source in store.records(EXAMPLE_RECORDS) if element_ids else ():
            store.put_record(EXAMPLE_RECORDS, source, None)


def erase_history(store: SqliteStore, element_ids: Collection[str]) -> None:
    """Erase the elements' earlier versions. An element that has left the graph is erased with its edges."""
    with store.writing():
        erase(store, store.erase_earlier_versions(element_ids))

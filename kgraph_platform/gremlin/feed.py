"""Keeps a replica equal to the store: a snapshot, then the change log. Feed.java reads the messages."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from kgraph_platform.model.elements import Edge, Element
from kgraph_platform.registry.definitions import Registry, storage_name
from kgraph_platform.registry.schema import store_schema
from kgraph_platform.store.base import GraphStore, LogPosition

Send = Callable[[Mapping[str, Any]], None]

_CHANGES_PER_MESSAGE = 2_000


class _Layout:
    """The labels and property names that the store schema gives."""

    def __init__(self, registry: Registry) -> None:
        self.registry_hash = registry.hash
        vertices = store_schema(registry).vertices
        self._aliases = {name: collection.aliases for name, collection in vertices.items()}
        # Index no numbers. TinkerGraph's index distinguishes an int from an equal long, and would miss
        # matches.
        numbers = {
            storage_name(name)
            for name, attribute in registry.attributes.items()
            if attribute.type in ("int", "double")
        }
        self.indexes = sorted({key for vertex in vertices.values() for key in vertex.indexes} - numbers)

    def upsert(self, element: Element) -> dict[str, Any]:
        attributes = element.attributes
        change: dict[str, Any] = {"id": element.id, "label": storage_name(element.type)}
        if isinstance(element, Edge):
            change["source"], change["target"] = element.source_id, element.target_id
            change["properties"] = {"attributes": attributes}
        else:
            aliases = self._aliases.get(element.type, {})
            aliased = {alias: attributes[name] for name, alias in aliases.items() if name in attributes}
            change["properties"] = aliased | {"attributes": attributes}
        return change


class ReplicaFeed:
    """A batch that fails part-way is never committed: the replica drops it, and `advance` starts again."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self._layout: _Layout | None = None
        self._sent: LogPosition | None = None

    def advance(self, store: GraphStore, registry: Registry) -> None:
        """Send all new changes as one batch, so that the replica only shows states that the store has had."""
        with store.reading():
            position, sent, layout = store.log_position(), self._sent, self._layout
            if not (sent and layout and layout.registry_hash == registry.hash and _continues(position, sent)):
                self._layout = self._send_snapshot(store, _Layout(registry))
            elif position.head > sent.head:
                self._send_batch(self._changes(store, layout, sent.head, position.head))
                # A store without transactions may have trimmed its log, or been rebuilt, meanwhile.
                if not _continues(store.log_position(), sent):
                    return
                self._send({"action": "COMMIT_CHANGES"})
            self._sent = position

    def _send_snapshot(self, store: GraphStore, layout: _Layout) -> _Layout:
        self._send_batch(map(layout.upsert, store.elements(with_waiting_edges=True)))
        self._send({"action": "COMMIT_SNAPSHOT", "indexes": layout.indexes})
        return layout

    @staticmethod
    def _changes(store: GraphStore, layout: _Layout, after: int, head: int) -> Iterator[dict[str, Any]]:
        while after < head and (page := store.changes_after(after, _CHANGES_PER_MESSAGE)):
            for change in page:
                if change.sequence <= head:
                    yield layout.upsert(change.after) if change.after else {"id": change.element_id}
            after = page[-1].sequence

    def _send_batch(self, changes: Iterable[dict[str, Any]]) -> None:
        self._send({"action": "BEGIN"})
        remaining = iter(changes)
        while some := list(islice(remaining, _CHANGES_PER_MESSAGE)):
            self._send({"action": "PUT", "changes": some})


def _continues(position: LogPosition, sent: LogPosition) -> bool:
    return position.epoch == sent.epoch and position.trimmed_through <= sent.head <= position.head

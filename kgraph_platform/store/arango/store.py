"""The graph store in ArangoDB. Only the holder of the indexer's lease may write elements."""

import uuid
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import cast

from msgspec.json import decode

from kgraph_platform.model.elements import Edge, Element, Node, canonical_json, store_key
from kgraph_platform.model.events import Event
from kgraph_platform.registry.definitions import Registry, storage_name
from kgraph_platform.registry.schema import store_schema
from kgraph_platform.store.arango import queries
from kgraph_platform.store.arango.database import Database, Document, NotMigratedError
from kgraph_platform.store.arango.layout import ELEMENTS, RECORDS, STATE, apply_layout, plan_layout
from kgraph_platform.store.arango.log import ChangeLog
from kgraph_platform.store.arango.settings import ArangoSettings
from kgraph_platform.store.arango.writes import find_elements, parse_element, write_changes
from kgraph_platform.store.base import (
    Change,
    GraphStore,
    LogPosition,
    Record,
    Role,
    StoreUnavailableError,
    last_events,
    renamed_types,
    search_name,
)


class ArangoStore(GraphStore):
    def __init__(self, settings: ArangoSettings, role: Role) -> None:
        self.database = Database(settings, role)
        self._log = ChangeLog(self.database)
        self._registry: Registry | None = None
        self._registry_hash: str | None = None
        # This refuses a format that is too new. A server that is down may be back before the first use.
        with suppress(StoreUnavailableError):
            self._log.state()

    def apply(self, events: Iterable[Event]) -> int:
        state = self._log.state()
        registry = self._registry_of(state)
        last = last_events(events, registry)
        if registry is None:
            return 0
        head = self._finish(registry, state["head"], self._log.unfinished(state["head"]))
        stored = {document["element_id"]: document for document in self._by_id(last)}
        entries = [
            {
                "element_id": element_id,
                "at_ms": event.emitted_at_unix_ms,
                "before": stored.get(element_id, {}).get("element"),
                "after": event.element and canonical_json(event.element).decode(),
                "hash": event.payload_hash,
                "first_seen_ns": event.first_seen_unix_nano,
            }
            for element_id, event in last.items()
            if stored.get(element_id, {}).get("hash") != (event.payload_hash if event.element else None)
        ]
        self._log.append(head, entries)
        self._finish(registry, head, entries)
        return len(entries)

    def _finish(self, registry: Registry, head: int, entries: list[Document]) -> int:
        if entries:
            write_changes(self.database, registry, entries)
            self._log.set(head=head + len(entries))
        return head + len(entries)

    def _by_id(self, element_ids: Collection[str]) -> list[Document]:
        return find_elements(self.database, "_key", list(map(store_key, element_ids)))

    def reading(self) -> AbstractContextManager[object]:
        """Take no snapshot. Each call is consistent in itself, but two calls may see different moments."""
        return nullcontext()

    def get(self, element_ids: Collection[str]) -> dict[str, Element]:
        return {element.id: element for element in _shown(self._by_id(element_ids))}

    def first_seen_ns(self, element_id: str) -> int | None:
        stored = self.database.get(ELEMENTS, store_key(element_id))
        return stored["first_seen_ns"] if stored else None

    def elements(self, *, with_waiting_edges: bool = False) -> Iterator[Element]:
        # Sort here, because ArangoDB would sort by the rules of its language setting.
        texts = sorted(
            (document["element_id"], document["element"])
            for document in self.database.query(queries.ALL, ELEMENTS)
            if with_waiting_edges or not document["waiting"]
        )
        return (parse_element(text) for _, text in texts)

    def nodes(self, types: Collection[str]) -> list[Node]:
        return [
            element
            for element in _shown(find_elements(self.database, "type", types))
            if isinstance(element, Node)
        ]

    def nodes_named(self, names: Collection[str]) -> list[Node]:
        folded = {name.casefold() for name in names}
        return cast("list[Node]", _shown(find_elements(self.database, "name", folded)))

    def edges(self, types: Collection[str]) -> list[Edge]:
        return [
            element
            for element in _shown(find_elements(self.database, "type", types))
            if isinstance(element, Edge)
        ]

    def edges_from(self, node_ids: Collection[str], types: Collection[str] | None = None) -> list[Edge]:
        return self._edges_at("source_id", node_ids, types)

    def edges_to(self, node_ids: Collection[str], types: Collection[str] | None = None) -> list[Edge]:
        return self._edges_at("target_id", node_ids, types)

    def _edges_at(self, end: str, node_ids: Collection[str], types: Collection[str] | None) -> list[Edge]:
        found: Iterable[Document] = []
        if types is None:
            found = find_elements(self.database, end, node_ids)
        elif node_ids and types:
            found = self.database.query(
                queries.MATCHING_OF_TYPES, ELEMENTS, field=end, wanted=list(node_ids), types=list(types)
            )
        return cast("list[Edge]", _shown(found))

    def counts(self) -> dict[str, int]:
        return dict(self.database.query(queries.COUNT_BY_TYPE, ELEMENTS))

    def log_position(self) -> LogPosition:
        state = self._log.state()
        return LogPosition(*(state[field] for field in LogPosition._fields))

    def changes_after(self, sequence: int, limit: int) -> list[Change]:
        return list(self._log.changes(sequence, limit))

    def changes_since(self, at_ms: int) -> Iterator[Change]:
        return self._log.changes(0, since_ms=at_ms)

    def trim_log(self, before_ms: int, max_entries: int) -> None:
        self._log.trim(before_ms, max_entries)

    def replace_log(self, changes: Iterable[Change], complete_since_ms: int) -> None:
        self._log.replace(changes, complete_since_ms)

    def renew_epoch(self) -> None:
        self._log.set(epoch=uuid.uuid4().hex)

    def reset(self) -> None:
        registry = self.registry()
        self._log.clear()
        for name in (*registry.relationships, *registry.entities) if registry else ():
            self.database.truncate(storage_name(name))
        self.database.truncate(ELEMENTS)
        self.renew_epoch()

    def records(self, kind: str) -> dict[str, Record]:
        found = self.database.query(queries.MATCHING, RECORDS, field="kind", wanted=[kind])
        return dict(sorted((document["name"], decode(document["record"])) for document in found))

    def record(self, kind: str, name: str) -> Record | None:
        return _record_in(self.database.get(RECORDS, _record_key(kind, name)))

    def put_record(self, kind: str, name: str, record: Record | None) -> None:
        if record is None:
            self.database.delete(RECORDS, [_record_key(kind, name)])
        else:
            self.database.put(RECORDS, [_record_document(kind, name, record)])

    def swap_record(self, kind: str, name: str, expected: Record | None, record: Record | None) -> bool:
        old = self.database.get(RECORDS, _record_key(kind, name))
        new = None if record is None else _record_document(kind, name, record)
        return _record_in(old) == expected and self.database.swap(RECORDS, old, new)

    def registry(self) -> Registry | None:
        try:
            return self._registry_of(self._log.state())
        except NotMigratedError:
            return None

    def _registry_of(self, state: Document) -> Registry | None:
        wanted = state["registry_hash"]
        if wanted != self._registry_hash:
            stored = wanted and self.database.get(STATE, f"registry-{wanted}")
            self._registry = Registry.from_json(stored["resolved"]) if stored else None
            self._registry_hash = wanted
        return self._registry

    def layout_changes(self, registry: Registry) -> list[str]:
        return [step.line for step in plan_layout(self.database, store_schema(registry))]

    def migrate(self, registry: Registry) -> None:
        """Migrate, and record the registry last, since that lets a paused indexer continue."""
        apply_layout(self.database, store_schema(registry))
        stored = self.registry()
        if stored and stored.hash == registry.hash:
            return
        self._log.create()
        renamed = self.nodes(renamed_types(stored, registry))
        self.database.patch(
            ELEMENTS, [{"_key": store_key(node.id), "name": search_name(node, registry)} for node in renamed]
        )
        self.database.put(STATE, [{"_key": f"registry-{registry.hash}", "resolved": registry.to_json()}])
        self._log.set(registry_hash=registry.hash)

    def close(self) -> None:
        self.database.close()


def _shown(documents: Iterable[Document]) -> list[Element]:
    return [parse_element(document["element"]) for document in documents if not document["waiting"]]


def _record_key(kind: str, name: str) -> str:
    return store_key(f"{kind}\t{name}")


def _record_document(kind: str, name: str, record: Record) -> Document:
    text = canonical_json(record).decode()
    return {"_key": _record_key(kind, name), "kind": kind, "name": name, "record": text}


def _record_in(document: Document | None) -> Record | None:
    return decode(document["record"], type=Record) if document else None

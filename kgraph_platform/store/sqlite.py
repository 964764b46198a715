"""The graph store in a SQLite file."""

import heapq
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import Any

from msgspec.json import decode

from kgraph_platform.durations import NS_PER_MS
from kgraph_platform.model.elements import (
    Edge,
    Element,
    Node,
    canonical_json,
    element_of,
    ends_of,
    is_edge_id,
)
from kgraph_platform.model.events import Event
from kgraph_platform.registry.definitions import Registry
from kgraph_platform.store.base import (
    Change,
    GraphStore,
    LogPosition,
    Record,
    check_types,
    last_events,
    now_ms,
    renamed_types,
    search_name,
)
from kgraph_platform.store.database import Database

_FORMAT_STEPS = [
    [
        """CREATE TABLE nodes (
            id TEXT PRIMARY KEY, type TEXT, attributes TEXT, first_seen_ns INTEGER, name TEXT)""",
        "CREATE INDEX nodes_by_name ON nodes (name)",
        """CREATE TABLE edges (
            id TEXT PRIMARY KEY, type TEXT, attributes TEXT, first_seen_ns INTEGER,
            source_id TEXT, target_id TEXT)""",
        "CREATE INDEX edges_by_source ON edges (source_id, type)",
        "CREATE INDEX edges_by_target ON edges (target_id, type)",
        """CREATE VIEW whole_edges AS SELECT * FROM edges
            WHERE EXISTS (SELECT 1 FROM nodes WHERE nodes.id = source_id)
            AND EXISTS (SELECT 1 FROM nodes WHERE nodes.id = target_id)""",
        # `before` and `after` hold attributes, and are null where the element was absent.
        """CREATE TABLE changes (
            sequence INTEGER PRIMARY KEY, at_ms INTEGER, element_id TEXT,
            source_id TEXT, target_id TEXT, before TEXT, after TEXT)""",
        "CREATE INDEX changes_by_time ON changes (at_ms)",
        "CREATE TABLE log (epoch TEXT NOT NULL, trimmed_through INTEGER NOT NULL, complete_since_ms INTEGER)",
        "INSERT INTO log VALUES (lower(hex(randomblob(16))), 0, strftime('%s') * 1000)",
        "CREATE TABLE records (kind TEXT, name TEXT, record TEXT NOT NULL, PRIMARY KEY (kind, name))",
        "CREATE TABLE registry (hash TEXT NOT NULL, resolved TEXT NOT NULL)",
    ]
]

_NODES = "SELECT id, type, attributes FROM nodes"
_EDGE_COLUMNS = "id, type, source_id, target_id, attributes"
_EDGES = f"SELECT {_EDGE_COLUMNS} FROM whole_edges"
_CHANGES = "SELECT sequence, at_ms, element_id, source_id, target_id, before, after FROM changes"
_ANY_OF = "IN (SELECT value FROM json_each(?))"
# An id starts with its type, so the primary key also finds the elements of a type.
_OF_TYPE = "id >= ?1 || ':' AND id < ?1 || ';'"
# Python binds a number several times faster than it binds `None`.
_NULL = 0
_LOG_VALUES = "?, ?, ?" + f", nullif(?, {_NULL})" * 4
_ABSENT = (_NULL, _NULL, _NULL, None)

# An element's attributes as JSON, the ids of its ends or `_NULL`, and when it was first seen.
_Row = tuple[Any, Any, Any, Any]
# An id, its element or `None`, the time of the change in milliseconds, and when it was first seen.
_Version = tuple[str, Element | None, int, int | None]


def _json(value: object) -> str:
    return canonical_json(value).decode()


def _logged(change: Change) -> tuple[object, ...]:
    element = change.after or change.before
    source_id, target_id = (element and ends_of(element)) or (None, None)
    before, after = (version and _json(version.attributes) for version in (change.before, change.after))
    return change.at_ms, change.element_id, source_id, target_id, before, after


def _table(element_id: str) -> str:
    return "edges" if is_edge_id(element_id) else "nodes"


def _by_kind(element_ids: Iterable[str]) -> tuple[str, str]:
    """Split the ids into those of nodes and those of edges, as two sorted JSON arrays."""
    # Sorting the ids means that each index page is visited only once.
    ids = sorted(element_ids)
    start, end = bisect_left(ids, "edge:"), bisect_left(ids, "edge;")
    return _json(ids[:start] + ids[end:]), _json(ids[start:end])


def _stored_rows(database: Database, element_ids: Iterable[str]) -> dict[str, _Row]:
    # Use a join, since `IN` would first copy the ids to an index of their own.
    query = " UNION ALL ".join(
        f"SELECT {table}.id, attributes, {ends}, first_seen_ns "
        f"FROM json_each(?) CROSS JOIN {table} ON {table}.id = value"
        for table, ends in (("nodes", f"{_NULL}, {_NULL}"), ("edges", "source_id, target_id"))
    )
    return {row[0]: row[1:] for row in database.rows(query, *_by_kind(element_ids))}


def stored_elements(database: Database, element_ids: Iterable[str]) -> Iterator[tuple[Element, int]]:
    """Yield these elements, also the edges that wait for an end, each with when it was first seen."""
    for element_id, row in _stored_rows(database, element_ids).items():
        attributes, source_id, target_id, first_seen_ns = row
        ends = (source_id, target_id) if is_edge_id(element_id) else None
        yield element_of(element_id, ends, decode(attributes)), first_seen_ns


class SqliteStore(GraphStore):
    def __init__(self, path: Path, *, is_reader: bool = False) -> None:
        self.database = Database(path, is_reader=is_reader)
        self.database.ensure_format("graph store", _FORMAT_STEPS)
        self._registry: Registry | None = None
        self._registry_hash: str | None = None

    def apply(self, events: Iterable[Event]) -> int:
        with self.database.writing():
            last = last_events(events, self.registry())
            versions = [
                (element_id, event.element, event.emitted_at_unix_ms, event.first_seen_unix_nano)
                for element_id, event in last.items()
            ]
            return self._write(versions, _stored_rows(self.database, last))

    def put(self, elements: Mapping[str, Element | None], now_ns: int) -> int:
        """Do as `apply` does, without events. An element that is not stored yet is first seen now."""
        with self.database.writing():
            check_types(filter(None, elements.values()), self.registry())
            stored, now_ms = _stored_rows(self.database, elements), now_ns // NS_PER_MS
            versions = [
                (element_id, element, now_ms, stored[element_id][3] if element_id in stored else now_ns)
                for element_id, element in elements.items()
            ]
            return self._write(versions, stored)

    def _write(self, versions: list[_Version], stored: Mapping[str, _Row]) -> int:
        database, registry, head = self.database, self.registry(), self.log_position().head
        log, nodes, edges, gone = [], [], [], []
        # Most edges share their attributes with others, as one object.
        texts: dict[int, str] = {}
        for element_id, new, at_ms, first_seen_ns in versions:
            before, source_id, target_id, _ = stored.get(element_id, _ABSENT)
            # The id determines all but the attributes, so equal attributes mean an unchanged element.
            after: str | int = _NULL
            if new is not None:
                key = id(new.attributes)
                after = texts.get(key) or texts.setdefault(key, canonical_json(new.attributes).decode())
            if after == before:
                continue
            if isinstance(new, Edge):
                source_id, target_id = new.source_id, new.target_id
                edges.append((element_id, new.type, after, first_seen_ns, source_id, target_id))
            elif new is None:
                gone.append(element_id)
            elif registry:
                nodes.append((element_id, new.type, after, first_seen_ns, search_name(new, registry)))
            head += 1
            log.append((head, at_ms, element_id, source_id, target_id, before, after))
        for table, ids in zip(("nodes", "edges"), _by_kind(gone), strict=True) if gone else ():
            database.execute(f"DELETE FROM {table} WHERE id {_ANY_OF}", (ids,))
        database.replace_rows("nodes", sorted(nodes, key=itemgetter(0)))
        database.replace_rows("edges", sorted(edges, key=itemgetter(0)))
        database.replace_rows("changes", log, _LOG_VALUES)
        return len(log)

    def writing(self) -> AbstractContextManager[object]:
        return self.database.writing()

    def reading(self) -> AbstractContextManager[object]:
        return self.database.reading()

    def get(self, element_ids: Collection[str]) -> dict[str, Element]:
        node_ids, edge_ids = _by_kind(element_ids)
        nodes = self._nodes(f"{_NODES} WHERE id {_ANY_OF}", node_ids)
        edges = self._edges(f"{_EDGES} WHERE id {_ANY_OF}", edge_ids)
        return {**{node.id: node for node in nodes}, **{edge.id: edge for edge in edges}}

    def first_seen_ns(self, element_id: str) -> int | None:
        seen_ns: int | None = self.database.value(
            f"SELECT first_seen_ns FROM {_table(element_id)} WHERE id = ?", element_id
        )
        return seen_ns

    def elements(self, *, with_waiting_edges: bool = False) -> Iterator[Element]:
        table = "edges" if with_waiting_edges else "whole_edges"
        nodes: Iterator[Element] = self._nodes(f"{_NODES} ORDER BY id")
        edges: Iterator[Element] = self._edges(f"SELECT {_EDGE_COLUMNS} FROM {table} ORDER BY id")
        return iter(heapq.merge(nodes, edges, key=attrgetter("id")))

    def nodes(self, types: Collection[str]) -> list[Node]:
        return [
            node
            for node_type in dict.fromkeys(types)
            for node in self._nodes(f"{_NODES} WHERE {_OF_TYPE}", node_type)
        ]

    def nodes_named(self, names: Collection[str]) -> list[Node]:
        return list(self._nodes(f"{_NODES} WHERE name {_ANY_OF}", _json([name.casefold() for name in names])))

    def edges(self, types: Collection[str]) -> list[Edge]:
        return [
            edge
            for edge_type in dict.fromkeys(types)
            for edge in self._edges(f"{_EDGES} WHERE {_OF_TYPE}", f"edge:{edge_type}")
        ]

    def edges_from(self, node_ids: Collection[str], types: Collection[str] | None = None) -> list[Edge]:
        return self._edges_at("source_id", node_ids, types)

    def edges_to(self, node_ids: Collection[str], types: Collection[str] | None = None) -> list[Edge]:
        return self._edges_at("target_id", node_ids, types)

    def _edges_at(self, end: str, node_ids: Collection[str], types: Collection[str] | None) -> list[Edge]:
        query, ids = f"{_EDGES} WHERE {end} {_ANY_OF}", _json(list(node_ids))
        if types is None:
            return list(self._edges(query, ids))
        return list(self._edges(f"{query} AND type {_ANY_OF}", ids, _json(list(types))))

    def _nodes(self, query: str, *parameters: object) -> Iterator[Node]:
        for node_id, node_type, attributes in self.database.rows(query, *parameters):
            yield Node(node_id, node_type, decode(attributes))

    def _edges(self, query: str, *parameters: object) -> Iterator[Edge]:
        for edge_id, edge_type, source_id, target_id, attributes in self.database.rows(query, *parameters):
            yield Edge(edge_id, edge_type, source_id, target_id, decode(attributes))

    def counts(self) -> dict[str, int]:
        by_type = "SELECT type, count(*) FROM {} GROUP BY type"
        return dict(
            self.database.rows(f"{by_type.format('nodes')} UNION ALL {by_type.format('whole_edges')}")
        )

    def log_position(self) -> LogPosition:
        head = "coalesce((SELECT max(sequence) FROM changes), trimmed_through)"
        (row,) = self.database.rows(f"SELECT epoch, {head}, trimmed_through, complete_since_ms FROM log")
        return LogPosition(*row)

    def changes_after(self, sequence: int, limit: int) -> list[Change]:
        return list(
            self._changes(f"{_CHANGES} WHERE sequence > ? ORDER BY sequence LIMIT ?", sequence, limit)
        )

    def changes_since(self, at_ms: int) -> Iterator[Change]:
        return self._changes(
            f"{_CHANGES} INDEXED BY changes_by_time WHERE at_ms >= ? ORDER BY sequence", at_ms
        )

    def changes_of(self, element_ids: Collection[str]) -> list[Change]:
        query = f"{_CHANGES} WHERE element_id {_ANY_OF} ORDER BY sequence"
        return list(self._changes(query, _json(list(element_ids))))

    def changed_ids(self, after: int, node_types: Collection[str]) -> Iterator[tuple[str, str | None]]:
        node_id = "coalesce(source_id, element_id)"
        query = (
            "SELECT element_id, source_id FROM changes "
            f"WHERE sequence > ? AND substr({node_id}, 1, instr({node_id}, ':') - 1) {_ANY_OF}"
        )
        return self.database.rows(query, after, _json(list(node_types)))

    def _changes(self, query: str, *parameters: object) -> Iterator[Change]:
        for sequence, at_ms, element_id, source_id, target_id, *states in self.database.rows(
            query, *parameters
        ):
            ends = None if source_id is None else (source_id, target_id)
            before, after = (state and element_of(element_id, ends, decode(state)) for state in states)
            yield Change(sequence, at_ms, element_id, before, after)

    def trim_log(self, before_ms: int, max_entries: int) -> None:
        database = self.database
        with database.writing():
            aged = database.value(
                "SELECT max(sequence) FROM changes INDEXED BY changes_by_time WHERE at_ms < ?", before_ms
            )
            through = max(aged or 0, self.log_position().head - max_entries)
            newest_ms = database.value("SELECT max(+at_ms) FROM changes WHERE sequence <= ?", through)
            if newest_ms is not None:
                database.execute("DELETE FROM changes WHERE sequence <= ?", (through,))
                database.execute(
                    "UPDATE log SET trimmed_through = ?, complete_since_ms = max(complete_since_ms, ?)",
                    (through, newest_ms + 1),
                )

    def replace_log(self, changes: Iterable[Change], complete_since_ms: int) -> None:
        database = self.database
        with database.writing():
            head = self.log_position().head
            database.execute(
                "UPDATE log SET trimmed_through = ?, complete_since_ms = ?", (head, complete_since_ms)
            )
            database.execute("DELETE FROM changes")
            rows = ((sequence, *_logged(change)) for sequence, change in enumerate(changes, head + 1))
            database.executemany("INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def erase(self, element_ids: Collection[str]) -> set[str]:
        """Remove elements, their edges, and all history of either. Return the ids of both."""
        database, erased = self.database, set(element_ids)
        if not erased:
            return erased
        at_either_end = f"source_id {_ANY_OF} OR target_id {_ANY_OF}"
        with database.writing():
            for column, table in (("id", "edges"), ("element_id", "changes")):
                query = f"SELECT {column} FROM {table} WHERE {at_either_end}"
                erased.update(edge for (edge,) in database.rows(query, *[_json(list(element_ids))] * 2))
            for column, table in (("id", "nodes"), ("id", "edges"), ("element_id", "changes")):
                database.execute(f"DELETE FROM {table} WHERE {column} {_ANY_OF}", (_json(list(erased)),))
            self.renew_epoch()
        return erased

    def erase_earlier_versions(self, element_ids: Collection[str]) -> set[str]:
        """Rewrite the log to show only the elements' current versions. Return the ids of the absent ones."""
        database, stored = self.database, _stored_rows(self.database, element_ids)
        query = f"SELECT sequence, element_id, before, after FROM changes WHERE element_id {_ANY_OF}"
        with database.writing():
            for sequence, element_id, *states in list(database.rows(query, _json(list(stored)))):
                if all(states):
                    database.execute("DELETE FROM changes WHERE sequence = ?", (sequence,))
                else:
                    current = [state and stored[element_id][0] for state in states]
                    update = "UPDATE changes SET before = ?, after = ? WHERE sequence = ?"
                    database.execute(update, (*current, sequence))
            if stored:
                self.renew_epoch()
        return set(element_ids) - stored.keys()

    def erase_changes_after(self, sequence: int) -> None:
        with self.database.writing():
            self.database.execute("DELETE FROM changes WHERE sequence > ?", (sequence,))

    def renew_epoch(self) -> None:
        with self.database.writing():
            self.database.execute("UPDATE log SET epoch = lower(hex(randomblob(16)))")

    def reset(self) -> None:
        database = self.database
        with database.writing():
            database.execute(
                "UPDATE log SET trimmed_through = ?, complete_since_ms = ?",
                (self.log_position().head, now_ms()),
            )
            for table in ("nodes", "edges", "changes"):
                database.execute(f"DELETE FROM {table}")
            self.renew_epoch()

    def records(self, kind: str) -> dict[str, Record]:
        rows = self.database.rows("SELECT name, record FROM records WHERE kind = ? ORDER BY name", kind)
        return {name: decode(record) for name, record in rows}

    def record(self, kind: str, name: str) -> Record | None:
        text = self.database.value("SELECT record FROM records WHERE kind = ? AND name = ?", kind, name)
        return None if text is None else dict(decode(text))

    def put_record(self, kind: str, name: str, record: Record | None) -> None:
        with self.database.writing():
            self.database.execute("DELETE FROM records WHERE kind = ? AND name = ?", (kind, name))
            if record is not None:
                self.database.execute("INSERT INTO records VALUES (?, ?, ?)", (kind, name, _json(record)))

    def swap_record(self, kind: str, name: str, expected: Record | None, record: Record | None) -> bool:
        with self.database.writing():
            if is_as_expected := self.record(kind, name) == expected:
                self.put_record(kind, name, record)
        return is_as_expected

    def registry(self) -> Registry | None:
        changed = "SELECT hash, resolved FROM registry WHERE hash IS NOT ?"
        for stored_hash, resolved in list(self.database.rows(changed, self._registry_hash)):
            self._registry, self._registry_hash = Registry.from_json(resolved), stored_hash
        return self._registry

    def migrate(self, registry: Registry) -> None:
        database = self.database
        with database.writing():
            stored = self.registry()
            if stored and stored.hash == registry.hash:
                return
            database.execute("DELETE FROM registry")
            database.execute("INSERT INTO registry VALUES (?, ?)", (registry.hash, registry.to_json()))
            renamed = renamed_types(stored, registry)
            names = [(search_name(node, registry), node.id) for node in self.nodes(renamed)]
            database.executemany("UPDATE nodes SET name = ? WHERE id = ?", names)

    def is_lost(self) -> bool:
        return self.database.is_lost()

    def close(self) -> None:
        self.database.close()

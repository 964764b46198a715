"""Writes a batch of changes to the collections, in an order that is safe to interrupt and to repeat."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from msgspec.json import decode

from kgraph_platform.model.elements import (
    Edge,
    Element,
    Node,
    element_from_json,
    is_edge_id,
    store_key,
    type_of,
)
from kgraph_platform.registry.definitions import Registry, storage_name
from kgraph_platform.store.arango import queries
from kgraph_platform.store.arango.database import Database, Document
from kgraph_platform.store.arango.layout import ELEMENTS
from kgraph_platform.store.base import search_name


class _Upsert(NamedTuple):
    element: Element
    entry: Document


def parse_element(text: str) -> Element:
    return element_from_json(decode(text))


def find_elements(database: Database, field: str, wanted: Collection[str]) -> list[Document]:
    return (
        list(database.query(queries.MATCHING, ELEMENTS, field=field, wanted=list(wanted))) if wanted else []
    )


def write_changes(database: Database, registry: Registry, entries: list[Document]) -> None:
    """Apply log entries. An edge is never visible without both of its endpoints."""
    gone = [entry["element_id"] for entry in entries if entry["after"] is None]
    gone_nodes = [element_id for element_id in gone if not is_edge_id(element_id)]
    upserts = [_Upsert(parse_element(entry["after"]), entry) for entry in entries if entry["after"]]
    nodes = [upsert for upsert in upserts if isinstance(upsert.element, Node)]
    edges = [upsert for upsert in upserts if isinstance(upsert.element, Edge)]

    stranded = _edges_at(database, gone_nodes)
    _hide(
        database,
        [*filter(is_edge_id, gone), *stranded, *(edge.element.id for edge in edges if _has_moved(edge))],
    )
    database.patch(ELEMENTS, [{"_key": edge["_key"], "waiting": True} for edge in stranded.values()])
    database.delete(ELEMENTS, map(store_key, filter(is_edge_id, gone)))

    _hide(database, gone_nodes)
    database.delete(ELEMENTS, map(store_key, gone_nodes))
    _show(database, registry, [node.element for node in nodes])
    database.put(ELEMENTS, [_stored(node, registry) for node in nodes])

    arrived = [node.element.id for node in nodes if node.entry["before"] is None]
    candidates = {key: edge for key, edge in _edges_at(database, arrived).items() if edge["waiting"]}
    candidates |= {edge.element.id: _stored(edge, registry) for edge in edges}
    _add_edges(database, registry, list(candidates.values()))


def _has_moved(edge: _Upsert) -> bool:
    """Return whether the endpoints changed. Only a foreign event does that, and they may not exist."""
    before = edge.entry["before"] and parse_element(edge.entry["before"])
    return bool(before) and before.with_attributes({}) != edge.element.with_attributes({})


def _add_edges(database: Database, registry: Registry, edges: list[Document]) -> None:
    ends = {store_key(edge[end]) for edge in edges for end in ("source_id", "target_id")}
    present = {
        document["element_id"] for document in find_elements(database, "_key", ends) if "name" in document
    }
    for edge in edges:
        edge["waiting"] = not (edge["source_id"] in present and edge["target_id"] in present)
    _show(database, registry, [parse_element(edge["element"]) for edge in edges if not edge["waiting"]])
    database.put(ELEMENTS, edges)


def _edges_at(database: Database, node_ids: list[str]) -> dict[str, Document]:
    return {
        edge["element_id"]: {field: value for field, value in edge.items() if field not in ("_id", "_rev")}
        for end in ("source_id", "target_id")
        for edge in find_elements(database, end, node_ids)
    }


def _stored(upsert: _Upsert, registry: Registry) -> Document:
    element, entry = upsert
    document = {
        "_key": store_key(element.id),
        "element_id": element.id,
        "type": element.type,
        # Store it as text, since ArangoDB would turn 1.0 into 1.
        "element": entry["after"],
        "hash": entry["hash"],
        "first_seen_ns": entry["first_seen_ns"],
        "waiting": False,
    }
    if isinstance(element, Edge):
        return document | {"source_id": element.source_id, "target_id": element.target_id}
    return document | {"name": search_name(element, registry)}


def _show(database: Database, registry: Registry, elements: Iterable[Element]) -> None:
    by_type = defaultdict(list)
    for element in elements:
        by_type[element.type].append(element)
    for element_type, members in by_type.items():
        entity = registry.entities.get(element_type)
        aliases = {name: storage_name(name) for name in (entity.attributes if entity else ())}
        database.put(storage_name(element_type), [_in_graph(member, aliases) for member in members])


def _in_graph(element: Element, aliases: dict[str, str]) -> Document:
    document = {aliases[name]: value for name, value in element.attributes.items() if name in aliases}
    document |= {"_key": store_key(element.id), "element_id": element.id, "attributes": element.attributes}
    if isinstance(element, Edge):
        document |= {
            "_from": _handle(element.source_id),
            "_to": _handle(element.target_id),
            "source_id": element.source_id,
            "target_id": element.target_id,
        }
    return document


def _handle(node_id: str) -> str:
    return f"{storage_name(type_of(node_id))}/{store_key(node_id)}"


def _hide(database: Database, element_ids: Iterable[str]) -> None:
    by_type = defaultdict(set)
    for element_id in element_ids:
        by_type[type_of(element_id)].add(store_key(element_id))
    for element_type, keys in by_type.items():
        database.delete(storage_name(element_type), keys)

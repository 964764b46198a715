"""Nodes, edges and their ids."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from typing import Any, Literal
from urllib.parse import quote

import msgspec

Attributes = dict[str, Any]

_MAX_DEPTH = 200

canonical_json = msgspec.json.Encoder(order="sorted").encode


# Elements are treated as immutable. They are not frozen, because that makes them four times slower to create.
@dataclass(slots=True)
class Node:
    id: str
    type: str
    attributes: Attributes
    kind: Literal["node"] = "node"

    def with_attributes(self, attributes: Attributes) -> "Node":
        return Node(self.id, self.type, attributes)


@dataclass(slots=True)
class Edge:
    id: str
    type: str
    source_id: str
    target_id: str
    attributes: Attributes
    kind: Literal["edge"] = "edge"

    @classmethod
    def between(cls, source_id: str, edge_type: str, target_id: str, attributes: Attributes) -> "Edge":
        return cls(edge_id(source_id, edge_type, target_id), edge_type, source_id, target_id, attributes)

    def with_attributes(self, attributes: Attributes) -> "Edge":
        return Edge(self.id, self.type, self.source_id, self.target_id, attributes)


Element = Node | Edge


@lru_cache(4_096)
def id_segment(text: str) -> str:
    return quote(text, safe="")


def node_id(node_type: str, identity: Iterable[object]) -> str:
    """Join the type and the identifying values. An absent scope (`None`) is an empty segment."""
    return ":".join([node_type, *("" if value is None else id_segment(str(value)) for value in identity)])


def edge_id(source_id: str, edge_type: str, target_id: str) -> str:
    # The keys are already in canonical order.
    ends = {"source_id": source_id, "target_id": target_id, "type": edge_type}
    return f"edge:{edge_type}:{sha256(msgspec.json.encode(ends)).hexdigest()}"


def is_edge_id(element_id: str) -> bool:
    return element_id.startswith("edge:")


def type_of(element_id: str) -> str:
    return element_id.removeprefix("edge:").partition(":")[0]


def store_key(element_id: str) -> str:
    return sha256(element_id.encode()).hexdigest()


def payload_hash(element: Element | None) -> str:
    return sha256(canonical_json(element)).hexdigest()


def element_of(element_id: str, ends: Sequence[str] | None, attributes: Attributes) -> Element:
    """Make an edge if `ends` holds a source id and a target id, and otherwise a node."""
    if ends:
        return Edge(element_id, type_of(element_id), ends[0], ends[1], attributes)
    return Node(element_id, type_of(element_id), attributes)


def ends_of(element: Element) -> tuple[str, str] | None:
    return (element.source_id, element.target_id) if isinstance(element, Edge) else None


def check_depth(attributes: Attributes, text: bytes) -> None:
    """Refuse attributes from the JSON `text` that are nested too deep for a later reader's stack."""
    if len(text) > 2 * _MAX_DEPTH and text.count(b"[") + text.count(b"{") > _MAX_DEPTH:
        _descend(attributes, _MAX_DEPTH)


def _descend(value: object, room: int) -> None:
    if isinstance(value, dict | list):
        if not room:
            raise ValueError(f"the attributes are nested more than {_MAX_DEPTH} deep")
        for part in value.values() if isinstance(value, dict) else value:
            _descend(part, room - 1)


def element_from_json(fields: Mapping[str, Any]) -> Element:
    """Read an element that kgraph itself wrote. Records from outside go through `Event.parse`."""
    return Edge(**fields) if fields["kind"] == "edge" else Node(**fields)

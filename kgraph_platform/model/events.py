"""Schema-3 events: the complete state of one element, or its deletion."""

from contextlib import suppress
from functools import lru_cache
from hashlib import sha256
from typing import Annotated, Literal

import msgspec

from kgraph_platform.durations import NS_PER_MS
from kgraph_platform.errors import FormatTooNewError, KgraphError
from kgraph_platform.model.elements import Attributes, Edge, Element, Node, check_depth
from kgraph_platform.model.provenance import check_provenance

SCHEMA_MAJOR = 3

_MAX_CACHED_BYTES = 1_024

_Timestamp = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]


class InvalidEventError(KgraphError):
    """The record is not a schema-3 event."""


class Event(msgspec.Struct, kw_only=True, gc=False):
    schema_version: Literal["3.0"]
    event_id: str
    event_type: Literal["graph_element_state_changed"]
    element_id: str
    observed_at_unix_nano: _Timestamp
    emitted_at_unix_ms: _Timestamp
    operation: Literal["upsert", "delete"]
    payload_hash: str
    element: Element | None
    first_seen_unix_nano: _Timestamp | None = None

    @classmethod
    def of(
        cls,
        element_id: str,
        element: Element | None,
        payload_hash: str,
        *,
        observed_ns: int,
        now_ns: int,
        first_seen_ns: int | None,
    ) -> "Event":
        """Make an upsert, or a delete if there is no element."""
        return cls(
            schema_version="3.0",
            event_id=sha256(f"{element_id}\n{payload_hash}\n{observed_ns}".encode()).hexdigest(),
            event_type="graph_element_state_changed",
            element_id=element_id,
            observed_at_unix_nano=observed_ns,
            emitted_at_unix_ms=now_ns // NS_PER_MS,
            operation="delete" if element is None else "upsert",
            payload_hash=payload_hash,
            element=element,
            first_seen_unix_nano=first_seen_ns,
        )

    def to_json(self) -> bytes:
        return msgspec.json.encode(self)

    @staticmethod
    def parse(record: bytes) -> "Event":
        try:
            read = _decode_event(record)
            element = None if read.element is None else _element(read.element, read.element_id)
        except (ValueError, msgspec.DecodeError, RecursionError) as error:
            raise _explain(record, error) from None
        if (element is None) != (read.operation == "delete"):
            raise InvalidEventError("an upsert must carry its element, and a delete must not")
        return Event(
            schema_version=read.schema_version,
            event_id=read.event_id,
            event_type=read.event_type,
            element_id=read.element_id,
            observed_at_unix_nano=read.observed_at_unix_nano,
            emitted_at_unix_ms=read.emitted_at_unix_ms,
            operation=read.operation,
            payload_hash=read.payload_hash,
            element=element,
            first_seen_unix_nano=read.first_seen_unix_nano,
        )


class _ReadNode(msgspec.Struct, tag_field="kind", tag="node", gc=False):
    id: str
    type: str
    attributes: msgspec.Raw


class _ReadEdge(_ReadNode, tag="edge"):
    source_id: str
    target_id: str


class _ReadEvent(Event, kw_only=True):
    element: _ReadNode | _ReadEdge | None  # type: ignore[assignment]


class _Versioned(msgspec.Struct):
    schema_version: str | float


_decode_event = msgspec.json.Decoder(_ReadEvent, strict=False).decode
_decode_attributes = msgspec.json.Decoder(Attributes).decode


def _element(read: _ReadNode, element_id: str) -> Element:
    text = bytes(read.attributes)
    # These are `type_of` and `is_edge_id`, without the cost of calling them for each event.
    prefix, colon, rest = element_id.partition(":")
    if read.id == element_id:
        if isinstance(read, _ReadEdge):
            if colon and prefix == "edge" and rest.partition(":")[0] == read.type:
                attributes = _shared_attributes(text) if len(text) <= _MAX_CACHED_BYTES else _attributes(text)
                return Edge(element_id, read.type, read.source_id, read.target_id, attributes)
        elif prefix == read.type != "edge":
            return Node(element_id, prefix, _attributes(text))
    raise InvalidEventError("the element's id, type or kind disagrees with element_id")


def _attributes(text: bytes) -> Attributes:
    attributes: Attributes = _decode_attributes(text)
    check_depth(attributes, text)
    check_provenance(attributes)
    return attributes


# Most edges have only their provenance, so their attributes repeat.
_shared_attributes = lru_cache(1_024)(_attributes)


def _explain(record: bytes, error: Exception) -> KgraphError:
    with suppress(ValueError, msgspec.DecodeError, RecursionError):
        version = msgspec.json.decode(record, type=_Versioned).schema_version
        major = str(version).partition(".")[0]
        if major.isdecimal() and float(major) > SCHEMA_MAJOR:
            return FormatTooNewError("An event", version, f"{SCHEMA_MAJOR}.0")
    return InvalidEventError(
        "the record is nested too deep" if isinstance(error, RecursionError) else str(error)
    )

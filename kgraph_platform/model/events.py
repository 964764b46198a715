"""Schema-3 events: the complete state of one element, or its deletion."""

from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from typing import Annotated, Literal

import msgspec
from pydantic import Field, TypeAdapter, ValidationError

from kgraph_platform.durations import NS_PER_MS
from kgraph_platform.errors import FormatTooNewError, KgraphError
from kgraph_platform.model.elements import Element, is_edge_id, type_of
from kgraph_platform.model.provenance import check_provenance

SCHEMA_MAJOR = 3

_Timestamp = Annotated[int, Field(ge=0, lt=2**63)]


class InvalidEventError(KgraphError):
    """The record is not a schema-3 event."""


@dataclass(slots=True, kw_only=True)
class Event:
    schema_version: Literal["3.0"]
    event_id: str
    event_type: Literal["graph_element_state_changed"]
    element_id: str
    observed_at_unix_nano: _Timestamp
    emitted_at_unix_ms: _Timestamp
    operation: Literal["upsert", "delete"]
    payload_hash: str
    element: Annotated[Element, Field(discriminator="kind")] | None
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
        event = parse_schema(record)
        try:
            check_provenance(event.element.attributes if event.element else {})
        except ValueError as error:
            raise InvalidEventError(str(error)) from None
        return event


def parse_schema(record: bytes) -> Event:
    """Parse an event by schema 3 alone, without checking its provenance."""
    try:
        event = _validator().validate_json(record)
    except ValidationError as error:
        raise _explain(error) from None
    element = event.element
    if (element is None) != (event.operation == "delete"):
        raise InvalidEventError("an upsert must carry its element, and a delete must not")
    if element is not None and (element.id, element.type, element.kind == "edge") != (
        event.element_id,
        type_of(event.element_id),
        is_edge_id(event.element_id),
    ):
        raise InvalidEventError("the element's id, type or kind disagrees with element_id")
    return event


@cache
def _validator() -> TypeAdapter[Event]:
    return TypeAdapter(Event)


def _explain(error: ValidationError) -> KgraphError:
    faults = error.errors()
    for fault in faults:
        major = str(fault["input"]).partition(".")[0]
        if fault["loc"] == ("schema_version",) and major.isdecimal() and float(major) > SCHEMA_MAJOR:
            return FormatTooNewError("An event", fault["input"], f"{SCHEMA_MAJOR}.0")
    return InvalidEventError(
        "; ".join(f"{'.'.join(map(str, fault['loc'])) or 'event'}: {fault['msg']}" for fault in faults)
    )

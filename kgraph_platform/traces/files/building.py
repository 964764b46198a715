"""Helpers that build OTLP Protobuf, from other formats' spans or from spans that are made up."""

import base64
import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

Scalar = str | bool | int | float
Fields = dict[str, Any]
Attributes = Mapping[str, object]
# A resource's attributes, and its spans.
Group = tuple[Attributes, list[Fields]]

KIND_NUMBERS = {"internal": 1, "server": 2, "client": 3, "producer": 4, "consumer": 5}
STATUS_ERROR = 2
# No back end has a trace whose id starts with this, so it is never given as an example.
MADE_UP_PREFIX = b"kgraph"
_VALUE_FIELDS = {str: "string_value", bool: "bool_value", int: "int_value", float: "double_value"}


def id_bytes(text: str | None, size: int) -> bytes:
    """Decode a trace or span id from hex, which may lack leading zeros, or from Protobuf JSON's base64."""
    if not text:
        return b""
    try:
        decoded = bytes.fromhex(text.zfill(size * 2))
    except ValueError:
        decoded = _unusual_id(text.strip(), size)
    if len(decoded) != size:
        raise ValueError(f"{text[:40]!r} is not an id of {size} bytes")
    return decoded


def _unusual_id(text: str, size: int) -> bytes:
    if digits := re.fullmatch(r"(?:0x)?([0-9a-fA-F]{1,32})", text):
        return bytes.fromhex(digits[1].zfill(size * 2))
    return base64.b64decode(text.rstrip("=") + "==", altchars="-_")


def kind_number(text: str | None) -> int:
    """Read a kind in any spelling, such as `SPAN_KIND_SERVER`, `SpanKind.SERVER` or `Server`."""
    name = (text or "").strip().lower().replace(".", "_").rstrip("_").rpartition("_")[2]
    if name not in (*KIND_NUMBERS, "", "unspecified"):
        raise ValueError(f"{name[:40]!r} is not a span kind")
    return KIND_NUMBERS.get(name, 0)


def key_values(attributes: Attributes) -> list[Fields]:
    """Convert only scalars and lists of them, since no other value can name an element."""
    return [
        {"key": key, "value": encoded}
        for key, value in attributes.items()
        if (encoded := {"string_value": value} if type(value) is str else _array(value) or _scalar(value))
    ]


def _scalar(value: Any) -> Fields | None:
    field = _VALUE_FIELDS.get(type(value))
    return {field: value} if field and (field != "int_value" or -(2**63) <= value < 2**63) else None


def _array(value: object) -> Fields | None:
    return (
        {"array_value": {"values": list(filter(None, map(_scalar, value)))}} if type(value) is list else None
    )


def made_up_span(kind: str, attributes: Attributes, seen_ns: int, parent: Fields | None = None) -> Fields:
    """Make a span for a party that sent none. Without a parent, it starts a trace of its own."""
    return {
        "trace_id": parent["trace_id"] if parent else MADE_UP_PREFIX + os.urandom(10),
        "span_id": os.urandom(8),
        "parent_span_id": parent["span_id"] if parent else b"",
        "kind": KIND_NUMBERS[kind],
        "start_time_unix_nano": seen_ns,
        "end_time_unix_nano": seen_ns,
        "attributes": key_values(attributes),
    }


def made_up_call(
    caller: Attributes,
    callee: Attributes,
    seen_ns: int,
    attributes: Attributes | None = None,
    kinds: tuple[str, str] = ("client", "server"),
) -> list[Group]:
    """Make the two spans of an edge between two resources. Both spans get `attributes`."""
    parent = made_up_span(kinds[0], attributes or {}, seen_ns)
    return [(caller, [parent]), (callee, [made_up_span(kinds[1], attributes or {}, seen_ns, parent)])]


def request_bytes(groups: Iterable[Group]) -> bytes:
    """Encode resources and their spans as one request."""
    resource_spans: list[Any] = [
        {"resource": {"attributes": key_values(resource)}, "scope_spans": [{"spans": spans}]}
        for resource, spans in groups
    ]
    return ExportTraceServiceRequest(resource_spans=resource_spans).SerializeToString()

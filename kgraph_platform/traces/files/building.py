"""Helpers that convert the JSON formats to OTLP Protobuf."""

import base64
from collections.abc import Iterable, Mapping
from typing import Any

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

Scalar = str | bool | int | float
Fields = dict[str, Any]

KIND_NUMBERS = {"internal": 1, "server": 2, "client": 3, "producer": 4, "consumer": 5}
_VALUE_FIELDS = {str: "string_value", bool: "bool_value", int: "int_value", float: "double_value"}


def id_bytes(text: str | None, size: int) -> bytes:
    """Decode a trace or span id from hex, which may lack leading zeros, or from Protobuf JSON's base64."""
    if not text:
        return b""
    try:
        decoded = base64.b64decode(text) if text.endswith("=") else bytes.fromhex(text.zfill(size * 2))
    except ValueError:
        decoded = b""
    if len(decoded) != size:
        raise ValueError(f"{text[:40]!r} is not an id of {size} bytes")
    return decoded


def kind_number(text: str | None) -> int:
    name = (text or "").strip().lower().removeprefix("span_kind_")
    if name not in (*KIND_NUMBERS, "", "unspecified"):
        raise ValueError(f"{name[:40]!r} is not a span kind")
    return KIND_NUMBERS.get(name, 0)


def key_values(attributes: Mapping[str, object]) -> list[Fields]:
    """Convert only the scalars, since no other value can name an element."""
    return [
        {"key": key, "value": {field: value}}
        for key, value in attributes.items()
        if (field := _VALUE_FIELDS.get(type(value)))
    ]


def request_bytes(groups: Iterable[tuple[Mapping[str, object], list[Fields]]]) -> bytes:
    """Encode resources and their spans as one request."""
    resource_spans: list[Any] = [
        {"resource": {"attributes": key_values(resource)}, "scope_spans": [{"spans": spans}]}
        for resource, spans in groups
    ]
    return ExportTraceServiceRequest(resource_spans=resource_spans).SerializeToString()

"""Reads the values of spans so that a bad one costs only itself."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, lru_cache, partial
from typing import Any, TypeVar, cast

import msgspec
from msgspec import inspect

from kgraph_platform.traces.files.building import (
    STATUS_ERROR,
    Attributes,
    Fields,
    id_bytes,
    key_values,
    kind_number,
)
from kgraph_platform.traces.files.json_syntax import load

T = TypeVar("T")

# A span whose parent's id is unreadable must not become a root.
_UNKNOWN_PARENT = b"\xff" * 8
_KINDS = {number: number for number in range(6)} | {str(number): number for number in range(6)} | {None: 0}

_type_info: Callable[[Any], inspect.Type] = cache(inspect.type_info)
# The decoders are not strict, because OTLP writes 64-bit numbers as strings.
_decoder: Callable[[Any], msgspec.json.Decoder[Any]] = cache(partial(msgspec.json.Decoder, strict=False))
_fields_by_class: dict[type, dict[str, inspect.Field]] = {}


@lru_cache(1_000)
def plain_key(key: str) -> str:
    """Give `trace_id`, `traceId` and `TraceID` one spelling."""
    return key.replace("_", "").lower()


def _is_failed(status: object, attributes: Attributes) -> bool:
    """A status is a code in any spelling, or an object with one. Jaeger and Zipkin have a tag instead."""
    if isinstance(status, dict):
        status = next(filter(None, map(status.get, ("code", "Code", "status_code"))), None)
    if status := status or attributes.get("otel.status_code"):
        return str(status).lower().endswith("error") or status in (STATUS_ERROR, str(STATUS_ERROR))
    return attributes.get("error") not in (None, False, "false")


class ValueReader:
    """Every field of the structs that it fills needs a default, which stands in for a bad value."""

    def __init__(self) -> None:
        self.bad_values = 0

    def decode(self, document: bytes, shape: type[T]) -> T:
        try:
            return cast(T, _decoder(shape).decode(document))
        except msgspec.ValidationError:
            return self.convert(load(document), shape)

    def convert(self, value: object, shape: type[T]) -> T:
        """Fill `shape` value by value, from keys in any spelling. This is the slow way."""
        converted = self._conform(value, _type_info(shape))
        if converted is None:
            raise ValueError("the JSON does not hold spans")
        return cast(T, converted)

    def span(
        self,
        trace_id: str | None,
        span_id: str | None,
        parent_id: str | None,
        *,
        name: str | None,
        kind: object,
        start_ns: int,
        end_ns: int,
        attributes: Attributes | None,
        links: Iterable[tuple[str | None, str | None]] = (),
        status: object = None,
    ) -> Fields:
        """A span with a bad id of its own gets none, so that it is rejected and counted with the others."""
        try:
            own_ids = id_bytes(trace_id, 16), id_bytes(span_id, 8)
        except ValueError:
            own_ids = b"", b""
        try:
            parent = id_bytes(parent_id, 8)
        except ValueError:
            parent = _UNKNOWN_PARENT
            self.bad_values += 1
        attributes = attributes or {}
        return {
            "trace_id": own_ids[0],
            "span_id": own_ids[1],
            "parent_span_id": parent,
            "name": name,
            "kind": self.kind(kind),
            "start_time_unix_nano": start_ns,
            "end_time_unix_nano": end_ns,
            "attributes": key_values(attributes),
            "links": [link for ids in links if (link := self.link(*ids))],
            "status": {"code": STATUS_ERROR} if _is_failed(status, attributes) else None,
        }

    def link(self, trace_id: str | None, span_id: str | None) -> Fields | None:
        with suppress(ValueError):
            if trace_id and span_id:
                return {"trace_id": id_bytes(trace_id, 16), "span_id": id_bytes(span_id, 8)}
        self.bad_values += 1
        return None

    def kind(self, value: Any) -> int:
        try:
            return _KINDS[value] if value in _KINDS else kind_number(value)
        except (AttributeError, TypeError, ValueError):
            self.bad_values += 1
            return 0

    def time_ns(self, value: Any, unit_ns: int = 1) -> int:
        """Read a number of units or an ISO 8601 time. No time, as Go's year 1 means too, gives 0."""
        try:
            if type(value) is int:
                time_ns = value * unit_ns
            else:
                time_ns = _written_time_ns(value, unit_ns) if value else 0
            if time_ns < 2**63:
                return max(time_ns, 0)
        except (OverflowError, TypeError, ValueError):
            pass
        self.bad_values += 1
        return 0

    def _conform(self, value: Any, shape: inspect.Type) -> Any:
        """Return `None` for a null, and for a value that does not fit."""
        if value is None:
            return None
        if type(shape) is inspect.UnionType:
            shape = next(option for option in shape.types if type(option) is not inspect.NoneType)
        match shape, value:
            case (inspect.StrType(), str()) | (inspect.AnyType(), _):
                return value
            case inspect.DictType(), dict():
                entries = ((key, self._conform(item, shape.value_type)) for key, item in value.items())
                return {key: item for key, item in entries if item is not None}
            case inspect.StructType(), dict():
                return self._struct(value, shape)
            case inspect.ListType(), list():
                items = (self._conform(item, shape.item_type) for item in value)
                return [item for item in items if item is not None]
            case inspect.StrType(), int() | float():
                return str(value)
            case inspect.IntType(), _:
                with suppress(OverflowError, TypeError, ValueError):
                    return int(value if str(value).lstrip("-").isdecimal() else float(value))
            case inspect.FloatType(), _:
                with suppress(OverflowError, TypeError, ValueError):
                    return float(value)
            case inspect.BoolType(), _:
                with suppress(msgspec.ValidationError):
                    return msgspec.convert(value, bool, strict=False)
            case _, []:
                # PHP and Lua write an empty map as a list.
                return None
        self.bad_values += 1
        return None

    def _struct(self, value: dict[str, Any], shape: inspect.StructType) -> Any:
        if (fields := _fields_by_class.get(shape.cls)) is None:
            fields = _fields_by_class[shape.cls] = {
                plain_key(field.encode_name): field for field in shape.fields
            }
        arguments = {}
        for key, item in value.items():
            if (field := fields.get(plain_key(key))) and (
                item := self._conform(item, field.type)
            ) is not None:
                arguments[field.name] = item
        return shape.cls(**arguments)


def _written_time_ns(value: Any, unit_ns: int) -> int:
    try:
        return int(float(value) * unit_ns)
    except ValueError:
        moment = datetime.fromisoformat(value.strip())
        return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 10**6) * 1000

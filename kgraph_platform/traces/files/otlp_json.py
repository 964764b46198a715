"""Reads OTLP's JSON encoding, which Jaeger's API v3 and Tempo also use.

Protobuf's own JSON parser reads ids as base64, where OTLP has hex, and is twenty times slower.
"""

import re

import msgspec

from kgraph_platform.traces.files.building import Fields, id_bytes, key_values, kind_number, request_bytes

_SNAKE_CASE_KEY = re.compile(rb'"[a-z]+(?:_[a-z]+)+"\s*:')


class _Message(msgspec.Struct, rename="camel", gc=False):
    pass


class _Value(_Message):
    string_value: str | None = None
    int_value: int | None = None
    bool_value: bool | None = None
    double_value: float | None = None
    array_value: "_Array | None" = None


class _Array(_Message):
    values: list[_Value] | None = None

    def scalars(self) -> list[object]:
        return [
            item for value in self.values or () for item in msgspec.structs.astuple(value) if item is not None
        ]


class _KeyValue(_Message):
    key: str = ""
    value: _Value | None = None


class _Attributed(_Message):
    attributes: list[_KeyValue] | None = None

    def scalars(self) -> dict[str, object]:
        return {
            attribute.key: scalar.scalars() if type(scalar) is _Array else scalar
            for attribute in self.attributes or ()
            if attribute.value
            for scalar in msgspec.structs.astuple(attribute.value)
            if scalar is not None
        }


class _Link(_Message):
    trace_id: str = ""
    span_id: str = ""


class _Span(_Attributed):
    trace_id: str = ""
    span_id: str = ""
    parent_span_id: str | None = None
    name: str | None = None
    kind: int | str | None = None
    start_time_unix_nano: int | None = None
    end_time_unix_nano: int | None = None
    links: list[_Link] | None = None


class _ScopeSpans(_Message):
    spans: list[_Span] | None = None


class _ResourceSpans(_Message):
    resource: _Attributed | None = None
    scope_spans: list[_ScopeSpans] | None = None
    instrumentation_library_spans: list[_ScopeSpans] | None = None


class _Request(_Message):
    resource_spans: list[_ResourceSpans] | None = None
    batches: list[_ResourceSpans] | None = None


# The decoder is not strict, because OTLP writes 64-bit numbers as strings.
_decode = msgspec.json.Decoder(_Request, strict=False).decode


def read_otlp(document: bytes) -> bytes:
    if b'"resource_spans"' in document[:100]:
        document = _SNAKE_CASE_KEY.sub(
            lambda key: re.sub(rb"_(.)", lambda at: at[1].upper(), key[0]), document
        )
    request = _decode(document)
    return request_bytes(
        (
            group.resource.scalars() if group.resource else {},
            [
                _span(span)
                for scope in group.scope_spans or group.instrumentation_library_spans or ()
                for span in scope.spans or ()
            ],
        )
        for group in request.resource_spans or request.batches or ()
    )


def _span(span: _Span) -> Fields:
    kind = span.kind
    return {
        "trace_id": id_bytes(span.trace_id, 16),
        "span_id": id_bytes(span.span_id, 8),
        "parent_span_id": id_bytes(span.parent_span_id, 8),
        "name": span.name,
        "kind": kind_number(kind) if isinstance(kind, str) else kind,
        "start_time_unix_nano": span.start_time_unix_nano,
        "end_time_unix_nano": span.end_time_unix_nano,
        "attributes": key_values(span.scalars()),
        "links": [
            {"trace_id": id_bytes(link.trace_id, 16), "span_id": id_bytes(link.span_id, 8)}
            for link in span.links or ()
        ],
    }

"""Reads OTLP's JSON encoding, which Jaeger's API v3 and Tempo also use.

Protobuf's own JSON parser reads ids as base64, where OTLP has hex, and is twenty times slower.
"""

import re
from typing import Any

import msgspec

from kgraph_platform.traces.files.building import Fields, Group
from kgraph_platform.traces.files.values import ValueReader

# Attributes' keys are values in OTLP, so only a field's name can match.
_UNDERSCORE_IN_KEY = re.compile(rb'_([a-z])(?=[a-z_]{0,40}+"\s*:)')


class _Message(msgspec.Struct, rename="camel", gc=False):
    pass


# An unknown field here is most likely another spelling, which the slow way reads.
class _Value(_Message, forbid_unknown_fields=True):
    string_value: str | None = None
    int_value: int | None = None
    bool_value: bool | None = None
    double_value: float | None = None
    array_value: "_Array | None" = None
    kvlist_value: Any = None
    bytes_value: Any = None
    value: "_Value | None" = None
    """Go's `encoding/json` wraps a oneof in a field of this name."""

    def plain(self) -> object:
        if self.string_value is not None:
            return self.string_value
        if self.value:
            return self.value.plain()
        if self.array_value:
            return [item.plain() for item in self.array_value.values or ()]
        numbers = (self.int_value, self.bool_value, self.double_value)
        return next((number for number in numbers if number is not None), None)


class _Array(_Message):
    values: list[_Value] | None = None


class _KeyValue(_Message):
    key: str = ""
    value: _Value | None = None


class _Attributed(_Message):
    attributes: list[_KeyValue] | None = None

    def plain_attributes(self) -> dict[str, object]:
        return {
            attribute.key: attribute.value.string_value or attribute.value.plain()
            for attribute in self.attributes or ()
            if attribute.value
        }


class _Link(_Message):
    trace_id: str | None = None
    span_id: str | None = None


class _Span(_Attributed):
    trace_id: str | None = None
    span_id: str | None = None
    parent_span_id: str | None = None
    name: str | None = None
    kind: Any = None
    start_time_unix_nano: int | None = None
    end_time_unix_nano: int | None = None
    links: list[_Link] | None = None
    status: Any = None


class _ScopeSpans(_Message):
    spans: list[_Span] | None = None


class _ResourceSpans(_Message):
    resource: _Attributed | None = None
    scope_spans: list[_ScopeSpans] | None = None
    instrumentation_library_spans: list[_ScopeSpans] | None = None


class _Request(_Message, forbid_unknown_fields=True):
    resource_spans: list[_ResourceSpans] | None = None
    batches: list[_ResourceSpans] | None = None


def read_otlp(document: bytes, values: ValueReader) -> list[Group]:
    bad_before = values.bad_values
    request = values.decode(_UNDERSCORE_IN_KEY.sub(lambda letter: letter[1].upper(), document), _Request)
    groups = request.resource_spans or request.batches or ()
    if not groups and values.bad_values > bad_before:
        raise ValueError("resourceSpans is not a list of objects")
    return [
        (
            group.resource.plain_attributes() if group.resource else {},
            [
                _span(span, values)
                for scope in group.scope_spans or group.instrumentation_library_spans or ()
                for span in scope.spans or ()
            ],
        )
        for group in groups
    ]


def read_resource_spans(document: bytes, values: ValueReader) -> list[Group]:
    """Read one resource's spans without a request around them, as Java's logging exporter writes them."""
    return read_otlp(b'{"resourceSpans":[%s]}' % document, values)


def _span(span: _Span, values: ValueReader) -> Fields:
    return values.span(
        span.trace_id,
        span.span_id,
        span.parent_span_id,
        name=span.name,
        kind=span.kind,
        start_ns=values.time_ns(span.start_time_unix_nano),
        end_ns=values.time_ns(span.end_time_unix_nano),
        attributes=span.plain_attributes(),
        links=[(link.trace_id, link.span_id) for link in span.links] if span.links else (),
        status=span.status,
    )

"""One span as each SDK's console exporter prints it."""

import re
from contextlib import suppress
from typing import Any

import msgspec

from kgraph_platform.traces.files.building import Attributes
from kgraph_platform.traces.files.joining import Span, resource_key
from kgraph_platform.traces.files.json_syntax import load, split_documents
from kgraph_platform.traces.files.printed_objects import parse_printed
from kgraph_platform.traces.files.streams import DamagedError
from kgraph_platform.traces.files.values import ValueReader

_NODE_KINDS = dict(enumerate(("internal", "server", "client", "producer", "consumer")))
_TRACE_PARENT = re.compile(r"00-(\w{32})-(\w{16})-\w\w")


class _Context(msgspec.Struct):
    trace_id: str | None = None
    span_id: str | None = None


class _Link(msgspec.Struct):
    context: _Context | None = None
    span_context: _Context | None = None


class _Span(_Link):
    """The SDKs differ in which of these they print, and in how they spell them."""

    trace_id: str | None = None
    span_id: str | None = None
    id: str | None = None
    parent_id: str | None = None
    parent_span_id: str | None = None
    parent: _Context | None = None
    parent_span_context: _Context | None = None
    name: str | None = None
    kind: Any = None
    span_kind: Any = None
    start_time: Any = None
    end_time: Any = None
    start: Any = None
    end: Any = None
    start_timestamp: Any = None
    end_timestamp: Any = None
    timestamp: float = 0
    duration: float = 0
    attributes: Any = None
    resource: Any = None
    links: list[_Link] | None = None
    status: Any = None


def read_json_span(document: bytes, values: ValueReader) -> list[Span]:
    """Read a span from Python, PHP or Go, or one from Node that was written as JSON."""
    return [_span(values.convert(load(document), _Span), values)]


def read_node_span(text: str, values: ValueReader, service: str | None) -> list[Span]:
    """Older SDKs print no resource, so their service is the container whose log it is."""
    printed = parse_printed(text)
    if not (isinstance(printed, dict) and {"traceId", "id", "kind"} <= printed.keys()):
        return []
    span = values.convert(printed, _Span)
    span.resource = span.resource or {"service.name": service}
    return [_span(span, values)]


def read_ruby_span(text: str, values: ValueReader) -> list[Span]:
    span = values.convert(parse_printed(text), _Span)
    span.parent_span_id = _hex(span.parent_span_id, 8)
    span.context = _Context(span.trace_id, span.span_id)
    for ids in filter(None, (span.context, *(link.span_context for link in span.links or ()))):
        ids.trace_id, ids.span_id = _hex(ids.trace_id, 16), _hex(ids.span_id, 8)
    return [_span(span, values)]


def read_dotnet_span(text: str, values: ValueReader) -> list[Span]:
    fields: dict[str, str] = {}
    sections: dict[str, list[str]] = {}
    section: list[str] = []
    for line in text.split("\n"):
        if not line.startswith(" "):
            key, _, value = line.removeprefix("Activity.").partition(":")
            fields[key], section = value.strip(), sections.setdefault(key, [])
        elif not line.startswith(" " * 5):
            section.append(line.strip())
    if "Resource associated with Activity" not in sections:
        raise ValueError("the activity does not end")
    # Older SDKs print each id as a W3C `traceparent`.
    own, parent = (_TRACE_PARENT.fullmatch(fields.get(key, "")) for key in ("Id", "ParentId"))
    span = _Span(
        trace_id=own[1] if own else fields.get("TraceId"),
        span_id=own[2] if own else fields.get("SpanId"),
        parent_id=parent[2] if parent else fields.get("ParentSpanId"),
        name=fields.get("DisplayName"),
        kind=fields.get("Kind"),
        start_time=fields.get("StartTime"),
        status=fields.get("StatusCode"),
        attributes=_dotnet_tags(sections.get("Tags") or sections.get("TagObjects", [])),
        resource=_dotnet_tags(sections["Resource associated with Activity"]),
        links=[_Link(_Context(*line.split()[:2])) for line in sections.get("Links", ())],
    )
    return [_span(span, values)]


def _dotnet_tags(lines: list[str]) -> Attributes:
    tags: dict[str, object] = {}
    for key, _, text in (line.partition(": ") for line in lines):
        tags[key] = text
        if text.startswith('["'):
            with suppress(DamagedError):
                tags[key] = load(split_documents(text.encode())[0])
    return tags


def _hex(text: str | None, size: int) -> str | None:
    """Ruby prints an id as its bytes."""
    return text.encode("latin-1", "replace").hex() if text and len(text) == size else text


def _span(span: _Span, values: ValueReader) -> Span:
    context = span.context or span.span_context or _Context(span.trace_id, span.span_id or span.id)
    parent = span.parent or span.parent_span_context or _Context(None, span.parent_id or span.parent_span_id)
    links = (link.context or link.span_context or _Context() for link in span.links or ())
    start_ns = values.time_ns(span.start_time or span.start or span.start_timestamp or span.timestamp * 1000)
    end = span.end_time or span.end or span.end_timestamp or start_ns + span.duration * 1000
    fields = values.span(
        context.trace_id,
        context.span_id,
        parent.span_id,
        name=span.name,
        # Node counts kinds from 0, and Go from 1 as OTLP does.
        kind=_NODE_KINDS.get(span.kind, span.kind) if type(span.kind) is int else span.kind or span.span_kind,
        start_ns=start_ns,
        end_ns=values.time_ns(end),
        attributes=_attributes(span.attributes),
        links=[(link.trace_id, link.span_id) for link in links],
        status=span.status,
    )
    resource = (
        span.resource.get("attributes", span.resource) if isinstance(span.resource, dict) else span.resource
    )
    return Span(resource_key(_attributes(resource)), fields)


def _attributes(printed: object) -> Attributes:
    if isinstance(printed, dict):
        return printed
    # Go prints a list: of keys with typed values, or in newer versions of one-entry objects.
    attributes = {}
    for item in printed if isinstance(printed, list) else ():
        match item:
            case {"Key": str(key), "Value": {"Value": value}}:
                attributes[key] = value
            case dict():
                attributes |= item
    return attributes

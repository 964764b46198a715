"""The JSON that Jaeger's UI downloads, and the spans that Jaeger keeps in OpenSearch."""

from collections import defaultdict
from typing import Any

import msgspec

from kgraph_platform.traces.files.building import Fields, Group
from kgraph_platform.traces.files.joining import Span, resource_key
from kgraph_platform.traces.files.values import ValueReader


class _Tag(msgspec.Struct, gc=False):
    key: str = ""
    value: Any = None


class _Tagged(msgspec.Struct, rename="camel"):
    tags: list[_Tag] | None = None
    tag: dict[str, Any] | None = None
    """In an index, tags may be fields, with `@` for each dot."""

    def attributes(self) -> dict[str, object]:
        attributes = {tag.key: tag.value for tag in self.tags or ()}
        for key, value in (self.tag or {}).items():
            attributes[key.replace("@", ".")] = value
        return attributes


class _Process(_Tagged):
    service_name: str | None = None


class _Reference(msgspec.Struct):
    trace_id: str | None = msgspec.field(name="traceID", default=None)
    span_id: str | None = msgspec.field(name="spanID", default=None)
    kind: str = msgspec.field(name="refType", default="CHILD_OF")


class _Span(_Tagged):
    trace_id: str | None = msgspec.field(name="traceID", default=None)
    span_id: str | None = msgspec.field(name="spanID", default=None)
    parent_span_id: str | None = msgspec.field(name="parentSpanID", default=None)
    process_id: str = msgspec.field(name="processID", default="")
    process: _Process | None = None
    operation_name: str | None = None
    references: list[_Reference] | None = None
    start_time: int = 0
    duration: int = 0


class _Trace(msgspec.Struct):
    spans: list[_Span] | None = None
    processes: dict[str, _Process] | None = None


def read_jaeger_trace(document: bytes, values: ValueReader) -> list[Group]:
    trace = values.decode(document, _Trace)
    processes = dict(trace.processes or {})
    by_process: dict[str, list[Fields]] = defaultdict(list)
    for span in trace.spans or ():
        process_id = repr(span.process) if span.process else span.process_id
        if span.process:
            processes[process_id] = span.process
        by_process[process_id].append(_span(span, values))
    return [(_resource(processes.get(process_id)), spans) for process_id, spans in by_process.items()]


def read_jaeger_span(document: bytes, values: ValueReader) -> list[Span]:
    span = values.decode(document, _Span)
    return [Span(resource_key(_resource(span.process)), _span(span, values))]


def _resource(process: _Process | None) -> dict[str, object]:
    return process.attributes() | {"service.name": process.service_name} if process else {}


def _span(span: _Span, values: ValueReader) -> Fields:
    tags = span.attributes()
    fields = values.span(
        span.trace_id,
        span.span_id,
        span.parent_span_id,
        name=span.operation_name,
        kind=tags.pop("span.kind", None),
        start_ns=values.time_ns(span.start_time, 1000),
        end_ns=values.time_ns(span.start_time + span.duration, 1000),
        attributes=tags,
        links=[
            (reference.trace_id or span.trace_id, reference.span_id)
            for reference in sorted(span.references or (), key=lambda reference: reference.kind != "CHILD_OF")
        ],
    )
    # As in Jaeger: the parent is the first reference within the trace, and the others are links.
    if parent := next((link for link in fields["links"] if link["trace_id"] == fields["trace_id"]), None):
        fields["parent_span_id"] = parent["span_id"]
        fields["links"].remove(parent)
    return fields

"""The JSON that Jaeger's UI downloads."""

from collections import defaultdict
from typing import Any

import msgspec

from kgraph_platform.traces.files.building import KIND_NUMBERS, Fields, id_bytes, key_values, request_bytes


class _Tag(msgspec.Struct, gc=False):
    key: str
    value: Any = None


class _Process(msgspec.Struct, rename="camel"):
    service_name: str
    tags: list[_Tag] | None = None


class _Reference(msgspec.Struct):
    trace_id: str = msgspec.field(name="traceID")
    span_id: str = msgspec.field(name="spanID")
    kind: str = msgspec.field(name="refType", default="CHILD_OF")


class _Span(msgspec.Struct, rename="camel"):
    trace_id: str = msgspec.field(name="traceID")
    span_id: str = msgspec.field(name="spanID")
    parent_span_id: str = msgspec.field(name="parentSpanID", default="")
    process_id: str = msgspec.field(name="processID", default="")
    process: _Process | None = None
    operation_name: str = ""
    references: list[_Reference] | None = None
    start_time: int = 0
    duration: int = 0
    tags: list[_Tag] | None = None


class _Trace(msgspec.Struct):
    spans: list[_Span] | None = None
    processes: dict[str, _Process] | None = None


def read_jaeger_trace(document: bytes) -> bytes:
    trace = msgspec.json.decode(document, type=_Trace, strict=False)
    processes = dict(trace.processes or {})
    by_process: dict[str, list[Fields]] = defaultdict(list)
    for span in trace.spans or ():
        process_id = repr(span.process) if span.process else span.process_id
        if span.process:
            processes[process_id] = span.process
        if process_id not in processes:
            raise ValueError(f"span {span.span_id} names the process {process_id!r}, which the trace lacks")
        by_process[process_id].append(_span(span))
    return request_bytes(
        (_tags(processes[process_id].tags) | {"service.name": processes[process_id].service_name}, spans)
        for process_id, spans in by_process.items()
    )


def _tags(tags: list[_Tag] | None) -> dict[str, object]:
    return {tag.key: tag.value for tag in tags or ()}


def _span(span: _Span) -> Fields:
    trace_id, tags = id_bytes(span.trace_id, 16), _tags(span.tags)
    references = [
        {"trace_id": id_bytes(reference.trace_id, 16), "span_id": id_bytes(reference.span_id, 8)}
        for reference in sorted(span.references or (), key=lambda reference: reference.kind != "CHILD_OF")
    ]
    # As in Jaeger: the parent is the first reference within the trace, and the others are links.
    parent = next((reference for reference in references if reference["trace_id"] == trace_id), None)
    return {
        "trace_id": trace_id,
        "span_id": id_bytes(span.span_id, 8),
        "parent_span_id": parent["span_id"] if parent else id_bytes(span.parent_span_id, 8),
        "name": span.operation_name,
        "kind": KIND_NUMBERS.get(str(tags.pop("span.kind", "")).lower()),
        "start_time_unix_nano": span.start_time * 1000,
        "end_time_unix_nano": (span.start_time + span.duration) * 1000,
        "attributes": key_values(tags),
        "links": [reference for reference in references if reference is not parent],
    }

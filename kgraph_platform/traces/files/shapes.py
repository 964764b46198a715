"""Recognises a JSON document by its keys, and hands it to its format's reader."""

from collections.abc import Callable, Iterator

import msgspec

from kgraph_platform.traces.files.building import Group
from kgraph_platform.traces.files.console import read_json_span
from kgraph_platform.traces.files.dependencies import read_dependency
from kgraph_platform.traces.files.jaeger import read_jaeger_span, read_jaeger_trace
from kgraph_platform.traces.files.joining import Span, joined_request, spans_of
from kgraph_platform.traces.files.json_syntax import split_documents
from kgraph_platform.traces.files.opensearch import read_indexed_span
from kgraph_platform.traces.files.otlp_json import read_otlp, read_resource_spans
from kgraph_platform.traces.files.streams import DamagedError, NotTracesError
from kgraph_platform.traces.files.values import ValueReader, plain_key
from kgraph_platform.traces.files.xray import read_segment
from kgraph_platform.traces.files.zipkin import read_zipkin, read_zipkin_span

# An encoded request, or spans that must wait for the rest of their traces.
Part = bytes | list[Span]
_Reader = Callable[[bytes, ValueReader], Part]


def _whole(read: Callable[[bytes, ValueReader], list[Group]]) -> _Reader:
    def read_part(document: bytes, values: ValueReader) -> Part:
        groups = read(document, values)
        has_times = any(span["start_time_unix_nano"] for _, spans in groups for span in spans)
        return joined_request(groups) if has_times else spans_of(groups)

    return read_part


# The first row whose keys a document has names its reader. Log records have ids too, but not the other keys.
_SHAPES: list[tuple[set[str], _Reader]] = [
    ({"resourcespans"}, _whole(read_otlp)),
    ({"scopespans"}, _whole(read_resource_spans)),
    ({"instrumentationlibraryspans"}, _whole(read_resource_spans)),
    ({"spans", "processes"}, _whole(read_jaeger_trace)),
    ({"spans", "traceid"}, _whole(read_jaeger_trace)),
    ({"spanid", "operationname", "process"}, read_jaeger_span),
    ({"traceid", "localendpoint"}, read_zipkin_span),
    ({"traceid", "spanid", "kind", "starttime", "endtime"}, read_indexed_span),
    ({"traceid", "id", "name", "starttime"}, read_segment),
    ({"traceid", "id", "kind", "attributes"}, read_json_span),
    ({"context", "kind", "attributes"}, read_json_span),
    ({"spancontext", "spankind"}, read_json_span),
    ({"parent", "child", "callcount"}, _whole(read_dependency)),
]
_ENVELOPES = (
    *("result", "data", "trace", "dependencies"),
    *("hits", "source"),
    *("traces", "segments", "document", "tracesegmentdocuments"),
)
_OTHER_SIGNALS = {"resourcemetrics", "resourcelogs", "resourceprofiles"}
_MAX_DEPTH = 7

_top_level = msgspec.json.Decoder(dict[str, msgspec.Raw] | list[msgspec.Raw] | str).decode


def read_document(document: bytes, values: ValueReader, depth: int = 0) -> Iterator[Part]:
    """Raises `NotTracesError` only before the first part, and `ValueError` if no span can be made out."""
    top = _opened(document) if depth < _MAX_DEPTH else None
    if isinstance(top, list):
        yield from _read_list(document, top, values, depth)
    elif isinstance(top, str) and depth and top.lstrip().startswith("{"):
        # X-Ray's API holds each document in a string.
        try:
            inner = split_documents(top.encode())[0]
        except DamagedError:
            raise NotTracesError("not a trace format") from None
        yield from read_document(inner, values, depth + 1)
    elif not isinstance(top, dict):
        raise NotTracesError("not a trace format")
    elif read := next((read for keys, read in _SHAPES if keys <= top.keys()), None):
        yield read(document, values)
    elif "batches" in top and b'"spans"' in document:
        yield _whole(read_otlp)(document, values)
    elif envelope := next((key for key in _ENVELOPES if key in top), None):
        yield from read_document(bytes(top[envelope]), values, depth + 1)
    elif top and not top.keys() & _OTHER_SIGNALS:
        raise NotTracesError("not a trace format")


def _opened(document: bytes | msgspec.Raw) -> dict[str, msgspec.Raw] | list[msgspec.Raw] | str | None:
    try:
        top: dict[str, msgspec.Raw] | list[msgspec.Raw] | str = _top_level(document)
    except msgspec.ValidationError:
        return None
    return {plain_key(key): value for key, value in top.items()} if isinstance(top, dict) else top


def _read_list(document: bytes, items: list[msgspec.Raw], values: ValueReader, depth: int) -> Iterator[Part]:
    first = _opened(items[0]) if items else None
    if isinstance(first, dict) and {"traceid", "id"} <= first.keys():
        if "binaryannotations" in first:
            raise NotTracesError("Zipkin v1; export it as v2")
        if not first.keys() & {"starttime", "attributes", "message"}:
            yield read_zipkin(document, values)
            return
    reason, others = NotTracesError("not a trace format"), 0
    for item in items:
        try:
            yield from read_document(bytes(item), values, depth + 1)
        except NotTracesError as error:
            reason, others = error, others + 1
    if others == len(items):
        raise reason
    values.bad_values += others

"""JSON input: one document or one a line, each recognised by its shape."""

import codecs
import io
import re
from collections.abc import Iterator

import msgspec

from kgraph_platform.traces.files.jaeger import read_jaeger_trace
from kgraph_platform.traces.files.otlp_json import read_otlp
from kgraph_platform.traces.files.streams import MAX_MESSAGE_BYTES, DamagedError, NotTracesError, within_limit
from kgraph_platform.traces.files.zipkin import read_zipkin

_TRACE_KEYS = re.compile(
    rb'"(resourceSpans|resource_spans|scopeSpans|traceID|localEndpoint)"\s*:|\[\s*\{\s*"traceId"'
)
_OTHER_SIGNALS = {"resourceMetrics", "resourceLogs", "resourceProfiles"}

_split = msgspec.json.Decoder(msgspec.Raw).decode_lines
_top_level = msgspec.json.Decoder(
    dict[str, msgspec.Raw] | list[msgspec.Raw] | str | float | bool | None
).decode


def read_json(stream: io.BufferedReader) -> Iterator[bytes]:
    names_traces = _TRACE_KEYS.search(stream.peek(1)) is not None
    found = False
    try:
        for line, document in _documents(stream):
            try:
                for request in _requests(document):
                    found = True
                    yield request
            except NotTracesError:
                if not found:
                    raise
                raise DamagedError(f"line {line}: not a trace document like those before it") from None
            except (msgspec.MsgspecError, ValueError) as error:
                names_traces = True
                raise DamagedError(f"line {line}: {error}") from None
    except DamagedError:
        if found or names_traces:
            raise
        raise NotTracesError("not a trace format") from None
    if not found:
        raise NotTracesError("it holds no traces")


def _documents(stream: io.BufferedReader) -> Iterator[tuple[int, bytes]]:
    """Yield each document with the number of the line that it starts on."""
    is_first = True
    for number, line in enumerate(iter(lambda: stream.readline(MAX_MESSAGE_BYTES + 1), b""), start=1):
        text = within_limit(line, f"line {number}").removeprefix(codecs.BOM_UTF8)
        try:
            documents = _parse(text.rstrip(), number)
        except DamagedError:
            if not is_first:
                raise
            # The input is not JSON lines, so the first document continues on the next line.
            documents = _parse(
                within_limit(text + stream.read(MAX_MESSAGE_BYTES + 1), f"line {number}"), number
            )
        is_first = is_first and not documents
        yield from ((number, bytes(document)) for document in documents)


def _parse(text: bytes, first_line: int) -> list[msgspec.Raw]:
    try:
        return _split(text)
    except RecursionError:
        raise DamagedError(f"line {first_line}: the JSON is nested too deeply") from None
    except msgspec.DecodeError as error:
        offset = re.search(r"\(byte (\d+)\)", str(error))
        line = first_line + text.count(b"\n", 0, int(offset[1]) if offset else len(text.rstrip()))
        raise DamagedError(f"line {line}: {error}") from None


def _requests(document: bytes, depth: int = 0) -> Iterator[bytes]:
    top = _top_level(document) if depth < 3 else None
    if isinstance(top, list) and top:
        first = _top_level(top[0])
        if isinstance(first, dict) and {"traceId", "id"} <= first.keys():
            if "binaryAnnotations" in first:
                raise NotTracesError("Zipkin v1; export it as v2")
            yield read_zipkin(document)
        else:
            for item in top:
                yield from _requests(bytes(item), depth + 1)
    elif not isinstance(top, dict):
        raise NotTracesError("not a trace format")
    elif top.keys() & {"resourceSpans", "resource_spans"} or ("batches" in top and b'"spans"' in document):
        yield read_otlp(document)
    elif "spans" in top and top.keys() & {"processes", "traceID"}:
        yield read_jaeger_trace(document)
    elif envelope := next((key for key in ("result", "data", "trace") if key in top), None):
        yield from _requests(bytes(top[envelope]), depth + 1)
    elif top and not top.keys() & _OTHER_SIGNALS:
        raise NotTracesError("not a trace format")

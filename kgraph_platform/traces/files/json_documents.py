"""Text input: JSON documents, one or one a line, or else a log."""

import codecs
import io
import re
from collections.abc import Iterator
from itertools import chain

from kgraph_platform.traces.files.json_syntax import CutShortError, split_documents
from kgraph_platform.traces.files.logs import read_log
from kgraph_platform.traces.files.reading import Reading
from kgraph_platform.traces.files.shapes import Part, read_document
from kgraph_platform.traces.files.streams import (
    MAX_MESSAGE_BYTES,
    DamagedError,
    NotTracesError,
    numbered_lines,
    within_limit,
)

_JSON_START = re.compile(rb'[\s\[]*+(?:\{\s*+["}]|\]|null\s*,)')
# A console exporter shares its stream with the program's own output.
_CONSOLE_SPAN = re.compile(rb'"(?:SpanContext"\s*:|context"\s*:\s*\{\s*"trace_id")|\n +traceId: \'')
_TRACE_KEYS = re.compile(
    rb'"(resourceSpans|resource_spans|scopeSpans|traceID|localEndpoint|Segments|subsegments|callCount)"\s*:'
    rb'|"parentSpanId"\s*:|\[\s*\{\s*"traceId"'
)


def read_text(stream: io.BufferedReader, reading: Reading) -> Iterator[Part]:
    head = stream.peek(1).removeprefix(codecs.BOM_UTF8)
    lines = numbered_lines(stream)
    reason, found = "not a trace format", False
    if _JSON_START.match(head) and not (_CONSOLE_SPAN.search(head) and not _is_list(head)):
        try:
            for number, line, document in _documents(lines, stream, reading):
                try:
                    for part in read_document(document, reading.values):
                        found = True
                        yield part
                except NotTracesError as error:
                    if found:
                        raise DamagedError(
                            f"line {number}: not a trace document like those before it"
                        ) from None
                    # It may be the first record of a log in JSON.
                    reason, lines = str(error), chain([(number, line)], lines)
                    break
                except (RecursionError, ValueError) as error:
                    found = True
                    cause = "the JSON is nested too deeply" if isinstance(error, RecursionError) else error
                    raise DamagedError(f"line {number}: {cause}") from None
            else:
                reason = "it holds no traces"
        except DamagedError:
            if found or _TRACE_KEYS.search(head):
                raise
    try:
        for part in read_log(lines, reading):
            found = True
            yield part
    except DamagedError as error:
        if found:
            raise
        reason = f"no traces before this: {error}"
    if not found:
        raise NotTracesError("; ".join([reason, *reading.notes]))


def _is_list(head: bytes) -> bool:
    return head.lstrip().startswith(b"[")


def _documents(
    lines: Iterator[tuple[int, bytes]], stream: io.BufferedReader, reading: Reading
) -> Iterator[tuple[int, bytes, bytes]]:
    """Yield each document, after the number and the text of the line that it starts on."""
    is_first = True
    for number, line in lines:
        try:
            documents = split_documents(line, number)
        except CutShortError:
            if is_first:
                # The input is not JSON lines, so the first document continues on the next line.
                text = within_limit(line + stream.read(MAX_MESSAGE_BYTES + 1), f"line {number}")
                documents = split_documents(text, number)
            elif line.endswith(b"\n") or not line.lstrip().startswith((b"{", b"[")):
                raise
            else:
                return reading.leave_unfinished(f"line {number}")
        is_first = is_first and not documents
        yield from ((number, line, document) for document in documents)

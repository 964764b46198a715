"""Finds the spans in a log, among its other lines."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import msgspec

from kgraph_platform.traces.files.console import read_dotnet_span, read_node_span, read_ruby_span
from kgraph_platform.traces.files.json_syntax import split_documents
from kgraph_platform.traces.files.reading import Reading
from kgraph_platform.traces.files.shapes import Part, read_document
from kgraph_platform.traces.files.streams import MAX_MESSAGE_BYTES, DamagedError, NotTracesError

_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
# What `docker compose logs`, `kubectl logs` and a node's own log files put before each line.
_PREFIX = re.compile(
    r"(?P<writer>(?P<compose>[\w.-]++) ++\|(?: |$)|\[pod/[\w.-]+/(?P<container>[\w.-]+)\](?: |$))?"
    r"(?:\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-][\d:]+)(?: |$)(?:std(?:out|err) F(?: |$))?)?"
)
_REPLICA = re.compile(r"[-_]\d{1,4}$")
_DOTNET_START = ("Activity.TraceId:", "Activity.Id:")
_DOTNET_LINE = ("Activity.", "StatusCode", "Instrumentation scope", "Resource associated")
_RUBY_START = "#<struct OpenTelemetry::SDK::Trace::SpanData"
_JSON_START = re.compile(r'\[{0,2}\{\s*+"')
_HAS_IDS = re.compile(r'race_?[iI][dD]|Spans"')
_NODE_SPAN = re.compile(r"^ +traceId: '", re.MULTILINE)
# Text that cannot be read is reported only if it was a span, and not a log record that names one.
_WAS_SPAN = re.compile(
    r'"(?:resource_?[sS]pans|scope_?[sS]pans|SpanContext|localEndpoint|subsegments)"'
    r'|"context": ?\{\s*"trace_id"'
    r"|^ +traceId: '|^Activity\.|^#<struct",
    re.MULTILINE,
)


class _Record(msgspec.Struct):
    """A line that Docker's log driver or a JSON logger has wrapped."""

    log: str = ""
    message: str = ""


_record = msgspec.json.Decoder(_Record).decode


@dataclass
class _Block:
    """The lines so far of something that is printed on several."""

    first_line: int
    service: str | None
    lines: list[str] = field(default_factory=list)
    size: int = 0
    has_resource: bool = False
    """The last section of a .NET activity has begun."""

    def add(self, line: str) -> None:
        self.size += len(line) + 1
        if self.size > MAX_MESSAGE_BYTES:
            raise DamagedError(
                f"line {self.first_line}: one document may hold {MAX_MESSAGE_BYTES >> 20} MiB at most"
            )
        self.lines.append(line)
        self.has_resource |= line.startswith("Resource associated")


def read_log(lines: Iterable[tuple[int, bytes]], reading: Reading) -> Iterator[Part]:
    log = _Log(reading)
    for number, line in lines:
        for text in line.decode(errors="replace").rstrip().split("\r"):
            yield from log.read(number, text)
    yield from log.finish()


class _Log:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        # Several containers' lines may alternate, so each has a block of its own.
        self._blocks: dict[str | None, _Block] = {}
        self._unreadable: list[int] = []

    def read(self, number: int, line: str) -> Iterator[Part]:
        line = _COLOUR.sub("", line).rstrip()
        prefix = _PREFIX.match(line)
        assert prefix
        service = prefix["container"] or (prefix["compose"] and _REPLICA.sub("", prefix["compose"]))
        writer = prefix["compose"] or prefix["writer"]
        for text in _unwrapped(line[prefix.end() :]):
            yield from self._read_text(number, text, writer and writer.strip(), service)

    def finish(self) -> Iterator[Part]:
        for block in self._blocks.values():
            yield from self._read_block(block)
        if self._unreadable:
            count = len(self._unreadable)
            more = f", and {count - 1:,} more" if count > 1 else ""
            place = f"line {min(self._unreadable)}{more}"
            self._reading.notes.append(f"skipped a span that is unfinished or mixed with other text: {place}")

    def _read_text(self, number: int, line: str, writer: str | None, service: str | None) -> Iterator[Part]:
        block = self._blocks.get(writer)
        if line in ("{", "[") or line.startswith((*_DOTNET_START, _RUBY_START)):
            if block:
                yield from self._read_block(block)
            self._blocks[writer] = _Block(number, service, [line])
        elif block and line in ("}", "]", "},") and block.lines[0] in ("{", "["):
            block.add(line[0])
            yield from self._read_block(self._blocks.pop(writer))
        elif block and line.startswith((" ", "\t", *_DOTNET_LINE)):
            block.add(line)
        else:
            if block and _is_complete(block):
                yield from self._read_block(self._blocks.pop(writer))
            if _HAS_IDS.search(line) and (start := _JSON_START.search(line)):
                yield from self._read_block(_Block(number, service, [line[start.start() :]]))

    def _read_block(self, block: _Block) -> Iterator[Part]:
        text, values = "\n".join(block.lines), self._reading.values
        try:
            if text.startswith(_DOTNET_START):
                yield read_dotnet_span(text, values)
            elif text.startswith(_RUBY_START):
                yield read_ruby_span(text, values)
            elif _NODE_SPAN.search(text):
                if spans := read_node_span(text, values, block.service):
                    yield spans
            else:
                # A logger may add its own text after the document.
                end = text.rfind("]" if text.startswith("[") else "}") + 1
                for document in split_documents(text[: end or None].encode()):
                    with suppress(NotTracesError):
                        yield from read_document(document, values)
        except (DamagedError, RecursionError, ValueError):
            if _WAS_SPAN.search(text):
                self._unreadable.append(block.first_line)


def _is_complete(block: _Block) -> bool:
    """Tell whether a block without a closing line has ended, or another thread only wrote into it."""
    if block.lines[0].startswith(_RUBY_START):
        return block.lines[-1].endswith(">")
    return block.has_resource


def _unwrapped(line: str) -> list[str]:
    if line.startswith("{") and ('"log":' in line or '"message":' in line):
        with suppress(msgspec.DecodeError, RecursionError):
            record = _record(line)
            if record.log or _HAS_IDS.search(record.message):
                lines = (record.log or record.message).rstrip().split("\n")
                return [text for inner in lines for text in _unwrapped(inner.rstrip())]
    return [line]

"""Detects a trace file's format by its content."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import count
from typing import Any, NamedTuple

from google.protobuf.message import DecodeError

from kgraph_platform.model.wire import TracesView
from kgraph_platform.traces.files.json_documents import read_text
from kgraph_platform.traces.files.reading import Reading
from kgraph_platform.traces.files.streams import (
    MAX_MESSAGE_BYTES,
    ZSTD_MAGIC,
    DamagedError,
    NotTracesError,
    unpacked,
    within_limit,
    zstd,
)

# A request starts with the byte of a line feed, as text may, but has control bytes soon after.
_PROTOBUF_START = re.compile(rb"\n.{0,300}?[\x00-\x08\x0e-\x1f]", re.DOTALL)
_FRAMED_START = re.compile(
    rb"(?:\0{4}){0,64}[\x00-\x08]...(?:[\n{]|" + re.escape(ZSTD_MAGIC) + rb")", re.DOTALL
)
# Bytes that do not parse were once OTLP if they hold a span's two ids, or an attribute's dotted key.
_OTLP_REMAINS = re.compile(rb"\n\x10.{16}\x12\x08|\n[\x04-\x40][a-z0-9_]{2,30}\.[a-z_.]{2,40}\x12", re.DOTALL)
_RESOURCE_SPANS_FIELD = re.compile(rb"\n([\x80-\xff]{0,4}(?:[\x00-\x7f]|\Z))")


class Request(NamedTuple):
    encoded: bytes
    view: Any
    place: str


def read_requests(stream: io.BufferedReader) -> Iterator[Request]:
    """Yield the requests of a stream that stands alone and is complete.

    `NotTracesError` is raised only before the first one.
    """
    with closing(Reading()) as reading:
        yield from read_file(stream, reading)
        if reading.notes:
            raise DamagedError(reading.notes[0])
        yield from held_requests(reading)


def read_file(stream: io.BufferedReader, reading: Reading) -> Iterator[Request]:
    """Yield the stream's requests, except for the spans that `reading` holds back."""
    head = stream.peek(1)
    if _FRAMED_START.match(head):
        requests = _read_frames(stream, reading, looks_like_otlp=_OTLP_REMAINS.search(head) is not None)
    else:
        requests = _read_unframed(stream, reading, "the request")
    for request in requests:
        if span := next(_spans(request.view), None):
            reading.held.note_other_span(span.start_ns)
        yield request


def held_requests(reading: Reading) -> Iterator[Request]:
    for encoded in reading.held.requests():
        yield Request(encoded, TracesView.FromString(encoded), "the spans of all inputs")


def _read_unframed(stream: io.BufferedReader, reading: Reading, place: str) -> Iterator[Request]:
    head = stream.peek(1)
    if _PROTOBUF_START.match(head):
        yield _parse(within_limit(stream.read(MAX_MESSAGE_BYTES + 1), place), place)
    elif head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise NotTracesError("UTF-16 text; save it as UTF-8")
    elif not head.strip() or b"\0" in head[:1024]:
        raise NotTracesError("not a trace format" if head.strip() else "empty")
    else:
        for part in read_text(stream, reading):
            if isinstance(part, bytes):
                yield Request(part, TracesView.FromString(part), place)
            else:
                reading.held.add(part)


def _read_frames(stream: io.BufferedReader, reading: Reading, looks_like_otlp: bool) -> Iterator[Request]:
    """Read the Collector's file format: a four-byte length before each request, which may be compressed."""
    offset, found = 0, False
    for number in count(1):
        place = f"request {number} at byte {offset:,}"
        if not (prefix := stream.read(4)):
            return
        length = int.from_bytes(prefix)
        body = stream.read(length) if length <= MAX_MESSAGE_BYTES else b""
        if len(prefix) < 4 or len(body) < length:
            if not (found or looks_like_otlp):
                raise NotTracesError("not a trace format")
            if found and length <= MAX_MESSAGE_BYTES and _is_unfinished(body):
                return reading.leave_unfinished(place)
            cause = "the file ends early" if length <= MAX_MESSAGE_BYTES else "that is past the limit"
            raise DamagedError(f"{place}: it announces {length:,} bytes, but {cause}")
        offset += 4 + length
        try:
            if body.startswith(b"\n"):
                yield _parse(body, place)
            elif body:
                yield from _read_unframed(unpacked(io.BytesIO(body)), reading, place)
            found = found or bool(body)
        except (NotTracesError, DamagedError) as error:
            if isinstance(error, NotTracesError) and not found:
                raise
            raise DamagedError(f"{place}: {str(error).removeprefix(f'{place}: ')}") from None


def _is_unfinished(body: bytes) -> bool:
    """Tell the start of one frame from several whole frames behind a damaged length."""
    if body.startswith(b"{"):
        return b"\0" not in body
    if ZSTD_MAGIC.startswith(body[:4]):
        with suppress(zstd.ZstdError):
            return zstd.get_frame_size(body) > len(body)
        return True
    offset = 0
    while field := _RESOURCE_SPANS_FIELD.match(body, offset):
        offset = field.end() + sum((byte & 0x7F) << 7 * place for place, byte in enumerate(field[1]))
    return offset >= len(body)


def _spans(view: Any) -> Iterator[Any]:
    return (span for group in view.resource_spans for scope in group.scope_spans for span in scope.spans)


def _parse(encoded: bytes, place: str) -> Request:
    try:
        view = TracesView.FromString(encoded)
    except DecodeError:
        if _OTLP_REMAINS.search(encoded, 0, 65_536):
            raise DamagedError(
                f"{place}: its {len(encoded):,} bytes are cut short, or not valid Protobuf"
            ) from None
        raise NotTracesError("not a trace format") from None
    has_ids = (len(span.trace_id) == 16 and len(span.span_id) == 8 for span in _spans(view))
    # Metrics and logs have the same outer fields as traces.
    if next(has_ids, True) is False and not any(has_ids):
        raise NotTracesError("Protobuf, but not traces")
    return Request(encoded, view, place)

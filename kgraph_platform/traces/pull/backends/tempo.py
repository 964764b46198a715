"""Tempo's API. A search gives only ids, so each trace takes a request of its own."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, NamedTuple

import msgspec
from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from kgraph_platform.traces.pull.paging import Page, Search, TraceSearch
from kgraph_platform.traces.pull.server import ReplyTooLargeError, ServerError

_SEARCH = "/api/search"
_TRACE = "/api/v2/traces"
_PARALLEL_REQUESTS = 8
# These are the fields of Tempo's TraceByIDResponse. The trace has the layout of an OTLP request.
_TRACE_FIELD, _IS_PARTIAL_FIELD = 1, 3


class _Found(msgspec.Struct):
    trace_id: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-fA-F]{1,32}\Z")] = msgspec.field(name="traceID")


class _SearchReply(msgspec.Struct):
    traces: list[_Found] | None = None
    metrics: dict[str, object] | None = None


class _TagValue(msgspec.Struct):
    value: str = ""


class _TagValues(msgspec.Struct, rename="camel"):
    tag_values: list[_TagValue] = []


class _Trace(NamedTuple):
    request: bytes
    is_whole: bool


class Tempo(TraceSearch):
    instant_ms = 1_000
    # Tempo refuses a longer search, unless it is set up otherwise.
    longest_ms = 168 * 3_600_000

    def services(self, from_ms: int, until_ms: int) -> list[str]:
        window = {"start": from_ms // 1_000, "end": until_ms // 1_000}
        reply = self.server.get_json("/api/v2/search/tag/.service.name/values", _TagValues, window)
        return [tag.value for tag in reply.tag_values]

    def search(self, search: Search, page_size: int) -> Page:
        service = json.dumps(search.service, ensure_ascii=False)
        parameters: dict[str, str | int] = {
            "q": f"{{resource.service.name={service}}}" if search.service else "{}",
            # Tempo takes a start of 0 for none.
            "start": max(1, search.from_ms // 1_000),
            "end": max(2, search.until_ms // 1_000),
            "limit": page_size,
        }
        reply = self.server.get_json(_SEARCH, _SearchReply, parameters)
        if reply.traces is None and reply.metrics is None:
            raise self.server.unexpected(_SEARCH, "it has neither traces nor metrics")
        trace_ids = (found.trace_id.lower().zfill(32) for found in reply.traces or ())
        return Page(dict.fromkeys(trace_ids, 0), self._documents)

    def _documents(self, trace_ids: list[str]) -> Iterator[bytes]:
        with ThreadPoolExecutor(_PARALLEL_REQUESTS) as pool:
            # Ask for a few at a time, or fetched traces would pile up in memory.
            for start in range(0, len(trace_ids), _PARALLEL_REQUESTS):
                for trace in pool.map(self._trace, trace_ids[start : start + _PARALLEL_REQUESTS]):
                    if not trace.is_whole:
                        self.run.missed(
                            "partial_traces",
                            "Tempo lists traces that it gives only in part or not at all. They may be too "
                            "large or just deleted, or this Tempo has no /api/v2/traces.",
                        )
                    if trace.request:
                        yield trace.request
                done = self.run.tally.counts["traces"] - max(0, len(trace_ids) - start - _PARALLEL_REQUESTS)
                self.run.on_progress(f"{done:,} traces")

    def _trace(self, trace_id: str) -> _Trace:
        try:
            reply = self.server.get(f"{_TRACE}/{trace_id}", accept="application/protobuf")
            found = UnknownFieldSet(Empty.FromString(reply))
            fields = {found[index].field_number: found[index].data for index in range(len(found))}
        except DecodeError:
            raise self.server.unexpected(_TRACE, "it is not Protobuf") from None
        except ServerError as error:
            if error.status != 404 and not isinstance(error, ReplyTooLargeError):
                raise
            fields = {}
        if not isinstance(request := fields.get(_TRACE_FIELD, b""), bytes):
            raise self.server.unexpected(_TRACE, "it holds no trace")
        return _Trace(request, bool(request) and not fields.get(_IS_PARTIAL_FIELD))

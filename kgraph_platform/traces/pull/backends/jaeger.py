"""Jaeger's API v3. It searches one service at a time, and gives whole traces as OTLP JSON."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

import msgspec

from kgraph_platform.traces.pull.paging import Page, Search, TraceSearch
from kgraph_platform.traces.pull.server import ServerError

_TRACES = "/api/v3/traces"


class _Services(msgspec.Struct, forbid_unknown_fields=True):
    services: list[str] | None = None


class _Result(msgspec.Struct, rename="camel"):
    resource_spans: list[msgspec.Raw] = []


class _Chunk(msgspec.Struct):
    """A reply is one or more of these. A failure after the first one comes with the status 200."""

    result: _Result | None = None
    error: object = None


class _Span(msgspec.Struct, rename="camel"):
    trace_id: str = ""


class _Scope(msgspec.Struct):
    spans: list[_Span] = []


class _Group(msgspec.Struct, rename="camel"):
    scope_spans: list[_Scope] = []
    instrumentation_library_spans: list[_Scope] = []
    """Older releases of Jaeger 1 use OTLP's former name."""


class Jaeger(TraceSearch):
    needs_service = True

    def services(self, from_ms: int, until_ms: int) -> list[str]:
        return sorted(filter(None, self.server.get_json("/api/v3/services", _Services).services or ()))

    def search(self, search: Search, page_size: int) -> Page:
        parameters: dict[str, str | int] = {
            "query.service_name": search.service or "",
            "query.start_time_min": _rfc_3339(search.from_ms),
            "query.start_time_max": _rfc_3339(search.until_ms),
            "query.num_traces": page_size,
            "query.raw_traces": "true",
        }
        try:
            groups = list(self._groups(self.server.get(_TRACES, parameters)))
        except ServerError as error:
            # A proxy that has lost its way to Jaeger answers 404 too, but not in JSON.
            if error.status != 404 or not error.is_json:
                raise
            groups = []
        except (ValueError, msgspec.DecodeError, RecursionError) as error:
            raise self.server.unexpected(_TRACES, error) from None

        def documents(trace_ids: list[str]) -> Iterator[bytes]:
            wanted = set(trace_ids)
            yield msgspec.json.encode(_Result([group for group, ids in groups if not wanted.isdisjoint(ids)]))

        return Page(Counter(trace_id for _, ids in groups for trace_id in ids), documents)

    def _groups(self, reply: bytes) -> Iterator[tuple[msgspec.Raw, list[str]]]:
        """Yield each resource's spans undecoded, with their trace ids. Most are repeats, and stay so."""
        for chunk in msgspec.json.Decoder(_Chunk).decode_lines(reply):
            if chunk.result is None:
                raise ServerError(f"its search failed: {self.server.quoted(chunk.error or 'no result')}")
            for group in chunk.result.resource_spans:
                decoded = msgspec.json.decode(group, type=_Group)
                scopes = decoded.scope_spans + decoded.instrumentation_library_spans
                yield group, [span.trace_id for scope in scopes for span in scope.spans]


def _rfc_3339(unix_ms: int) -> str:
    moment = datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=unix_ms)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")

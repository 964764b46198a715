"""Zipkin's API v2. A search gives whole traces."""

from collections.abc import Iterator

import msgspec

from kgraph_platform.traces.pull.paging import Page, Search, TraceSearch

_TRACES = "/api/v2/traces"


class _Span(msgspec.Struct, rename="camel"):
    trace_id: str


class Zipkin(TraceSearch):
    def services(self, from_ms: int, until_ms: int) -> list[str]:
        return self.server.get_json("/api/v2/services", list[str])

    def search(self, search: Search, page_size: int) -> Page:
        parameters: dict[str, str | int] = {
            "endTs": search.until_ms,
            "lookback": search.until_ms - search.from_ms,
            "limit": page_size,
        }
        if search.service:
            parameters["serviceName"] = search.service
        sizes, traces = {}, {}
        for trace in self.server.get_json(_TRACES, list[msgspec.Raw], parameters):
            try:
                spans = msgspec.json.decode(trace, type=list[_Span])
            except (ValueError, msgspec.DecodeError) as error:
                raise self.server.unexpected(_TRACES, error) from None
            if spans:
                trace_id = min(span.trace_id for span in spans)
                sizes[trace_id], traces[trace_id] = len(spans), trace

        def documents(trace_ids: list[str]) -> Iterator[bytes]:
            yield msgspec.json.encode([traces[trace_id] for trace_id in trace_ids])

        return Page(sizes, documents)

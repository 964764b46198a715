"""Spans for tests, written in a line each."""

from itertools import count

from kgraph_platform.traces.files.building import KIND_NUMBERS, STATUS_ERROR, key_values, request_bytes

START_NS = 1_750_000_000 * 10**9
_ids = count(1)


class Span:
    """`service` is a name, or a whole resource."""

    def __init__(
        self, service, kind, attributes=None, *, parent=None, links=(), name="work", at=0, failed=False
    ):
        self.resource = {"service.name": service} if isinstance(service, str) else service
        self.ids = {
            "trace_id": parent.ids["trace_id"] if parent else next(_ids).to_bytes(16),
            "span_id": next(_ids).to_bytes(8),
        }
        self.fields = self.ids | {
            "parent_span_id": parent.ids["span_id"] if parent else b"",
            "name": name,
            "kind": KIND_NUMBERS[kind],
            "start_time_unix_nano": START_NS + at * 10**9,
            "attributes": key_values(attributes or {}),
            "links": [link.ids for link in links],
            "status": {"code": STATUS_ERROR} if failed else None,
        }


def call(client, server, client_attributes=None, server_attributes=None):
    outgoing = Span(client, "client", client_attributes)
    return [outgoing, Span(server, "server", server_attributes, parent=outgoing)]


def request(*spans):
    return request_bytes((span.resource, [span.fields]) for span in spans)


def framed(*requests):
    return b"".join(len(each).to_bytes(4) + each for each in requests)


def ingest(kgraph, *spans, source="spans", **options):
    return kgraph("ingest", "-", "--source", source, input=request(*spans), **options)

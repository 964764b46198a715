"""Settles what only a span's whole trace can tell, such as which two spans share an id."""

import hashlib
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter

import msgspec

from kgraph_platform.store.scratch import Scratch
from kgraph_platform.traces.files.building import (
    KIND_NUMBERS,
    Attributes,
    Fields,
    Group,
    made_up_span,
    request_bytes,
)

_SERVER, _CLIENT, _CONSUMER = (KIND_NUMBERS[kind] for kind in ("server", "client", "consumer"))
_SPANS_PER_REQUEST = 1_000


class Span(msgspec.Struct, array_like=True, gc=False):
    resource: bytes | None
    """Its attributes as JSON. `None` stands for the resource of the span's parent."""
    fields: Fields
    is_shared: bool = False
    """It is the server's half of a span, and has the client's id."""
    caller: str | None = None
    """The service that a server says it was called by."""
    is_relay: bool = False
    """It is no service's span, so its children belong to its parent."""


def resource_key(attributes: Attributes) -> bytes:
    return msgspec.json.encode(attributes)


def spans_of(groups: Iterable[Group]) -> list[Span]:
    keyed = ((resource_key(resource), spans) for resource, spans in groups)
    return [Span(resource, fields) for resource, spans in keyed for fields in spans]


def joined_request(groups: list[Group]) -> bytes:
    """Encode spans that need nothing from other documents."""
    keys = [span["trace_id"] + span["span_id"] for _, spans in groups for span in spans]
    if len(set(keys)) == len(keys):
        return request_bytes(groups)
    traces = _by_trace(spans_of(groups)).values()
    return _request(span for trace in traces for span in _joined(trace, is_whole=False))


class HeldSpans:
    """Spans that wait on disk until all inputs are read, since the rest of a trace may be in any of them."""

    def __init__(self) -> None:
        self._scratch = Scratch("Spans", "CREATE TABLE held (trace BLOB, spans BLOB)")
        self._newest_ns = 0
        self._holds_all = True

    def add(self, spans: list[Span]) -> None:
        self._newest_ns = max([self._newest_ns, *(span.fields["start_time_unix_nano"] for span in spans)])
        rows = ((trace_id, msgspec.msgpack.encode(trace)) for trace_id, trace in _by_trace(spans).items())
        self._scratch.insert("INSERT INTO held VALUES {}", rows)

    def note_other_span(self, start_ns: int) -> None:
        """Record that some spans are not held, so that a parent which is missing here may yet exist."""
        self._newest_ns = max(self._newest_ns, start_ns)
        self._holds_all = False

    def requests(self) -> Iterator[bytes]:
        """A span without a time gets that of the newest span, or else the present."""
        default_ns = self._newest_ns or time.time_ns()
        decode = msgspec.msgpack.Decoder(list[Span]).decode
        batch: list[Span] = []
        rows = self._scratch.rows("SELECT trace, spans FROM held ORDER BY trace, rowid")
        for _, parts in groupby(rows, itemgetter(0)):
            trace = [span for _, part in parts for span in decode(part)]
            for span in trace:
                if not span.fields["start_time_unix_nano"]:
                    span.fields.update(start_time_unix_nano=default_ns, end_time_unix_nano=default_ns)
            batch += _joined(trace, self._holds_all)
            if len(batch) >= _SPANS_PER_REQUEST:
                yield _request(batch)
                batch = []
        if batch:
            yield _request(batch)

    def close(self) -> None:
        self._scratch.close()


def _by_trace(spans: Iterable[Span]) -> dict[bytes, list[Span]]:
    traces = defaultdict(list)
    for span in spans:
        traces[span.fields["trace_id"]].append(span)
    return traces


def _request(spans: Iterable[Span]) -> bytes:
    groups = defaultdict(list)
    for span in spans:
        groups[span.resource].append(span.fields)
    return request_bytes((msgspec.json.decode(key or b"{}"), fields) for key, fields in groups.items())


def _joined(trace: list[Span], is_whole: bool) -> list[Span]:
    invalid = [span for span in trace if not (span.fields["trace_id"] and span.fields["span_id"])]
    trace = [span for span in trace if span.fields["trace_id"] and span.fields["span_id"]]
    if any(span.resource is None or span.is_relay for span in trace):
        trace = _inherit(trace)
    _separate_halves(trace)
    return [*invalid, *trace, *_untraced_callers(trace, is_whole)]


def _inherit(trace: list[Span]) -> list[Span]:
    """Hand resources down to the spans that lack one, and take out relays with the spans inside them."""
    ids = {span.fields["span_id"] for span in trace}
    children = defaultdict(list)
    for span in trace:
        children[span.fields["parent_span_id"]].append(span)
    parents = [span for span in trace if span.fields["parent_span_id"] not in ids]
    while parents:
        parent = parents.pop()
        for child in children.pop(parent.fields["span_id"], ()):
            if child.resource is None:
                child.resource, child.is_relay = parent.resource, parent.is_relay
            if parent.is_relay:
                child.fields["parent_span_id"] = parent.fields["parent_span_id"]
                if parent.fields["kind"] == _CONSUMER:
                    child.fields["kind"] = _CONSUMER
            parents.append(child)
    return [span for span in trace if not span.is_relay]


def _separate_halves(trace: list[Span]) -> None:
    """Where a client and its server share one id, give the server's half its own, as the client's child."""
    unshared = [span for span in trace if not span.is_shared]
    ids = {span.fields["span_id"] for span in unshared}
    clients = {span.fields["span_id"]: span.resource for span in unshared if span.fields["kind"] == _CLIENT}
    servers: dict[bytes, dict[bytes | None, bytes]] = defaultdict(dict)
    others = []
    for span in trace:
        fields, shared_id = span.fields, span.fields["span_id"]
        if not (span.is_shared or (fields["kind"] == _SERVER and shared_id in clients)):
            others.append(span)
            continue
        # A request that is retried may reach several servers under one id.
        fields["span_id"] = hashlib.sha256(shared_id + (span.resource or b"")).digest()[:8]
        servers[shared_id][span.resource] = fields["span_id"]
        # If the client's half is lost, its parent still says which service called.
        if shared_id in ids or fields["parent_span_id"] not in ids:
            fields["parent_span_id"] = shared_id
        else:
            others.append(span)
    for span in others:
        parent_id = span.fields["parent_span_id"]
        if (halves := servers.get(parent_id)) and clients.get(parent_id) != span.resource:
            span.fields["parent_span_id"] = halves.get(span.resource) or next(iter(halves.values()))


def _untraced_callers(trace: list[Span], is_whole: bool) -> Iterator[Span]:
    """Make up a client span for each caller that a server names, unless the caller's own may be there."""
    ids = {span.fields["span_id"] for span in trace}
    for span in trace:
        parent_id = span.fields["parent_span_id"]
        if span.caller and (not any(parent_id) or (is_whole and parent_id not in ids)):
            client = made_up_span("client", {}, span.fields["start_time_unix_nano"])
            client["trace_id"], span.fields["parent_span_id"] = span.fields["trace_id"], client["span_id"]
            yield Span(resource_key({"service.name": span.caller, "service.reporter": "peer"}), client)

"""Sends trace files to a receiver, over OTLP/HTTP."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress

import httpx
from google.protobuf.message import DecodeError
from google.rpc import status_pb2
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)

from kgraph_platform.errors import KgraphError
from kgraph_platform.model.tally import Tally
from kgraph_platform.traces.files.formats import Request
from kgraph_platform.traces.files.inputs import TraceInputs

_RETRYABLE = (429, 502, 503, 504)
_ATTEMPTS = 30
_SPLIT_ABOVE_BYTES = 4 << 20
_SPANS_PER_PART = 1_000


def replay(inputs: TraceInputs, url: str, token: str | None, on_progress: Callable[[int], None]) -> Tally:
    tally = Tally()
    headers = {"Content-Type": "application/x-protobuf"} | (
        {"Authorization": f"Bearer {token}"} if token else {}
    )
    try:
        endpoint = httpx.URL(url if "://" in url else f"http://{url}")
    except httpx.InvalidURL as error:
        raise KgraphError(f"The receiver's URL is not valid: {error}") from None
    if endpoint.path == "/":
        endpoint = endpoint.copy_with(path="/v1/traces")
    with httpx.Client(headers=headers, timeout=60) as client:
        for request in inputs.requests(on_progress):
            for part in _parts(request):
                tally.counts["rejected_spans"] += _send(client, endpoint, part, request.place)
            groups = request.view.resource_spans
            tally.counts["spans"] += sum(len(scope.spans) for group in groups for scope in group.scope_spans)
    if not tally.counts["spans"]:
        raise inputs.nothing_found()
    return tally


def _parts(request: Request) -> Iterator[bytes]:
    """Split a large request, since a file may hold one far larger than a receiver accepts."""
    if len(request.encoded) <= _SPLIT_ABOVE_BYTES:
        yield request.encoded
        return
    for group in ExportTraceServiceRequest.FromString(request.encoded).resource_spans:
        for scope in group.scope_spans:
            for start in range(0, len(scope.spans), _SPANS_PER_PART):
                part = ExportTraceServiceRequest()
                copy = part.resource_spans.add(resource=group.resource).scope_spans.add(scope=scope.scope)
                copy.spans.extend(scope.spans[start : start + _SPANS_PER_PART])
                yield part.SerializeToString()


def _send(client: httpx.Client, endpoint: httpx.URL, body: bytes, place: str) -> int:
    """Send one request, and return how many spans the receiver rejected."""
    shown = endpoint.copy_with(username=None, password=None, query=None)
    for _ in range(_ATTEMPTS):
        try:
            reply = client.post(endpoint, content=body)
        except httpx.HTTPError as error:
            raise KgraphError(
                f"No OTLP/HTTP receiver answers at {shown}: {error}. "
                "Start one with `kgraph serve`, or name another with --to."
            ) from None
        if reply.status_code not in _RETRYABLE:
            break
        delay = reply.headers.get("retry-after", "")
        time.sleep(min(int(delay), 30) if delay.isdecimal() else 1)
    reason = reply.reason_phrase
    with suppress(DecodeError):
        if reply.is_success:
            return ExportTraceServiceResponse.FromString(reply.content).partial_success.rejected_spans
        reason = status_pb2.Status.FromString(reply.content).message or reason
    if not reply.is_success:
        raise KgraphError(f"{place}: {shown} answered {reply.status_code}: {reason}")
    return 0

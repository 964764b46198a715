"""Zipkin's v2 JSON."""

import re
from typing import Any

import msgspec

from kgraph_platform.traces.files.building import KIND_NUMBERS
from kgraph_platform.traces.files.joining import Span, resource_key
from kgraph_platform.traces.files.values import ValueReader

# Tracers that do not know a caller's name write a placeholder or its IP address.
_NO_NAME = re.compile(r"unknown|[\d.]*|.*:.*", re.IGNORECASE)


class _Endpoint(msgspec.Struct, rename="camel"):
    service_name: str | None = None
    ipv4: str | None = None
    ipv6: str | None = None
    port: int | None = None


class _Span(msgspec.Struct, rename="camel"):
    trace_id: str | None = None
    id: str | None = None
    parent_id: str | None = None
    name: str | None = None
    kind: str | None = None
    timestamp: int | None = None
    duration: int | None = None
    shared: bool | None = None
    local_endpoint: _Endpoint | None = None
    remote_endpoint: _Endpoint | None = None
    tags: dict[str, Any] | None = None


def read_zipkin(document: bytes, values: ValueReader) -> list[Span]:
    return [_span(span, values) for span in values.decode(document, list[_Span])]


def read_zipkin_span(document: bytes, values: ValueReader) -> list[Span]:
    return [_span(values.decode(document, _Span), values)]


def _span(span: _Span, values: ValueReader) -> Span:
    service = span.local_endpoint.service_name if span.local_endpoint else None
    remote = span.remote_endpoint or _Endpoint()
    peer = {
        "peer.service": remote.service_name,
        "network.peer.address": remote.ipv4 or remote.ipv6,
        "network.peer.port": remote.port,
    }
    fields = values.span(
        span.trace_id,
        span.id,
        span.parent_id,
        name=span.name,
        kind=span.kind,
        start_ns=values.time_ns(span.timestamp, 1000),
        end_ns=values.time_ns((span.timestamp or 0) + (span.duration or 0), 1000),
        attributes=peer | (span.tags or {}),
    )
    caller = remote.service_name if service and fields["kind"] == KIND_NUMBERS["server"] else None
    if caller == service or _NO_NAME.fullmatch(caller or ""):
        caller = None
    return Span(resource_key({"service.name": service}), fields, bool(span.shared), caller)

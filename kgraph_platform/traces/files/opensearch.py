"""The spans that Data Prepper and the Collector's exporter keep in OpenSearch."""

from collections.abc import Iterator
from typing import Any

import msgspec

from kgraph_platform.traces.files.joining import Span, resource_key
from kgraph_platform.traces.files.values import ValueReader


class _Link(msgspec.Struct, rename="camel"):
    trace_id: str | None = None
    span_id: str | None = None


class _Span(_Link):
    parent_span_id: str | None = None
    name: str | None = None
    kind: Any = None
    start_time: Any = None
    end_time: Any = None
    service_name: str | None = None
    links: list[_Link] | None = None
    status: Any = None
    status_code: Any = msgspec.field(name="status.code", default=None)


def read_indexed_span(document: bytes, values: ValueReader) -> list[Span]:
    span = values.decode(document, _Span)
    resource: dict[str, object] = {"service.name": span.service_name}
    attributes: dict[str, object] = {}
    for path, value in _flattened(values.decode(document, dict[str, Any])):
        # Data Prepper writes `@` for each dot in a key.
        key = path.replace("@", ".")
        if key.startswith("resource."):
            resource[key.removeprefix("resource.").removeprefix("attributes.")] = value
        elif key.startswith(("span.attributes.", "attributes.")):
            attributes[key.partition("attributes.")[2]] = value
    fields = values.span(
        span.trace_id,
        span.span_id,
        span.parent_span_id,
        name=span.name,
        kind=span.kind,
        start_ns=values.time_ns(span.start_time, 10**6),
        end_ns=values.time_ns(span.end_time, 10**6),
        attributes=attributes,
        links=[(link.trace_id, link.span_id) for link in span.links or ()],
        status=span.status or span.status_code,
    )
    return [Span(resource_key(resource), fields)]


def _flattened(fields: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    """An index makes no difference between nested objects and dotted keys."""
    for key, value in fields.items():
        if not isinstance(value, dict):
            if value is not None:
                yield prefix + key, value
        elif len(prefix) + len(key) < 256:
            yield from _flattened(value, f"{prefix}{key}.")

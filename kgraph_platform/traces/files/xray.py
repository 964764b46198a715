"""AWS X-Ray's segment documents. A segment is a service's own span, and a subsegment is work inside it."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from kgraph_platform.traces.files.joining import Span, resource_key
from kgraph_platform.traces.files.values import ValueReader

_AWS_ATTRIBUTES = {
    "operation": "rpc.method",
    "queue_url": "aws.sqs.queue.url",
    "topic_arn": "aws.sns.topic.arn",
    "table_names": "aws.dynamodb.table_names",
    "bucket_name": "aws.s3.bucket",
    "stream_name": "aws.kinesis.stream_name",
    "function_name": "faas.invoked_name",
}
# These write segments of their own, but are no services. The caller's subsegment names them.
_BROKERS = ("AWS::SNS", "AWS::SQS", "AWS::Events", "AWS::Kinesis")
_STORES = ("AWS::S3", "AWS::DynamoDB")
_DATABASE_SYSTEMS = {"postgres": "postgresql", "sqlserver": "mssql", "microsoft sql server": "mssql"}
_DATABASE_NAME = re.compile(r"(?:[\w:+]+//)?(?:[^/?;]*@)?[\w.-]+(?::\d+)?/([\w-]+)(?:[?;][^@]*)?")
# The Collector's exporter keeps a resource's attributes in the metadata, under this prefix.
_RESOURCE_PREFIX = "otel.resource."


class _Request(msgspec.Struct):
    method: str | None = None
    url: str | None = None


class _Http(msgspec.Struct):
    request: _Request | None = None


class _Sql(msgspec.Struct):
    url: str | None = None
    connection_string: str | None = None
    database_type: str | None = None


class _Metadata(msgspec.Struct):
    default: Any = None


class _Link(msgspec.Struct):
    trace_id: str | None = None
    id: str | None = None
    attributes: dict[str, Any] | None = None


class _Segment(msgspec.Struct):
    trace_id: str | None = None
    id: str | None = None
    parent_id: str | None = None
    name: str = ""
    type: str | None = None
    origin: str = ""
    namespace: str | None = None
    inferred: bool = False
    fault: bool = False
    error: bool = False
    """A 4xx answer, which is a failure only for a client."""
    start_time: Any = None
    end_time: Any = None
    http: _Http | None = None
    sql: _Sql | None = None
    aws: dict[str, Any] | None = None
    metadata: _Metadata | None = None
    links: list[_Link] | None = None
    subsegments: "list[_Segment] | None" = None


def read_segment(document: bytes, values: ValueReader) -> list[Span]:
    segment = values.decode(document, _Segment)
    return list(_spans(segment, _trace_id(segment.trace_id), None, values))


def _trace_id(text: str | None) -> str:
    return (text or "").strip().removeprefix("1-").replace("-", "")


def _spans(segment: _Segment, trace_id: str, outer: _Segment | None, values: ValueReader) -> Iterator[Span]:
    is_segment = outer is None and segment.type != "subsegment"
    is_relay = is_segment and (segment.inferred or segment.origin.startswith(_BROKERS + _STORES))
    is_call = not is_relay and (segment.namespace in ("aws", "remote") or segment.sql is not None)
    metadata = segment.metadata.default if segment.metadata else None
    metadata = metadata if isinstance(metadata, dict) else {}
    links = [
        (_trace_id(link.trace_id), link.id)
        for link in segment.links or ()
        if (link.attributes or {}).get("aws.xray.reserved.reference_type") != "child"
    ]
    if is_call:
        kind = "client"
    elif links or segment.origin.startswith(_BROKERS):
        kind = "consumer"
    else:
        kind = "server" if is_segment else "internal"
    request = (segment.http and segment.http.request) or _Request()
    attributes = {"http.request.method": request.method, "url.full": request.url}
    fields = values.span(
        trace_id,
        segment.id,
        outer.id if outer else segment.parent_id,
        name=segment.name,
        kind=kind,
        start_ns=values.time_ns(segment.start_time, 10**9),
        end_ns=values.time_ns(segment.end_time, 10**9),
        attributes=attributes | (_callee(segment, request) if is_call else {}) | metadata,
        links=links,
        status="error" * (segment.fault or (segment.error and is_call)),
    )
    resource = None
    if is_segment:
        # Lambda's two segments have the function's name, and so are one service. A call has its callee's.
        stated = {
            key.removeprefix(_RESOURCE_PREFIX): value
            for key, value in metadata.items()
            if key.startswith(_RESOURCE_PREFIX)
        }
        resource = resource_key({"service.name": None if is_call else segment.name} | stated)
    yield Span(resource, fields, is_relay=is_relay)
    for subsegment in segment.subsegments or ():
        yield from _spans(subsegment, trace_id, segment, values)


def _callee(segment: _Segment, request: _Request) -> dict[str, object]:
    if segment.sql:
        return _database(segment.name, segment.sql)
    if segment.namespace == "aws":
        aws = segment.aws or {}
        if "table_name" in aws:
            aws = {"table_names": [aws["table_name"]]} | aws
        elif isinstance(tables := aws.get("table_names"), str):
            # Python's SDK writes a batch's tables as the text `dict_keys(['a', 'b'])`.
            aws = aws | {"table_names": re.findall(r"'([\w.-]+)'", tables)}
        named = {attribute: aws[key] for key, attribute in _AWS_ATTRIBUTES.items() if key in aws}
        return {"rpc.system": "aws-api", "rpc.service": segment.name, **named}
    if request.url and "//" in request.url:
        return {}
    return {"server.address" if "." in segment.name else "peer.service": segment.name}


def _database(name: str, sql: _Sql) -> dict[str, object]:
    """The SDKs name a query's subsegment `database@host`, or after its host alone."""
    url = (sql.url or sql.connection_string or "").removeprefix("jdbc:")
    scheme, has_scheme, _ = url.partition("://")
    system = (sql.database_type or (scheme.partition("+")[0] if has_scheme else "other_sql")).lower()
    database, _, host = name.rpartition("@")
    path = _DATABASE_NAME.fullmatch(url[:1024])
    address = (
        {"url.full": url if has_scheme else f"//{url}"} if has_scheme or path else {"server.address": host}
    )
    return {
        "db.system.name": _DATABASE_SYSTEMS.get(system, system),
        "db.namespace": path[1] if path else database or None,
        **address,
    }

"""One trace in each exporter's own form: web calls api, which queries the Redis at `store`."""

import io
import json
import tarfile
import zipfile
from collections import namedtuple

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from kgraph_platform.model.wire import labels_of
from kgraph_platform.traces.files.inputs import TraceInputs

TRACE = "68e77800" + "ab" * 12
SECONDS, WRITTEN_TIME = 1_760_000_000, "2025-10-09T08:53:20.000000000Z"
DATABASE = {"db.system": "redis", "server.address": "store", "server.port": 6379}

Step = namedtuple("Step", "service id parent kind attributes")
# As bytes, the ids hold a line feed, a quote, a backslash and a bracket.
STEPS = [
    Step("api", "03" * 8, "0a225c3ec8000102", "client", DATABASE),
    Step("api", "0a225c3ec8000102", "01" * 8, "server", {}),
    Step("web", "01" * 8, "", "client", {}),
]
_NUMBERS = {"server": 2, "client": 3}


def _python(step):
    span = {
        "name": "GET",
        "context": {"trace_id": f"0x{TRACE}", "span_id": f"0x{step.id}", "trace_state": "[]"},
        "kind": f"SpanKind.{step.kind.upper()}",
        "parent_id": f"0x{step.parent}" if step.parent else None,
        "start_time": WRITTEN_TIME,
        "attributes": step.attributes | {"ratio": float("nan")},
        "resource": {"attributes": {"service.name": step.service}, "schema_url": ""},
    }
    return json.dumps(span, indent=4)


def _php(step):
    span = {
        "name": "GET",
        "context": {"trace_id": TRACE, "span_id": step.id, "trace_state": ""},
        "resource": {"service.name": step.service},
        "parent_span_id": step.parent,
        "kind": f"KIND_{step.kind.upper()}",
        "start": SECONDS * 10**9,
        "attributes": step.attributes or [],
    }
    return json.dumps(span, indent=4)


def _go(step, is_typed=True, **options):
    def listed(attributes):
        return [
            {"Key": key, "Value": {"Type": "STRING", "Value": value}} if is_typed else {key: value}
            for key, value in attributes.items()
        ]

    resource = {"service.name": step.service}
    span = {
        "Name": "GET",
        "SpanContext": {"TraceID": TRACE, "SpanID": step.id},
        "Parent": {"TraceID": TRACE, "SpanID": step.parent or "0" * 16},
        "SpanKind": _NUMBERS[step.kind],
        "StartTime": WRITTEN_TIME,
        "Attributes": listed(step.attributes) or None,
        "Resource": listed(resource) if is_typed else resource,
    }
    return json.dumps(span, **options)


def node(step, has_resource=True):
    resource = f"\n  resource: {{\n    attributes: {{ 'service.name': '{step.service}' }}\n  }},"
    parent = f"'{step.parent}'" if step.parent else "undefined"
    parent = f"parentSpanContext: {{ spanId: {parent} }}" if has_resource else f"parentId: {parent}"
    attributes = "".join(f"\n    {key!r}: {value!r}," for key, value in step.attributes.items())
    return f"""{{{resource if has_resource else ""}
  traceId: '{TRACE}',
  {parent},
  traceState: TraceState {{ _internalState: Map(1) {{ 'a' => 'b' }} }},
  name: `it's "{{"`,
  id: '{step.id}',
  kind: {_NUMBERS[step.kind] - 1},
  timestamp: {SECONDS * 10**6},
  duration: 724.646,
  attributes: {{{attributes}
    query: 'one\\n' +
      'two \\ud83d',
    sizes: [ 1, NaN, ... 1 more item ]
  }},
  events: [ {{ attributes: [Object] }} ],
  links: []
}}"""


def _dotnet(step, is_old=False):
    ids = f"Activity.TraceId:   {TRACE}\nActivity.SpanId:    {step.id}\n"
    parent = f"Activity.ParentSpanId: {step.parent}\n"
    if is_old:
        ids, parent = (
            f"Activity.Id:  00-{TRACE}-{step.id}-01\n",
            f"Activity.ParentId: 00-{TRACE}-{step.parent}-01\n",
        )
    tags = "".join(f"    {key}: {value}\n" for key, value in step.attributes.items())
    return f"""{ids}{parent if step.parent else ""}Activity.DisplayName: GET
Activity.Kind:        {step.kind.title()}
Activity.StartTime:   {WRITTEN_TIME}
Activity.{"TagObjects" if is_old else "Tags"}:
    db.statement: SELECT 1
FROM books
{tags}StatusCode: Ok
Activity.Events:
    retry [10/09/2025 08:53:20 +00:00]
        server.address: elsewhere
Instrumentation scope (ActivitySource):
    Name: System.Net.Http
Resource associated with Activity:
    service.name: {step.service}
"""


def _ruby(step):
    def printed(text):
        escapes = {10: '\\n" +\n  "', 34: '\\"', 92: "\\\\", 62: ">"}
        return '"' + "".join(escapes.get(byte, f"\\x{byte:02X}") for byte in bytes.fromhex(text)) + '"'

    return f"""#<struct OpenTelemetry::SDK::Trace::SpanData
 name="GET",
 kind=:{step.kind},
 status=#<OpenTelemetry::Trace::Status:0x0000000104574248 @code=1, @description="">,
 parent_span_id={printed(step.parent or "00" * 8)},
 start_timestamp={SECONDS * 10**9},
 attributes=
  {json.dumps(step.attributes, separators=(", ", "=>"))},
 links=nil,
 resource=
  #<OpenTelemetry::SDK::Resources::Resource:0x00000001046f1a58
   @attributes={{"service.name" => "{step.service}"}}>,
 span_id={printed(step.id)},
 trace_id={printed(TRACE)},
 tracestate=#<OpenTelemetry::Trace::Tracestate:0x00000001046f1a59 @hash={{}}>>"""


def resource_spans(step):
    def listed(attributes):
        return [{"key": key, "value": {"stringValue": str(value)}} for key, value in attributes.items()]

    span = {"traceId": TRACE, "spanId": step.id, "parentSpanId": step.parent, "kind": _NUMBERS[step.kind]}
    span |= {"startTimeUnixNano": str(SECONDS * 10**9), "attributes": listed(step.attributes)}
    return {
        "resource": {"attributes": listed({"service.name": step.service})},
        "scopeSpans": [{"spans": [span]}],
    }


def _java(step):
    prefix = "[otel.javaagent 2025-10-09 08:53:20:000 +0000] [worker-1] INFO OtlpJsonLoggingSpanExporter - "
    return prefix + json.dumps(resource_spans(step))


PRINTERS = {
    "Python": _python,
    "PHP": _php,
    "Go": _go,
    "Go, pretty": lambda step: _go(step, indent="\t"),
    "Go, untyped": lambda step: _go(step, is_typed=False),
    "Node": node,
    ".NET": _dotnet,
    ".NET, old": lambda step: _dotnet(step, is_old=True),
    "Ruby": _ruby,
    "Java": _java,
    "Java, in a JSON log": lambda step: json.dumps({"message": json.dumps(resource_spans(step))}),
}
CONSOLE = {name: "".join(f"{printer(step)}\n" for step in STEPS) for name, printer in PRINTERS.items()}


def _indexed(step):
    ids = {"traceId": TRACE, "spanId": step.id, "parentSpanId": step.parent}
    return ids | {"name": "GET", "startTime": WRITTEN_TIME, "endTime": WRITTEN_TIME}


def _at_signs(prefix, attributes):
    return {prefix + key.replace(".", "@"): value for key, value in attributes.items()}


INDEXED = {
    "Data Prepper": [
        _indexed(step)
        | {"kind": f"SPAN_KIND_{step.kind.upper()}", "serviceName": step.service}
        | _at_signs("span.attributes.", step.attributes)
        for step in STEPS
    ],
    "Collector": [
        _indexed(step)
        | {"kind": step.kind.title(), "resource": {"service.name": step.service}}
        | {"attributes": step.attributes | {"data_stream": {"type": "span"}}}
        for step in STEPS
    ],
    "Jaeger": [
        {
            "traceID": TRACE,
            "spanID": step.id,
            "operationName": "GET",
            "references": [{"refType": "CHILD_OF", "traceID": TRACE, "spanID": step.parent}][
                : len(step.parent)
            ],
            "startTime": SECONDS * 10**6,
            "tags": [{"key": "span.kind", "type": "string", "value": step.kind}],
            "tag": _at_signs("", step.attributes),
            "process": {"serviceName": step.service, "tags": []},
        }
        for step in STEPS
    ],
}


def hits(documents):
    return {"took": 3, "hits": {"hits": [{"_index": "spans", "_source": source} for source in documents]}}


def segment(number, name, parent=None, **fields):
    ids = {"trace_id": f"1-{TRACE[:8]}-{TRACE[8:]}", "id": f"{number:016x}"}
    return (
        ids | {"name": name, "start_time": SECONDS + 0.0, "parent_id": parent and f"{parent:016x}"} | fields
    )


_TABLE = {"operation": "GetItem", "table_name": "books"}
_QUERY = {"url": "jdbc:postgresql://pg.example:5432/shop", "database_type": "PostgreSQL"}
SEGMENTS = [
    segment(7, "DynamoDB", 4, type="subsegment", namespace="aws", aws=_TABLE),
    segment(8, "DynamoDB", 7, inferred=True, origin="AWS::DynamoDB::Table", aws=_TABLE),
    segment(3, "api", 2, origin="AWS::Lambda"),
    segment(4, "api", 3, origin="AWS::Lambda::Function"),
    segment(
        1,
        "web",
        subsegments=[
            segment(2, "Lambda", namespace="aws", aws={"operation": "Invoke", "function_name": "api"}),
            segment(5, "shop@pg.example", namespace="remote", sql=_QUERY),
            segment(
                6, "maps.example", namespace="remote", http={"request": {"url": "https://maps.example/a"}}
            ),
        ],
    ),
    segment(9, "maps.example", 6, inferred=True),
]
XRAY_REPLY = {
    "Traces": [{"Segments": [{"Id": item["id"], "Document": json.dumps(item)} for item in SEGMENTS]}]
}
DEPENDENCIES = [
    {"parent": "web", "child": "api", "callCount": 3},
    {"parent": "api", "child": "store", "callCount": 1},
]


def tar(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def zip_archive(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def lines(documents):
    return "".join(f"{json.dumps(document)}\n" for document in documents)


class Read:
    """The spans of some files. This is far quicker than an import."""

    def __init__(self, folder, *contents):
        paths = [folder / str(number) for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            content = content if isinstance(content, str | bytes) else json.dumps(content)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        self.inputs = TraceInputs(paths)
        self.spans = [
            (labels_of(group.resource.attributes).get("service.name"), span)
            for request in self.inputs.requests(lambda _: None)
            for group in ExportTraceServiceRequest.FromString(request.encoded).resource_spans
            for scope in group.scope_spans
            for span in scope.spans
        ]

    @property
    def calls(self):
        return {
            f"{caller} -> {service}"
            for caller, parent in self.spans
            for service, span in self.spans
            if (parent.trace_id, parent.span_id) == (span.trace_id, span.parent_span_id) and caller != service
        }

    def span(self, span_id):
        (found,) = (span for _, span in self.spans if span.span_id.hex() == span_id.zfill(16))
        return found

    def attributes(self, span_id):
        return labels_of(self.span(span_id).attributes)

    def assert_is_the_sample(self):
        assert self.calls == {"web -> api"}
        assert sorted((service, span.kind) for service, span in self.spans) == [
            ("api", 2),
            ("api", 3),
            ("web", 3),
        ]
        assert {span.start_time_unix_nano for _, span in self.spans} == {SECONDS * 10**9}
        assert self.attributes(STEPS[0].id).items() >= {(key, str(value)) for key, value in DATABASE.items()}
        assert not self.inputs.bad_values

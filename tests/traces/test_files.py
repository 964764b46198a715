import base64
import codecs
import gzip
import json
import struct

import pytest
from google.protobuf.json_format import MessageToJson
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData

from kgraph_platform.traces.files import json_documents, streams
from kgraph_platform.traces.files.streams import zstd
from tests.support.spans import Span, call, framed, request

TRACE, CLIENT, SERVER, QUERY = "0" * 16 + "ab" * 8, "01" * 8, "02" * 8, "03" * 8
EXPECTED = {"web -> api", "api -> store"}
DATABASE = {"db.system": "redis", "net.peer.name": "store"}

_client, _server = call("web", "api")
SPANS = [_client, _server, Span("api", "client", DATABASE, parent=_server)]


def otlp_document(service, *spans):
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": service}}]}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": list(spans)}]}]}


WEB = otlp_document("web", {"traceId": TRACE, "spanId": CLIENT, "kind": 3, "startTimeUnixNano": "17"})
API = otlp_document(
    "api",
    {"traceId": TRACE.upper(), "spanId": SERVER, "parentSpanId": CLIENT, "kind": "SPAN_KIND_SERVER"},
    {
        "traceId": TRACE,
        "spanId": QUERY,
        "parentSpanId": SERVER,
        "kind": 3,
        "attributes": [{"key": key, "value": {"stringValue": text}} for key, text in DATABASE.items()]
        + [
            {"key": "net.peer.port", "value": {"intValue": "6379"}},
            {"key": "x", "value": {"arrayValue": {}}},
        ],
    },
)
OTLP = {"resourceSpans": WEB["resourceSpans"] + API["resourceSpans"]}


def jaeger_span(span_id, parent, process, **tags):
    return {
        "traceID": TRACE.lstrip("0"),
        "spanID": span_id.lstrip("0"),
        "references": parent and [{"refType": "CHILD_OF", "traceID": TRACE, "spanID": parent}],
        "tags": [{"key": key, "type": "string", "value": value} for key, value in tags.items()],
        "processID": process,
    }


JAEGER = {
    "data": [
        {
            "traceID": TRACE,
            "spans": [
                jaeger_span(CLIENT, None, "p1", **{"span.kind": "client"}),
                jaeger_span(SERVER, CLIENT, "p2", **{"span.kind": "server"}),
                jaeger_span(QUERY, SERVER, "p2", **{"span.kind": "client"}, **DATABASE),
            ],
            "processes": {"p1": {"serviceName": "web"}, "p2": {"serviceName": "api", "tags": None}},
        }
    ],
    "errors": None,
}
ZIPKIN = [
    {"traceId": TRACE[16:], "id": CLIENT, "kind": "CLIENT", "localEndpoint": {"serviceName": "web"}},
    {
        "traceId": TRACE[16:],
        "id": CLIENT,
        "kind": "SERVER",
        "shared": True,
        "localEndpoint": {"serviceName": "api"},
    },
    {
        "traceId": TRACE[16:],
        "id": QUERY,
        "parentId": CLIENT,
        "kind": "CLIENT",
        "localEndpoint": {"serviceName": "api"},
        "remoteEndpoint": {"serviceName": "store", "ipv4": "192.0.2.7"},
        "tags": {"db.system": "redis"},
    },
]
METRICS = MetricsData(resource_metrics=[{"scope_metrics": [{"metrics": [{"name": "queue.size"}]}]}])


def dumps(*documents, **options):
    return "\n".join(json.dumps(each, **options) for each in documents).encode()


def protobuf_json(**options):
    return MessageToJson(ExportTraceServiceRequest.FromString(request(*SPANS)), **options).encode()


FORMATS = {
    "one request": request(*SPANS),
    "length-prefixed": framed(*map(request, reversed(SPANS)), b""),
    "frames compressed one by one": framed(*(zstd.compress(request(span)) for span in SPANS)),
    "JSON in compressed frames": framed(zstd.compress(dumps(WEB)), zstd.compress(dumps(API))),
    "OTLP JSON": dumps(OTLP, indent=2),
    "JSON lines among other signals": dumps({"resourceLogs": []}, API, {}, WEB),
    "indented documents in a row": dumps(WEB, API, indent=1),
    "saved on Windows": codecs.BOM_UTF8 + b"\r\n" + dumps(WEB, API).replace(b"\n", b"\r\n\r\n") + b"\r\n",
    "starting with a blank line": b"\n" + dumps(OTLP, indent=2),
    "Protobuf's JSON": protobuf_json(),
    "Protobuf's JSON with field names": protobuf_json(preserving_proto_field_name=True),
    "Jaeger API v3": dumps({"result": WEB}, {"result": API}),
    "Jaeger UI": dumps(JAEGER, indent=4),
    "Zipkin": dumps(ZIPKIN),
    "Zipkin search results": dumps([ZIPKIN]),
}


def ingest_file(kgraph, content, **options):
    path = kgraph.home.parent / "traces"
    path.write_bytes(content)
    return kgraph("ingest", path.name, **options)


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_dependencies(kgraph, name):
    ingest_file(kgraph, FORMATS[name])
    assert kgraph.deps() == EXPECTED


@pytest.mark.parametrize("compress", [gzip.compress, zstd.compress])
def test_compressed_files_may_have_several_members(kgraph, compress):
    ingest_file(kgraph, compress(dumps(WEB) + b"\n") + compress(dumps(API)))
    assert kgraph.deps() == EXPECTED


def test_a_request_whose_length_is_a_brace_is_not_taken_for_json(kgraph):
    requests = (request(Span("a" * length, "client", DATABASE)) for length in range(1, 60))
    ingest_file(kgraph, next(each for each in requests if each.startswith(b"\n{")))
    assert len(kgraph.deps()) == 1


_FRAME = framed(request(*SPANS))
DAMAGED = {
    "request cut short": (request(*SPANS)[:-9], "the request"),
    "only frame cut short": (framed(request(*SPANS))[:-9], "request 1 at byte"),
    "wrong length before whole frames": (_FRAME + b"\0\1" + _FRAME[2:] + _FRAME, "request 2 at byte"),
    "frame past the limit": (framed(request(*SPANS)) + struct.pack(">I", 2**31), "past the limit"),
    "garbage in a frame": (framed(request(*SPANS), b"\xff" * 40), "request 2 at byte"),
    "gzip cut short": (gzip.compress(dumps(OTLP))[:-12], "cannot unpack"),
    "zstd cut short": (zstd.compress(framed(request(*SPANS)))[:-5], "cannot unpack"),
    "line cut short": (dumps(WEB, API)[:-20] + b"\n" + dumps(WEB), "line 2"),
    "document cut short": (dumps(OTLP, indent=1).replace(b'"kind": 3,', b'"kind": ,', 1), "line 20"),
    "other document after traces": (dumps(WEB, {"level": "info"}), "line 2"),
    "last line malformed": (dumps(WEB, API).replace(b'"kind": "SPAN', b'"kind" "SPAN'), "line 2"),
    "no list of resources": (b'{"resourceSpans": 3}', "line 1"),
    "deep nesting": (b'{"resourceSpans": ' + b"[" * 100_000, "nested too deeply"),
    "bomb": (zstd.compress(dumps(WEB) + b" " * (40 << 20)), "expands to more than"),
}


@pytest.mark.parametrize("name", DAMAGED)
def test_a_damaged_file_fails_with_its_place_and_changes_nothing(kgraph, tmp_path, name):
    content, place = DAMAGED[name]
    (folder := tmp_path / "recording").mkdir()
    (folder / "1").write_bytes(request(*SPANS))
    kgraph("ingest", folder)
    before = kgraph.export()
    (folder / "0").write_bytes(request(*call("new", "other")))
    (folder / "broken").write_bytes(content)

    message = kgraph("ingest", folder, exit_code=1).stderr

    assert "broken: " in message
    assert place in message
    assert kgraph.export() == before


OTHER_FILES = {
    "notes.md": b"\n# Traces\n",
    "empty": b"",
    "package.json": b'{"name": "x", "data": [1]}',
    "settings.ini": b"[core]\nkey = 1\n",
    "log.jsonl": dumps({"traceId": TRACE, "message": "hello"}),
    "metrics.pb": METRICS.SerializeToString(),
    "picture.png": base64.b64decode("iVBORw0KGgoAAAANSUhEUg=="),
    "zeros": bytes(100),
}


def test_other_files_are_skipped_and_named_in_a_folder_but_fail_when_named(kgraph, tmp_path):
    (folder := tmp_path / "mixed" / "deeper").mkdir(parents=True)
    for name, content in OTHER_FILES.items():
        (folder / name).write_bytes(content)
        assert f"{name}: " in kgraph("ingest", folder / name, exit_code=1).stderr
    assert "No trace was found" in kgraph("ingest", folder.parent, exit_code=1).stderr

    (folder / "spans").write_bytes(request(*SPANS))
    result = kgraph("ingest", folder.parent)

    assert kgraph.deps() == EXPECTED
    assert all(f"{name}: " in result.stderr for name in OTHER_FILES)


def test_a_document_past_the_size_limit_is_refused(kgraph, monkeypatch):
    for module in (streams, json_documents):
        monkeypatch.setattr(module, "MAX_MESSAGE_BYTES", 200)
    assert "at most" in ingest_file(kgraph, dumps(OTLP, indent=1), exit_code=1).stderr


def test_a_request_without_spans_is_no_trace(kgraph):
    assert "No trace was found" in ingest_file(kgraph, b'{"resourceSpans": []}', exit_code=1).stderr


def test_spans_without_a_service_are_counted(kgraph):
    nameless = Span({"host.name": "box"}, "server")
    assert "None of the 1 spans" in ingest_file(kgraph, request(nameless), exit_code=1).stderr
    assert "Skipped 1 span without" in ingest_file(kgraph, request(nameless, *SPANS)).stderr


def test_standard_input_needs_a_name(kgraph):
    assert "--source" in kgraph("ingest", "-", input=request(*SPANS), exit_code=2).stderr
    kgraph("ingest", "-", "--source", "piped", input=gzip.compress(request(*SPANS)))
    assert kgraph.deps() == EXPECTED


def test_children_of_a_shared_zipkin_span_belong_to_its_server(kgraph):
    child = {
        "traceId": TRACE[16:],
        "id": QUERY,
        "parentId": CLIENT,
        "localEndpoint": {"serviceName": "store"},
    }
    ingest_file(kgraph, dumps([*ZIPKIN[:2], child]))
    assert kgraph.deps() == EXPECTED

"""Trace files through a whole import, and requests through the receiver."""

import gzip
import io
import json

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from kgraph_platform.lifecycle.frames import decode_frame, encode_frame
from kgraph_platform.lifecycle.policy import LifecycleSettings, Policy
from kgraph_platform.model.elements import canonical_json
from kgraph_platform.model.provenance import Source
from kgraph_platform.model.tally import Tally
from kgraph_platform.traces.files.formats import read_requests
from kgraph_platform.traces.files.inputs import TraceInputs
from kgraph_platform.traces.files.streams import DamagedError, NotTracesError, unpacked, zstd
from kgraph_platform.traces.importer import import_traces
from kgraph_platform.traces.receiver.aggregator import Aggregator, BadRequestError
from kgraph_platform.traces.receiver.settings import ReceiverSettings
from kgraph_platform.traces.spans import SpanReader
from kgraph_platform.traces.window import SNAPSHOT
from tests.fuzz.target import REGISTRY, Target, scratch_file
from tests.support.spans import START_NS, Span, call, framed, request
from tests.traces import samples

POLICY = Policy.of(LifecycleSettings(), REGISTRY)
_READER = SpanReader(REGISTRY, Tally())
_RECEIVER = ReceiverSettings()


def _request():
    desk = {
        "service.name": "desk",
        "k8s.pod.name": "desk-0",
        "k8s.namespace.name": "library",
        "process.pid": 7,
    }
    database = {
        "db.system": "postgresql",
        "db.name": "books",
        "net.peer.name": "shelves",
        "server.port": 5432,
    }
    topic = {"messaging.system": "kafka", "messaging.destination.name": "loans"}
    producer = Span(desk, "producer", topic)
    return request(
        *call(desk, "loans", {"url.full": "http://u@loans:80/a"}, {"http.route": "/a", "http.method": "GET"}),
        Span(desk, "client", database),
        producer,
        Span("fines", "consumer", topic, links=[producer]),
    )


def _jaeger():
    def span(number, kind, references):
        tags = [{"key": "span.kind", "value": kind}, {"key": "net.peer.port", "value": 80}]
        ids = {"traceID": "a1", "spanID": f"{number}", "processID": f"p{number}", "references": references}
        return ids | {"operationName": "GET", "startTime": 1, "duration": 2, "tags": tags}

    spans = [
        span(1, "client", []),
        span(2, "server", [{"refType": "CHILD_OF", "traceID": "a1", "spanID": "1"}]),
    ]
    host = [{"key": "host.name", "value": "one"}]
    processes = {"p1": {"serviceName": "desk", "tags": host}, "p2": {"serviceName": "loans"}}
    return {"data": [{"traceID": "a1", "spans": spans, "processes": processes}]}


def _zipkin():
    shared = {"traceId": "a1", "id": "1", "name": "get", "timestamp": 1, "duration": 2}
    remote = {"remoteEndpoint": {"ipv4": "10.0.0.1", "port": 80}, "tags": {"http.url": "http://loans/a"}}
    return [
        shared | remote | {"kind": "CLIENT", "localEndpoint": {"serviceName": "desk"}},
        shared | {"kind": "SERVER", "shared": True, "localEndpoint": {"serviceName": "loans"}},
        shared | {"id": "2", "parentId": "1", "localEndpoint": {"serviceName": "loans"}},
    ]


def _spans(_, data):
    """The first part of an import, which is a hundred times faster than all of it."""
    return [_READER.read(each.view).sides for each in read_requests(unpacked(io.BytesIO(data)))]


def _import(_, data):
    inputs = TraceInputs([scratch_file("traces", data)])
    publication = import_traces(inputs, Source("fuzz", "import"), REGISTRY, POLICY)
    assert canonical_json([publication.details, list(publication.statements.values())])
    assert all(each.observed_ns < 2**64 for each in publication.statements.values())
    return publication.statements


def _inputs(_, data):
    return [
        request.encoded for request in TraceInputs([scratch_file("traces", data)]).requests(lambda _: None)
    ]


def _files(seeds):
    return Target(_spans, seeds, (NotTracesError, DamagedError, DecodeError))


def _aggregator():
    return Aggregator(REGISTRY, _RECEIVER, lambda: START_NS)


def _receive(_, data):
    aggregator = _aggregator()
    aggregator.receive(data)
    return aggregator.flush(REGISTRY)


def _waiting_spans():
    aggregator = _aggregator()
    aggregator.receive(request(Span("desk", "client", parent=Span("absent", "server"))))
    return encode_frame(aggregator.snapshot())


def _restore(_, data):
    snapshot, aggregator = decode_frame(data, SNAPSHOT), _aggregator()
    aggregator.restore(snapshot)
    aggregator.receive(REQUEST)
    return aggregator.flush(REGISTRY)


def _json(value):
    return json.dumps(value).encode()


REQUEST = _request()
_MESSAGE = ExportTraceServiceRequest.FromString(REQUEST)
_OTLP_JSON = _json(MessageToDict(_MESSAGE))

_FORMATS = {
    "otlp-protobuf": _files({"plain.traces": REQUEST, "framed": framed(REQUEST, b"", REQUEST)}),
    "otlp-json": _files(
        {
            "document": _OTLP_JSON,
            "lines": b'{"resourceLogs": []}\n{"result": %s}\n' % _OTLP_JSON,
            "snake-case": _json(MessageToDict(_MESSAGE, preserving_proto_field_name=True)),
        },
    ),
    "jaeger": _files({"download": _json(_jaeger())}),
    "zipkin": _files({"trace": _json(_zipkin()), "traces": _json([_zipkin()])}),
    "console": Target(_inputs, {name: text.encode() for name, text in samples.CONSOLE.items()}),
    "x-ray": _files({"reply": _json(samples.XRAY_REPLY), "segments": _json(samples.SEGMENTS)}),
    "opensearch": _files({name: _json(samples.hits(spans)) for name, spans in samples.INDEXED.items()}),
    "dependencies": _files({"list": _json({"data": samples.DEPENDENCIES})}),
    "archives": Target(
        _inputs,
        {
            "tar": samples.tar({"a": REQUEST, "b.zip": samples.zip_archive({"c": _OTLP_JSON})}),
            "zip": samples.zip_archive({"a": REQUEST, "b/notes": b"text"}),
        },
    ),
    "packed-traces": _files(
        {
            "gzip": gzip.compress(REQUEST, mtime=0),
            "zstd": zstd.compress(_json(_zipkin())),
            "zstd-frames": framed(zstd.compress(REQUEST), zstd.compress(_OTLP_JSON)),
        },
    ),
}
_ALL_FILES = {name: data for target in _FORMATS.values() for name, data in target.seeds.items()}

TARGETS = _FORMATS | {
    "import": Target(_import, _ALL_FILES, turns=3),
    "receiver": Target(_receive, {"request.traces": REQUEST}, (BadRequestError,)),
    "waiting-spans": Target(_restore, {"window.frame": _waiting_spans()}),
}

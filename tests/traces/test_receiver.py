"""`kgraph serve`, as a process of its own, with the OpenTelemetry SDK and raw clients."""

import gzip
import json
import shutil
import ssl
import subprocess
from contextlib import contextmanager

import grpc
import httpx
import pytest
from google.rpc import error_details_pb2, status_pb2
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter as GrpcExporter
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter as HttpExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from kgraph_platform.store.sqlite import SqliteStore
from tests.support.command import Kgraph, free_port, wait_for
from tests.support.servers import need_openssl
from tests.support.spans import Span, call, ingest, request

pytestmark = pytest.mark.slow

PROTOBUF = {"content-type": "application/x-protobuf"}
JSON = {"content-type": "application/json; charset=utf-8"}


class Served:
    def __init__(self, home, **settings):
        self.grpc_address, self.http_port = f"localhost:{free_port()}", free_port()
        settings |= {"grpc_port": self.grpc_address.rpartition(":")[2], "http_port": self.http_port}
        variables = {f"KGRAPH_RECEIVER_{key.upper()}": str(value) for key, value in settings.items()}
        self.kgraph = Kgraph(home, KGRAPH_EXPLORER_PORT="0", **variables)
        self.url = f"http://127.0.0.1:{self.http_port}/v1/traces"

    @contextmanager
    def running(self):
        with self.kgraph.spawn("serve", stderr=subprocess.PIPE, text=True) as process:
            try:
                assert any("over HTTP" in line for line in process.stderr)
                yield self
                process.terminate()
                assert process.wait(30) == 0, process.stderr.read()
            finally:
                process.kill()

    def post(self, body, headers=PROTOBUF):
        return httpx.post(self.url, content=body, headers=headers)

    def export(self, body, credentials=None, **options):
        opened = (
            grpc.secure_channel(self.grpc_address, credentials)
            if credentials
            else grpc.insecure_channel(self.grpc_address)
        )
        with opened as channel:
            return channel.unary_unary("/opentelemetry.proto.collector.trace.v1.TraceService/Export")(
                body, **options
            )

    def refusal(self, body, **options):
        with pytest.raises(grpc.RpcError) as raised:
            self.export(body, **options)
        return raised.value


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Served(tmp_path_factory.mktemp("home"), max_request_size="1MiB").running() as running:
        yield running


def test_the_sdk_exporters_pair_across_both_protocols(served):
    def tracer(name, exporter):
        provider = TracerProvider(resource=Resource.create({"service.name": name}))
        provider.add_span_processor(SimpleSpanProcessor(exporter))
        return provider.get_tracer("test")

    web = tracer("web", GrpcExporter(served.grpc_address, insecure=True, compression=grpc.Compression.Gzip))
    api = tracer("api", HttpExporter(served.url))
    ledger = tracer("ledger", HttpExporter(served.url, compression=Compression.Gzip))
    with (
        web.start_as_current_span("GET", kind=trace.SpanKind.CLIENT),
        api.start_as_current_span("GET /", kind=trace.SpanKind.SERVER),
        api.start_as_current_span("POST", kind=trace.SpanKind.CLIENT),
    ):
        ledger.start_span("POST /", kind=trace.SpanKind.SERVER).end()

    wait_for(lambda: {"web -> api", "api -> ledger"} <= served.kgraph.deps())


def test_json_is_answered_in_json(served):
    span = {"traceId": "1" * 32, "spanId": "2" * 16, "kind": 3}
    span["attributes"] = [{"key": "url.full", "value": {"stringValue": "https://maps.example/tiles"}}]
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": "browser"}}]}
    body = json.dumps({"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": [span]}]}]})

    reply = served.post(gzip.compress(body.encode()), JSON | {"content-encoding": "gzip"})

    assert (reply.status_code, reply.headers["content-type"], reply.json()) == (200, "application/json", {})
    wait_for(lambda: "browser -> maps.example:443" in served.kgraph.deps())


def test_a_bad_id_or_value_in_json_is_a_partial_success(served):
    good = {
        "trace_id": "1" * 32,
        "span_id": "3" * 16,
        "kind": 3,
        "name": "\ud83d",
        "links": [{"span_id": "?"}],
    }
    good["attributes"] = [{"key": "server.address", "value": {"string_value": "tiles"}}]
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": "kiosk"}}]}
    scope = {"spans": [good | {"span_id": "none", "links": None}, good]}

    reply = served.post(json.dumps({"resourceSpans": [{"resource": resource, "scopeSpans": [scope]}]}), JSON)

    assert reply.status_code == 200
    assert reply.json()["partialSuccess"]["rejectedSpans"] == "1"
    assert reply.json()["partialSuccess"]["errorMessage"].endswith("unreadable values: 1")
    wait_for(lambda: "kiosk -> tiles" in served.kgraph.deps())


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        (b"\n\xff\xff", PROTOBUF, 400),
        (b'{"resourceSpans": 3}', JSON, 400),
        (b'{"x":' + b"[" * 50_000, JSON, 400),
        (b"\x1f\x8b not gzip", PROTOBUF | {"content-encoding": "gzip"}, 400),
        (bytes(2 << 20), PROTOBUF, 413),
        (gzip.compress(bytes(8 << 20), mtime=0), PROTOBUF | {"content-encoding": "gzip"}, 413),
        (b"{}", {"content-type": "text/plain"}, 415),
        (b"", PROTOBUF | {"content-encoding": "br"}, 415),
    ],
    ids=lambda value: str(value)[:20],
)
def test_http_refusals_carry_a_status_message(served, body, headers, status):
    reply = served.post(body, headers)
    is_protobuf = headers["content-type"] == PROTOBUF["content-type"]
    assert reply.status_code == status
    assert status_pb2.Status.FromString(reply.content).message if is_protobuf else reply.json()["message"]


def test_grpc_refusals(served):
    assert served.refusal(b"\n\xff\xff").code() == grpc.StatusCode.INVALID_ARGUMENT
    assert served.refusal(bytes(2 << 20)).code() == grpc.StatusCode.RESOURCE_EXHAUSTED


def test_unusable_spans_are_a_partial_success(served):
    body = request(Span({}, "server"), Span("fine", "server"))
    for reply in (served.post(body).content, served.export(body)):
        assert ExportTraceServiceResponse.FromString(reply).partial_success.rejected_spans == 1
    assert served.export(b"") == b""


def test_send_ingest_forget_and_status_work_beside_it(served, tmp_path):
    kgraph = served.kgraph
    (tmp_path / "spans").write_bytes(request(*call("sent", "target")))
    assert "Sent 2 spans" in kgraph("send", tmp_path).stdout
    ingest(kgraph, *call("imported", "target"), *call("sent", "target"))
    wait_for(lambda: len(kgraph.json("why", "sent", "target")["evidence"][0]["sources"]) == 2)

    kgraph("forget", "spans")

    assert kgraph.deps("target") == {"sent -> target"}
    assert kgraph.json("status")["stages"]["receiver"]["running"]


def test_a_busy_port_is_named(served, tmp_path):
    second = Kgraph(tmp_path, **{**served.kgraph.variables, "KGRAPH_HOME": str(tmp_path)})
    with second.spawn("serve", stderr=subprocess.PIPE, text=True) as process:
        assert "KGRAPH_RECEIVER_HTTP_PORT" in process.stderr.read()
    assert process.returncode == 1


def test_sigterm_loses_neither_evidence_nor_waiting_spans(tmp_path):
    served = Served(tmp_path, flush_interval="1h")
    parent, child = call("before", "after")
    with served.running():
        served.post(request(parent, *call("a", "b")))
    assert served.kgraph.deps() == {"a -> b"}
    assert served.kgraph.json("status")["stale"]

    with served.running():
        served.post(request(child))
    assert served.kgraph.deps() == {"a -> b", "before -> after"}


@pytest.mark.parametrize("later", ["entities: {tenant: [", "", None], ids=["faulty", "unfit", "gone"])
def test_a_restart_keeps_to_the_last_good_registry(tmp_path, later):
    (model := tmp_path / "model").mkdir()
    (model / "own.yaml").write_text("entities: {tenant: {identifying: service.name}}")
    served = Served(tmp_path / "home")
    served.kgraph.variables["KGRAPH_REGISTRY"] = str(model)
    with served.running():
        served.post(request(*call("a", "b")))
    shutil.rmtree(model) if later is None else (model / "own.yaml").write_text(later)
    with served.running():
        served.post(request(*call("c", "d")))
    with SqliteStore(tmp_path / "home" / "graph.db") as store:
        assert store.counts()["tenant"] == 4


def test_senders_are_told_to_retry_while_evidence_backs_up(tmp_path):
    with Served(tmp_path, flush_interval="1h", max_pending_series=1).running() as served:
        wait_for(lambda: served.kgraph.json("status")["stages"])
        body = request(*call("a", "b"))
        assert served.post(body).status_code == 200
        reply, refusal = served.post(body), served.refusal(body)

    assert (reply.status_code, reply.headers["retry-after"]) == (503, "2")
    details = status_pb2.Status.FromString(
        dict(refusal.trailing_metadata())["grpc-status-details-bin"]
    ).details
    assert refusal.code() == grpc.StatusCode.UNAVAILABLE
    assert details[0].Is(error_details_pb2.RetryInfo.DESCRIPTOR)


def test_a_token_and_tls_guard_both_protocols(tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    options = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -addext subjectAltName=DNS:localhost"
    command = [need_openssl(), *options.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    body, bearer = request(*call("a", "b")), ("authorization", "Bearer open-sesame")
    trusting = grpc.ssl_channel_credentials(certificate.read_bytes())
    served = Served(tmp_path / "home", token="open-sesame", tls_certificate=certificate, tls_key=key)
    url, verify = (
        f"https://localhost:{served.http_port}/v1/traces",
        ssl.create_default_context(cafile=certificate),
    )

    with served.running():
        assert httpx.post(url, content=body, headers=PROTOBUF, verify=verify).status_code == 401
        assert served.refusal(body, credentials=trusting).code() == grpc.StatusCode.UNAUTHENTICATED
        assert served.refusal(body, metadata=[bearer]).code() == grpc.StatusCode.UNAVAILABLE
        assert httpx.post(url, content=body, headers=PROTOBUF | dict([bearer]), verify=verify).is_success
        served.export(request(*call("c", "d")), trusting, metadata=[bearer])

    assert served.kgraph.deps() == {"a -> b", "c -> d"}


def test_send_says_when_nothing_listens(kgraph, tmp_path):
    (tmp_path / "spans").write_bytes(request(*call("a", "b")))
    result = kgraph("send", "spans", "--to", f"http://user:hunter2@127.0.0.1:{free_port()}", exit_code=1)
    assert "kgraph serve" in result.stderr
    assert "hunter2" not in result.stderr

"""Values planted in spans reach no file that kgraph writes, and nothing that it prints."""

import json
import random
import string
import subprocess
import time

import httpx
import pytest
from google.protobuf.json_format import MessageToJson
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from kgraph_platform.engines.profile import open_engine
from kgraph_platform.extraction.evidence import Series, encode_evidence, encode_labels
from kgraph_platform.settings import Settings
from tests.support.command import free_port, wait_for
from tests.support.leaks import leaks
from tests.support.spans import Span, request

SPAN_NAMES = [
    "AUTH {}",
    "auth {}",
    "SET session:1 {}",
    "ALTER USER x PASSWORD '{}'",
    "create user x identified by '{}'",
    "select 1 from t where a = {}",
    'db.users.find({{"token": "{}"}})',
    "mysql -u root -p{}",
    "deploy --token={}",
    "TOKEN={} make deploy",
    "send mail to {}@example.com",
    "notify <{}@example.com>",
    "fetch https://example.com/{}",
    "reset {}",
]
URLS = [
    "postgres://{}:48213/{}@db/app",
    "https://{}:{}@api.example/v1",
    "amqp://{}:p@{}#x@broker:5672",
    "redis://:{}?{}@cache",
    "https://sqs.example/1/orders?Signature={}&Key={}",
    "jdbc:sqlserver://db;user={};password={}",
]
NAMES = ["app?{}", "app?password={}", "app;key={}", "Server=db;Password={}", "inbox.{}@example.com"]
NAME_KEYS = ["db.name", "db.namespace", "messaging.destination.name", "peer.service", "rpc.service"]
KINDS = ["client", "server", "producer", "consumer", "internal"]


class Planter:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.secrets = []

    def fill(self, template):
        return template.format(self._secret(), self._secret())

    def _secret(self):
        letters = self.random.choices(string.ascii_letters, k=8)
        digits = self.random.choices(string.digits, k=3)
        self.secrets.append("".join([*letters[:5], *digits, *letters[5:]]))
        return self.secrets[-1]

    def spans(self, registry):
        """The kind, name and attributes of each. Every attribute that the registry reads gets a URL."""
        keys = [key for name, each in registry.attributes.items() for key in (name, *each.synonyms)]
        planted = [(key, self.random.choice(URLS)) for key in keys if key != "span.kind"]
        planted += [(key, template) for key in NAME_KEYS for template in NAMES + URLS]
        planted += [("".join(self.random.choices(string.ascii_lowercase, k=9)), "{}") for _ in range(5)]
        context = {"host.name": "box", "process.pid": "1", "k8s.namespace.name": "shop", "db.system": "sql"}
        for key, template in planted:
            for kind in KINDS[:3]:
                name = self.fill(self.random.choice(SPAN_NAMES))
                yield kind, name, context | {key: self.fill(template)}
        for template in SPAN_NAMES:
            yield self.random.choice(KINDS[2:]), self.fill(template), {}

    @property
    def pattern(self):
        return r"[a-z]{5}\d{3}[a-z]{3}|:48213"

    def found_in(self, *paths):
        planted = {secret.lower().encode() for secret in self.secrets} | {b":48213"}
        found = leaks(self.pattern, *paths)
        return {match for matches in found.values() for match in matches if match.lower() in planted}


def protobuf(spans):
    return request(*(Span("shop", kind, attributes, name=name) for kind, name, attributes in spans))


def otlp_json(spans):
    return MessageToJson(ExportTraceServiceRequest.FromString(protobuf(spans)), indent=None).encode()


def jaeger(spans):
    listed = [
        {
            "traceID": f"{number:x}",
            "spanID": "1",
            "operationName": name,
            "tags": [{"key": key, "value": value} for key, value in (tags | {"span.kind": kind}).items()],
            "processID": "p",
        }
        for number, (kind, name, tags) in enumerate(spans, 1)
    ]
    trace = {"traceID": "1", "spans": listed, "processes": {"p": {"serviceName": "shop"}}}
    return json.dumps({"data": [trace]}).encode()


def zipkin(spans):
    listed = [
        {"traceId": f"{number:016x}", "id": "01" * 8, "name": name, "tags": tags}
        | {"localEndpoint": {"serviceName": "shop"}}
        | ({} if kind == "internal" else {"kind": kind.upper()})
        for number, (kind, name, tags) in enumerate(spans, 1)
    ]
    return json.dumps(listed).encode()


def assert_nothing_leaked(kgraph, planter, folder, log):
    kgraph("backup", folder / "backup.zip")
    (folder / "log").write_text(log + kgraph("status").output)
    assert not planter.found_in(kgraph.home, folder / "backup.zip", folder / "log")
    kept = {"transaction::shop:send%20mail%20to", "db.server::db:", "database:service%2F%2Fshop:sql::app"}
    ids = {element["id"].replace("k8s%2F%2Fshop", "") for element in kgraph.export()}
    assert kept <= ids


@pytest.mark.parametrize(("seed", "encode"), list(enumerate([protobuf, otlp_json, jaeger, zipkin])))
def test_no_planted_value_is_kept_from_a_file(kgraph, registry, tmp_path, caplog, seed, encode):
    planter = Planter(seed)
    (file := tmp_path / "traces").write_bytes(encode(list(planter.spans(registry))))
    assert len(planter.found_in(file)) > 500
    output = kgraph("ingest", file).output
    assert_nothing_leaked(kgraph, planter, tmp_path, output + caplog.text)


def test_no_planted_value_is_kept_from_evidence_that_nothing_has_cut(kgraph, registry, tmp_path, caplog):
    """As from a Collector with an older config. The Flink job takes evidence in through the same code."""
    planter = Planter(5)
    series = [
        Series(source, encode_labels(tags | {"service.name": "shop", "span.kind": kind, "span.name": name}))
        for kind, name, tags in planter.spans(registry)
        for source in ("peer", "discovery")
    ]
    with open_engine(Settings(kgraph.home)) as engine:
        engine.submit(encode_evidence(registry, series, time.time_ns()))
    assert_nothing_leaked(kgraph, planter, tmp_path, caplog.text)


@pytest.mark.slow
def test_no_planted_value_is_kept_by_the_receiver(kgraph, registry, tmp_path):
    planter, port = Planter(4), free_port()
    flags = ["--no-ui", "--http-port", port, "--grpc-port", free_port()]
    with kgraph.spawn("serve", *flags, stderr=subprocess.PIPE, text=True) as process:
        assert any("over HTTP" in line for line in process.stderr)
        body, headers = protobuf(planter.spans(registry)), {"content-type": "application/x-protobuf"}
        httpx.post(f"http://127.0.0.1:{port}/v1/traces", content=body, headers=headers).raise_for_status()
        wait_for(kgraph.deps)
        process.terminate()
        log = process.stderr.read()
    assert (kgraph.home / "waiting-spans.cbor").exists()
    assert_nothing_leaked(kgraph, planter, tmp_path, log)

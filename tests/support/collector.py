"""A real Collector, running a generated config."""

import os
import subprocess
from functools import cache
from pathlib import Path

import httpx
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, ArrayValue, KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from kgraph_platform.engines.profile import open_engine
from kgraph_platform.extraction.evidence import decode_evidence
from kgraph_platform.model.tally import Tally
from kgraph_platform.registry.resolve import load_registry
from kgraph_platform.settings import Settings
from tests.support.command import free_port, wait_for
from tests.support.kafka import read_topic, variables_of
from tests.support.needs import need
from tests.support.processes import Child

DEPLOY = Path(__file__).parents[2] / "deploy" / "collector"
CONFIG, ROUTER_CONFIG = DEPLOY / "collector.yaml", DEPLOY / "collector-router.yaml"
END_MARKER = "end-marker"

_registry = cache(load_registry)


@cache
def collector_binary():
    """The minimal build, or the distribution that KGRAPH_TEST_COLLECTOR names."""
    if named := os.environ.get("KGRAPH_TEST_COLLECTOR"):
        return named
    found = subprocess.run([DEPLOY / "build.sh", "--cached"], capture_output=True, text=True)
    need(found.returncode == 0, "run deploy/collector/build.sh (needs Go)")
    return found.stdout.strip()


class Collector:
    """Runs inside a `with`. `variables` are the config's own, less `KGRAPH_COLLECTOR_`."""

    def __init__(self, folder, kafka, configs=(CONFIG,), environment=None, **variables):
        ports = {f"{name}_port": free_port() for name in ("grpc", "http", "health", "metrics")}
        own = ports | {"flush_interval": "200ms"} | variables
        self.kafka = kafka
        self.url = f"http://127.0.0.1:{own['http_port']}"
        self.grpc_address = f"127.0.0.1:{own['grpc_port']}"
        self.log = folder / f"collector-{own['http_port']}.log"
        self._health = f"http://127.0.0.1:{own['health_port']}"
        self._command = [collector_binary(), *(f"--config={config}" for config in configs)]
        self._environment = (
            variables_of(kafka)
            | {f"KGRAPH_COLLECTOR_{name.upper()}": str(value) for name, value in own.items()}
            | (environment or {})
        )

    def __enter__(self):
        with self.log.open("wb") as log:
            self.process = Child(self._command, env=self._environment, stdout=log, stderr=log)
        self._client = httpx.Client(trust_env=False, timeout=60)
        try:
            wait_for(self._is_healthy)
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_):
        self.stop()

    def _is_healthy(self):
        assert self.process.poll() is None, self.log.read_text()[-3000:]
        try:
            return self._client.get(self._health).is_success
        except httpx.TransportError:
            return False

    def stop(self):
        """It sends what it has queued, but not what it has yet to flush."""
        self._client.close()
        self.process.terminate()
        try:
            self.process.wait(30)
        finally:
            self.process.kill()

    def send(self, *requests):
        for body in requests:
            headers = {"Content-Type": "application/x-protobuf"}
            self._client.post(f"{self.url}/v1/traces", content=body, headers=headers).raise_for_status()

    def finish(self):
        """Stops once all that was sent is in Kafka, and gives the topic's messages."""
        marker = f"{END_MARKER}-{self.process.pid}"
        self.send(end_marker(marker))
        wait_for_marker(self.kafka, marker)
        self.stop()
        return evidence_in(self.kafka)


def evidence_in(kafka):
    return [value for _, value in read_topic(kafka, kafka.topics.evidence)]


def end_marker(service):
    """Spans that give a point of each metric, and only elements that name the marker."""
    client = span("client")
    return request({"service.name": service}, client, span("internal")) + request(
        {"service.name": END_MARKER}, span("server", parent=client)
    )


def wait_for_marker(kafka, service):
    def arrived():
        sources = {source for source, labels in series_of(evidence_in(kafka)) if service in labels.values()}
        return len(sources) == 3

    wait_for(arrived)


def series_of(messages):
    """The source and labels of each point."""
    return [
        (group.source, group.labels(point))
        for message in messages
        for group in decode_evidence(_registry(), message, Tally())
        for point in group.points
    ]


def graph_of(messages, home, own_registry=None):
    """Fills an embedded graph with this evidence, and gives its elements but for the marker's."""
    with open_engine(Settings(home, own_registry)) as engine:
        engine.submit(messages)
        return [each for each in engine.store.elements() if END_MARKER not in repr(each)]


def span(kind, attributes=None, name="work", parent=None, link=None):
    return Span(
        trace_id=parent.trace_id if parent else os.urandom(16),
        span_id=os.urandom(8),
        parent_span_id=parent.span_id if parent else b"",
        name=name,
        kind=f"SPAN_KIND_{kind.upper()}",
        attributes=_key_values(attributes or {}),
        links=[{"trace_id": link.trace_id, "span_id": link.span_id}] if link else [],
    )


def request(resource, *spans):
    group = {"resource": {"attributes": _key_values(resource)}, "scope_spans": [{"spans": spans}]}
    return ExportTraceServiceRequest(resource_spans=[group]).SerializeToString()


def _key_values(attributes):
    return [KeyValue(key=key, value=_any_value(value)) for key, value in attributes.items()]


def _any_value(value):
    if isinstance(value, list):
        return AnyValue(array_value=ArrayValue(values=map(_any_value, value)))
    field = {str: "string_value", bool: "bool_value", int: "int_value", float: "double_value"}[type(value)]
    return AnyValue(**{field: value})

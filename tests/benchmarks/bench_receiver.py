"""Spans per CPU-second from OTLP to evidence in Kafka: `kgraph serve` against a real Collector.

Each starts afresh for each recording, takes it once to warm up, and then again and again under new trace ids.
Its CPU time, over all threads, runs until a last marker has reached Kafka. Neither the sender nor the broker
is counted.
"""

import os
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import grpc
import httpx
import psutil
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from kgraph_platform.engines.profile import claim_streaming, migrate_store
from kgraph_platform.kafka.admin import KafkaAdmin
from kgraph_platform.settings import Settings
from kgraph_platform.traces.files.inputs import TraceInputs
from tests.benchmarks.measure import Figure
from tests.support.collector import Collector, end_marker, wait_for_marker
from tests.support.command import Kgraph, free_port, wait_for
from tests.support.kafka import shared_broker, variables_of
from tests.support.needs import need_data

RECORDINGS = {
    "otel-demo-1.11-cart-outage": 1,
    "otel-demo-2.0-checkout": 15,
    "hotrod-otlp": 1_000,
    "otel-demo-2.1.3-kafka-links": 150,
}
# With small requests the two are close, and one turn varies by more than they differ.
TURNS = {"otel-demo-2.1.3-kafka-links": 3}
FLUSH_INTERVAL = "1s"


class Running(NamedTuple):
    pid: int
    url: str
    grpc_address: str


@contextmanager
def collector(folder, kafka):
    with Collector(folder, kafka, flush_interval=FLUSH_INTERVAL) as running:
        yield Running(running.process.pid, running.url, running.grpc_address)


@contextmanager
def built_in(folder, kafka):
    settings = Settings(folder / "home", tables={"kafka": {"bootstrap_servers": kafka.servers}})
    claim_streaming(settings)
    migrate_store(settings)
    own = {"KGRAPH_RECEIVER_FLUSH_INTERVAL": FLUSH_INTERVAL, "KGRAPH_EXPLORER_PORT": str(free_port())}
    kgraph = Kgraph(settings.home, **variables_of(kafka), **own)
    grpc_port, http_port = free_port(), free_port()
    url = f"http://127.0.0.1:{http_port}"
    ports = ("--grpc-port", grpc_port, "--http-port", http_port)

    def is_ready():
        assert process.poll() is None, process.stderr.read()
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/healthz", trust_env=False).is_success

    with kgraph.spawn("serve", *ports, cwd=folder, stderr=subprocess.PIPE) as process:
        try:
            wait_for(is_ready)
            yield Running(process.pid, url, f"127.0.0.1:{grpc_port}")
        finally:
            process.kill()


@contextmanager
def over_http(running):
    with httpx.Client(headers={"Content-Type": "application/x-protobuf"}, trust_env=False) as client:
        yield lambda body: client.post(f"{running.url}/v1/traces", content=body).raise_for_status()


@contextmanager
def over_grpc(running):
    with grpc.insecure_channel(running.grpc_address, [("grpc.enable_http_proxy", 0)]) as channel:
        yield channel.unary_unary("/opentelemetry.proto.collector.trace.v1.TraceService/Export")


def under_new_trace_ids(bodies):
    """The requests, and how many spans they hold."""
    prefix, renewed, spans = os.urandom(6), [], 0
    for request in map(ExportTraceServiceRequest.FromString, bodies):
        for group in request.resource_spans:
            for span in (span for scope in group.scope_spans for span in scope.spans):
                spans += 1
                for each in (span, *span.links):
                    each.trace_id = prefix + each.trace_id[6:]
        renewed.append(request.SerializeToString())
    return renewed, spans


def cpu_seconds(contender, protocol, warm_up, bodies):
    kafka = shared_broker().settings()
    KafkaAdmin(kafka).ensure_topics()
    with (
        tempfile.TemporaryDirectory() as folder,
        contender(Path(folder), kafka) as running,
        protocol(running) as send,
    ):
        used = []
        for marker, requests in {"warm": warm_up, "done": bodies}.items():
            for body in (*requests, end_marker(marker)):
                send(body)
            wait_for_marker(kafka, marker)
            times = psutil.Process(running.pid).cpu_times()
            used.append(times.user + times.system)
    return used[1] - used[0]


def run():
    for name, repeats in RECORDINGS.items():
        inputs = TraceInputs([need_data(f"traces/{name}")])
        recorded = [request.encoded for request in inputs.requests(lambda _: None)]
        rounds = [under_new_trace_ids(recorded) for _ in range(repeats)]
        bodies, spans = [body for each, _ in rounds for body in each], sum(count for _, count in rounds)
        for label, protocol in {"HTTP": over_http, "gRPC": over_grpc}.items():
            turns = [
                [cpu_seconds(contender, protocol, recorded, bodies) for contender in (built_in, collector)]
                for _ in range(TURNS.get(name, 1))
            ]
            ours, theirs = (spans / min(own) for own in zip(*turns, strict=True))
            yield Figure(
                f"{name} over {label}, built-in receiver to Collector",
                ours / theirs,
                at_least=1.0,
                detail=f"{ours:,.0f} and {theirs:,.0f} spans per CPU-second; "
                f"{spans / len(bodies):.0f} spans a request",
            )

"""Ingest and the semantic core."""

import io
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from kgraph_platform.demo.estates import synthetic_estate
from kgraph_platform.demo.traffic import Traffic
from kgraph_platform.engines.embedded.state import SqliteState
from kgraph_platform.engines.profile import open_engine
from kgraph_platform.lifecycle.merge import Lifecycle
from kgraph_platform.lifecycle.policy import LifecycleSettings, Policy
from kgraph_platform.model.contributions import Contribution, Sighting
from kgraph_platform.model.elements import Node
from kgraph_platform.model.provenance import Source
from kgraph_platform.model.tally import Tally
from kgraph_platform.registry.resolve import load_registry
from kgraph_platform.settings import Settings
from kgraph_platform.store.database import Database
from kgraph_platform.traces.files.inputs import TraceInputs
from kgraph_platform.traces.files.streams import zstd
from kgraph_platform.traces.importer import import_traces
from kgraph_platform.traces.receiver.aggregator import Aggregator
from kgraph_platform.traces.receiver.settings import ReceiverSettings
from tests.benchmarks.measure import Figure, best_seconds
from tests.support.needs import need_data


def ingest(path):
    """All that `kgraph ingest` does once its modules are loaded, into a new data folder."""
    with tempfile.TemporaryDirectory() as home, open_engine(Settings(Path(home))) as engine:
        policy = Policy.of(LifecycleSettings(), engine.registry)
        publication = import_traces(TraceInputs([path]), Source("bench", "import"), engine.registry, policy)
        engine.publish(publication)
    return publication.details["counters"]["spans"]


def bare_loop(path):
    stream = io.BytesIO(zstd.decompress(path.read_bytes()))
    while prefix := stream.read(4):
        for group in ExportTraceServiceRequest.FromString(stream.read(int.from_bytes(prefix))).resource_spans:
            for scope in group.scope_spans:
                for span in scope.spans:
                    _ = {attribute.key: attribute.value.string_value for attribute in span.attributes}


def against_bare_loop():
    path = need_data("traces/otel-demo-1.11-cart-outage/astronomy-oteltraces.zst")
    ours, bare = best_seconds(lambda: ingest(path), lambda: bare_loop(path))
    detail = f"{ingest(path) / ours:,.0f} spans/s"
    return Figure(
        "ingest of the outage recording against a bare loop", bare / ours, at_least=0.8, detail=detail
    )


def known_evidence(folder):
    with open_engine(Settings(folder)) as engine:
        aggregator = Aggregator(engine.registry, ReceiverSettings(), time.time_ns)
        for request in Traffic(synthetic_estate(500), time.time_ns()).requests(500):
            aggregator.receive(request)
        messages = aggregator.flush(engine.registry)
        engine.submit(messages)
        points, messages = 20 * engine.tally.counts["points"], 20 * messages

        def decode():
            for message in messages:
                ExportMetricsServiceRequest.FromString(message)

        ours, bare = best_seconds(lambda: engine.submit(messages), decode)
    detail = f"{points / ours:,.0f} points/s"
    return Figure(
        "known evidence through the core against decoding alone", bare / ours, at_least=0.25, detail=detail
    )


def refresh(folder):
    database = Database(folder / "state.db")
    state, lifecycle = (
        SqliteState(database),
        Lifecycle(Policy.of(LifecycleSettings(), load_registry()), Tally()),
    )

    def observe(name, numbers):
        with database.writing():
            for number in numbers:
                contribution = Contribution(
                    Node(name, "host", {"host.type": f"t{number}"}), f"c{number}", 10**15
                )
                with state.batch([name]) as states:
                    lifecycle.observe(states[name], Sighting(contribution, time.time_ns()), time.time_ns())

    observe("host:many", range(16_000))
    one, many = best_seconds(
        lambda: observe("host:one", [7] * 5_000), lambda: observe("host:many", [7] * 5_000)
    )
    return Figure("a refresh among 16,000 contributors against one alone", many / one, at_most=1.25)


def measured_ingest(path):
    started = time.process_time()
    spans = ingest(path)
    kilobytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1024 if sys.platform == "darwin" else 1)
    return time.process_time() - started, kilobytes, spans


def scaling(folder):
    results = []
    for traces in (3_000, 30_000):
        with (path := folder / f"{traces}.binpb").open("wb") as file:
            for request in Traffic(synthetic_estate(50), time.time_ns()).requests(traces):
                file.write(len(request).to_bytes(4) + request)
        # A child of the small fork server does not inherit this process's peak memory.
        with ProcessPoolExecutor(1, get_context("forkserver"), max_tasks_per_child=1) as fresh:
            results.append(min(fresh.map(measured_ingest, [path] * 3)))
    (small_time, small_memory, small), (large_time, large_memory, large) = results
    detail = f"{small:,} and {large:,} spans"
    yield Figure("time for ten times the spans", large_time / small_time, at_most=11, detail=detail)
    detail = f"{large_memory / 1024:.0f} MiB"
    yield Figure("memory for ten times the spans", large_memory / small_memory, at_most=1.5, detail=detail)


def run():
    with tempfile.TemporaryDirectory() as folder:
        yield known_evidence(Path(folder))
        yield refresh(Path(folder))
        yield from scaling(Path(folder))
    yield against_bare_loop()

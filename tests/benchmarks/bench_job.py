"""The Flink job from Kafka to Kafka, at parallelism 1, and the delay of the whole streaming profile.

The release's job gets the same evidence, on a stack of its own that runs first.
Rates are read off a backlog: markers lie between its stretches, and a job says when it passes each.
"""

import json
import secrets
import tempfile
import time
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import NamedTuple

import httpx
import psutil

from kgraph_platform.demo.estates import Service
from kgraph_platform.demo.traffic import Traffic
from kgraph_platform.extraction.evidence import Series, encode_evidence, encode_labels
from kgraph_platform.stack.job import JobControl
from tests.benchmarks.measure import Figure
from tests.benchmarks.released import RELEASE, Released
from tests.e2e.profiles import REGISTRY, Profiles, calls
from tests.support.command import wait_for
from tests.support.stack import Stack

POINTS_PER_MESSAGE = 256
STEADY_SERIES = 10 * POINTS_PER_MESSAGE
ROUNDS_PER_STRETCH = 50
STRETCHES = 7
NEW_POINTS = 4 * POINTS_PER_MESSAGE
TURNS = 3
SERVICES = 200
CHECKPOINT_SECONDS = 2
HOUR_NS = 3_600 * 10**9


def point(client_pod, server_pod):
    labels = {"connection_type": "", "failed": "false"}
    for side, pod in (("client", client_pod), ("server", server_pod)):
        name = f"service-{pod % SERVICES:03}"
        own = {
            "service.version": "1.4.2",
            "service.instance.id": f"{name}-{pod:08}",
            "deployment.environment.name": "production",
            "telemetry.sdk.name": "opentelemetry",
            "telemetry.sdk.language": "go",
            "k8s.cluster.name": "north",
            "k8s.namespace.name": "shop",
            "k8s.deployment.name": name,
            "k8s.node.name": f"node-{pod % 20}",
            "k8s.pod.name": f"{name}-{pod:08}",
        }
        labels |= {side: name} | {f"{side}_{key}": value for key, value in own.items()}
    assert len(labels) == 24
    return Series("service_graph", encode_labels(labels))


def messages(points, time_ns):
    batches = (points[at : at + POINTS_PER_MESSAGE] for at in range(0, len(points), POINTS_PER_MESSAGE))
    return [message for batch in batches for message in encode_evidence(REGISTRY, batch, time_ns)]


class Backlog:
    def __init__(self, both):
        from kgraph_platform.kafka.admin import KafkaAdmin

        self._both, self.kafka = both, both.stack.kafka
        self._admin = KafkaAdmin(self.kafka)
        self.markers = 0

    def write(self, stretches):
        """Returns the key of the event that each marker will cause."""
        keys, evidence = [], []
        for stretch in ([], *stretches):
            self.markers += 1
            name = f"marker-{self.markers}"
            evidence += [*stretch, *calls((name, "markers"))]
            keys.append(f"service::{name}".encode())
        # One write, so that no stretch includes the time that a producer takes to connect.
        self._both.write(self.kafka.topics.evidence, evidence)
        return keys

    def ends(self, topic):
        return self._admin.end_offsets([topic])

    def values(self, topic, start, keys, wanted):
        from kgraph_platform.kafka.clients import Reader

        found, deadline = [], time.monotonic() + 600
        with Reader(self.kafka, "benchmark") as reader:
            reader.start_at(start)
            while len(found) < wanted:
                assert time.monotonic() < deadline, f"only {len(found)} of {wanted} markers reached {topic}"
                time.sleep(1)
                found += [each.value() for each in reader.read(1_000_000, 1) if each.key() in keys]
        return found

    def seconds(self, stretches, then=lambda: None):
        """What the real job takes for each stretch."""
        events = self.kafka.topics.events
        start = self.ends(events)
        keys = self.write(stretches)
        then()
        passed = [
            json.loads(each)["emitted_at_unix_ms"] for each in self.values(events, start, keys, len(keys))
        ]
        return [(after - before) / 1000 for before, after in pairwise(passed)]

    def elements(self):
        """So far each has had one event."""
        return sum(self.ends(self.kafka.topics.events).values())


def span_to_answer(stack):
    url, delays = f"http://127.0.0.1:{stack.variables['KGRAPH_RECEIVER_HTTP_PORT']}/v1/traces", []
    for number in range(9):
        estate = {f"caller-{number}": Service(calls=(f"callee-{number}",)), f"callee-{number}": Service()}
        (request,) = Traffic(estate, time.time_ns()).requests(1)
        time.sleep(number / 9)
        started = time.monotonic()
        httpx.post(
            url, content=request, headers={"Content-Type": "application/x-protobuf"}
        ).raise_for_status()
        wait_for(lambda: f"caller-{number} -> callee-{number}" in stack.kgraph.deps())  # noqa: B023
        delays.append(time.monotonic() - started)
    detail = f"median of {len(delays)}, worst {max(delays):.1f} s; the receiver flushes once a second"
    return Figure("from a span to its answer in `deps`", median(delays), "s", detail=detail)


def new_pods(backlog):
    """Evidence in which every point has two pods that no earlier stretch of this backlog had."""
    first = 2 * NEW_POINTS * (backlog.markers + 1)
    return messages([point(pod, pod + 1) for pod in range(first, first + 2 * NEW_POINTS, 2)], time.time_ns())


def known_series():
    return [point(number % 400, (number * 7 + number // 400 + 1) % 400) for number in range(STEADY_SERIES)]


class Measured(NamedTuple):
    new_points: float
    new_elements: float
    renewed_series: float
    elements: int
    checkpoint_bytes: float
    savepoint_bytes: float


def measure(both, backlog):
    """Each rate is the best of several turns, after one that warms the JVM up. Sizes are for one element."""
    new = []
    for _ in range(TURNS + 1):
        before = backlog.elements()
        (seconds,) = backlog.seconds([new_pods(backlog)])
        new.append((NEW_POINTS / seconds, (backlog.elements() - before) / seconds))
    # Each coalescing interval lets a series through once, so each of these renews every element.
    series, now_ns = known_series(), time.time_ns()
    rounds = [messages(series, now_ns - hours * HOUR_NS) for hours in range(TURNS + 1, 0, -1)]
    renewing = [backlog.seconds([evidence])[0] for evidence in rounds]

    time.sleep(2 * CHECKPOINT_SECONDS)
    on_disk, elements = both.status().checkpoint_bytes, backlog.elements()
    savepoint = Path(both.stack.run("job", "savepoint").strip().removeprefix("file:"))
    saved = sum(file.stat().st_size for file in savepoint.iterdir())
    return Measured(
        *max(new[1:]), STEADY_SERIES / min(renewing[1:]), elements, on_disk / elements, saved / elements
    )


def against_release(own, released):
    yield Figure(
        f"when every point has two new pods, against {RELEASE}",
        own.new_points / released.new_points,
        at_least=2,
        detail=f"{own.new_points:,.0f} and {released.new_points:,.0f} points/s; "
        f"{own.new_elements:,.0f} and {released.new_elements:,.0f} elements/s",
    )
    yield Figure(
        f"an interval's first round, which renews every element, against {RELEASE}",
        own.renewed_series / released.renewed_series,
        at_least=2,
        detail=f"{own.renewed_series:,.0f} and {released.renewed_series:,.0f} points/s",
    )
    yield Figure(
        f"state per element in a savepoint of {own.elements:,}, against {RELEASE}",
        own.savepoint_bytes / released.savepoint_bytes,
        detail=f"{own.savepoint_bytes:,.0f} and {released.savepoint_bytes:,.0f} bytes; "
        f"as RocksDB's files, {own.checkpoint_bytes:,.0f} and {released.checkpoint_bytes:,.0f}",
    )


def steady(both, backlog):
    stack, total = both.stack, STEADY_SERIES
    first_round = messages(known_series(), time.time_ns())
    stack.run("job", "stop")
    stretches = [first_round, *[first_round * ROUNDS_PER_STRETCH] * STRETCHES]
    taken = backlog.seconds(stretches, lambda: stack.run("job", "deploy"))
    stack.run("job", "stop")

    letters = backlog.kafka.topics.dead_letters
    with stack.settings() as settings, both.flink() as rest:
        spec = JobControl(settings).spec()
        program = ["-py", str(Path(__file__).with_name("decoding_job.py")), spec.to_argument()]
        start = backlog.ends(letters)
        rest.run_python(
            secrets.token_hex(16), ["-pyclientexec", spec.python, "-pyexec", spec.python, *program], {}, None
        )
    passed = map(float, backlog.values(letters, start, [b"marker"], backlog.markers)[-STRETCHES - 1 :])
    decoding = total * ROUNDS_PER_STRETCH / median(after - before for before, after in pairwise(passed))
    job = total * ROUNDS_PER_STRETCH / median(taken[-STRETCHES:])
    return Figure(
        "steady evidence, against a job that only decodes",
        job / decoding,
        at_least=0.4,
        detail=f"{job:,.0f} and {decoding:,.0f} points/s; medians of {STRETCHES} stretches",
    )


@contextmanager
def running(folder, **variables):
    own = {"KGRAPH_KAFKA_PARTITIONS": "1", "KGRAPH_FLINK_CHECKPOINT_INTERVAL": str(CHECKPOINT_SECONDS)}
    with Stack(folder, **own | variables).running("--no-gremlin") as stack:
        yield Profiles(stack)


@contextmanager
def kafka_to_kafka(both):
    """Suspends the indexer, which would only compete for the processor."""
    indexer = psutil.Process(both.stack.pid("indexer"))
    indexer.suspend()
    try:
        yield Backlog(both)
    finally:
        indexer.resume()


def run():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        code = Released(folder).code
        with running(folder / "released", PYTHONPATH=str(code)) as both, kafka_to_kafka(both) as backlog:
            released = measure(both, backlog)
        with running(folder / "own") as both:
            yield span_to_answer(both.stack)
            with kafka_to_kafka(both) as backlog:
                yield from against_release(measure(both, backlog), released)
                yield steady(both, backlog)

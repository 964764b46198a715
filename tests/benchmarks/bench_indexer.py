"""The indexer into SQLite, against the release and a consumer that only parses the same events."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from kgraph_platform.model.events import Event
from kgraph_platform.model.provenance import LIVE, Provenance
from tests.benchmarks.measure import Figure
from tests.benchmarks.released import CHECKOUT, RELEASE, Released
from tests.support.kafka import shared_broker
from tests.support.stores import calls, service, upsert

NODES = 25_000
EDGES_PER_NODE = 3
EVENTS = NODES * (1 + EDGES_PER_NODE)
ROUNDS = 5
SCRIPT = Path(__file__).with_name("indexing.py")


def events():
    """Each is a new element, so none is saved by keeping a batch's last event or by an equal hash."""
    provenance = Provenance(LIVE, "production").as_attributes()
    described = {"service.version": "1.4.2", "service.criticality": "high", **provenance}
    nodes = [service(f"service-{number * 7_919 % NODES}", **described) for number in range(NODES)]
    for number, node in enumerate(nodes):
        at_ms = 1_766_000_000_000 + number
        targets = (nodes[(number * 31 + step * 997) % NODES] for step in range(EDGES_PER_NODE))
        for element in (node, *(calls(node, target, **provenance) for target in targets)):
            yield upsert(element, at_ms, at_ms * 1_000_000)


def only_parse(kafka):
    from confluent_kafka import Consumer, TopicPartition

    started, started_cpu = time.perf_counter(), time.process_time()
    config = {"group.id": "parser", "enable.auto.commit": False, "fetch.queue.backoff.ms": 20}
    with closing(Consumer(kafka.client_config() | config | {"fetch.wait.max.ms": 100})) as consumer:
        consumer.assign(
            [TopicPartition(kafka.topics.events, number, 0) for number in range(kafka.partitions)]
        )
        left = EVENTS
        while left:
            for message in consumer.consume(min(left, 10_000), 1):
                Event.parse(message.value())
                left -= 1
    return time.perf_counter() - started, time.process_time() - started_cpu


def index(code, kafka):
    with tempfile.TemporaryDirectory() as home:
        settings = Path(home, "kgraph.toml")
        settings.write_text(f'[kafka]\nbootstrap_servers = "{kafka.servers}"\nprefix = "{kafka.prefix}"\n')
        variables = os.environ | {
            "KGRAPH_HOME": home,
            "KGRAPH_CONFIG": str(settings),
            "PYTHONPATH": str(code),
        }
        for arguments in (["-m", "kgraph_platform", "migrate"], [SCRIPT, str(EVENTS)]):
            done = subprocess.run(
                [sys.executable, *arguments], cwd=code, env=variables, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stderr
    return tuple(map(float, done.stdout.split()))


def run():
    kafka = shared_broker().settings()
    from kgraph_platform.kafka.admin import KafkaAdmin
    from kgraph_platform.kafka.clients import Writer

    KafkaAdmin(kafka).ensure_topics()
    Writer(kafka).write(kafka.topics.events, ((event.element_id, event.to_json()) for event in events()))
    with tempfile.TemporaryDirectory() as folder:
        released = Released(Path(folder))
        rounds = [
            (index(CHECKOUT, kafka), index(released.code, kafka), only_parse(kafka)) for _ in range(ROUNDS)
        ]
    (ours, ours_cpu), (earlier, earlier_cpu), (bare, bare_cpu) = (
        map(min, zip(*times, strict=True)) for times in zip(*rounds, strict=True)
    )
    yield Figure(
        f"time to index {EVENTS:,} new elements into SQLite, against {RELEASE}",
        ours / earlier,
        at_most=0.5,
        detail=f"{EVENTS / ours:,.0f} and {EVENTS / earlier:,.0f} events/s",
    )
    yield Figure("the same in CPU time", ours_cpu / earlier_cpu)
    yield Figure(
        "its rate against a consumer that only parses",
        bare / ours,
        at_least=0.25,
        detail=f"{EVENTS / bare:,.0f} events/s",
    )
    yield Figure("the same in CPU time", bare_cpu / ours_cpu)

"""The indexer into SQLite, against a consumer that only parses the same events."""

import itertools
import tempfile
import time
from contextlib import closing
from pathlib import Path

from kgraph_platform.model.events import parse_schema
from kgraph_platform.model.provenance import LIVE, Provenance
from kgraph_platform.registry.resolve import load_registry
from kgraph_platform.store.base import StoreSettings
from kgraph_platform.store.sqlite import SqliteStore
from tests.benchmarks.measure import Figure, best_seconds
from tests.support.kafka import shared_broker
from tests.support.stores import calls, service, upsert

NODES = 25_000
EDGES_PER_NODE = 3
EVENTS = NODES * (1 + EDGES_PER_NODE)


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


def noting_cpu(work, spent):
    def noted():
        started = time.process_time()
        work()
        spent.append(time.process_time() - started)

    return noted


def run():
    kafka = shared_broker().settings()
    from confluent_kafka import Consumer, TopicPartition

    from kgraph_platform.indexer.service import Indexer, IndexerSettings
    from kgraph_platform.kafka.admin import KafkaAdmin
    from kgraph_platform.kafka.clients import Writer

    KafkaAdmin(kafka).ensure_topics()
    Writer(kafka).write(kafka.topics.events, ((event.element_id, event.to_json()) for event in events()))

    def only_parse():
        config = {"group.id": "parser", "enable.auto.commit": False, "fetch.queue.backoff.ms": 20}
        with closing(Consumer(kafka.client_config() | config | {"fetch.wait.max.ms": 100})) as consumer:
            consumer.assign(
                [TopicPartition(kafka.topics.events, each, 0) for each in range(kafka.partitions)]
            )
            left = EVENTS
            while left:
                for message in consumer.consume(min(left, 10_000), 1):
                    parse_schema(message.value())
                    left -= 1

    with tempfile.TemporaryDirectory() as folder:
        paths = (Path(folder, f"{number}.db") for number in itertools.count())
        registry = load_registry()

        def index():
            store = SqliteStore(next(paths))
            store.migrate(registry)
            with closing(Indexer(lambda: store, kafka, IndexerSettings(), StoreSettings())) as indexer:
                while indexer.tally.counts["changes"] < EVENTS:
                    indexer.step()
                    assert indexer.state == "indexing", indexer.problem

        parsing_cpu, indexing_cpu = [], []
        parsing, indexing = best_seconds(
            noting_cpu(only_parse, parsing_cpu), noting_cpu(index, indexing_cpu), rounds=3
        )
    yield Figure(
        "indexer into SQLite, against a consumer that only parses",
        parsing / indexing,
        at_least=0.25,
        detail=f"{EVENTS / indexing:,.0f} and {EVENTS / parsing:,.0f} events/s, {EVENTS:,} new elements",
    )
    yield Figure("the same in CPU time", min(parsing_cpu) / min(indexing_cpu))

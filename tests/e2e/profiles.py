"""A running stack, beside an embedded graph that is given the same input and is never disturbed."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import mkdtemp
from threading import Event

from kgraph_platform.engines.embedded.engine import EmbeddedEngine
from kgraph_platform.extraction.evidence import Series, encode_evidence, encode_labels
from kgraph_platform.flink.observe import job_status
from kgraph_platform.flink.rest import FlinkRest
from kgraph_platform.flink.settings import FlinkSettings
from kgraph_platform.lifecycle.policy import LifecycleSettings
from kgraph_platform.registry.resolve import load_registry
from kgraph_platform.store.base import StoreSettings
from kgraph_platform.traces.files.inputs import TraceInputs
from kgraph_platform.traces.receiver.aggregator import Aggregator
from kgraph_platform.traces.receiver.settings import ReceiverSettings
from tests.support.command import Kgraph, wait_for

REGISTRY = load_registry()


def calls(*pairs, at_ns=None):
    """Evidence that each client has just called its server."""
    series = [
        Series("service_graph", encode_labels({"client": one, "server": other})) for one, other in pairs
    ]
    return list(encode_evidence(REGISTRY, series, at_ns or time.time_ns()))


def evidence_of(recording, stamp_ns):
    aggregator = Aggregator(REGISTRY, ReceiverSettings(), lambda: stamp_ns)
    for request in TraceInputs([recording]).requests(lambda _: None):
        aggregator.receive(request.encoded)
    return aggregator.flush(REGISTRY)


class Profiles:
    def __init__(self, stack):
        self.stack = stack
        self.new_reference()

    def new_reference(self):
        self.embedded = Kgraph(Path(mkdtemp(prefix="embedded-", dir=self.stack.folder)))
        (self.embedded.home / "profile").write_text("embedded")
        self.embed([])

    def embed(self, messages):
        path = self.embedded.home / "graph.db"
        with EmbeddedEngine(path, REGISTRY, LifecycleSettings(), StoreSettings()) as engine:
            engine.submit(messages)

    def write(self, topic, messages):
        from kgraph_platform.kafka.clients import Writer

        Writer(self.stack.kafka).write(topic, [(None, each) for each in messages])

    def submit(self, messages):
        self.write(self.stack.kafka.topics.evidence, messages)
        self.embed(messages)

    def command(self, *arguments):
        return self.stack.kgraph(*arguments), self.embedded(*arguments)

    def settle(self):
        """Returns when all that was written has reached the store."""
        from confluent_kafka import Producer

        from kgraph_platform.kafka.admin import KafkaAdmin

        kafka = self.stack.kafka
        admin, producer = KafkaAdmin(kafka), Producer(kafka.client_config())
        ends = admin.end_offsets([kafka.topics.evidence, kafka.topics.declarations])

        def is_committed():
            committed = admin.committed(kafka.job_group, ends)
            behind = [partition for partition, end in ends.items() if committed.get(partition, 0) < end]
            # Flink commits between polls, and only a record ends a poll early. It drops this one.
            for topic, partition in behind:
                producer.produce(topic, None, "wake", partition)
            producer.flush()
            return not behind

        wait_for(is_committed, 180)
        wait_for(lambda: not admin.indexer_lag(), 180)

    def assert_same_export(self):
        self.settle()
        streamed = self.stack.kgraph.export()
        assert streamed == self.embedded.export()
        return streamed

    def ids(self):
        with self.stack.store() as store:
            return {element.id for element in store.elements(with_waiting_edges=True)}

    def status(self):
        with self.stack.settings() as settings:
            return job_status(settings, seconds=30)

    def flink(self):
        with self.stack.settings() as settings:
            return FlinkRest(settings.section(FlinkSettings))

    def active_jobs(self):
        with self.flink() as rest:
            return [job.id for job in rest.jobs() if not job.has_ended]

    @contextmanager
    def streaming(self, next_messages, every=0.2):
        """Keeps writing evidence, also while the broker is away. Yields the list of what was written."""
        from kgraph_platform.kafka.clients import Writer

        kafka, written, stop = self.stack.kafka, [], Event()

        def stream():
            writer = Writer(kafka.model_copy(update={"timeout": 180}))
            while not stop.wait(every):
                messages = next_messages()
                writer.write(kafka.topics.evidence, [(None, each) for each in messages])
                written.extend(messages)

        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(stream)
            try:
                yield written
            finally:
                stop.set()
                running.result()

    @contextmanager
    def in_mid_stream(self, name):
        """Each service is seen only once, so whatever a disturbance loses stays lost."""
        numbers = count()

        def new_services():
            return calls(*((f"{name}-{next(numbers)}", f"{name}-hub") for _ in range(5)))

        written = []
        try:
            with self.streaming(new_services) as written:
                wait_for(lambda: any(f"{name}-hub" in each for each in self.ids()))
                yield
                so_far = len(written)
                wait_for(lambda: len(written) > so_far + 3, 180)
        finally:
            self.embed(written)

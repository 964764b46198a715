"""A stack under load, beside an embedded graph that is given the same input and is never disturbed."""

import random
import shutil
import time
from contextlib import ExitStack, contextmanager
from itertools import count

from kgraph_platform.engines.embedded.engine import EmbeddedEngine
from kgraph_platform.errors import KgraphError
from kgraph_platform.gremlin.client import connect
from kgraph_platform.lifecycle.policy import LifecycleSettings
from kgraph_platform.model.elements import Edge
from kgraph_platform.stack.health import part_reports
from kgraph_platform.store.base import StoreSettings
from kgraph_platform.traces.receiver.aggregator import Aggregator
from kgraph_platform.traces.receiver.settings import ReceiverSettings
from tests.e2e.profiles import REGISTRY, Profiles, calls
from tests.faults.load import Churn, repeating, send
from tests.support.command import wait_for

RECOVERY_SECONDS = 240
# With a grace period, what expires would depend on when each part last started.
VARIABLES = {"KGRAPH_LIFECYCLE_GRACE": "0s", "KGRAPH_FLINK_CHECKPOINT_INTERVAL": "2s"}


class Trial:
    """Pods and services are seen only for a moment, so whatever a fault loses stays lost."""

    def __init__(self, stack, seed):
        self.stack, self.dice = stack, random.Random(seed)
        self.both = Profiles(stack)
        self._traffic = Churn(services=20, lifetime=30, seed=seed)
        self._numbers = count()
        self._spans = Aggregator(REGISTRY, ReceiverSettings(), time.time_ns)
        self._unembedded = []
        self._reference = EmbeddedEngine(
            self.both.embedded.home / "graph.db", REGISTRY, LifecycleSettings(grace=0), StoreSettings()
        )

    def new_evidence(self):
        """Of services that nothing else will ever mention."""
        return calls(*((f"once-{next(self._numbers)}", "hub") for _ in range(3)))

    def expect(self, messages):
        self._unembedded += messages

    @contextmanager
    def under_load(self):
        """Spans to the receiver, and evidence to Kafka as from a Collector."""
        port = self.stack.variables["KGRAPH_RECEIVER_HTTP_PORT"]

        def spans(client):
            for request in self._traffic.requests(2):
                send(client, port, request)
                self._spans.receive(request)
            self.expect(self._spans.flush(REGISTRY))

        with repeating(spans, every=0.5), self.writing_evidence():
            yield

    @contextmanager
    def writing_evidence(self):
        with self.both.streaming(self.new_evidence) as written:
            yield
        self.expect(written)

    @contextmanager
    def importing(self):
        """An import replaces the one before it, so the fault also meets retractions and deletes."""
        folder = self.stack.folder.parent / "import"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        estate = Churn(services=self.dice.randrange(30, 60), lifetime=10**6, seed=self.dice.random())
        for number, request in enumerate(estate.requests(10)):
            (folder / f"{number}.bin").write_bytes(request)
        command = ("ingest", folder, "--source", "import")
        with ExitStack() as leaving:
            process = leaving.enter_context(self.stack.spawn(*command))
            leaving.callback(process.kill)
            yield
            if not has_succeeded(process):
                self.stack.run(*command)
        self.both.embedded(*command)

    def ask_status(self):
        """Whatever is wrong, `status` must come back and say something."""
        with self.stack.spawn("status") as process:
            try:
                has_succeeded(process)
            finally:
                process.kill()

    def await_recovery(self):
        """A part may still look well before its fault is noticed, so something new must get through too."""
        name = f"probe-{next(self._numbers)}"
        self._await(self._unhealthy_parts)
        self.send_calls(name)
        self._await(lambda: f"service::{name}" not in self.both.ids() and f"{name} is not in the store")
        self._await(self._unhealthy_parts)

    def send_calls(self, *callers):
        messages = calls(*((caller, "hub") for caller in callers))
        self.both.write(self.stack.kafka.topics.evidence, messages)
        self.expect(messages)

    def await_same_ids(self):
        self._await(lambda: [fault for fault in self._differences() if " different, " not in fault])

    def await_same_graph(self):
        # Nothing expires without evidence, so a little keeps coming.
        self._await(lambda: self.send_calls("steady") or self._differences())
        self.both.settle()
        assert not self._differences()
        self._await(self._gremlin_differences)

    def _await(self, faults):
        last = None

        def is_right():
            nonlocal last
            try:
                last = faults()
            except KgraphError as error:
                last = error
            time.sleep(bool(last))
            return not last

        try:
            wait_for(is_right, RECOVERY_SECONDS)
        except AssertionError as error:
            raise AssertionError(f"{error}: {last}") from None

    def _unhealthy_parts(self):
        with self.stack.settings() as settings:
            return [report for report in part_reports(settings) if report.state != "up"]

    def _differences(self):
        messages, self._unembedded = self._unembedded, []
        self._reference.submit(messages)
        expected = {each.id: each for each in self._reference.store.elements()}
        with self.stack.store() as store, store.reading():
            found = {each.id: each for each in store.elements(with_waiting_edges=True)}
        edges = [each for each in found.values() if isinstance(each, Edge)]
        faults = {
            "missing": expected.keys() - found.keys(),
            "extra": found.keys() - expected.keys(),
            "different": {each for each in found.keys() & expected.keys() if found[each] != expected[each]},
            "dangling": {each.id for each in edges if not {each.source_id, each.target_id} <= found.keys()},
        }
        self.size = len(found)
        return [f"{len(ids)} {fault}, such as {min(ids)}" for fault, ids in faults.items() if ids]

    def _gremlin_differences(self):
        with self.stack.settings(), connect() as graph:
            replicated = {*graph.g.V().values("element_id"), *graph.g.E().values("element_id")}
        differing = replicated ^ self.both.ids()
        return differing and f"Gremlin and the store differ in {len(differing)}, such as {min(differing)}"


def has_succeeded(process):
    """A command may fail during a fault, but only with a message of its own."""
    output = process.communicate(timeout=RECOVERY_SECONDS)[0]
    assert process.returncode in (0, 1) and "Traceback" not in output, f"exit {process.returncode}: {output}"
    return process.returncode == 0

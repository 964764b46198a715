# ruff: noqa: E402
"""The replica equals the store, whatever happens to the store."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from kgraph_platform.demo.estates import SHOP
from kgraph_platform.demo.traffic import Traffic
from kgraph_platform.engines.embedded.engine import EmbeddedEngine
from kgraph_platform.lifecycle.policy import LifecycleSettings
from kgraph_platform.model.elements import Node, node_id
from kgraph_platform.store.base import SOURCE_RECORDS, StoreSettings
from kgraph_platform.store.sqlite import SqliteStore
from kgraph_platform.traces.receiver.aggregator import Aggregator
from kgraph_platform.traces.receiver.settings import ReceiverSettings
from tests.support.command import Kgraph, wait_for
from tests.support.gremlin import await_equal, calls, need_gremlin, served_elements, service, write
from tests.support.needs import need_data, needs

need_gremlin()

from gremlin_python.process.traversal import TextP

from kgraph_platform.gremlin.client import connect
from kgraph_platform.gremlin.errors import StoppedError, UnavailableError

pytestmark = pytest.mark.slow

RECORDINGS = [
    "hotrod-otlp",
    "otel-demo-1.11-cart-outage",
    "otel-demo-2.0-checkout",
    "otel-demo-2.1.3-kafka-links",
]
HOUR_NS = 3600 * 10**9


@needs(need_data, "traces")
def test_it_equals_the_export_after_each_recording(live):
    kgraph = Kgraph(live.home)
    sizes = [0]
    for name in RECORDINGS:
        kgraph("ingest", need_data(f"traces/{name}"))
        exported = kgraph.export()
        wait_for(lambda: served_elements(live.graph) == exported)  # noqa: B023
        assert len(exported) > sizes[-1]
        sizes.append(len(exported))
    for source in live.store.records(SOURCE_RECORDS):
        kgraph("forget", source)
    wait_for(lambda: served_elements(live.graph) == [])


@needs(need_data, "traces")
def test_it_equals_the_export_after_expiry(live, registry):
    now_ns = time.time_ns()
    lifecycle = LifecycleSettings(expiry="plain")
    aggregator = Aggregator(registry, ReceiverSettings(), lambda: now_ns)
    sizes = []
    with EmbeddedEngine(
        live.home / "graph.db", registry, lifecycle, StoreSettings(), lambda: now_ns
    ) as engine:
        for still_running in (SHOP, {"mailer": SHOP["mailer"]}, {}):
            for request in Traffic(still_running, now_ns).requests(5):
                aggregator.receive(request)
            engine.submit(aggregator.flush(registry))
            exported = Kgraph(live.home).export()
            wait_for(lambda: served_elements(live.graph) == exported)  # noqa: B023
            sizes.append(len(exported))
            now_ns += 25 * HOUR_NS
    assert sizes[0] > sizes[1] > sizes[2] == 0


def test_an_edge_waits_for_its_endpoints(live):
    def edges():
        return live.graph.g.E().count().next()

    live.write(calls("a", "b"), calls("a", "a"), service("b"))
    assert edges() == 0
    live.write(service("a"))
    assert edges() == 2
    live.write(deleting=[service("a")])
    live.write(calls("a", "b", changed=True), service("c"), deleting=[calls("a", "a")])
    assert edges() == 0
    live.write(service("a"))
    assert [edge.attributes for edge in live.graph.g.E()] == [{"changed": True}]


def test_any_order_of_changes_gives_the_stored_graph(live):
    dice, names = random.Random(5), "abcd"
    for _ in range(25):
        some = [service(name, version=dice.randrange(3)) for name in dice.sample(names, 2)]
        some += [calls(*dice.choices(names, k=2), version=dice.randrange(3)) for _ in range(5)]
        dice.shuffle(some)
        live.write(*some[:4], deleting=some[4:])


def test_the_indexes_follow(live):
    def found(key, value):
        return live.graph.g.V().has(key, value).id_().to_list()

    process = Node(node_id("process", ["host", 7]), "process", {"process.pid": 7})
    live.write(service("a", **{"service.criticality": "high"}), process)
    assert found("service_name", "a") == found("service_criticality", "high") == ["service::a"]
    assert live.graph.query("g.V().has('process_pid', 7L).count()") == [1]
    live.write(service("a"))
    assert (found("service_name", "a"), found("service_criticality", "high")) == (["service::a"], [])
    live.write(deleting=[service("a")])
    assert found("service_name", "a") == found("element_id", "service::a") == []


def test_a_traversal_sees_whole_batches_and_never_fails(live):
    size, rounds = 1_000, 8

    def generation(number):
        names = [f"{number}-{index}" for index in range(size)]
        return [*(service(name, round=number) for name in names), *(calls(names[0], name) for name in names)]

    def read(seen):
        with connect(live.server.settings.local_url) as graph:
            while not is_over.wait(0.005):
                (counts,) = graph.query("g.V().out().values('attributes').select('round').groupCount()")
                assert list(counts.values()) == [size]
                seen.update(counts)

    def wait_until_both_see(number):
        wait_for(lambda: all(number in seen for seen in seen_by_each) or any(each.done() for each in readers))

    live.write(*generation(0))
    is_over, seen_by_each = threading.Event(), [set(), set()]
    with ThreadPoolExecutor(2) as pool:
        readers = [pool.submit(read, seen) for seen in seen_by_each]
        try:
            wait_until_both_see(0)
            for number in range(1, rounds + 1):
                write(live.store, *generation(number), deleting=generation(number - 1))
            wait_until_both_see(rounds)
        finally:
            is_over.set()
    assert [reader.exception() for reader in readers] == [None, None]


def test_a_slow_traversal_holds_up_neither_readers_nor_the_next_change(live):
    slow = connect(live.server.settings.local_url, timeout=3, retry_for=0)
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(slow.query, "g.inject(1).repeat(identity())")
        time.sleep(0.3)
        live.write(service("a"))
        assert isinstance(running.exception(), UnavailableError)
    # Its client has left, so it is stopped long before its time limit, and frees the other copy.
    write(live.store, service("b"))
    wait_for(lambda: live.graph.g.V().count().next() == 2, live.server.settings.time_limit / 2)


@pytest.mark.parametrize(
    "text",
    [
        f"g.inject('{'a' * 40_000}').repeat(concat('b').aggregate('all'))",
        "g.inject('ab').repeat(concat(identity())).times(40)",
    ],
    ids=["little by little", "at once"],
)
def test_a_traversal_that_fills_the_memory_is_stopped(live, text):
    jvm = live.server.jvm
    with pytest.raises(StoppedError, match=r"gremlin\.memory"):
        live.graph.query(text)
    live.write(service("a"))
    assert live.server.jvm is jvm


def test_a_traversal_that_cannot_be_interrupted_costs_a_new_jvm(live):
    live.write(service("a" * 60))
    jvm = live.server.jvm
    hurried = live.graph.g.with_("evaluationTimeout", 200)
    with pytest.raises(StoppedError):
        hurried.V().has("service_name", TextP.regex(r"(.*a){30}\1b")).to_list()
    assert live.graph.g.V().count().next() == 1
    wait_for(lambda: live.server.jvm is not jvm)
    live.write(service("b"))


def test_it_reloads_when_the_log_has_passed_it(live):
    live.write(service("a"))
    with live.store.database.writing():
        write(live.store, service("b"), deleting=[service("a")])
        write(live.store, service("c"))
        live.store.trim_log(before_ms=0, max_entries=1)
    await_equal(live.graph, live.store)


def test_it_reloads_when_the_epoch_changes(live):
    live.write(service("a"), service("b"), calls("a", "b"))
    live.store.reset()
    live.write(service("c"), service("d"), service("e"), service("f"))


def test_it_finds_a_data_folder_that_was_made_anew(live, registry):
    live.write(service("a"))
    for file in live.home.glob("graph.db*"):
        file.unlink()
    with SqliteStore(live.home / "graph.db") as store:
        store.migrate(registry)
        write(store, service("b"))
        await_equal(live.graph, store)

"""The indexer between a real broker and each store."""
# ruff: noqa: E402

import json
import subprocess
from contextlib import ExitStack, closing
from dataclasses import replace

import pytest

from tests.support.needs import need_module

need_module("confluent_kafka", "streaming")

from kgraph_platform.engines.profile import open_store
from kgraph_platform.engines.streaming.position import Position
from kgraph_platform.engines.streaming.records import DeadLetter, RecordUpdate
from kgraph_platform.indexer.rebuild import reset_graph
from kgraph_platform.indexer.service import Indexer, IndexerSettings
from kgraph_platform.kafka.admin import KafkaAdmin
from kgraph_platform.kafka.clients import Writer
from kgraph_platform.model.elements import Node
from kgraph_platform.settings import Settings
from kgraph_platform.store.base import StoreSettings, StoreUnavailableError
from kgraph_platform.store.sqlite import SqliteStore
from tests.support import kafka as kafkas
from tests.support import stores
from tests.support.command import wait_for
from tests.support.stores import SOURCE_RECORD, STATUS_RECORD, by_id, calls, delete, extended, service, upsert

pytestmark = pytest.mark.slow
on_sqlite = pytest.mark.parametrize("connect", ["sqlite"], indirect=True)

WEB, CART, DB = map(service, ("web", "cart", "db"))
GADGET = Node("gadget::x", "gadget", {})


@pytest.fixture
def send(kafka):
    writer = Writer(kafka)

    def send(*events):
        records = [each if isinstance(each, tuple) else (each.element_id, each.to_json()) for each in events]
        writer.write(kafka.topics.events, records)

    return send


@pytest.fixture
def start(kafka, store, connect):
    with ExitStack() as started:
        yield lambda kafka=kafka, **own: started.enter_context(
            closing(Indexer(connect, kafka, IndexerSettings(**own), StoreSettings()))
        )


def step_until(indexer, condition):
    wait_for(lambda: indexer.step() or condition())


def step_until_graph(indexer, store, *elements):
    step_until(indexer, lambda: indexer.is_caught_up and list(store.elements()) == by_id(*elements))


def test_events_tombstones_and_records_reach_the_store(kafka, store, send, start):
    newer = service("web", v=2)
    send(upsert(calls(WEB, CART)), upsert(WEB), upsert(CART), upsert(DB), upsert(newer))
    status = RecordUpdate(kind="status", name="lifecycle", record=STATUS_RECORD)
    Writer(kafka).write(kafka.topics.records, [(status.key, status.to_json())])
    indexer = start()
    step_until_graph(indexer, store, newer, CART, DB, calls(WEB, CART))
    assert store.record("status", "lifecycle").items() >= STATUS_RECORD.items()
    # Of the second delete, compaction has left only the tombstone.
    send(delete(CART), (CART.id, None), (DB.id, None), ("service::never", None))
    step_until_graph(indexer, store, newer)
    step_until(indexer, lambda: KafkaAdmin(kafka).indexer_lag() == 0)
    assert sorted(each.element_id for each in store.changes_since(0) if not each.after) == [CART.id, DB.id]


@on_sqlite
def test_bad_records_become_dead_letters_and_stop_nothing(kafka, store, send, start):
    good = json.loads(upsert(WEB).to_json())
    bad = {
        b"\xff\x00": "JSON is malformed",
        b"": "truncated",
        json.dumps(good | {"schema_version": "2.0"}).encode(): "schema_version",
        json.dumps(good | {"schema_version": "4.0"}).encode(): "Upgrade kgraph",
        json.dumps(good | {"element": None}).encode(): "must carry its element",
        upsert(CART).to_json(): "key is not its element_id",
    }
    send(upsert(WEB), *((WEB.id, value) for value in bad), (b"\xff", None), upsert(DB))
    indexer = start()
    step_until_graph(indexer, store, WEB, DB)
    letters = [DeadLetter.parse(value) for _, value in kafkas.read_topic(kafka, kafka.topics.dead_letters)]
    assert [each.payload for each in letters] == list(bad)
    assert all(bad[each.payload] in each.reason and each.offset for each in letters)
    step_until(indexer, lambda: store.record("status", "indexer")["counters"].get("dead_letters") == len(bad))


@pytest.mark.parametrize("connect", ["arango_double"], indirect=True)
def test_a_store_that_is_down_is_waited_out_and_no_offset_moves(kafka, store, double, send, start):
    send(upsert(WEB), upsert(CART), upsert(calls(WEB, CART)))
    indexer, admin = start(), KafkaAdmin(kafka)
    double.is_down = True
    step_until(indexer, lambda: indexer.state == "waiting")
    double.is_down = False

    def fail_once_nodes_are_written():
        if double.databases["kgraph"].collections["service"].documents:
            double.is_down = True

    double.after_write = fail_once_nodes_are_written
    step_until(indexer, lambda: double.is_down)
    assert (indexer.state, admin.indexer_lag()) == ("waiting", 3)
    double.is_down, double.after_write = False, lambda: None
    step_until_graph(indexer, store, WEB, CART, calls(WEB, CART))
    step_until(indexer, lambda: admin.indexer_lag() == 0)
    assert store.log_position().head == 3


def test_an_unknown_type_pauses_until_the_migration(kafka, store, registry, send, start):
    send(upsert(GADGET), upsert(WEB))
    indexer = start()
    step_until(indexer, lambda: store.records("status").get("indexer", {}).get("state") == "needs_migration")
    assert "'gadget'" in indexer.problem and KafkaAdmin(kafka).indexer_lag() > 0
    store.migrate(extended(registry, ["gadget"]))
    step_until_graph(indexer, store, WEB, GADGET)
    assert kafkas.read_topic(kafka, kafka.topics.dead_letters) == []


@on_sqlite
def test_an_element_of_a_removed_type_that_was_deleted_later_does_not_pause_it(store, send, start):
    send(upsert(GADGET), upsert(WEB), delete(GADGET))
    step_until_graph(start(batch_size=1), store, WEB)


@on_sqlite
def test_what_is_read_while_a_write_fails_is_kept_with_the_failed_batch(store, send, start, monkeypatch):
    newer = service("web", v=2)
    send(upsert(WEB), upsert(CART), upsert(newer), upsert(DB))
    indexer, apply = start(batch_size=2), SqliteStore.apply

    def fail_after_more_was_read(self, events):
        monkeypatch.setattr(SqliteStore, "apply", apply)
        wait_for(lambda: indexer.tally.counts["events"] > len(events))
        raise StoreUnavailableError("full")

    monkeypatch.setattr(SqliteStore, "apply", fail_after_more_was_read)
    step_until(indexer, lambda: indexer.state == "waiting")
    assert not any(Position.read(store).offsets.values())
    step_until_graph(indexer, store, newer, CART, DB)
    assert indexer.tally.counts["events"] == 4


def test_a_second_indexer_stands_by_and_resumes_where_the_first_stopped(kafka, store, connect, send, start):
    second = start()
    with closing(Indexer(connect, kafka, IndexerSettings(), StoreSettings())) as first:
        send(upsert(WEB))
        step_until_graph(first, store, WEB)
        send(upsert(CART))
        second.step()
        assert (second.state, list(store.elements())) == ("standby", [WEB])
    assert store.record("status", "indexer")["running"] is False
    assert store.record("status", "indexer")["last_event_at_unix_ms"]
    step_until_graph(second, store, WEB, CART)
    assert second.tally.counts["events"] == 1


@on_sqlite
@pytest.mark.parametrize(
    ("days", "has_unread", "warns"), [(8, True, True), (6, True, False), (8, False, False)]
)
def test_an_absence_longer_than_tombstones_are_kept_asks_for_a_rebuild(
    store, send, start, days, has_unread, warns
):
    indexer = start()
    send(upsert(WEB))
    step_until_graph(indexer, store, WEB)
    position = Position.read(store)
    replace(position, caught_up_at_unix_ms=position.caught_up_at_unix_ms - days * 86_400_000).write(store)
    unread = [CART] * has_unread
    send(*map(upsert, unread))
    step_until_graph(indexer, store, WEB, *unread)
    assert ("keeps deletes for only 7d" in str(indexer.problem)) == bool(Position.read(store).gap) == warns


@on_sqlite
def test_a_topic_that_was_made_anew_asks_for_a_rebuild(kafka, store, send, start):
    indexer = start()
    send(upsert(WEB))
    step_until_graph(indexer, store, WEB)
    KafkaAdmin(kafka).reset_events()
    Writer(kafka).write(kafka.topics.events, [(CART.id, upsert(CART).to_json())])
    step_until(indexer, lambda: indexer.problem and CART in list(store.elements()))
    assert "no longer the one" in indexer.problem and "kgraph rebuild" in indexer.problem


@pytest.fixture(params=["sqlite", "arango_double", "arango_server"])
def streaming(request, kgraph, kafka, monkeypatch):
    """The command, pointed at the broker and at a migrated store."""
    kgraph.variables |= kafkas.variables_of(kafka)
    if request.param != "sqlite":
        kgraph.variables |= stores.variables_of(request.getfixturevalue(request.param))
    for name, value in kgraph.variables.items():
        monkeypatch.setenv(name, value)
    kgraph("migrate")
    return kgraph


@pytest.fixture
def spawn(streaming):
    processes = []

    def spawn():
        processes.append(streaming.spawn("indexer", stderr=subprocess.PIPE, text=True))
        return processes[-1]

    yield spawn
    for process in processes:
        process.kill()
        print(process.communicate()[1])


def stored(read=lambda store: list(store.elements())):
    with open_store(Settings.load()) as store:
        return read(store)


def lose_store(home):
    for file in home.glob("graph.db*"):
        file.unlink()
    with open_store(Settings.load(), "migrator") as store:
        if hasattr(store.database, "named"):
            store.database.named("_system").delete_database(store.database.settings.database)


@pytest.mark.parametrize("is_running", [False, True])
def test_rebuild_restores_a_lost_store_and_clears_a_wrong_one(streaming, kafka, send, spawn, is_running):
    graph = by_id(WEB, CART, calls(WEB, CART))
    source = RecordUpdate(kind="source", name="shop", record=SOURCE_RECORD)
    Writer(kafka).write(kafka.topics.records, [(source.key, source.to_json())])
    send(upsert(DB), *map(upsert, graph), delete(DB), (DB.id, None))
    if is_running:
        spawn()
        wait_for(lambda: stored() == graph)
    lose_store(streaming.home)
    assert "3 elements" in streaming("rebuild").stdout
    assert stored() == graph
    epoch = stored(lambda store: store.log_position().epoch)
    stored(lambda store: (store.apply([upsert(service("ghost"))]), store.put_record("source", "ghost", {})))
    streaming("rebuild")
    assert (stored(), stored(lambda store: store.records("source"))) == (graph, {"shop": SOURCE_RECORD})
    assert stored(lambda store: store.log_position().epoch) != epoch
    if is_running:
        send(upsert(DB))
        wait_for(lambda: DB in stored())


@pytest.mark.parametrize("streaming", ["sqlite"], indirect=True)
def test_rebuild_does_not_erase_a_graph_that_kafka_lacks(streaming):
    stored(lambda store: store.apply([upsert(WEB)]))
    assert "is empty" in streaming("rebuild", exit_code=1).stderr
    assert stored() == [WEB]
    assert "0 elements" in streaming("rebuild", "--even-if-empty").stdout


@pytest.mark.parametrize("streaming", ["sqlite"], indirect=True)
def test_a_running_indexer_follows_a_reset_of_the_graph(kafka, send, spawn):
    spawn()
    send(upsert(WEB), upsert(DB))
    wait_for(lambda: len(stored()) == 2)
    reset_graph(Settings.load())
    assert stored() == []
    Writer(kafka).write(kafka.topics.events, [(CART.id, upsert(CART).to_json())])
    wait_for(lambda: stored() == [CART])
    assert stored(Position.read).gap is None


@pytest.mark.parametrize("streaming", ["sqlite"], indirect=True)
def test_killing_the_indexer_and_the_broker_loses_and_repeats_nothing(streaming, broker, send, spawn):
    streaming.variables["KGRAPH_INDEXER_BATCH_SIZE"] = "20"
    nodes = [service(str(number)) for number in range(6_000)]
    send(*map(upsert, nodes))
    first = spawn()
    wait_for(lambda: stored(lambda store: store.counts()))
    first.kill()
    second = spawn()
    wait_for(
        lambda: stored(lambda store: store.records("status").get("indexer", {}).get("pid")) == second.pid
    )
    broker.kill()
    try:
        wait_for(lambda: stored(lambda store: store.record("status", "indexer")["state"]) == "waiting")
    finally:
        broker.start()
    send(*map(delete, nodes[:100]))
    wait_for(lambda: stored() == by_id(*nodes[100:]))
    assert stored(lambda store: store.log_position().head) == 6_100
    second.terminate()
    assert second.wait(30) == 0
    assert stored(lambda store: store.records("lease")) == {}

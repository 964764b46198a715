"""Streaming backups from a real broker and each store. tests/e2e/test_streaming.py restores them."""
# ruff: noqa: E402

from contextlib import closing
from zipfile import ZipFile

import pytest

from tests.support.needs import need_module

need_module("confluent_kafka", "streaming")

from kgraph_platform.engines.streaming.records import Declaration, RecordUpdate
from kgraph_platform.flink.deployment import Deployment
from kgraph_platform.indexer.service import Indexer, IndexerSettings
from kgraph_platform.kafka.admin import KafkaAdmin
from kgraph_platform.kafka.clients import Writer
from kgraph_platform.model.contributions import Contribution, Sighting
from kgraph_platform.model.events import Event
from kgraph_platform.store.base import StoreSettings
from kgraph_platform.store.lease import Lease
from tests.support import kafka as kafkas
from tests.support import stores
from tests.support.command import Kgraph, wait_for
from tests.support.stores import calls, delete, service, upsert

pytestmark = pytest.mark.slow

WEB, CART, GONE = map(service, ("web", "cart", "gone"))
DECLARED = Declaration.upsert(Sighting(Contribution(WEB, "shop", None), 0), "digest")


@pytest.fixture
def filled(kafka, store, connect, tmp_path, monkeypatch):
    """The command, for topics as a job would have left them, and the store that follows from those."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "profile").write_text("streaming")
    write, topics = Writer(kafka).write, kafka.topics
    events = [upsert(each, 2**42, 7) for each in (WEB, CART, GONE, calls(WEB, CART))] + [delete(GONE)]
    write(topics.events, [(each.element_id, each.to_json()) for each in events] + [(WEB.id, b"garbage")])
    retracted = Declaration.retract("shop", GONE.id)
    write(
        topics.declarations, [(each.key, each.to_json()) for each in (DECLARED, retracted)] + [("wake", None)]
    )
    updates = [
        RecordUpdate(kind="source", name="shop", record=stores.SOURCE_RECORD),
        RecordUpdate(kind="source", name="forgotten", record=None),
    ]
    write(topics.records, [(each.key, each.to_json()) for each in updates])
    with closing(Indexer(connect, kafka, IndexerSettings(), StoreSettings())) as indexer:
        wait_for(lambda: indexer.step() or indexer.is_caught_up)
    arango = getattr(store.database, "settings", None)
    return Kgraph(tmp_path, **kafkas.variables_of(kafka), **(stores.variables_of(arango) if arango else {}))


def test_it_holds_the_last_of_each_key_and_the_log(filled, store, tmp_path):
    told = filled.json("backup", "kgraph.zip")
    assert (told["profile"], told["elements"], told["sources"]) == ("streaming", 3, ["shop"])
    with ZipFile("kgraph.zip") as archive:
        lines = {
            name: archive.read(f"{name}.jsonl").splitlines() for name in ("events", "declarations", "changes")
        }
    events = sorted(map(Event.parse, lines["events"]), key=lambda each: each.element_id)
    assert [each.element for each in events] == list(store.elements())
    assert {each.first_seen_unix_nano for each in events} == {7}
    assert list(map(Declaration.parse, lines["declarations"])) == [DECLARED]
    assert len(lines["changes"]) == len(list(store.changes_since(0))) >= 3

    fresh = Kgraph(tmp_path / "fresh")
    assert fresh.json("restore", "kgraph.zip", "--verify") == told
    assert "kgraph up --no-job" in fresh("restore", "kgraph.zip", exit_code=1).stderr
    assert "--replace" in filled("restore", "kgraph.zip", exit_code=1).stderr
    assert "running indexer" in filled("restore", "kgraph.zip", "--replace", exit_code=1).stderr
    assert store.counts()


@pytest.mark.parametrize("connect", ["sqlite"], indirect=True)
def test_none_is_taken_that_would_be_wrong(filled, kafka, store, tmp_path):
    filled.variables["KGRAPH_KAFKA_PUBLISH_TIMEOUT"] = "0.3"
    (publishing := Lease(store, "publish shop")).acquire()
    assert "being published" in filled("backup", "kgraph.zip", exit_code=1).stderr
    publishing.release()
    del filled.variables["KGRAPH_KAFKA_PUBLISH_TIMEOUT"]

    Deployment(wanted="dropped").write(store)
    assert "being restored or dropped" in filled("backup", "kgraph.zip", exit_code=1).stderr
    Deployment().write(store)

    with KafkaAdmin(kafka) as admin:
        admin.recreate([kafka.topics.events])
    assert "restore an earlier backup" in filled("backup", "kgraph.zip", exit_code=1).stderr
    assert not (tmp_path / "kgraph.zip").exists()


def test_a_store_takes_another_history_and_goes_on_from_it(store):
    store.apply([upsert(WEB, 1_000), upsert(GONE, 1_000)])
    store.apply([delete(GONE, 2_000), upsert(service("web", version=1.0), 3_000)])
    history = list(store.changes_since(0))
    store.reset()
    store.apply([upsert(WEB, 9_000)])
    store.replace_log(iter(history), 500)
    store.apply([upsert(CART, 10_000)])

    position = store.log_position()
    log = store.changes_after(position.trimmed_through, 100)
    assert [each[1:] for each in log] == [*(each[1:] for each in history), (10_000, CART.id, None, CART)]
    assert (position.complete_since_ms, position.head) == (500, log[-1].sequence)
    assert list(store.elements()) == [CART, WEB]

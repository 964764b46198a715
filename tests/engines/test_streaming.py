"""The streaming engine with a real broker and indexer. A thread plays the job; tests/e2e has the real one."""

import threading
import time
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from kgraph_platform.engines import profile
from kgraph_platform.engines.embedded.state import SqliteState
from kgraph_platform.engines.streaming.records import DeadLetter, Declaration
from kgraph_platform.errors import KgraphError
from kgraph_platform.lifecycle.merge import Lifecycle
from kgraph_platform.lifecycle.policy import LifecycleSettings, Policy
from kgraph_platform.model.contributions import Publication, Statement
from kgraph_platform.model.elements import Node
from kgraph_platform.model.provenance import Provenance, Source
from kgraph_platform.model.tally import Tally
from kgraph_platform.settings import Settings
from kgraph_platform.store.database import Database
from kgraph_platform.store.lease import Lease
from tests.support.command import wait_for
from tests.support.kafka import read_topic
from tests.support.stores import calls, service

pytestmark = pytest.mark.slow

WEB, CART, DB = map(service, ("web", "cart", "db"))


def publication(name, *elements):
    source = Source(name, "crawl")
    provenance = Provenance(source).as_attributes()
    statements = {each.id: Statement(each.with_attributes(each.attributes | provenance)) for each in elements}
    return Publication(source, [name], statements)


@pytest.fixture
def settings(tmp_path, kafka):
    table = {"bootstrap_servers": kafka.servers, "prefix": kafka.prefix}
    settings = Settings(tmp_path / "home", tables={"kafka": table})
    profile.migrate_store(settings)
    return settings


@pytest.fixture
def impatient(settings):
    with profile.open_engine(
        replace(settings, tables={"kafka": settings.tables["kafka"] | {"publish_timeout": 1}})
    ) as engine:
        yield engine


@contextmanager
def running(work):
    stop = threading.Event()
    thread = threading.Thread(target=work, args=(stop,))
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


@pytest.fixture
def job(kafka, registry):
    from kgraph_platform.kafka.clients import Reader, Writer

    lifecycle = Lifecycle(Policy.of(LifecycleSettings(), registry), Tally())
    state = SqliteState(Database(Path(":memory:")))

    def event_of(declaration):
        with state.batch([declaration.element_id]) as states:
            element = states[declaration.element_id]
            if declaration.sighting:
                return lifecycle.observe(element, declaration.sighting, time.time_ns())
            return lifecycle.retract(element, declaration.source, time.time_ns())

    def work(stop):
        with Reader(kafka, kafka.job_group) as reader, Writer(kafka) as writer:
            reader.start_at({(kafka.topics.declarations, 0): 0})
            while not stop.is_set():
                values = [each.value() for each in reader.read(1_000, 0.1)]
                events = [event_of(Declaration.parse(value)) for value in values if value]
                writer.write(
                    kafka.topics.events, [(each.element_id, each.to_json()) for each in events if each]
                )
                reader.commit(reader.offsets)

    return running(work)


@pytest.fixture
def indexer(settings):
    from kgraph_platform.indexer.service import Indexer

    def work(stop):
        with closing(Indexer.of(settings)) as started:
            started.run(stop)

    return running(work)


def test_each_publication_is_visible_on_return_and_equals_the_embedded_one(settings, job, indexer, tmp_path):
    steps = [
        lambda engine: engine.publish(publication("shop", WEB, CART, calls(WEB, CART))),
        lambda engine: engine.publish(publication("shop 2", WEB, DB)),
        lambda engine: engine.publish(publication("shop 2", WEB, DB)),
        lambda engine: engine.publish(publication("shop", service("web", v=2))),
        lambda engine: engine.forget("shop 2"),
        lambda engine: engine.publish(publication("shop", CART)),
        lambda engine: engine.forget("never published"),
    ]

    def after(step, engine):
        published = step(engine)
        sources = {name: record["elements"] for name, record in engine.store.records("source").items()}
        return published, list(engine.store.elements()), sources

    embedded = profile.open_engine(Settings(tmp_path / "embedded"))
    with job, indexer, embedded, profile.open_engine(settings) as streaming:
        for step in steps:
            assert after(step, streaming) == after(step, embedded)
        assert streaming.store.counts() == {"service": 1}


def test_a_stage_that_is_down_is_named_and_the_declarations_wait_for_it(impatient, kafka, job, indexer):
    from kgraph_platform.kafka.admin import KafkaAdmin

    shop = publication("shop", WEB, CART)
    with pytest.raises(KgraphError, match=r"Flink job is 2 records behind.*stay in Kafka"):
        impatient.publish(shop)
    with job:
        wait_for(lambda: not any(KafkaAdmin(kafka).job_lag().values()))
    with pytest.raises(KgraphError, match=r"indexer is .* not running"):
        impatient.publish(shop)
    with indexer:
        wait_for(lambda: impatient.store.counts() == {"service": 2} and impatient.store.records("source"))
    assert sum(bool(value) for _, value in read_topic(kafka, kafka.topics.declarations)) == 2


def test_a_refused_publication_sends_nothing(impatient, kafka):
    with pytest.raises(KgraphError, match=r"'gadget'.*kgraph migrate"):
        impatient.publish(publication("shop", WEB, Node("gadget:x", "gadget", {})))
    Lease(impatient.store, "publish shop").acquire()
    with pytest.raises(KgraphError, match="'publish shop' is held by process"):
        impatient.publish(publication("shop", WEB))
    assert read_topic(kafka, kafka.topics.declarations) == []


def test_evidence_is_durable_on_return_and_one_too_large_holds_up_nothing(impatient, kafka):
    impatient.submit([])
    impatient.submit([b"first", bytes(17 * 2**20), b"last" * 2**20])
    assert {value[:5] for _, value in read_topic(kafka, kafka.topics.evidence)} == {b"first", b"lastl"}
    ((_, letter),) = read_topic(kafka, kafka.topics.dead_letters)
    assert DeadLetter.parse(letter).size == 17 * 2**20


def test_a_changed_registry_waits_for_migrate(settings, tmp_path, caplog):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "gadget.yaml").write_text("entities:\n  gadget:\n    identifying: service.name\n")
    settings = replace(settings, registry=tmp_path / "mine")
    with profile.open_engine(settings) as engine:
        assert not engine.registry.knows("gadget") and "kgraph migrate" in caplog.text
        profile.migrate_store(settings)
        assert engine.registry.knows("gadget")

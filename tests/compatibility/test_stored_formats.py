"""Each fixture is opened whole, and work goes on from it. `savepoint.py` does that for the job."""

import json
import re
from zipfile import ZipFile

import pytest

from kgraph_platform.engines.embedded.state import SqliteState
from kgraph_platform.engines.profile import open_engine
from kgraph_platform.engines.streaming.records import DeadLetter, Declaration, RecordUpdate
from kgraph_platform.lifecycle.intake import Intake
from kgraph_platform.lifecycle.policy import LifecycleSettings, Policy
from kgraph_platform.model.elements import element_from_json, payload_hash
from kgraph_platform.model.events import Event
from kgraph_platform.model.tally import Tally
from kgraph_platform.settings import Settings
from kgraph_platform.store.sqlite import SqliteStore
from tests.compatibility import sample
from tests.compatibility.making import WORKSHOP, kinds, serve_one_span
from tests.compatibility.saved import FIXTURES, each_fixture, read_topic, saved_export, working_copy
from tests.support.arango_model import Database, Graph
from tests.support.needs import need_module
from tests.support.spans import START_NS, call, ingest
from tests.support.stores import arango_double, calls, double, open_arango, service, upsert, variables_of

__all__ = ["arango_double", "double"]


def test_every_current_format_has_a_fixture():
    need_module("arango", "streaming")
    missing = [kind.current.name for kind in kinds() if not kind.current.is_dir()]
    assert not missing, "Run `make compatibility`."


def _unpacked(file):
    if file.suffix != ".zip":
        return file.read_bytes()
    with ZipFile(file) as archive:
        return b"\n".join(map(archive.read, archive.namelist()))


def test_no_fixture_names_a_folder_of_the_machine_that_made_it():
    for file in filter(lambda path: path.is_file(), FIXTURES.rglob("*")):
        content = _unpacked(file).replace(bytes(WORKSHOP), b"")
        assert not re.search(rb"(?<![\w.])/(tmp|home|root|Users|usr|var|opt)/", content), file


def assert_the_embedded_graph_carries_on(kgraph, export):
    assert kgraph.export() == export
    assert {"kiosk -> desk", "loans -> reminders", "loans -> shelves"} <= kgraph.deps()
    changed = {each["name"] for each in kgraph.json("changes", "--since", "2000-01-01")["changes"]}
    assert "kiosk" in changed

    ingest(kgraph, *call("kiosk", "desk"), source=sample.IMPORT)
    assert ("service::loans", sample.IMPORT) not in sample.claims(kgraph.export())
    kgraph("forget", sample.IMPORT)
    assert sample.claims(kgraph.export()) == sample.claims(export, without=[sample.IMPORT])

    with open_engine(Settings(kgraph.home, tables={"lifecycle": {"grace": 0}})) as engine:
        engine.submit(sample.evidence(("new", "new")))
    pinned = sample.claims(export, without=[sample.IMPORT, "live"])
    assert sample.claims(kgraph.export()) == pinned | {("service::new", "live")}

    kgraph("forget", sample.CRAWL)
    assert [element["id"] for element in kgraph.export()] == ["service::new"]


@pytest.mark.slow
@each_fixture("data-folder")
def test_the_store_and_its_state_carry_on(saved, kgraph, tmp_path):
    working_copy(saved, tmp_path)
    assert_the_embedded_graph_carries_on(kgraph, saved_export(saved))


@pytest.mark.slow
@each_fixture("backup")
def test_a_backup_is_restored_and_carries_on(saved, kgraph):
    kgraph("restore", saved / "backup.zip")
    assert [each["file"] for each in kgraph.json("dead-letters", "list")] == ["desk/broken.proto"]
    assert_the_embedded_graph_carries_on(kgraph, saved_export(saved))


@each_fixture("streaming")
def test_a_streaming_backup_is_read_whole(saved, kgraph):
    need_module("confluent_kafka", "streaming")
    told = kgraph.json("restore", "--verify", saved / "backup.zip")
    assert (told["elements"], told["sources"]) == (len(saved_export(saved)), [sample.IMPORT, sample.CRAWL])


@each_fixture("data-folder")
def test_every_state_frame_still_means_the_same(saved, tmp_path):
    with SqliteStore(working_copy(saved, tmp_path) / "home" / "graph.db") as store:
        stored = list(SqliteState(store.database).contributions())
    heads = {head.element.id: head for head, _, _ in stored}.values()
    contributors = {(head.element.id, name): contributor for head, name, contributor in stored}
    elements = sorted((head.element for head in heads), key=lambda each: each.id)
    assert elements == list(map(element_from_json, saved_export(saved)))
    for head in heads:
        assert head.published_hash == payload_hash(head.element)
        for attribute, (_, winner) in head.winners.items():
            said = contributors[head.element.id, winner].attributes
            assert said[attribute] == head.element.attributes[attribute]


@each_fixture("data-folder")
def test_the_packages_alone_give_the_declared_graph(saved, kgraph, tmp_path):
    working_copy(saved / "home" / ".robos", kgraph.home / ".robos")
    kgraph("publish")
    assert sample.claims(kgraph.export()) == sample.claims(saved_export(saved), [sample.IMPORT, "live"])


@pytest.mark.slow
@each_fixture("data-folder")
def test_a_crawl_carries_on_from_its_ledger(saved, kgraph, tmp_path):
    repository = working_copy(saved, tmp_path) / sample.CRAWL
    assert [each["file"] for each in kgraph.json("dead-letters", "list")] == ["desk/broken.proto"]
    # Only the ledger still knows what this file said.
    (repository / "compose.yaml").write_text("services: [\n")
    (repository / "CODEOWNERS").unlink()
    (report,) = kgraph.json("crawl", repository, "--name", sample.CRAWL)
    assert {each["file"] for each in report["dead_letters"]} == {"compose.yaml", "desk/broken.proto"}
    assert "loans -> shelves" in kgraph.deps()
    assert "team" not in {element["type"] for element in kgraph.export()}


@pytest.mark.slow
@each_fixture("waiting-spans")
def test_a_waiting_span_still_finds_its_partner(saved, kgraph):
    serve_one_span(working_copy(saved, kgraph.home), sample.LATE_SPAN)
    assert kgraph.deps() == {"early -> late"}


@each_fixture("streaming")
def test_the_events_still_give_the_graph(saved, registry, tmp_path):
    events = [Event.parse(value) for _, value in read_topic(saved, "events") if value]
    assert {event.operation for event in events} == {"upsert", "delete"}
    assert all(event.payload_hash == payload_hash(event.element) for event in events)
    with SqliteStore(tmp_path / "graph.db") as store:
        store.migrate(registry)
        store.apply(events)
        assert list(store.elements()) == list(map(element_from_json, saved_export(saved)))


@each_fixture("streaming")
def test_the_evidence_and_the_declarations_still_say_the_same(saved, registry):
    policy = Policy.of(LifecycleSettings(), registry)
    intake = Intake(registry, policy, Tally())
    _, *evidence = filter(None, (value for _, value in read_topic(saved, "evidence")))
    sightings = [each for message in evidence for each in intake.accept(message, START_NS).sightings]
    declarations = {
        key: Declaration.parse(value) for key, value in read_topic(saved, "declarations") if value
    }
    assert all(key == declaration.key for key, declaration in declarations.items())
    sightings += filter(None, (declaration.sighting for declaration in declarations.values()))
    said = [{"id": each.id, "attributes": each.attributes} for (each, _, _), _ in sightings]
    assert sample.claims(said) == sample.claims(saved_export(saved))


@each_fixture("streaming")
def test_records_and_dead_letters_are_still_read(saved):
    updates = {key: RecordUpdate.parse(value) for key, value in read_topic(saved, "records") if value}
    assert all(key == update.key for key, update in updates.items())
    present = {update.name for update in updates.values() if update.record}
    assert {"lifecycle", sample.IMPORT, sample.CRAWL} <= present
    assert "forgotten" not in present
    (letter,) = [DeadLetter.parse(value) for _, value in read_topic(saved, "dead_letters")]
    assert (letter.stage, letter.payload) == ("job", b"no evidence")


def loaded(dump):
    database = Database()
    for fields in dump["collections"]:
        database.create_collection(fields["name"], fields["kind"])
        vars(database.collection(fields["name"])).update(fields)
    for fields in dump["graphs"]:
        graph = database.graphs[fields["name"]] = Graph(fields["name"], database)
        for definition in fields["edgeDefinitions"]:
            graph.define(definition, is_new=True)
        for name in fields["orphanCollections"]:
            graph.add_orphan(name)
    return database


@pytest.mark.slow
@each_fixture("arango")
def test_an_arangodb_database_carries_on(saved, kgraph, double, arango_double):
    double.databases[arango_double.database] = loaded(json.loads((saved / "database.json").read_bytes()))
    kgraph.variables |= variables_of(arango_double)
    export = saved_export(saved)
    assert kgraph.export() == export
    kgraph("migrate")
    with open_arango(arango_double, "writer") as store:
        assert store.apply([upsert(element_from_json(each)) for each in export]) == 0
        store.apply([upsert(calls(service("new"), service("desk"))), upsert(service("new"))])
        assert len(store.changes_after(0, 1_000)) == len(export) + 2
    assert len(kgraph.export()) == len(export) + 2

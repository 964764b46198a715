"""Listing and replaying the streaming profile's dead letters, on a real broker."""
# ruff: noqa: E402

import pytest

from tests.support.needs import need_module

need_module("confluent_kafka", "streaming")

from kgraph_platform.engines.streaming.records import (
    MAX_DEAD_PAYLOAD_BYTES,
    DeadLetter,
    Declaration,
    RecordUpdate,
)
from kgraph_platform.kafka.clients import Writer
from kgraph_platform.operations import dead_letters
from tests.e2e.profiles import calls
from tests.support.kafka import read_topic, variables_of
from tests.support.stores import service, upsert

pytestmark = pytest.mark.slow

EVENT = upsert(service("café"))
RETRACTION = Declaration.retract("my shop", EVENT.element_id)
UPDATE = RecordUpdate(kind="source", name="my shop", record=None)


@pytest.fixture
def fail(kgraph, kafka):
    """Leaves a record and its letter, as a part that is older than this kgraph would."""
    kgraph.variables |= variables_of(kafka)
    kgraph("migrate")
    write = Writer(kafka).write

    def fail(topic, key, value):
        write(topic, [(key, value)])
        write(kafka.topics.dead_letters, [(None, DeadLetter.of("job", topic, value, "too new").to_json())])

    return fail


def listed(kgraph):
    return kgraph.json("dead-letters", "list", "--streaming")


def test_each_goes_back_once_under_its_own_key(kgraph, kafka, fail):
    topics = kafka.topics
    records = {
        topics.evidence: (None, calls(("web", "cart"))[0]),
        topics.declarations: (RETRACTION.key.encode(), RETRACTION.to_json()),
        topics.events: (EVENT.element_id.encode(), EVENT.to_json()),
        topics.records: (UPDATE.key.encode(), UPDATE.to_json()),
    }
    for topic, record in records.items():
        fail(topic, *record)
    evidence, *_ = letters = listed(kgraph)
    assert [(each["topic"], each["state"]) for each in letters] == [(topic, "ready") for topic in records]

    assert "Replayed 1 record." in kgraph("dead-letters", "replay", evidence["id"]).stdout
    assert len(kgraph.json("dead-letters", "replay", "--all")) == 3
    assert kgraph.json("dead-letters", "replay", "--all") == []
    assert "--again" in kgraph("dead-letters", "replay", evidence["id"], exit_code=1).stderr
    assert {topic: read_topic(kafka, topic) for topic in records} == {
        topic: [record] * 2 for topic, record in records.items()
    }

    fail(topics.evidence, *records[topics.evidence])
    assert [(each["state"], each["count"]) for each in listed(kgraph)] == [
        *[("replayed", 1)] * 3,
        ("failed again", 2),
    ]
    assert kgraph.json("dead-letters", "replay", "--all") == []
    kgraph("dead-letters", "replay", evidence["id"], "--again")
    assert len(read_topic(kafka, topics.evidence)) == 4


def test_what_would_fail_again_or_do_harm_is_not_sent(kgraph, kafka, fail):
    topics, write = kafka.topics, Writer(kafka).write
    assert "--streaming" in kgraph("dead-letters", "list").stderr
    assert listed(kgraph) == []
    fail(topics.evidence, None, b"\xff garbage")
    fail(topics.evidence, None, b"x" * (MAX_DEAD_PAYLOAD_BYTES + 1))
    fail(topics.declarations, "key", b'{"version": 99}')
    fail(topics.events, EVENT.element_id, EVENT.to_json())
    write(topics.events, [(EVENT.element_id, None)])
    fail(topics.events, "not its id", upsert(service("stray")).to_json())
    write(topics.dead_letters, [(None, b"no letter")])
    letters = listed(kgraph)
    states = ["unreadable", "truncated", "unreadable", "superseded", "superseded", "unreadable"]
    assert [each["state"] for each in letters] == states
    assert "too new" in kgraph("dead-letters", "list", "--streaming").stdout

    assert kgraph.json("dead-letters", "replay", "--all", "--again") == []
    refusal = kgraph("dead-letters", "replay", letters[3]["id"], "abc", exit_code=1).stderr
    assert "would undo" in refusal
    assert "no dead letter abc" in refusal
    kgraph("dead-letters", "replay", exit_code=2)
    assert len(read_topic(kafka, topics.events)) == 3


def test_a_record_that_arrives_during_a_replay_stays_the_last(kgraph, kafka, fail, monkeypatch):
    fail(kafka.topics.events, EVENT.element_id, EVENT.to_json())

    def deleted_meanwhile(kafka):
        Writer(kafka).write(kafka.topics.events, [(EVENT.element_id, None)])
        return Writer(kafka)

    monkeypatch.setattr(dead_letters, "Writer", deleted_meanwhile)
    kgraph("dead-letters", "replay", "--all")
    assert [value for _, value in read_topic(kafka, kafka.topics.events)] == [EVENT.to_json(), None] * 2

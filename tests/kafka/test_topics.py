"""What kgraph relies on in a topic, and the message size."""

import random

import pytest

from kgraph_platform.engines.streaming.records import DeadLetter
from kgraph_platform.errors import KgraphError
from kgraph_platform.extraction import evidence
from kgraph_platform.kafka.settings import SMALLEST_MESSAGE_SIZE, KafkaSettings
from kgraph_platform.kafka.topics import config_faults, topic_configs
from kgraph_platform.registry.generate import collector
from kgraph_platform.settings import Settings
from tests.support.kafka import read_topic


@pytest.mark.parametrize(("replicas", "in_sync"), [(1, 1), (2, 1), (3, 2), (4, 2), (5, 3)])
def test_new_topics_ask_for_half_of_their_replicas(replicas, in_sync):
    for topic, config in topic_configs(KafkaSettings(replication_factor=replicas)).items():
        assert config["min.insync.replicas"] == in_sync
        found = {key: str(value) for key, value in config.items()}
        assert list(config_faults(topic, config, found, replicas)) == []


@pytest.mark.parametrize(
    ("key", "value", "replicas", "wanted"),
    [
        ("cleanup.policy", "compact,delete", 1, ["compact"]),
        ("max.message.bytes", "1048588", 1, [16 * 2**20]),
        ("max.message.bytes", "99999999", 1, []),
        ("message.timestamp.type", "CreateTime", 1, ["LogAppendTime"]),
        ("min.insync.replicas", "1", 3, [2]),
        ("min.insync.replicas", "2", 1, [1]),
        ("min.insync.replicas", "2", 2, []),
        ("min.insync.replicas", "2", 5, []),
        ("unclean.leader.election.enable", "true", 2, ["false"]),
        ("unclean.leader.election.enable", "true", 1, []),
        ("delete.retention.ms", "1000", 1, []),
    ],
)
def test_only_what_does_harm_is_a_fault(key, value, replicas, wanted):
    kafka = KafkaSettings()
    config = topic_configs(kafka)[kafka.topics.events]
    assert [fault.wanted for fault in config_faults("t", config, {key: value}, replicas)] == wanted


@pytest.mark.parametrize("size", ["999KB", "33MiB", "large"])
def test_a_message_size_that_cannot_work_is_refused(tmp_path, size):
    with pytest.raises(KgraphError, match=r"kafka\.max_message_size"):
        KafkaSettings.of(Settings(tmp_path, tables={"kafka": {"max_message_size": size}}))


def test_records_with_a_fixed_limit_fit_the_smallest_message_size():
    letter = DeadLetter.of("job", "t" * 249, bytes(2**21), "\0" * 10**6).to_json()
    room = KafkaSettings(max_message_size=SMALLEST_MESSAGE_SIZE).max_record_bytes
    assert max(len(letter), evidence.MAX_MESSAGE_BYTES, collector.MAX_MESSAGE_BYTES) < room


@pytest.mark.slow
@pytest.mark.parametrize("size", ["1MB", "32MiB"])
def test_the_largest_record_passes_even_if_it_cannot_be_compressed(broker, size):
    from kgraph_platform.kafka.admin import KafkaAdmin
    from kgraph_platform.kafka.clients import RecordTooLargeError, Writer

    kafka = broker.settings(max_message_size=size)
    admin, events = KafkaAdmin(kafka), kafka.topics.events
    admin.ensure_topics()
    assert int(admin.topic_setting(events, "max.message.bytes")) == kafka.max_message_size
    value = random.Random(0).randbytes(kafka.max_record_bytes - 1)
    Writer(kafka).write(events, [("k", value)])
    with pytest.raises(RecordTooLargeError, match=r"kafka\.max_message_size"):
        Writer(kafka).write(events, [("k", bytes(kafka.max_message_size))])
    assert read_topic(kafka, events) == [(b"k", value)]


@pytest.mark.slow
def test_every_fault_of_a_topic_is_named_at_once(broker):
    from confluent_kafka.admin import AdminClient, NewTopic

    from kgraph_platform.crawler.runner.sharing.topics import CrawlTopics

    admin = CrawlTopics(broker.settings())
    client, events = AdminClient(admin.kafka.client_config()), admin.kafka.topics.events
    config = {"cleanup.policy": "compact", "max.message.bytes": "1000", "min.insync.replicas": "2"}
    topics = [NewTopic(name, 1, config=config) for name in (events, admin.outcomes)]
    for created in client.create_topics(topics).values():
        created.result()
    with pytest.raises(KgraphError, match=r"(?s)type=CreateTime.*bytes=1000.*replicas=2") as refusal:
        admin.ensure_topics()
    assert admin.topic_faults() == str(refusal.value).splitlines()
    with pytest.raises(KgraphError, match=r"(?s)outcomes has cleanup.policy=compact.*bytes=1000.*replicas=2"):
        admin.create(1)


@pytest.mark.slow
def test_the_local_brokers_topics_follow_a_raised_message_size(broker):
    from kgraph_platform.kafka.admin import KafkaAdmin

    small = broker.settings(max_message_size="1MB")
    KafkaAdmin(small).ensure_topics()
    with pytest.raises(KgraphError, match=r"Set it to 16777216, or lower kafka\.max_message_size"):
        KafkaAdmin(broker.settings(prefix=small.prefix)).ensure_topics()
    local = KafkaAdmin(KafkaSettings(port=broker.port, prefix=small.prefix))
    assert local.ensure_topics() == local.topic_faults() == []

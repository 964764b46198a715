"""Replication, and the rights that the manual lists, against three real brokers."""
# ruff: noqa: E402

import re

import pytest

from tests.support.needs import need_maven, need_module

need_module("confluent_kafka", "streaming")

from confluent_kafka import Consumer
from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    AdminClient,
    NewTopic,
    ResourcePatternType,
    ResourceType,
)

from kgraph_platform.crawler.runner.sharing.topics import CrawlTopics
from kgraph_platform.errors import KgraphError
from kgraph_platform.kafka.admin import KafkaAdmin
from kgraph_platform.kafka.clients import Reader, Writer
from kgraph_platform.kafka.topics import topic_configs
from tests.support.command import wait_for
from tests.support.kafka import USERNAME
from tests.support.kafka_cluster import running_cluster
from tests.support.manual import PAGES

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    need_maven()
    with running_cluster(tmp_path_factory.mktemp("cluster")) as running:
        yield running


def documented_rights():
    rows = re.findall(r"^\| (Topic|Group) \| (.+?) \| (.+?) \|", PAGES["store.md"].text, re.MULTILINE)
    rights = set()
    for kind, names, operations in rows:
        above = [name for earlier_kind, name, _ in rights if earlier_kind == kind]
        for name in re.findall(r"`(.+?)`", names) or above:
            rights |= {(kind, name, operation) for operation in operations.split(", ")}
    return rights


def account_with(cluster, rights, **own):
    kafka, client = cluster.user_settings(**own), AdminClient(cluster.settings().client_config())
    bindings = [
        AclBinding(
            ResourceType[kind.upper()],
            kafka.prefix + name,
            ResourcePatternType.LITERAL,
            f"User:{USERNAME}",
            "*",
            AclOperation[operation.replace("Configs", "_Configs").upper()],
            AclPermissionType.ALLOW,
        )
        for kind, name, operation in rights
    ]
    for created in client.create_acls(bindings).values():
        created.result()
    every = AclBindingFilter("ANY", None, "ANY", None, None, "ANY", "ANY")
    wait_for(lambda: set(bindings) <= set(client.describe_acls(every).result()))
    return kafka


def without(*operations):
    return {right for right in documented_rights() if right[2] not in operations}


@pytest.mark.parametrize(("replicas", "in_sync"), [(None, "2"), (3, "2"), (2, "1")])
def test_every_new_topic_keeps_what_it_has_confirmed(cluster, replicas, in_sync):
    admin = CrawlTopics(cluster.settings(replication_factor=replicas, partitions=1, timeout=60))
    admin.ensure_topics()
    admin.create(1)
    for topic in (*admin.kafka.topics, admin.tuples, admin.outcomes):
        assert admin.topic_setting(topic, "min.insync.replicas") == in_sync
        assert admin.topic_setting(topic, "unclean.leader.election.enable") == "false"


def test_a_topic_that_can_lose_confirmed_writes_is_refused_and_left_alone(cluster):
    admin = KafkaAdmin(cluster.settings(timeout=60))
    events, client = admin.kafka.topics.events, AdminClient(admin.kafka.client_config())
    config = {key: str(value) for key, value in topic_configs(admin.kafka)[events].items()}
    client.create_topics([NewTopic(events, 1, 3, config=config)])[events].result()
    with pytest.raises(
        KgraphError, match=r"min\.insync\.replicas=1.*Set it to 2.\n.*unclean.*Set it to false"
    ):
        admin.ensure_topics()
    assert admin.topic_setting(events, "min.insync.replicas") == "1"


def test_the_documented_rights_are_enough(cluster):
    kafka = account_with(cluster, documented_rights(), timeout=60)
    admin, topics = CrawlTopics(kafka), kafka.topics
    admin.ensure_topics()
    admin.create(1)
    everything = [*topics, admin.tuples, admin.outcomes]
    writer = Writer(kafka)
    for topic in everything:
        writer.write(topic, [("key", b"value")])
    for group in (kafka.job_group, kafka.indexer_group, f"{kafka.prefix}kgraph-publisher"):
        with Reader(kafka, group) as reader:
            reader.start_at(admin.start_offsets(everything))
            assert sorted(message.topic() for message in reader.read_to_end()) == sorted(everything)
            reader.commit(reader.offsets)
            wait_for(lambda group=group: not any(admin.lag(group, everything).values()))
    worker = Consumer(
        kafka.client_config() | {"group.id": admin.worker_group, "auto.offset.reset": "earliest"}
    )
    worker.subscribe([admin.tuples])
    assert worker.poll(120).value() == b"value"
    worker.close()

    admin.recreate([topics.declarations, topics.records])
    admin.reset_events()
    assert not any(admin.end_offsets([topics.declarations, topics.records, topics.events]).values())


def test_an_account_that_cannot_create_a_topic_does_not_delete_it(cluster):
    kafka = account_with(cluster, without("Create"), timeout=60)
    KafkaAdmin(cluster.settings(prefix=kafka.prefix, timeout=60)).ensure_topics()
    admin, events = KafkaAdmin(kafka), kafka.topics.events
    assert admin.ensure_topics() == []
    Writer(kafka).write(events, [("key", b"value")])
    with pytest.raises(KgraphError, match="ACLs"):
        admin.recreate([events])
    assert sum(admin.end_offsets([events]).values()) == 1


def test_an_account_that_cannot_correct_a_new_topic_is_told_what_to_set(cluster):
    kafka = account_with(cluster, without("AlterConfigs"), timeout=60)
    with pytest.raises(KgraphError, match=r"(?s)min\.insync\.replicas=1.*Set it to 2.*ACLs"):
        KafkaAdmin(kafka).ensure_topics()

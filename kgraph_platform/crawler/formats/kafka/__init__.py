"""A Kafka cluster's topics, groups and schemas, as its connector writes them."""

import re
from collections.abc import Iterator

import msgspec

from kgraph_platform.crawler.claims import Claim, Resource, Thing, Uses
from kgraph_platform.crawler.formats import json_format
from kgraph_platform.crawler.formats.facts import Facts
from kgraph_platform.model.provenance import Place

TOPIC = "application/vnd.kgraph.kafka-topic+json"
GROUP = "application/vnd.kgraph.kafka-group+json"
SUBJECT = "application/vnd.kgraph.schema-subject+json"


class Topic(msgspec.Struct):
    name: str
    broker: tuple[str, int]
    partitions: int
    replicas: int


class Group(msgspec.Struct):
    name: str
    topics: list[str]


class Subject(msgspec.Struct):
    registry: str
    name: str
    format: str
    version: int


def _claims(facts: Facts) -> Iterator[Claim]:
    topics = {}
    for key, topic in facts.of(TOPIC, Topic):
        attributes = {
            "messaging.system": "kafka",
            "messaging.destination.name": topic.name,
            "messaging.destination.partitions": topic.partitions,
            "messaging.destination.replicas": topic.replicas,
        }
        topics[topic.name] = Thing("topic", attributes)
        host, port = topic.broker
        broker = Thing("address", {"server.address": host.lower(), "server.port": port})
        yield Resource(Place(key), topics[topic.name])
        yield Resource(Place("topics"), broker)
        yield Uses(Place(key), broker, "offers", topics[topic.name])
    for key, group in facts.of(GROUP, Group):
        identity = {"messaging.system": "kafka", "messaging.consumer.group.name": group.name}
        consumer = Thing("messaging.consumer.group", identity)
        yield Resource(Place(key), consumer)
        for name in topics.keys() & group.topics:
            yield Uses(Place(key), consumer, "consumes_from", topics[name])
    for key, subject in facts.of(SUBJECT, Subject):
        attributes = {
            "messaging.schema.registry": subject.registry,
            "messaging.schema.subject": subject.name,
            "messaging.schema.format": subject.format,
            "messaging.schema.version": subject.version,
        }
        schema = Thing("messaging.schema", attributes)
        yield Resource(Place(key), schema)
        # Serializers name a subject after its topic: `orders-value`, `orders-key`, `orders-shop.Order`.
        named = re.fullmatch(r"(.+)-(?:key|value|\w+(?:\.\w+)+)", subject.name)
        if named and named[1] in topics:
            yield Uses(Place(key), topics[named[1]], "described_by", schema)


FORMATS = [json_format(TOPIC, Topic, _claims), json_format(GROUP, Group), json_format(SUBJECT, Subject)]

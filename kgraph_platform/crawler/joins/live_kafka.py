"""A Kafka cluster as topics, their broker, their consumer groups and their schemas."""

import re

from kgraph_platform.crawler.formats.kafka import GROUP, SUBJECT, TOPIC, Group, Subject, Topic
from kgraph_platform.crawler.joins import Crawled, Join
from kgraph_platform.crawler.joins.units import declare_address
from kgraph_platform.model.provenance import Place

_SYSTEM = {"messaging.system": "kafka"}


def _join(crawled: Crawled) -> None:
    graph, topics = crawled.graph, {}
    for key, topic in crawled.documents(TOPIC, Topic):
        attributes = {
            "messaging.destination.name": topic.name,
            "messaging.destination.partitions": topic.partitions,
            "messaging.destination.replicas": topic.replicas,
        }
        topics[topic.name] = graph.node("topic", _SYSTEM | attributes, Place(key))
        broker = declare_address(crawled, None, *topic.broker, Place("topics"))
        graph.edge(broker, "offers", topics[topic.name], Place(key))
    for key, group in crawled.documents(GROUP, Group):
        identity = _SYSTEM | {"messaging.consumer.group.name": group.name}
        node = graph.node("messaging.consumer.group", identity, Place(key))
        for name in topics.keys() & group.topics:
            graph.edge(node, "consumes_from", topics[name], Place(key))
    for key, subject in crawled.documents(SUBJECT, Subject):
        attributes = {
            "messaging.schema.registry": subject.registry,
            "messaging.schema.subject": subject.name,
            "messaging.schema.format": subject.format,
            "messaging.schema.version": subject.version,
        }
        node = graph.node("messaging.schema", attributes, Place(key))
        # Serializers name a subject after its topic: `orders-value`, `orders-key`, `orders-shop.Order`.
        named = re.fullmatch(r"(.+)-(?:key|value|\w+(?:\.\w+)+)", subject.name)
        if named and named[1] in topics:
            graph.edge(topics[named[1]], "described_by", node, Place(key))


JOINS = [Join(_join)]

"""A Kafka cluster's topics, groups and schemas, as its connector writes them."""

import msgspec

from kgraph_platform.crawler.formats import json_parser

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


PARSERS = [json_parser(TOPIC, Topic), json_parser(GROUP, Group), json_parser(SUBJECT, Subject)]

"""The topics and queues that a workload's code and settings name."""

import re
from collections.abc import Iterator

from kgraph_platform.crawler.claims import Messages, Thing
from kgraph_platform.crawler.link.declarations import Declarations
from kgraph_platform.crawler.link.settings.contents import Contents
from kgraph_platform.model.provenance import Basis
from kgraph_platform.regexes import regex

_NAME = regex(r"[A-Za-z0-9][\w./:-]{0,248}", re.ASCII)
# The keys under which Spring Cloud Stream, Spring Kafka and MicroProfile name a destination.
_STREAM = r"spring\.cloud\.stream\.bindings\.(?:{})\.destination"
_CONSUMED = regex(
    _STREAM.format(r".*-in-\d+|.*input|input.*|.*(?<![a-z])in|inbound.*")
    + r"|mp\.messaging\.incoming\..*\.topic",
    re.IGNORECASE,
)
_PUBLISHED = regex(
    _STREAM.format(r".*-out-\d+|.*output|output.*|.*(?<![a-z])out|outbound.*")
    + r"|mp\.messaging\.outgoing\..*\.topic|spring\.kafka\.template\.default-?topic",
    re.IGNORECASE,
)
_BROKER_CLIENTS = ("amqp", "aws", "bus", "kafka", "mq", "nats", "pubsub", "pulsar", "redis", "sqs", "stomp")
_SYSTEMS = ("kafka", "rabbitmq")


def _in_settings(contents: Contents) -> Iterator[Messages]:
    systems = [kind.name for kind in contents.uses if kind.name in _SYSTEMS]
    for setting in contents.settings.switched_on if systems else ():
        is_consumed = _CONSUMED.fullmatch(setting.key)
        if is_consumed or _PUBLISHED.fullmatch(setting.key):
            system = systems[0] if len(systems) == 1 else ""
            yield Messages(
                setting.place, "consumes_from" if is_consumed else "publishes_to", system, setting.value
            )


def declare_topics(contents: Contents, graph: Declarations) -> None:
    for message in (*contents.messages, *_in_settings(contents)):
        # NestJS spells a direct call over TCP as it does a message.
        is_sent = "npm" not in contents.ecosystems or contents.may_have_a_library(_BROKER_CLIENTS)
        relationship = message.relationship if is_sent else "mentions_topic"
        basis: Basis | None = None if relationship == "mentions_topic" else "address"
        for topic in topics_named(message, contents.settings.values.fill(message.name), graph):
            for mark in contents.running.marks:
                node = graph.node(topic.entity, topic.attributes, message.place, *mark)
                graph.edge(contents.running.node, relationship, node, message.place, *mark, basis)


def topics_named(message: Messages, filled: str, graph: Declarations) -> list[Thing]:
    """`filled` is the message's name, with its references filled in as far as they are known."""
    names = [] if "$" in filled else graph.disclosures.plain(filled).split(",")
    return [
        Thing("topic", {"messaging.system": message.system, "messaging.destination.name": name})
        for name in names
        if _NAME.fullmatch(name)
    ]

"""The topics, queues and exchanges that a file names, with their direction where a call shows it."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from tree_sitter import Node

from kgraph_platform.crawler.formats.code import Relationship
from kgraph_platform.crawler.formats.code.nodes import Call, last_name, line_of, tail_of
from kgraph_platform.crawler.formats.code.partial import UNKNOWN
from kgraph_platform.crawler.formats.code.syntax import Source
from kgraph_platform.crawler.formats.code.texts import Evaluator
from kgraph_platform.crawler.formats.common.setting_names import names_a_credential, words
from kgraph_platform.crawler.formats.common.values import scrub
from kgraph_platform.crawler.formats.common.withheld import fingerprint
from kgraph_platform.crawler.formats.common.word_sets import word_set
from kgraph_platform.regexes import regex

# By a part of an import's name. Where several brokers speak a library's protocol, its system is empty.
_LIBRARIES = {
    r"kafka|sarama|franz-go": "kafka",
    r"pulsar": "pulsar",
    r"rocketmq": "rocketmq",
    r"google.*pub_?sub": "gcp_pubsub",
    r"azure.*service[-_]?bus": "servicebus",
    r"sqs\b": "aws_sqs",
    r"\b(nats|async_nats|stan|nsq|mqtt\w*|paho|jms|stomp\w*|pika|aio_pika|kombu|bunny|lapin|sns|boto3|aws-sdk(?!/))\b|amqp"
    r"|rabbit|cloud\.stream|reactive\.messaging|nestjs/microservices|dapr": "",
}
_ANY_LIBRARY = regex("|".join(_LIBRARIES))
# The calls whose first argument is the destination, in lower case and without `_` or `async`.
_PUBLISHES = word_set("""
    send sendandwait sendbatch produce producesync publish publishwithcontext publishmsg emit basicpublish
    convertandsend convertsendandreceive sendtoqueue producerrecord createproducer syncsend asyncsend
    delivermessage
""")
_CONSUMES = word_set("""
    subscribe subscribetopics subscribesync queuesubscribe pullsubscribe chansubscribe consume basicconsume
    basicget consumewithcontext consumepartition consumetopics kafkaconsumer aiokafkaconsumer kafkalistener
    rabbitlistener jmslistener sqslistener pulsarlistener receiveandconvert eventpattern messagepattern
    setqueuenames receiveendpoint
""")
_DECLARES = word_set("""
    newtopic topic queue createtopic createqueue queuedeclare exchangedeclare assertqueue assertexchange
    declarequeue declareexchange topicexchange directexchange fanoutexchange activemqqueue activemqtopic
    fanout exchange
""")
_BINDS = word_set("queuebind bindqueue")
_KEYWORDS = ("topic", "topics", "queue", "queues", "destination", "subject")
_STREAMS: dict[str, Relationship] = {
    "stream": "consumes_from",
    "table": "consumes_from",
    "to": "publishes_to",
}
_BUILT: dict[str, Relationship] = {"Producer": "publishes_to", "Consumer": "consumes_from"}
# In Micronaut the class's annotation says what a method's `@Topic` or `@Queue` is for.
_ROLES: dict[str, Relationship] = {
    "KafkaClient": "publishes_to",
    "KafkaListener": "consumes_from",
    "RabbitListener": "consumes_from",
}
_SENDING_WORDS = word_set("send sender publish publisher produce producer write writer")
_RECEIVING_WORDS = word_set("subscribe subscriber consume consumer reader listener receive receiver binding")
_ON_A_RECEIVED_MESSAGE = {("delete", "message"), ("change", "message")}
# `send` and `emit` are so common that the receiver must say what it is.
_SENDERS = regex(r"(?i)produc|template|kafka|jms|rabbit|mq|broker|queue|publisher|client|proxy|^p$")
_NO_BROKERS = regex(r"(?i)emitter|socket|^wss?$|^io$|subject|observ|\$$|redis|http|mail|^res(ponse)?$")
_NOT_DESTINATIONS = regex(r"ctx|context\..*|\$(msg|message)")
_NAME = regex(r"[A-Za-z0-9][\w./:-]{0,248}", re.ASCII)
_RESOURCE = regex(r"(?:https?://[^/]+/\d+/|arn:aws[\w:-]*:|projects/[^/]+/topics/)(?=[\w.-]+$)")
_NOT_A_NAME = word_set(
    "env var config property prefix suffix pattern header field param type size group id mode kind"
)


def system_of(source: Source) -> str | None:
    """`None` without a messaging library, and empty if the libraries do not settle it."""
    # These languages load a library once, for all files.
    is_global = source.grammar in ("ruby", "php", "rust")
    text = (source.text if is_global else " ".join(name for name, _ in source.imports)).lower()
    if not _ANY_LIBRARY.search(text):
        return None
    used = {system for pattern, system in _LIBRARIES.items() if re.search(pattern, text)}
    return used.pop() if len(used) == 1 else ""


@lru_cache(maxsize=4096)
def _kind_named(name: str) -> str:
    """`topic` for `ORDERS_TOPIC`, and likewise `queue` and `exchange`. Otherwise it is empty."""
    parts = [word.removesuffix("s") for word in words(name) if word not in ("name", "names", "url", "arn")]
    if not _NOT_A_NAME.isdisjoint(parts) or any(map(names_a_credential, words(name))):
        return ""
    return next((word for word in parts[-1:] + parts[:1] if word in ("topic", "queue", "exchange")), "")


def _direction_around(source: Source, value: Node) -> Relationship:
    """From the nearest call or type that tells, as `ReaderConfig{Topic: "a"}` does."""
    for node in islice(source.ancestors(value), 9):
        call = source.calls.get(node.id) or _call_given(source, node)
        kind = node.child_by_field_name("type")
        # A type of the file's own package holds a mere default, which those who use it replace.
        said = words(call.name if call else last_name(kind) if "." in tail_of(kind) else "")
        if not _SENDING_WORDS.isdisjoint(said):
            return "publishes_to"
        if not _RECEIVING_WORDS.isdisjoint(said) or said[:2] in _ON_A_RECEIVED_MESSAGE:
            return "consumes_from"
        # AWS's clients `send` every command.
        if node.type.endswith(("statement", "block")) or said[-1] == "command":
            break
    return "mentions_topic"


def _call_given(source: Source, node: Node) -> Call | None:
    """Parameters are often put into a variable just before the call that takes them."""
    if node.type not in ("object", "dictionary") or node.id not in source.targets:
        return None
    name, later = tail_of(source.targets[node.id]), source.calls_given
    return next((call for call in later.get(name, ()) if call.node.start_byte > node.end_byte), None)


def _plain(call: Call) -> str:
    name = last_name(call.receiver) if call.name == "new" else call.name
    return name.lower().replace("_", "").removesuffix("async")


def _plain_arguments(call: Call) -> list[Node]:
    return [part for part in call.arguments if not _NOT_DESTINATIONS.fullmatch(tail_of(part))]


def _destination(evaluator: Evaluator, call: Call) -> list[Node]:
    """AMQP's nameless exchange delivers to the queue that the routing key names."""
    arguments = _plain_arguments(call)
    stated = (
        call.keyword("exchange"),
        call.keyword(*_KEYWORDS),
        *arguments[:2],
        call.keyword("routing_key", "routingKey", "value"),
    )
    candidates = (node for node in stated if node and node.type != "object")
    return list(islice((node for node in candidates if evaluator.texts(node) != [""]), 1))


def _in_calls(evaluator: Evaluator) -> Iterator[tuple[Relationship, Node]]:
    source = evaluator.source
    named = [(_plain(call), call) for call in source.calls.values() if call.parentheses]
    consumes = any(name in _CONSUMES for name, _ in named)
    has_streams = any(".kafka.streams" in name for name, _ in source.imports)
    roles = {_ROLES[call.name] for call in source.calls.values() if call.name in _ROLES}
    role = roles.pop() if len(roles) == 1 else None
    for name, call in named:
        if has_streams and name in _STREAMS:
            yield from ((_STREAMS[name], node) for node in call.arguments[:1])
        elif name in _PUBLISHES or name in _CONSUMES:
            receiver = last_name(call.receiver)
            if _NO_BROKERS.search(receiver) or (name in ("send", "emit") and not _is_sent(call, receiver)):
                continue
            direction: Relationship = "publishes_to" if name in _PUBLISHES else "consumes_from"
            yield from ((direction, node) for node in _destination(evaluator, call))
        elif name in _DECLARES:
            for node in _destination(evaluator, call):
                builder = re.search(r"new(Producer|Consumer)\(", tail_of(call.receiver))
                stated = _BUILT[builder[1]] if builder else role if _is_annotation(source, call) else None
                yield stated or _direction_around(source, node), node
        elif name in _BINDS and consumes:
            position = 2 if source.grammar == "go" else 1
            exchanges = [call.keyword("exchange"), *call.arguments[position : position + 1]]
            yield from (("consumes_from", node) for node in exchanges if node)


def _is_annotation(source: Source, call: Call) -> bool:
    return any(node.type == "annotation" for node in (call.node, *islice(source.ancestors(call.node), 1)))


def _is_sent(call: Call, receiver: str) -> bool:
    """A lone argument is the message."""
    parts = call.parentheses.named_child_count if call.parentheses else 0
    return parts > 1 and bool(_SENDERS.search(receiver or tail_of(call.receiver)))


def _candidates(evaluator: Evaluator, has_library: bool) -> Iterator[tuple[Relationship, Node]]:
    source = evaluator.source
    for name, values in source.bindings.items():
        if (kind := _kind_named(name)) == "topic" or (kind and has_library):
            yield from (("mentions_topic", value) for value in values)
    if has_library:
        fields = (value for name, value in source.fields if _kind_named(name))
        yield from ((_direction_around(source, value), value) for value in fields)
        yield from _in_calls(evaluator)


def _names(evaluator: Evaluator, node: Node, relationship: Relationship) -> Iterator[str]:
    for item in evaluator.source.leaves(evaluator.source.value_of(node) or node):
        if relationship == "mentions_topic" and item.id in evaluator.defaults:
            continue
        for text in evaluator.texts(item):
            text = text[found.end() :] if (found := _RESOURCE.match(text)) else text
            if (_NAME.fullmatch(text) and "://" not in text and not text.isdecimal()) or (
                "${" in text and UNKNOWN not in text
            ):
                yield text


def routing_keys(evaluator: Evaluator) -> dict[str, int]:
    """The fingerprints of those under which the file publishes to an exchange, each with its line."""
    found: dict[str, int] = {}
    for call in evaluator.source.calls.values():
        if _plain(call) in _PUBLISHES:
            arguments = _plain_arguments(call)
            key = call.keyword("routing_key", "routingKey") or (arguments[1] if len(arguments) > 2 else None)
            names = filter(_NAME.fullmatch, evaluator.texts(key))
            found.update(dict.fromkeys(map(fingerprint, names), line_of(call.node)))
    return found


def topics(evaluator: Evaluator, has_library: bool) -> list[tuple[Relationship, str, int]]:
    """Each at its first line. One that has a direction is not also given as a mention."""
    found: dict[tuple[Relationship, str], int] = {}
    for relationship, node in sorted(_candidates(evaluator, has_library), key=lambda pair: line_of(pair[1])):
        for name in _names(evaluator, node, relationship):
            found.setdefault((relationship, name), line_of(node))
    directed = {name for relationship, name in found if relationship != "mentions_topic"}
    return [
        (relationship, name if _NAME.fullmatch(name) else scrub("topic", name), line)
        for (relationship, name), line in found.items()
        if relationship != "mentions_topic" or name not in directed
    ]

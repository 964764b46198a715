"""AsyncAPI 2 and 3: the channels on which an application sends and receives."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

import msgspec

from kgraph_platform.crawler.claims import Claim, Contract, Implementers, Thing, Uses
from kgraph_platform.crawler.formats import Document, Format, NothingToRead
from kgraph_platform.crawler.formats.common.located_yaml import (
    YAML_NAMES,
    as_list,
    as_text,
    at,
    line_of,
)
from kgraph_platform.crawler.formats.facts import Facts
from kgraph_platform.crawler.formats.openapi import ASYNC_MEDIA_TYPE, Api, contracts, states_version
from kgraph_platform.crawler.formats.openapi.references import Specification, companions
from kgraph_platform.model.provenance import Place

_VERSION = r"""asyncapi["']?\s*:\s*["']?[23]\."""
# Version 2 says what others may do: where they subscribe, the application sends.
_ACTIONS = {"subscribe": "send", "publish": "receive"}
_RELATIONSHIPS = {"send": "publishes_to", "receive": "consumes_from"}
# From a protocol to `messaging.system`. Several brokers speak the others, such as AMQP and JMS.
_SYSTEMS = {
    **{name: name for name in ("kafka", "pulsar")},
    "kafka-secure": "kafka",
    "sns": "aws.sns",
    "sqs": "aws_sqs",
    "googlepubsub": "gcp_pubsub",
}
_WITHOUT_BROKER = {"http", "https", "ws", "wss"}


class Use(msgspec.Struct):
    action: str
    topic: str
    system: str
    line: int
    file: str = ""


class AsyncApi(Api):
    uses: list[Use] = msgspec.field(default_factory=list)


def _parse(document: Document) -> AsyncApi:
    specification = Specification(document)
    root = specification.root
    if not as_text(root.get("asyncapi")).startswith(("2", "3")):
        raise NothingToRead("is not AsyncAPI 2 or 3")
    operations, places, uses = [], [], []
    for action, address, channel, place in _operations(specification):
        if topic := as_text(at(channel, "bindings", "kafka", "topic")) or address:
            operations.append(f"{action.upper()} {topic}")
            places.append(place)
            protocols = _protocols(channel, specification)
            systems = {_SYSTEMS.get(protocol, "") for protocol in protocols - _WITHOUT_BROKER}
            if systems or not protocols:
                system = systems.pop() if len(systems) == 1 else ""
                uses.append(Use(action, topic, system, place.line or 1, place.file))
    title = at(root, "info", "title")
    name = as_text(title).strip() or PurePosixPath(document.key).stem
    version = as_text(at(root, "info", "version"))
    return AsyncApi(name, version, operations, line_of(title), places, list(document.files), uses)


def _operations(specification: Specification) -> Iterator[tuple[str, str, dict[str, Any], Place]]:
    root, followed, place_of = specification.root, specification.followed, specification.place_of
    if root["asyncapi"].startswith("2"):
        for address, item in followed(root.get("channels")).items():
            channel = followed(item)
            yield from (
                (_ACTIONS[key], address, channel, place_of(key)) for key in channel if key in _ACTIONS
            )
    for name, item in followed(root.get("operations")).items():
        operation = followed(item)
        if (action := as_text(operation.get("action"))) in ("send", "receive"):
            opposite = "send" if action == "receive" else "receive"
            for way, holder in ((action, operation), (opposite, followed(operation.get("reply")))):
                channel = followed(holder.get("channel"))
                yield way, as_text(channel.get("address")), channel, place_of(name)


def _protocols(channel: dict[str, Any], specification: Specification) -> set[str]:
    followed = specification.followed
    servers = followed(specification.root.get("servers"))
    named = [
        servers.get(server) if isinstance(server, str) else server
        for server in as_list(channel.get("servers"))
    ]
    stated = {
        as_text(followed(server).get("protocol")).strip().lower() for server in named or servers.values()
    }
    return stated - {""} or set(followed(channel.get("bindings")))


def _recognises(name: str, text: str) -> object:
    return name.split(".")[-2] == "asyncapi" or states_version(_VERSION, text)


def _claims(facts: Facts) -> Iterator[Claim]:
    apis = dict(facts.of(ASYNC_MEDIA_TYPE, AsyncApi))
    resources = contracts(facts) if apis else {}
    for key, api in apis.items():
        contract, short_title = (
            resources[key],
            api.title.lower().removesuffix(" api").removesuffix(" service"),
        )
        yield from (contract, Contract(contract.place, contract.thing, [api.title, short_title]))
        for use in api.uses:
            place = Place(use.file or key, use.line)
            topic = Thing("topic", {"messaging.system": use.system, "messaging.destination.name": use.topic})
            yield Uses(place, contract.thing, "mentions_topic", topic)
            yield Uses(place, Implementers(contract.thing), _RELATIONSHIPS[use.action], topic)


FORMATS = [
    Format(
        ASYNC_MEDIA_TYPE,
        (*YAML_NAMES, "*.json"),
        _parse,
        _recognises,
        priority=4,
        version=3,
        claims=_claims,
        companions=companions,
    )
]

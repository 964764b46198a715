"""AsyncAPI 2 and 3: the channels on which an application sends and receives."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

import msgspec

from kgraph_platform.crawler.claims import Claim, Contract, Implementers, Thing, Uses
from kgraph_platform.crawler.formats import Document, Format, NothingToRead
from kgraph_platform.crawler.formats.common.located_yaml import (
    YAML_NAMES,
    as_dict,
    as_list,
    as_text,
    at,
    line_of,
)
from kgraph_platform.crawler.formats.facts import Facts
from kgraph_platform.crawler.formats.openapi import (
    ASYNC_MEDIA_TYPE,
    Api,
    contracts,
    files_referred_to,
    followed,
    root_of,
    states_version,
)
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


class AsyncApi(Api):
    uses: list[Use] = msgspec.field(default_factory=list)


def _parse(document: Document) -> AsyncApi:
    root = root_of(document)
    if not as_text(root.get("asyncapi")).startswith(("2", "3")):
        raise NothingToRead("is not AsyncAPI 2 or 3")
    operations, lines, uses = [], [], []
    for action, address, channel, line in _operations(root, document):
        if topic := as_text(at(channel, "bindings", "kafka", "topic")) or address:
            operations.append(f"{action.upper()} {topic}")
            lines.append(line)
            protocols = _protocols(channel, root, document)
            systems = {_SYSTEMS.get(protocol, "") for protocol in protocols - _WITHOUT_BROKER}
            if systems or not protocols:
                uses.append(Use(action, topic, systems.pop() if len(systems) == 1 else "", line))
    title = at(root, "info", "title")
    name = as_text(title).strip() or PurePosixPath(document.key).stem
    sections = (as_dict(root.get(section)) for section in ("channels", "operations"))
    others = [key for section in sections for key in files_referred_to(section, document)]
    return AsyncApi(
        name, as_text(at(root, "info", "version")), operations, line_of(title), lines, others, uses
    )


def _operations(root: dict[str, Any], document: Document) -> Iterator[tuple[str, str, dict[str, Any], int]]:
    if root["asyncapi"].startswith("2"):
        for address, item in as_dict(root.get("channels")).items():
            channel = followed(item, root, document)
            yield from ((_ACTIONS[key], address, channel, line_of(key)) for key in channel if key in _ACTIONS)
    for name, item in as_dict(root.get("operations")).items():
        operation = followed(item, root, document)
        if (action := as_text(operation.get("action"))) in ("send", "receive"):
            opposite = "send" if action == "receive" else "receive"
            for way, holder in (
                (action, operation),
                (opposite, followed(operation.get("reply"), root, document)),
            ):
                channel = followed(holder.get("channel"), root, document)
                yield way, as_text(channel.get("address")), channel, line_of(name)


def _protocols(channel: dict[str, Any], root: dict[str, Any], document: Document) -> set[str]:
    servers = as_dict(root.get("servers"))
    named = [
        servers.get(server) if isinstance(server, str) else server
        for server in as_list(channel.get("servers"))
    ]
    stated = {
        as_text(followed(server, root, document).get("protocol")).strip().lower()
        for server in named or servers.values()
    }
    return stated - {""} or set(followed(channel.get("bindings"), root, document))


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
            place = Place(key, use.line)
            topic = Thing("topic", {"messaging.system": use.system, "messaging.destination.name": use.topic})
            yield Uses(place, contract.thing, "mentions_topic", topic)
            yield Uses(place, Implementers(contract.thing), _RELATIONSHIPS[use.action], topic)


FORMATS = [Format(ASYNC_MEDIA_TYPE, (*YAML_NAMES, "*.json"), _parse, _recognises, priority=2, claims=_claims)]

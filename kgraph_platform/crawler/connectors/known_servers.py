"""The data-source iterator: the databases and brokers that the graph knows and the settings name."""

from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote

from kgraph_platform.crawler.settings import CrawlSettings, CrawlSource, NamedServer
from kgraph_platform.engines.profile import open_store
from kgraph_platform.extraction.values import split_address
from kgraph_platform.settings import Settings
from kgraph_platform.store.base import GraphStore

_DEFAULT_PORTS = {"postgresql": 5432, "mysql": 3306, "mariadb": 3306, "kafka": 9092}


class Known(NamedTuple):
    host: str
    port: int | None
    system: str | None

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{host}:{self.port}" if self.port else host


class KnownServers(NamedTuple):
    sources: list[CrawlSource]
    unnamed: list[Known]
    """In the graph, but not in the settings. They are never contacted."""
    unknown: list[str]
    """In the settings, but the graph knows of no database or broker there."""


def known_servers(settings: Settings) -> KnownServers:
    with open_store(settings) as store:
        known = sorted(set(_known(store)), key=lambda server: (str(server), server.system or ""))
    found, matched = KnownServers([], [], []), set()
    for named in settings.section(CrawlSettings).servers:
        fitting = [server for server in known if _is_named(server, named)]
        matched.update(fitting)
        if system := next(filter(None, (named.system or server.system for server in fitting)), None):
            found.sources.append(_source(named, system).completed(settings))
        else:
            found.unknown.append(named.address)
    found.unnamed.extend(server for server in known if server.system and server not in matched)
    return found


def _known(store: GraphStore) -> Iterator[Known]:
    for server in store.nodes(["db.server"]):
        system = server.attributes.get("db.system.name")
        if system in _DEFAULT_PORTS:
            yield Known(server.attributes["db.server.name"], server.attributes.get("server.port"), system)
    topics = [
        topic.id for topic in store.nodes(["topic"]) if topic.attributes.get("messaging.system") == "kafka"
    ]
    brokers = {edge.source_id for edge in store.edges_to(topics, ["offers"])}
    for address in store.nodes(["address"]):
        system = "kafka" if address.id in brokers else None
        yield Known(address.attributes["server.address"], address.attributes.get("server.port"), system)


def _is_named(known: Known, named: NamedServer) -> bool:
    port = known.port or _DEFAULT_PORTS.get(named.system or known.system or "")
    return (known.host, port) == split_address(named.address)


def _source(named: NamedServer, system: str) -> CrawlSource:
    """Where to connect comes from the settings alone. The graph adds only what kind of server it is."""
    return CrawlSource(
        name=named.address,
        url=f"{system}://{quote(named.user, safe='')}@{named.via or named.address}",
        credential=named.credential,
        env=named.env,
        exclude=named.exclude,
        options=named.options | {"server": named.address},
    )

"""What Compose services and Kubernetes containers declare alike."""

import re
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import quote, unquote

from kgraph_platform.crawler.formats.common.values import RESOURCE_KEYS
from kgraph_platform.crawler.joins import Crawled, Join, Stage
from kgraph_platform.crawler.link.addresses import Found, Variable
from kgraph_platform.model.provenance import Place


class Telemetry(NamedTuple):
    """How a unit's settings say that it names itself in traces."""

    name: str
    namespace: str
    environment: str | None
    place: Place | None


def telemetry_of(crawled: Crawled, variables: Iterable[Variable]) -> Telemetry:
    by_name = {variable.name: variable for variable in variables}
    resource, named = by_name.get("OTEL_RESOURCE_ATTRIBUTES"), by_name.get("OTEL_SERVICE_NAME")
    plain = crawled.disclosures.plain
    items = (item.partition("=") for item in (resource.value if resource else "").split(","))
    stated = {
        key.strip(): unquote(plain(value.strip()))
        for key, _, value in items
        if key.strip() in RESOURCE_KEYS and "$" not in value
    }
    environment = stated.get("deployment.environment.name") or stated.get("deployment.environment")
    if named and named.value and "$" not in named.value:
        name, place = plain(named.value), named.place
    else:
        name, place = stated.get("service.name", ""), resource.place if resource else Place("")
    return Telemetry(name, stated.get("service.namespace", ""), environment or None, place if name else None)


def declare_service(crawled: Crawled, unit: str, telemetry: Telemetry) -> None:
    if telemetry.place:
        identity = {"service.namespace": telemetry.namespace, "service.name": telemetry.name}
        service = crawled.graph.node("service", identity, telemetry.place, telemetry.environment)
        crawled.graph.edge(unit, "runs", service, telemetry.place, telemetry.environment)


def image_name(crawled: Crawled, reference: str) -> str:
    """Without the tag or digest, as traces give it."""
    # A tag that is cut off first need not be disclosed.
    return _untagged(crawled.disclosures.plain(_untagged(reference)))


def _untagged(reference: str) -> str:
    return re.sub(r"(:[^/]*)?$", "", reference.partition("@")[0], count=1)


def scope_of(kind: str, *parts: str | None) -> str:
    return "/".join([kind, *(quote(part or "", safe="") for part in parts)])


def declare_address(
    crawled: Crawled,
    scope: str | None,
    host: str,
    port: int | None,
    place: Place,
    environment: str | None = None,
) -> str:
    identity = {"server.scope": scope, "server.address": host.lower(), "server.port": port}
    return crawled.graph.node("address", identity, place, environment)


def scope_for(host: str, scope: str) -> str | None:
    """Only a short name depends on where it is used."""
    return None if "." in host or ":" in host else scope


def declare_connection(
    crawled: Crawled, unit: str, scope: str, found: Found, environment: str | None
) -> None:
    address = declare_address(
        crawled, scope_for(found.host, scope), found.host, found.port, found.place, environment
    )
    crawled.graph.edge(unit, "connects_to", address, found.place, environment)
    if found.is_telemetry:
        crawled.telemetry_hosts.add(found.host)


def _mark_telemetry(crawled: Crawled) -> None:
    for address, attributes in crawled.graph.nodes("address").items():
        if attributes.get("server.address") in crawled.telemetry_hosts:
            crawled.graph.describe(address, {"server.telemetry": True})


JOINS = [Join(_mark_telemetry, Stage.FINISH)]

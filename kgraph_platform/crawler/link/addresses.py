"""Finding addresses in a workload's settings, by their values."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from kgraph_platform.crawler.claims import Setting
from kgraph_platform.crawler.formats.common.setting_names import (
    ARGUMENT,
    HOST_WORDS,
    names_a_credential,
    names_a_host,
    names_a_port,
    names_an_address,
    words,
)
from kgraph_platform.crawler.formats.common.values import CLUSTER_NAME, stored_pairs
from kgraph_platform.crawler.formats.common.withheld import (
    NUMBER,
    OTHER,
    PLACEHOLDER,
    WORD,
    Disclosures,
    fingerprint,
    fingerprint_in,
)
from kgraph_platform.extraction.values import split_address
from kgraph_platform.model.provenance import Place

# Settings that say how the workload is reached, or whom it lets in.
_INBOUND = {
    *("listen", "listener", "listeners", "bind", "advertise", "advertised", "virtual", "letsencrypt"),
    *("allowed", "cors", "trusted"),
}
_TELEMETRY = {"otlp", "otel"}
_NEVER_ENDINGS = {"image", "version", "tag", "origin", "origins", "attributes", "user", "username"}
# `DB_DRIVER=postgres` does not name the service `postgres`.
_NOT_A_HOST = {
    *("name", "type", "driver", "db", "database", "engine", "dialect", "adapter", "client", "connection"),
    *("provider", "vendor", "scheme", "protocol", "schema", "mode", "role", "env", "environment", "profile"),
    *("profiles", "active", "id", "group", "topic", "queue", "bucket", "prefix", "namespace", "exporter"),
    *("storage", "store", "backend", "kind", "app", "component", "label", "dir", "path", "index", "table"),
}

_HOST = r"(?:[a-z0-9_][\w-]*\.)*[a-z0-9_][\w-]*\.?|\[[0-9a-f:]+\]"
_PORT = rf"[0-9]{{1,5}}|{NUMBER}"
_URL = re.compile(rf"([a-z_][\w+.:-]*):///?({_HOST})(?::({_PORT}))?(?:/.*)?", re.ASCII)
_HOST_PORT = re.compile(rf"({_HOST})(?::({_PORT}))?(/.*)?", re.ASCII)
_NAME_OR_IP = re.compile(r".*[a-z].*|\d+(\.\d+){3}|.*:.*")
LOOPBACK = re.compile(r"(.+\.)?localhost|127(\.\d+){3}|::1")

_Address = tuple[str, int | None]


class Found(NamedTuple):
    host: str
    port: int | None
    place: Place
    is_telemetry: bool
    scheme: str


def is_ip(host: str) -> bool:
    return ":" in host or host.replace(".", "").isdecimal()


def by_fingerprint(names: Iterable[str]) -> dict[str, str]:
    return {fingerprint(name): name for name in map(str.lower, names)}


class Hosts(NamedTuple):
    """What tells whether a withheld word is a host."""

    defined: Mapping[str, str]
    """The names that the source defines, by fingerprint."""
    is_reachable: Callable[[str], bool]
    """Whether the caller can reach one of them by that name."""
    elsewhere: Callable[[], Mapping[str, str]]
    """The names that the graph knows, by fingerprint."""
    disclosures: Disclosures

    def own(self, word: str) -> str | None:
        name = self.defined.get(fingerprint_in(word)) if re.fullmatch(WORD, word) else word
        return name if name and ("svc" in name.split(".")[2:4] or self.is_reachable(name)) else None

    def address(self, host: str, port: str | None, scheme: str = "") -> _Address | None:
        """Discloses both, so call it only for what is an address."""
        host = self.own(host) or host
        plain = self.disclosures.plain(f"{host}:{port}" if port else host)
        return split_address(f"{scheme}://{plain}" if scheme else plain) if plain else None


def find_addresses(settings: Iterable[Setting], hosts: Hosts) -> Iterator[Found]:
    split = [
        (setting, stored_pairs(setting.key, setting.value))
        for setting in settings
        if setting.value and _may_lead_out(setting.key)
    ]
    shared = _ports(pair for setting, own in split for pair in own if setting.key in (pair[0], ARGUMENT))
    for setting, own in split:
        for key, token in own:
            if not _may_lead_out(key):
                continue
            is_telemetry = not _TELEMETRY.isdisjoint(words(key)) and "public" not in words(key)
            ports = shared if setting.key in (key, ARGUMENT) else _ports(own)
            for item in _items(token):
                scheme, address = _address(item, key, key == setting.key, ports, hosts)
                if address and _NAME_OR_IP.fullmatch(address[0]) and address[0] not in ("0.0.0.0", "::"):
                    yield Found(*address, setting.place, is_telemetry, scheme)


def _may_lead_out(name: str) -> bool:
    parts = words(name)
    return not (_INBOUND.intersection(parts) or parts[-1] in _NEVER_ENDINGS or parts == ("no", "proxy"))


def _items(token: str) -> list[str]:
    # SQL Server writes `host,port`.
    token = re.sub(rf"^([^,:]+),({_PORT})$", r"\1:\2", token.lower())
    return re.sub(OTHER, "/", token).split(",")


def _address(
    item: str, key: str, is_variable: bool, ports: Mapping[tuple[str, ...], str], hosts: Hosts
) -> tuple[str, _Address | None]:
    """The scheme, if it has one, and the address."""
    if url := _URL.fullmatch(item):
        scheme = hosts.disclosures.plain(url[1].rpartition(":")[2]).lower()
        return scheme, hosts.address(url[2], url[3], scheme)
    if not (plain := _HOST_PORT.fullmatch(item)):
        return "", None
    host, port, path = plain.groups()
    if port:
        return "", _host_with_port(host, port, key, hosts) if len(port) > 1 else None
    if path and not names_a_host(key):
        return "", None
    return "", _bare_host(host.rstrip("."), key, is_variable, ports, hosts)


def _host_with_port(host: str, port: str, key: str, hosts: Hosts) -> _Address | None:
    """`word:number` may be a login, so its key must call it an address, or the estate must have the name."""
    if not PLACEHOLDER.search(host) or names_an_address(key) or CLUSTER_NAME.fullmatch(host):
        return hosts.address(host, port)
    if not re.fullmatch(WORD, host):
        return None
    word, is_usual_port = fingerprint_in(host), port.isdigit()
    # `REDIS=redis:6379` tells nothing that its key does not.
    in_key = by_fingerprint(words(key)).get(word) if is_usual_port else None
    if not (name := in_key or hosts.defined.get(word) or hosts.elsewhere().get(word)):
        return None
    # `AUTH=auth:7001` is an address, but not `DB_LOGIN=postgres:7001`.
    if names_a_credential(key) and not is_usual_port and words(key)[-1] not in name:
        return None
    return hosts.address(name, port)


def _ports(named: Iterable[tuple[str, str]]) -> dict[tuple[str, ...], str]:
    return {
        words(key): token
        for key, token in named
        if names_a_port(key)
        and re.fullmatch(_PORT, token)
        and (not token.isdigit() or 0 < int(token) < 2**16)
    }


def _bare_host(
    host: str, key: str, is_variable: bool, ports: Mapping[tuple[str, ...], str], hosts: Hosts
) -> _Address | None:
    """It counts if the source defines it, or if its name calls it a host and a sibling gives its port."""
    parts, called_host = words(key), names_a_host(key)
    is_something_else = (parts[-1] in _NOT_A_HOST and parts[1:]) or names_a_credential(key)
    if not called_host and (key == ARGUMENT or not is_variable or is_something_else):
        return None
    stem = tuple(word for word in parts if word not in HOST_WORDS and word != "name")
    port = _sibling_port(stem, ports) if stem or not is_variable else None
    # No fingerprint fits a host that variables have put together.
    if called_host and len(PLACEHOLDER.findall(host)) > 1:
        host = hosts.disclosures.plain(host).lower()
    return hosts.address(host, port) if hosts.own(host) or (called_host and port) else None


def _sibling_port(stem: tuple[str, ...], ports: Mapping[tuple[str, ...], str]) -> str | None:
    """For `DB_HOST`: `DB_PORT`, or else the only one such as `DB_PORT_NUMBER`."""
    named = {tuple(word for word in name if word not in HOST_WORDS): port for name, port in ports.items()}
    exact = (*stem, "port")
    longer = {port for name, port in named.items() if name[: len(exact)] == exact}
    return named.get(exact) or (longer.pop() if len(longer) == 1 else None)

"""Finding addresses in a workload's settings, by their values."""

import re
from collections import defaultdict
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
    by_fingerprint,
    fingerprint_in,
)
from kgraph_platform.crawler.link.dependencies.keys import (
    direction_of,
    names_a_backing_service,
    names_a_service,
    names_something_else,
)
from kgraph_platform.crawler.link.settings.effective import is_word
from kgraph_platform.extraction.values import split_address
from kgraph_platform.model.cloud import resource_at
from kgraph_platform.regexes import regex

_HOST = r"(?:[a-z0-9_][\w-]*\.)*[a-z0-9_][\w-]*\.?|\[[0-9a-f:]+\]"
_PORT = rf"[0-9]{{1,5}}|{NUMBER}"
_URL = regex(rf"([a-z_][\w+.:-]*):///?({_HOST})(?::({_PORT}))?(?:/.*)?", re.ASCII)
_HOST_PORT = regex(rf"({_HOST})(?::({_PORT}))?(/.*)?", re.ASCII)
_NAME_OR_IP = regex(r".*[a-z].*|\d+(\.\d+){3}|.*:.*")
LOOPBACK = regex(r"(.+\.)?localhost|127(\.\d+){3}|::1")
_PATHS = regex(OTHER)
_UNKNOWN_PORT = regex(r":\$(\{\w*\}|\([\w.?-]*\))(?=[/,]|$)")
# What is left of `optional:configserver:` before a reference that has been filled in.
_BEFORE_URL = regex(r"^\w*/(?=[a-z]+://)")
# How a container reaches the machine that runs it.
DOCKER_HOST = regex(r"host\.(docker|containers|minikube)\.internal|172\.17\.0\.1|192\.168\.99\.100")
_LOCAL_WORDS = ("localhost", "127.0.0.1")
DISCOVERY = "lb"
"""The scheme of a name that a registry such as Eureka looks up."""

_Address = tuple[str, int | None]


class Found(NamedTuple):
    host: str
    port: int | None
    scheme: str
    setting: Setting
    key: str
    """The setting's, or that of an option within it."""
    resource: str = ""
    """In place of a host, which resource of a cloud it is."""


def is_ip(host: str) -> bool:
    return ":" in host or host.replace(".", "").isdecimal()


def is_local(host: str) -> bool:
    return bool(LOOPBACK.fullmatch(host)) or is_word(host, *_LOCAL_WORDS)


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
        host = self.own(host) or ("localhost" if is_word(host, *_LOCAL_WORDS) else host)
        plain = self.disclosures.plain(f"{host}:{port}" if port else host)
        return split_address(f"{scheme}://{plain}" if scheme else plain) if plain else None


def find_addresses(settings: Iterable[Setting], hosts: Hosts) -> Iterator[Found]:
    split = [
        (setting, stored_pairs(setting.key, setting.value))
        for setting in settings
        if setting.value and (setting.use or direction_of(setting.key) != "in")
    ]
    shared = _Ports(pair for setting, own in split for pair in own if setting.key in (pair[0], ARGUMENT))
    for setting, own in split:
        for key, token in own:
            if (direction := "out" if setting.use else direction_of(key)) == "in":
                continue
            ports = shared if setting.key in (key, ARGUMENT) else _Ports(own)
            for item in _items(token):
                scheme, address = _address(item, setting, key, ports, hosts)
                if not address or not _NAME_OR_IP.fullmatch(address[0]) or address[0] in ("0.0.0.0", "::"):
                    continue
                if direction == "out" or (scheme and hosts.own(address[0])):
                    yield Found(*address, scheme, setting, key)


def _items(token: str) -> list[str]:
    # SQL Server writes `host,port`.
    token = re.sub(rf"^([^,:]+),({_PORT})$", r"\1:\2", token.lower())
    token = _PATHS.sub("/", _UNKNOWN_PORT.sub("", token))
    return [_BEFORE_URL.sub("", item) for item in token.split(",")]


def _address(
    item: str, setting: Setting, key: str, ports: "_Ports", hosts: Hosts
) -> tuple[str, _Address | None]:
    """The scheme, if it has one, and the address."""
    if url := _URL.fullmatch(item):
        scheme = hosts.disclosures.plain(url[1].rpartition(":")[2]).lower()
        # Aspire writes `https+http` for whichever the service offers.
        return scheme.rpartition("+")[2], hosts.address(url[2], url[3], scheme)
    if not (plain := _HOST_PORT.fullmatch(item)):
        return "", None
    host, port, path = plain.groups()
    if port:
        return "", _host_with_port(host, port, key, hosts) if len(port) > 1 else None
    if names_a_service(key):
        return DISCOVERY, hosts.address(host, None) if hosts.own(host) or "routes" in words(key) else None
    if path and not names_a_host(key):
        return "", None
    # A config file is full of words, such as `cache.provider: redis`, that only happen to name a service.
    is_variable = key == setting.key and (setting.layer != "file" or key.isupper())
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


class _Ports:
    """The ports that stand beside hosts."""

    def __init__(self, named: Iterable[tuple[str, str]]) -> None:
        self._exact: dict[tuple[str, ...], str] = {}
        self._longer: dict[tuple[str, ...], set[str]] = defaultdict(set)
        for key, token in named:
            if (
                names_a_port(key)
                and re.fullmatch(_PORT, token)
                and (not token.isdigit() or 0 < int(token) < 2**16)
            ):
                stem = _stem(key)
                end = stem.index("port")
                self._longer[stem[:end]].add(token)
                if end == len(stem) - 1:
                    self._exact[stem[:end]] = token

    def beside(self, stem: tuple[str, ...]) -> str | None:
        """For `DB_HOST`: `DB_PORT`, or else the only one such as `DB_PORT_NUMBER`."""
        longer = self._longer.get(stem, ())
        return self._exact.get(stem) or (min(longer) if len(longer) == 1 else None)


def _stem(key: str) -> tuple[str, ...]:
    """What a host's key and its port's key share, with their place in a list."""
    parts = (word for word in words(key) if word not in HOST_WORDS and word != "name")
    return (*re.findall(r"\[\d+\](?=.)", key), *parts)


def _bare_host(host: str, key: str, is_variable: bool, ports: _Ports, hosts: Hosts) -> _Address | None:
    """It counts if some source defines it, or if its key or a sibling's port shows that it is a host."""
    called_host = names_a_host(key) or bool(resource_at(host))
    if not called_host and (names_something_else(key) or not (is_variable or names_an_address(key))):
        return None
    stem = _stem(key)
    port = ports.beside(stem) if stem or not is_variable else None
    # No fingerprint fits a host that variables have put together.
    if called_host and len(PLACEHOLDER.findall(host)) > 1:
        host = hosts.disclosures.plain(host).lower()
    is_evident = port or CLUSTER_NAME.fullmatch(host) or is_local(host) or resource_at(host)
    if hosts.own(host) or (called_host and is_evident):
        return hosts.address(host, port)
    if not (called_host and stem):
        return None
    if re.fullmatch(WORD, host):
        name = hosts.elsewhere().get(fingerprint_in(host))
        return (name, None) if name else None
    # `PUBLIC_HOST` may be the workload's own, but `DB_HOST` is not.
    return hosts.address(host, None) if names_a_backing_service(key) else None

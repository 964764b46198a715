"""Which of the addresses in a workload's settings and code it really calls."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from kgraph_platform.crawler.claims import Setting
from kgraph_platform.crawler.formats.common.references import variable_key
from kgraph_platform.crawler.formats.common.setting_names import names_a_host, names_an_address, words
from kgraph_platform.crawler.formats.common.values import CLUSTER_NAME
from kgraph_platform.crawler.formats.common.withheld import fingerprint
from kgraph_platform.crawler.link.declarations import Declarations
from kgraph_platform.crawler.link.dependencies.addresses import (
    DISCOVERY,
    DOCKER_HOST,
    LOOPBACK,
    Found,
    Hosts,
    find_addresses,
    is_ip,
)
from kgraph_platform.crawler.link.dependencies.keys import (
    is_telemetry,
    names_a_database,
    names_a_page,
    names_a_service,
    names_only_a_site,
)
from kgraph_platform.crawler.link.dependencies.names import Address, Names
from kgraph_platform.crawler.link.settings.contents import Contents
from kgraph_platform.crawler.link.settings.effective import Settings
from kgraph_platform.crawler.link.settings.profiles import config_name
from kgraph_platform.model.provenance import OTLP_PORTS, Basis
from kgraph_platform.regexes import regex

_WEB = {"http", "https", "ws", "wss"}
# Libraries and browsers use many schemes for what is not on a network, so an unknown host needs one of these.
_NETWORKED = regex(
    r"(postgres(ql)?|mysql|mariadb|sqlserver|mssql|oracle|mongodb|srv|rediss?|amqps?|kafka|nats|mqtts?|pulsar"
    r"|cassandra|clickhouse|bolt|neo4j|memcached?|smtps?|ldaps?|grpcs?|thrift|dubbo|zookeeper|nacos|dns|static|tcp|udp"
    r"|psycopg2?|asyncpg|pymysql|h2c)"
)
_DISCOVERY_SCHEMES = {DISCOVERY, "discovery"}
_CLIENT_KEYS = ("grpc.client.{}.address", "quarkus.grpc.clients.{}.host")
MADE_UP = regex(
    r"(.*\.)?invalid|example|test|(.*[._-])?(your|my|some|foo|xxx+|changeme)([._-]?(host|domain|server).*|[._-].*)?"
    r"|host(name)?\d*|server|domain|ip|url|unix|placeholder|dummy|undefined|null|none"
)
# Every pod can reach it, and it is no part of the estate.
_CLUSTER_API = "kubernetes.default"
_INTERNAL = regex(r"[^.]+|.*\.(internal|local|corp|lan|consul|intra)")
_ZUUL_ROUTE = regex(r"zuul\.routes\.([\w-]+)(\..+)?")
_PAGE_HOST = regex(
    r"(www(?!\.googleapis)|docs?|blog|wiki|help|support|cdn|static|raw|download|schemas?|fonts)\..*"
    r"|(.*\.)?(github\.io|w3\.org|apache\.org)|(github|gitlab|gitee|twitter|facebook|youtube)\.com"
)
_SIGN_IN_WORDS = {"auth", "identity", "identityserver", "idp", "sso", "sts"}
_API_WORDS = {"api", "endpoint", "webhook", "gateway", "token", "jwk", "jwks", "issuer"}


class Call(NamedTuple):
    caller: Contents
    address: Address
    found: Found
    basis: Basis
    is_telemetry: bool


def calls_of(caller: Contents, names: Names, graph: Declarations, is_alone: bool) -> Iterator[Call]:
    """`is_alone` says that the source builds no other service, so that its peers are defined elsewhere."""
    workload = caller.running.workload
    is_defined = partial(names.is_defined, workload.scope)
    hosts = Hosts(names.by_fingerprint, is_defined, graph.context.known_names, graph.disclosures)
    settings = caller.settings
    addresses = [
        found
        for found in find_addresses([*settings.switched_on, *_named_routes(settings)], hosts)
        if is_defined(found.host)
        or (
            _counts_undefined(found, hosts, workload.scope.platform, is_alone)
            and not _is_its_maker(found, caller)
        )
    ]
    addresses = _without_topics(_without_labels(addresses, settings, is_defined), caller)
    if caller.only_migrates:
        addresses = [
            found for found in addresses if names_a_database(f"{found.key} {found.scheme} {found.host}")
        ]
    if not _SIGN_IN_WORDS.isdisjoint(words(workload.name)):
        # A sign-in server lists the clients that it sends browsers back to.
        addresses = [
            found for found in addresses if words(found.key)[-1] != "client" or found.scheme not in _WEB
        ]
    uses = defaultdict(set)
    for found in addresses:
        uses[found.host].add(found.setting.use if found.setting.layer == "file" else None)
    for found in addresses:
        address = Address(workload.key.variant, workload.scope, found.host, found.port)
        is_reference = found.scheme in _DISCOVERY_SCHEMES or _is_a_route(found)
        # A variable that fills in a scrape target is for nothing else.
        is_scraped = (
            uses[found.host] == {None, "telemetry"} and variable_key(found.key) in settings.values.asked
        )
        use = found.setting.use
        is_sent = (
            (use == "telemetry" or found.port in OTLP_PORTS)
            if use
            else is_scraped or is_telemetry(found.key, f"{found.scheme} {found.host}", found.port)
        )
        yield Call(caller, address, found, "reference" if is_reference else "address", is_sent)


def _without_labels(
    addresses: list[Found], settings: Settings, is_defined: Callable[[str], bool]
) -> list[Found]:
    """`@GrpcClient("stock")` may only name the setting `grpc.client.stock.address`."""
    labels = {part for found in addresses for part in found.setting.key.lower().split(".")[:-1]}
    return [
        found
        for found in addresses
        if found.scheme != DISCOVERY
        or found.setting.layer != "code"
        or is_defined(found.host)
        or not (found.host in labels or settings.get(*(key.format(found.host) for key in _CLIENT_KEYS)))
    ]


def _without_topics(addresses: list[Found], caller: Contents) -> list[Found]:
    """A bare word that the code takes for a topic's name may only happen to be a service's too."""
    names = {caller.settings.values.fill(message.name) for message in caller.messages if "$" in message.name}
    return [
        found
        for found in addresses
        if found.port or names_a_host(found.key) or found.setting.value not in names
    ]


def _named_routes(settings: Settings) -> Iterable[Setting]:
    """A Zuul route that names no back end goes to the service that it is named after."""
    named, stated = {}, set()
    for setting in settings.below("zuul.routes"):
        if route := _ZUUL_ROUTE.fullmatch(setting.key):
            named[route[1]] = replace(setting, value=f"{DISCOVERY}://{route[1]}", key="routes")
            field = route[2] or ""
            if "://" in setting.value or names_an_address(field) or names_a_service(field):
                stated.add(route[1])
    return [setting for name, setting in named.items() if name not in stated]


def _is_its_maker(found: Found, caller: Contents) -> bool:
    """The stock config of software such as Grafana names its maker's site."""
    labels = found.host.split(".")
    return (
        found.setting.layer == "file"
        and found.scheme in _WEB
        and len(labels) == 2
        and labels[0] in caller.images
    )


def _is_a_route(found: Found) -> bool:
    return found.setting.use == "route" or "routes" in words(found.key)


def _counts_undefined(found: Found, hosts: Hosts, platform: str, is_alone: bool) -> bool:
    """Files and code are full of links, samples and stale defaults, so an unknown host needs more."""
    setting, host = found.setting, found.host
    if setting.is_example:
        return bool(DOCKER_HOST.fullmatch(host))
    # Only Compose allows an underscore in a name, so elsewhere it shows a placeholder or a keyword.
    if "_" in host and platform != "compose":
        return False
    if host.startswith(_CLUSTER_API):
        return False
    if LOOPBACK.fullmatch(host) or DOCKER_HOST.fullmatch(host):
        return True
    if setting.layer == "manifest":
        is_public = found.scheme in _WEB and not (_INTERNAL.fullmatch(host) or CLUSTER_NAME.fullmatch(host))
        return not (is_public and names_only_a_site(found.key)) or fingerprint(host) in hosts.elsewhere()
    if MADE_UP.fullmatch(host):
        return False
    if found.scheme in _DISCOVERY_SCHEMES or CLUSTER_NAME.fullmatch(host):
        return True
    if found.scheme and found.scheme not in _WEB and not _NETWORKED.fullmatch(found.scheme):
        return False
    if setting.is_excerpt:
        return bool(found.scheme) and found.scheme not in _WEB
    if setting.layer == "code" or config_name(setting).is_example:
        if is_ip(host) or not _INTERNAL.fullmatch(host):
            return False
        is_meant = bool(
            found.port not in (None, 80, 443) or "-" in host or "." in host or names_an_address(found.key)
        )
        return (is_alone and is_meant) or fingerprint(host) in hosts.elsewhere()
    if setting.use or found.scheme not in _WEB or _INTERNAL.fullmatch(host):
        return True
    return fingerprint(host) in hosts.elsewhere() or not _is_a_page(found)


def _is_a_page(found: Found) -> bool:
    """Whether a public web address is for people to open, and not for the program to call."""
    if _PAGE_HOST.fullmatch(found.host) or not names_an_address(found.key):
        return True
    is_api = not _API_WORDS.isdisjoint((*words(found.key), *words(found.host))) or found.port not in (80, 443)
    return not is_api and names_a_page(found.key)

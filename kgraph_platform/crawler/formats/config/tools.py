"""Proxies and monitoring tools, known by their keys. Their other keys, such as listeners, would mislead."""

import re
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from kgraph_platform.crawler.formats.config.proxies import LOG, ROUTE
from kgraph_platform.crawler.formats.config.syntaxes import Entries
from kgraph_platform.regexes import regex

_MAX_KEY_LENGTH = 400
_INDEX = regex(r"\[\d+\]")
FRAMEWORK_KEY = regex(r"^(?:spring|eureka|zuul|quarkus|micronaut)\.|^server\.port$", re.MULTILINE)
_HAS_PORT = regex(r":(?:\d|\$)|=")


class Address(NamedTuple):
    key: str
    text: str
    line: int
    use: Literal["route", "telemetry"]


class Tool(NamedTuple):
    """Its patterns match whole keys, in lower case and without the positions in lists."""

    signs: tuple[str, ...]
    """A document is the tool's if each of these matches one of its keys."""
    routes: str = "(?!)"
    telemetry: str = "(?!)"
    section: str = ""
    """Where the tool is a library, the start of its keys. The program's other keys are read as usual."""
    refine: Callable[[list[Address], Entries], list[Address]] | None = None


def _envoy(addresses: list[Address], entries: Entries) -> list[Address]:
    """A cluster is telemetry if only tracing, logs or statistics use it."""
    names = {key.removesuffix(".name"): text for key, text, _ in entries if key.endswith("].name")}
    uses: dict[str, set[bool]] = {}
    for key, text, _ in entries:
        if re.search(r"cluster(_name)?$|weighted_clusters.*name$", key) and "load_assignment" not in key:
            uses.setdefault(text, set()).add(bool(re.search("tracing|access_log|stats_sinks", key)))
    return [
        address._replace(use="telemetry")
        if uses.get(names.get(address.key.partition("]")[0] + "]", "")) == {True}
        else address
        for address in addresses
    ]


def _kong(addresses: list[Address], entries: Entries) -> list[Address]:
    """A service's host may be the name of an upstream, whose targets count instead."""
    upstreams = {text for key, text, _ in entries if _INDEX.sub("", key) == "upstreams.name"}
    return [
        address
        for address in addresses
        if address.key.startswith("upstreams") or host_of(address.text) not in upstreams
    ]


def _ocelot(addresses: list[Address], entries: Entries) -> list[Address]:
    return [
        address._replace(text=f"lb://{address.text}") if address.key.lower().endswith("name") else address
        for address in addresses
    ]


def _collector(addresses: list[Address], entries: Entries) -> list[Address]:
    """A component that no pipeline names does not run."""
    used = {text for key, text, _ in entries if key.startswith("service.pipelines.")}
    return [address for address in addresses if not used or address.key.split(".")[1] in used]


def _httpd(addresses: list[Address], entries: Entries) -> list[Address]:
    defined = {f"${{{key}}}": text for key, text, _ in entries}
    return [
        address._replace(text=re.sub(r"\$\{\w+\}", lambda use: defined.get(use[0], use[0]), address.text))
        for address in addresses
    ]


_LOG_SINK = (
    r"(destination|(remote|graylog|syslog)?host(name)?|remoteaddress|address|ur[il]|serverurl|endpoint"
    r"|bootstrap\.servers|producerconfig)"
)
_LISTENING_RECEIVER = (
    "otlp|jaeger|zipkin|opencensus|statsd|fluentforward|carbon|collectd|influxdb|datadog|loki"
)

TOOLS = {
    "Apache httpd, HAProxy, Caddy": Tool((f"{ROUTE}|{LOG}",), ROUTE, LOG, refine=_httpd),
    "Varnish": Tool((r"vcl backend\.host",), r"vcl backend\.host"),
    "Envoy": Tool(
        (r"static_?resources\..*|resources\.@type",),
        r"(static_?resources\.clusters|resources)\.(.*endpoint\.address|hosts)\.socket_?address\.address",
        refine=_envoy,
    ),
    "Traefik": Tool(
        (r"(http|tcp|udp)\.(routers\..*\.rule|services\..*\.loadbalancer\..*)|entrypoints\..*\.address"
         r"|.*\.forwardauth\.address|backends\..*\.servers\..*\.url",),
        r".*\.loadbalancer\.servers\.(url|address)|.*\.forwardauth\.address|backends\..*\.servers\..*\.url"
        r"|providers\.\w+\.endpoints?(\.address)?",
        r"(tracing|metrics)\..*(endpoint|address|url|hostport)",
    ),
    "Caddy's JSON": Tool((r"apps\.http\.servers\..*",), r".*\.upstreams\.dial"),
    "Kong": Tool(
        ("_format_version",),
        r"services\.(url|host)|upstreams\.targets\.target|.*plugins\.config\.redis[._]host",
        r".*plugins\.config\.(http_|traces_)?endpoint",
        refine=_kong,
    ),
    "KrakenD": Tool(
        (r"endpoints\.backend\.url_pattern",),
        r"(endpoints\.backend\.)?host|.*\.jwk_url",
        r"extra_config\..*exporters\..*(endpoint|collector_url|host|address)",
    ),
    "Ocelot": Tool(
        (r"(\w+\.)?(re)?routes\.downstreampathtemplate|globalconfiguration\..*",),
        r".*routes\.(downstreamhostandports\.host|downstreamhost|servicename)|.*discoveryprovider\.host",
        section=r"(\w+\.)?((re|dynamic)?routes|globalconfiguration|aggregates)\.",
        refine=_ocelot,
    ),
    "YARP": Tool(
        (r"reverseproxy\..*",), r".*\.clusters\..*\.destinations\..*\.address", section=r"reverseproxy\."
    ),
    "PgBouncer": Tool((r"pgbouncer\..*", r"databases\..*"), r"databases\..*"),
    "OpenTelemetry Collector": Tool(
        (r"service\.pipelines\..*|exporters\.otlp.*|receivers\.otlp\..*",),
        telemetry=r"exporters\.(?!prometheus[./]).*[._](endpoints?|url|brokers|hostnames?)"
        rf"|receivers\.(?!({_LISTENING_RECEIVER})[./]).*\.(endpoint|targets|brokers)",
        refine=_collector,
    ),
    "Prometheus, Promtail": Tool(
        (r"(.*\.)?(scrape_configs\.job_name|remote_write\.url)|alerting\.alertmanagers\..*",),
        telemetry=r".*(static_configs\.targets|dns_sd_configs\.names|_sd_configs\.server)"
        r"|(.*\.)?(remote_write|remote_read|clients?)\.url",
    ),
    "Grafana": Tool((r"datasources\.type", r"apiversion|datasources\.access"), telemetry=r"datasources\.url"),
    "Beats": Tool(
        (r"[a-z]+beat\.(prospectors|(config\.)?(modules|inputs)|monitors|autodiscover)\..*",),
        telemetry=r"(output\.\w+|.*\.(modules|monitors|elasticsearch))\.(hosts|urls)|setup\.kibana\.host",
    ),
    "Logstash": Tool(
        (r"logstash (input|filter|output)\..*",),
        telemetry=r"logstash (?!input\.(tcp|udp|beats|http|syslog|gelf|log4j)\.)\w+\.\w+"
        r"\.(hosts?|url|bootstrap_servers|jdbc_connection_string)",
    ),
    "Fluentd, Fluent Bit": Tool(
        (r"fluent .*|pipeline\.outputs\.match",),
        telemetry=r"(fluent .*match(\.store)?(\.server)?|fluent output|pipeline\.outputs)"
        r"\.(hosts?|url|endpoint|brokers)",
    ),
    "Vector": Tool(
        (r"sinks\..*\.inputs",),
        telemetry=r"sinks\.[^.]+\.(address|uri)|(sinks|sources)\.[^.]+\.(endpoints?|bootstrap_servers)",
    ),
    "Telegraf": Tool(
        (r"outputs\.(influxdb|prometheus_client|graphite|kafka).*|inputs\.\w+\.(urls|servers)",),
        telemetry=r"(inputs|outputs)\.\w+\.(urls?|servers|brokers|address|endpoint)",
    ),
    "Logback, Log4j, log4net, NLog, Serilog": Tool(
        (r"((log4j2?|log4net|configuration|nlog)\.)?(appenders?|targets\.target)\..*|serilog\.writeto\..*",),
        telemetry=rf".*\.({_LOG_SINK}|nodeuris|requesturi)",
        section=r"((log4j2?|log4net|configuration|nlog)\.)?(appenders?|targets|springproperty)\.|serilog\.",
    ),
}  # fmt: skip


def host_of(address: str) -> str:
    return re.split("[:/]", address.rpartition("://")[2])[0]


def _addresses(tool: Tool, entries: Entries) -> Iterator[Address]:
    ports = {key.lower(): text for key, text, _ in entries if "port" in key[-10:].lower()}
    for key, text, line in entries:
        plain = _INDEX.sub("", key).lower()
        is_route = re.fullmatch(tool.routes, plain)
        if text and (is_route or re.fullmatch(tool.telemetry, plain)):
            parent = key.lower().rpartition(".")[0]
            names = ("port", "port_value", "portvalue", "downstreamport", "graylogport", "remoteport")
            port = next(filter(None, (ports.get(f"{parent}.{name}") for name in names)), "")
            if port and not _HAS_PORT.search(re.sub(r"\$\{[^{}]*\}", "_", text)) and "//" not in text:
                text = f"{text}:{port}"
            yield Address(key, text, line, "route" if is_route else "telemetry")


def split_by_tool(entries: Entries) -> tuple[list[Address], Entries]:
    """The addresses that tools use, and the entries that are no tool's. Only a library's keep their keys."""
    entries = [entry for entry in entries if len(entry[0]) < _MAX_KEY_LENGTH]
    keys = "\n".join({_INDEX.sub("", key).lower() for key, _, _ in entries})
    addresses: list[Address] = []
    is_a_programs = FRAMEWORK_KEY.search(keys)
    for tool in (tool for tool in TOOLS.values() if tool.section or not is_a_programs):
        if not all(re.search(f"^(?:{sign})$", keys, re.MULTILINE) for sign in tool.signs):
            continue
        own, others = list[tuple[str, str, int]](), list[tuple[str, str, int]]()
        for entry in entries:
            is_own = re.match(tool.section, _INDEX.sub("", entry[0]).lower())
            (own if is_own else others).append(entry)
        found, entries = list(_addresses(tool, own)), others
        found = tool.refine(found, own) if tool.refine else found
        addresses += found if tool.section else (address._replace(key="") for address in found)
    return addresses, entries

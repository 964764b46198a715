"""What a setting's key says of the address in it: whether the workload calls it, and what for."""

import re
from functools import lru_cache
from typing import Literal

from kgraph_platform.crawler.formats.common.setting_names import (
    ARGUMENT,
    HOST_WORDS,
    names_a_credential,
    words,
)
from kgraph_platform.crawler.formats.common.word_sets import word_set
from kgraph_platform.model.provenance import OTLP_PORTS
from kgraph_platform.regexes import regex

# The patterns are matched against a key's words, with spaces between them.
_NOT_CALLED = regex(
    r"""\b(
        # How the workload is reached, and whom it lets in.
        ^hostname$|advertised?|listeners|letsencrypt|cors|csp|csrf|no\ proxy
        |(eureka\ instance|consul\ discovery)\ .*
        |(allow|allowed|trusted)\ (\w+\ )?(hosts?|proxies|domains|ips|referr?ers|urls|uris|origins?)
        # Where its tools fetch packages.
        |goproxy|npm\ (config\ )?registry|(pip|uv)\ (extra\ )?index\ url
        # Where a browser is sent, and what a reader may look up.
        |redirects?|swagger|springdoc|knife\ j|homepage|documentation|docs?\ url|terms|licen[sc]e\ url|xmlns
        |contact\ url|^client\ (app|url|uri|origin)(\ url)?$|open\ graph|resolver$|audiences?
        |^info\ .*|^logging\ level\ .*
        |(image|origins?|attributes|href|link|logo|icon)$
    )\b""",
    re.VERBOSE,
)
# `VIRTUAL_HOST` is the workload's own, but `VIRTUAL_CARDS_URL` may be another's.
_SELDOM_CALLED = regex(
    r"\b(listen|listener|bind|virtual|allowed|trusted|callback)\b|\b(version|tag|user|username)$"
)
# `DB_DRIVER=postgres` does not name the service `postgres`.
_NOT_A_HOST = word_set("""
    active adapter app backend bucket channel client component connection database db dialect dir driver
    engine exchange exporter feature group home index mailer namespace path platform plugin prefix protocol
    provider queue schema scheme storage store table topic transport vendor
""")
# These say what a workload is or runs. One image may be started as `api` or `worker`, beside services of
# those names. Unlike `DB` or `QUEUE`, they name no host when they stand alone either.
_ABOUT_ITSELF = word_set("""
    action arg binary cmd command entrypoint env environment executable flavor flavour id job kind label
    mode module name process profile program role script stage subcommand task tier type variant workload
""")
_WHAT_IT_RUNS = regex(r"\b((build|make|run|start|startup) target|(run|start) as)$")
FRONT_END_WORDS = {"front", "frontend", "public", "site", "spa", "ui", "webapp", "website"}
"""A back end knows the address of its own pages, to put into links."""
_SITE_WORDS = FRONT_END_WORDS | {"ext", "external"}
_PAGE_WORDS = word_set("""
    about asset assets authorize avatar cancel canonical cdn changelog download external faq feed git help
    home image images login logout map notes page policy privacy repo repository return source static success
    support tile web
""")
_VAGUE_WORDS = word_set("app application base default domain main options root self system")
_DATABASE_WORDS = word_set("""
    cassandra clickhouse database datasource db elasticsearch mariadb mongo mongodb mysql pg postgres
    postgresql sql
""")
_BACKING_WORDS = _DATABASE_WORDS | word_set(
    "amqp broker cache kafka ldap mail memcached mqtt nats rabbitmq redis smtp"
)
_DATABASE_SIGN = regex(r"(?i)sql|jdbc|oracle|cockroach|connection|dsn|db\b")
_TELEMETRY_WORDS = word_set("""
    apm datadog dogstatsd fluent fluentd gelf graphite graylog jaeger logstash loki opencensus opentelemetry
    otel otlp pushgateway pyroscope seq serilog skywalking sleuth statsd syslog telemetry tracing turbine
    zipkin
""")
_TELEMETRY_KEY = regex(
    r"boot admin|metrics export|^dd (agent|trace)|^oc agent|^sw agent|sentry dsn"
    r"|scrape configs|remote write|prometheus rw|^log(s|ging)? (\w+ )?elastic"
)
# Jaeger's, Zipkin's and OpenCensus' intake.
_TELEMETRY_PORTS = {*OTLP_PORTS, 5775, 6831, 6832, 9411, 14250, 14268, 55678, 55680, 55681}
# The pages of a tracing back end, and what it stores its spans in.
_NOT_AN_INTAKE = {"public", "ui", "query", "storage", "db", "database", "datasource"}
_JAEGER_UI_PORT = 16686
_SERVICE_NAME = regex(r"service ?id$|^turbine app ?config( list)?$")


@lru_cache(maxsize=16_384)
def direction_of(key: str) -> Literal["in", "out", "either"]:
    """Under a key of the last sort, only a URL of one of the source's services counts."""
    spaced = " ".join(words(key))
    return "in" if _NOT_CALLED.search(spaced) else "either" if _SELDOM_CALLED.search(spaced) else "out"


@lru_cache(maxsize=16_384)
def names_a_service(key: str) -> bool:
    """Its value is a name to look up in a registry."""
    return bool(_SERVICE_NAME.search(" ".join(words(key))))


def names_a_backing_service(key: str) -> bool:
    return not _BACKING_WORDS.isdisjoint(words(key))


def names_a_database(text: str) -> bool:
    return bool(_DATABASE_WORDS.intersection(words(text)) or _DATABASE_SIGN.search(text))


def names_a_page(key: str) -> bool:
    """Whether it says that the address is for people, or does not say whose it is, as `base_url` does not."""
    telling = set(words(key)[-3:]) - HOST_WORDS - _VAGUE_WORDS
    return not telling or not telling.isdisjoint(FRONT_END_WORDS | _PAGE_WORDS)


def names_only_a_site(key: str) -> bool:
    """As `FRONTEND_URL` and `EXTERNAL_HOST` do, while `PUBLIC_API_URL` names something in the site."""
    telling = set(words(key)[-3:]) - HOST_WORDS - _VAGUE_WORDS
    return words(key)[-2:] == ("root", "url") or (bool(telling) and telling <= _SITE_WORDS)


def names_something_else(key: str) -> bool:
    parts = words(key)
    last = {parts[-1], parts[-1].removesuffix("s")}
    is_about_itself = bool(last & _ABOUT_ITSELF or _WHAT_IT_RUNS.search(" ".join(parts)))
    is_other = len(parts) > 1 and bool(last & _NOT_A_HOST)
    return key == ARGUMENT or is_about_itself or is_other or names_a_credential(key)


def is_telemetry(key: str, address: str, port: int | None) -> bool:
    parts = (*words(key), *words(address.partition(".")[0]))
    if port == _JAEGER_UI_PORT or not _NOT_AN_INTAKE.isdisjoint(parts):
        return False
    is_named = not _TELEMETRY_WORDS.isdisjoint(parts) or _TELEMETRY_KEY.search(" ".join(parts))
    return bool(is_named) or port in _TELEMETRY_PORTS

"""What a setting's name says of its value."""

import re
from functools import lru_cache
from itertools import pairwise

from kgraph_platform.crawler.formats.common.word_sets import word_set
from kgraph_platform.regexes import regex

ARGUMENT = "argument"
"""The name of a value that has none."""

HOST_WORDS = word_set("""
    addr address addresses broker brokers endpoint endpoints host hostname hosts server servers upstream uri
    url urls
""")
_HOST_PAIRS = {("host", "name"), ("contact", "points"), ("default", "zone"), ("server", "list")}
_JOINED = regex(r"[a-z]{2,}(?<!local)(host|hostname|url|addr)|contactpoints|defaultzone")
_CONNECTION_STRINGS = {("connection", "string"), ("connection", "strings"), ("connect", "string")}
_PROFILE_WORDS = {"env", "environment", "environments", "profile", "profiles"}
# Under these, `word:number` is an address too, though a bare word is often something else.
_ADDRESS_WORDS = HOST_WORDS | {
    *("addrs", "backend", "bootstrap", "connect", "dsn", "hostport", "master", "node", "nodes", "peer"),
    *("peers", "proxy", "seeds", "service", "svc", "target", "targets", "upstreams", "uris", "voters"),
    *("join", "quorum"),
}

_CREDENTIAL_WORD = regex(r".*(pass(wd|word|phrase)?|secrets?|token|cred(ential)?s?|apikey)|pwd?|salt")
_CREDENTIAL_ENDINGS = word_set("account auth authorization cookie headers key keys license login pin seed u")


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=^PG)", " ", name).lower()
    return tuple(re.findall(r"[a-z]+", spaced)) or ("",)


@lru_cache(maxsize=4096)
def names_a_host(name: str) -> bool:
    parts = words(name)
    return parts[-1] in HOST_WORDS or parts[-2:] in _HOST_PAIRS or bool(_JOINED.fullmatch(parts[-1]))


@lru_cache(maxsize=4096)
def names_an_address(name: str) -> bool:
    parts = words(name)
    return (
        parts[-1] in _ADDRESS_WORDS
        or names_a_host(name)
        or not _CONNECTION_STRINGS.isdisjoint(pairwise(parts))
    )


def names_a_profile(name: str) -> bool:
    """As `SPRING_PROFILES_ACTIVE`, `ASPNETCORE_ENVIRONMENT` and `RAILS_ENV` do."""
    parts = words(name)
    return parts[-1] in _PROFILE_WORDS or parts[-2:] in (("profiles", "active"), ("profiles", "include"))


def names_a_port(name: str) -> bool:
    return "port" in words(name) and not names_a_credential(name)


@lru_cache(maxsize=4096)
def names_a_credential(name: str) -> bool:
    """Then `postgres` is a password, and not the service of that name."""
    parts = words(name)
    if parts[-1] == "port" or parts[-1] in _ADDRESS_WORDS or names_a_host(name):
        return False
    return parts[-1] in _CREDENTIAL_ENDINGS or any(map(_CREDENTIAL_WORD.fullmatch, parts))

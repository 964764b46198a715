"""What a setting's name says of its value."""

import re
from functools import lru_cache

ARGUMENT = "argument"
"""The name of a value that has none."""

HOST_WORDS = frozenset(
    {"host", "hosts", "hostname", "server", "servers", "addr", "address", "addresses", "endpoint"}
    | {"endpoints", "url", "urls", "uri", "broker", "brokers", "upstream"}
)
# Under these, `word:number` is an address too, though a bare word is often something else.
_ADDRESS_WORDS = HOST_WORDS | {
    *("addrs", "backend", "bootstrap", "connect", "dsn", "hostport", "master", "node", "nodes", "peer"),
    *("peers", "proxy", "seeds", "service", "svc", "target", "targets", "upstreams", "uris", "voters"),
}

_CREDENTIAL_WORD = re.compile(r".*(pass(wd|word|phrase)?|secrets?|token|cred(ential)?s?|apikey)|pwd?|salt")
_CREDENTIAL_ENDINGS = {
    *("account", "auth", "authorization", "cookie", "headers", "key", "keys", "license", "login", "pin"),
    *("seed", "u"),
}


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=^PG)", " ", name).lower()
    return tuple(re.findall(r"[a-z]+", spaced)) or ("",)


def names_a_host(name: str) -> bool:
    parts = words(name)
    return parts[-1] in HOST_WORDS or parts[-2:] == ("host", "name")


def names_an_address(name: str) -> bool:
    return words(name)[-1] in _ADDRESS_WORDS or names_a_host(name)


def names_a_port(name: str) -> bool:
    return "port" in words(name) and not names_a_credential(name)


@lru_cache(maxsize=4096)
def names_a_credential(name: str) -> bool:
    """Then `postgres` is a password, and not the service of that name."""
    parts = words(name)
    if parts[-1] == "port" or names_an_address(name):
        return False
    return parts[-1] in _CREDENTIAL_ENDINGS or any(map(_CREDENTIAL_WORD.fullmatch, parts))

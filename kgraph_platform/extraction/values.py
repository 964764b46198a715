"""Converts and cleans attribute values. The functions raise `ValueError` for text of the wrong type."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Any

from kgraph_platform.registry.cuts import CUTS, IN_URLS, WITHOUT_LOGIN, Cut

MAX_LENGTH = 1024
_CACHED_VALUES = 20_000

_DEFAULT_PORTS = {"http": 80, "ws": 80, "https": 443, "wss": 443}
_ADDRESS = re.compile(
    r"(?>dns:///|passthrough:///|(?P<scheme>[a-z][\w+.:-]*)://|//|)"
    r"(?:\[(?P<bracketed>[0-9a-f:.]+)(?:%[^\]]*)?\]"
    r"|(?P<bare>(?:[0-9a-f]*:){2,7}[0-9a-f.]*)(?:%[\w.-]+)?|(?P<name>[\w. -]+))"
    r"(?::(?P<port>[0-9]{0,5}))?(?:[/?#,;\\].*)?",
    re.DOTALL,
)
_PACKED_IPV4 = re.compile(r"-?[0-9]{8,10}")
_REPOSITORY = re.compile(
    r"(?:[\w+.-]+://)?(?:[^/]*@)?(?P<host>[^/:@]*)(?::\d+(?=/))?[:/](?P<path>[^?#@]+)(?:[?#].*)?"
)


@lru_cache
def _compiled(cuts: tuple[Cut, ...]) -> list[tuple[re.Pattern[str], str]]:
    patterns = [re.compile(cut.pattern, re.DOTALL | re.ASCII) for cut in cuts]
    return [
        (pattern, "".join(rf"\g<{group + 1}>" for group in range(pattern.groups)) + cut.filler)
        for pattern, cut in zip(patterns, cuts, strict=True)
    ]


def _cut(text: str, cuts: tuple[Cut, ...]) -> str:
    for pattern, replacement in _compiled(cuts):
        text = pattern.sub(replacement, text)
    return text


def _without_url_secrets(text: str) -> str:
    return _cut(text, IN_URLS) if "://" in text else text


def split_address(text: str) -> tuple[str, int | None] | None:
    """Return the host and port of a URL, `host:port` or host. Of a list, only the first is read."""
    text = text.strip().lower()
    match = _ADDRESS.fullmatch(_cut(text, WITHOUT_LOGIN) if "@" in text else text)
    if match is None:
        return None
    host = _usual_spelling((match["bracketed"] or match["bare"] or match["name"]).rstrip(". "))
    port = int(match["port"]) if match["port"] else _DEFAULT_PORTS.get(match["scheme"])
    return (host, port if port and port < 65536 else None) if 0 < len(host) <= 253 else None


def _usual_spelling(host: str) -> str:
    """An IPv6 address has many spellings, and OpenTracing gives an IPv4 address as a 32-bit number."""
    if ":" in host:
        with suppress(ValueError):
            address = IPv6Address(host)
            return str(address.ipv4_mapped or address)
    elif _PACKED_IPV4.fullmatch(host) and -(2**31) <= int(host) < 2**32:
        return str(IPv4Address(int(host) % 2**32))
    return host


def _ip_address(text: str) -> str:
    try:
        return _usual_spelling(str(ip_address(text)))
    except ValueError:
        raise ValueError("it is not an IP address") from None


def repository_name(url: str) -> str:
    """Return `host/path`, which is the same for the HTTPS, SSH and scp forms."""
    match = _REPOSITORY.fullmatch(_without_url_secrets(url))
    if match is None:
        raise ValueError("not a repository URL")
    return f"{match['host'].lower()}/{match['path'].strip('/').removesuffix('.git')}"


def _integer(text: str) -> int:
    if not -(2**63) <= (value := int(text)) < 2**63:
        raise ValueError("out of range")
    return value


def _double(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError("not finite")
    return value


def _boolean(text: str) -> bool:
    return bool(("false", "true").index(text.lower()))


CONVERTERS: dict[str, Callable[[str], Any]] = {
    "int": _integer,
    "double": _double,
    "boolean": _boolean,
    "string[]": lambda text: [item.strip() for item in text.split(",") if item.strip()],
}


@lru_cache(_CACHED_VALUES)
def clean(text: str, attribute_type: str) -> str:
    """Return the part of a value that may be stored. Cleaning it again changes nothing."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"longer than {MAX_LENGTH} characters")
    text = text.strip()
    if attribute_type == "repository":
        return repository_name(text)
    if attribute_type == "boolean":
        return _without_url_secrets(text).lower()
    if attribute_type == "ip":
        return _ip_address(text) if text else ""
    if attribute_type == "list":
        # The Collector and some formats hold a list as JSON text.
        items = (_cut(item, CUTS["name"]) for item in re.findall(r'[^\s\[\]",]+', text))
        return ",".join(sorted(set(filter(None, items))))
    if attribute_type == "word":
        return re.sub(r"[^a-z0-9]", "", _without_url_secrets(text).lower())
    if attribute_type not in CUTS:
        return _without_url_secrets(text)
    kept = _cut(text, CUTS[attribute_type]).strip()
    if attribute_type == "name" and text and not kept:
        raise ValueError("it does not begin with a name")
    return kept

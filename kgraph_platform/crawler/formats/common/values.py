"""What is stored of a setting's value: evident addresses, references to variables, and placeholders."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Literal
from zlib import crc32

import msgspec

from kgraph_platform.crawler.claims import Layer, Setting
from kgraph_platform.crawler.formats.common.cloud_references import (
    with_stored_as_variables,
    without_resources,
)
from kgraph_platform.crawler.formats.common.references import MAX_LENGTH, references
from kgraph_platform.crawler.formats.common.setting_names import (
    ARGUMENT,
    names_a_credential,
    names_a_host,
    names_a_port,
    names_a_profile,
    names_an_address,
)
from kgraph_platform.crawler.formats.common.url_parts import REFERENCE, without_logins_and_paths
from kgraph_platform.crawler.formats.common.withheld import (
    PLACEHOLDER,
    withhold_number,
    withhold_other,
    withhold_word,
)
from kgraph_platform.crawler.formats.common.word_sets import word_set
from kgraph_platform.model.cloud import resource_at
from kgraph_platform.model.provenance import Place
from kgraph_platform.regexes import regex

RESOURCE_KEYS = ("service.name", "service.namespace", "deployment.environment.name", "deployment.environment")
USUAL_PORTS = word_set("""
    11211 1433 2181 25 27017 3000 3306 4222 4317 4318 443 5000 50051 5432 5672 6379 80 8000 8080 8081 8200
    8443 9000 9042 9090 9092 9200 9411
""")
"""They tell nothing, so they are not withheld."""

_ADDRESS = "address"
_MAX_NESTING = 8
_MAX_WORD_LENGTH = 253
_FIRST_REFERENCE = 0xE000
_NO_NETWORK = {"file", "unix", "sqlite", "sqlite3", "classpath", "s3", "s3a", "gs", "env", "secret", "vault"}

# As in `${vcap.services.${PREFIX:}config.uri:http://localhost:8888}`.
_WITHIN_A_NAME = regex(r"(\$\{[\w.-]{1,99}\.)\$\{\w+:\}")
_TOKEN = regex(r"[^\s;\"']+")
# Java writes `-Dkey=value`, and PHP `mysql:host=db`.
_KEYED = regex(r"(?:-D(?=[a-z])|[a-z]+:(?=host=|server=)|-{0,2})([A-Za-z_][\w.-]*)=(.*)")
# Only from the start of a word, or a long one would be read again from each of its letters.
_QUOTED_KEY = regex(r"(?<![\w.-])(?:([\w.-]+)[\"']?\s*(?::\s+|:(?=[\"'])|=\s+|\s=\s*)[\"']?|([\w.-]+)=[\"'])")
_HOST = rf"(?P<host>[\w.{REFERENCE}-]+|\[[0-9A-Fa-f:]+\])(?::(?P<port>[0-9]{{1,5}}|[{REFERENCE}]))?"
_URL = regex(rf"(?P<scheme>[A-Za-z{REFERENCE}][\w+.:-]*):(?P<slashes>///?){_HOST}/?", re.ASCII)
_PLAIN = rf"[\w./:\\{REFERENCE}-]"
_ITEM = regex(rf"{_HOST}(?P<rest>[/:\\]{_PLAIN}*)?|{_PLAIN}+", re.ASCII)
_BRACKETS = regex(r"^[(\[{]*+(?:tcp[:(]|//)?|\)/.*|[)\]}]+$")
_LITERAL = regex(rf"[^{REFERENCE}]+")
_ADDRESS_LIKE = regex(rf"[{REFERENCE}]|://|[\w\]]:\d{{2,5}}\b")
_IP = regex(r"\d{1,3}(\.\d{1,3}){3}|\[.*")
# A user's name has dots too, but hardly these endings.
_DOMAIN = regex(r"([a-z0-9-]+\.)+(com|net|org|io|dev|cloud|internal|local|corp|lan|[a-z0-9-]+\.[a-z]{2})")
CLUSTER_NAME = regex(r".*\.svc(\.[a-z0-9.-]*)?")


class Entry(msgspec.Struct, array_like=True):
    """A setting as it is stored, in a file whose settings become claims only together with other files."""

    name: str
    value: str | None
    """`None` where it comes from elsewhere."""
    line: int


def setting_claims(
    file: str, entries: Iterable[tuple[str, str, int]], layer: Layer = "file", profile: str = ""
) -> list[Setting]:
    """The claims of a config file, from each key with its text and line. Call it in a format's `parse`.

    Of a text, only what may be an address is kept. `link` decides whether it is one, and whose it is.
    """
    scrubbed = ((str(key), scrub(key, text), line) for key, text, line in entries)
    return [
        Setting(Place(file, line), key, value, layer, profile=profile)
        for key, value, line in scrubbed
        # An empty value still overrides another file's.
        if value or layer != "code"
    ]


def address_claims(
    file: str, addresses: Iterable[tuple[str, int]], use: Literal["route", "telemetry"]
) -> list[Setting]:
    """From texts that the file's syntax calls addresses, each with its line: `host`, `host:port` or a URL."""
    scrubbed = ((scrub(_ADDRESS, text), line) for text, line in addresses)
    return [Setting(Place(file, line), _ADDRESS, value, "file", use) for value, line in scrubbed if value]


def stored_pairs(name: str, stored: str) -> list[tuple[str, str]]:
    """The pairs that `scrub` wrote. One whose reference has been filled in may have several keys."""
    split = []
    for pair in stored.split():
        *keys, token = name, *pair.split("=")
        if token:
            split.append((next(filter(names_a_credential, keys), keys[-1]), token))
    return split


def pairs(name: str, value: str) -> Iterator[tuple[str, str]]:
    """The named values within a command line or connection string."""
    value = re.sub(r",(?=[\w.-]+=)", " ", value)
    if len(tokens := _TOKEN.findall(value)) > 1:
        value = re.sub(r"(?i)\bdata source\s*=", "server=", value)
        tokens = _TOKEN.findall(_QUOTED_KEY.sub(lambda key: f"{key[1] or key[2]}=", value))
    unnamed = name if len(tokens) == 1 or names_an_address(name) else ARGUMENT
    flag = None
    for token in tokens:
        key, flag = flag or unnamed, None
        while not names_a_credential(key) and (keyed := _KEYED.fullmatch(token)):
            key, token = keyed[1], keyed[2]
        if token.startswith("-"):
            flag = "host" if token == "-h" else token.lstrip("-")
        elif token:
            yield key, token


def scrub(name: str, value: str, depth: int = 0) -> str:
    """What may be stored of a value: tokens and `key=token` pairs. Call it within `withholding`."""
    if len(value) > MAX_LENGTH or depth > _MAX_NESTING:
        return ""
    text, kept_references = _set_references_aside(name, with_stored_as_variables(value), depth)
    if name == "OTEL_SERVICE_NAME":
        kept = text
    elif name.endswith("RESOURCE_ATTRIBUTES") or text.startswith(RESOURCE_KEYS):
        items = (item.strip() for item in text.split(","))
        kept = ",".join(item for item in items if _names_the_service(item))
    else:
        text, marks = without_resources(text)
        tokens = (
            (key, _scrub_token(key, token))
            for key, token in pairs(name, without_logins_and_paths(text))
            if key == name != ARGUMENT or _may_tell_an_address(key, token)
        )
        named = (token if key == name else f"{key}={token}" for key, token in tokens if token)
        kept = " ".join([*named, *marks])
    return kept.translate(kept_references)


def evident(stored: str) -> str:
    """For a value that is known to be secret: without the words that `scrub` only withheld."""
    return " ".join(word for word in stored.split() if not PLACEHOLDER.search(word))


def _set_references_aside(name: str, value: str, depth: int) -> tuple[str, dict[int, str]]:
    """The value with one private character for each reference, and what each of them stands for."""
    value = re.sub(f"[{REFERENCE}]", "!", value)
    value = _WITHIN_A_NAME.sub(r"\1", value)
    pieces, kept, position = [], dict[int, str](), 0
    for reference in references(value) if "$" in value else ():
        if not reference.name:
            continue
        # A default is read as the variable's own value would be, unless its place says more.
        owner = name if name.startswith("OTEL_") or names_a_credential(name) else reference.name
        operand = "" if "?" in reference.operator else scrub(owner, reference.operand, depth + 1)
        character = _FIRST_REFERENCE + len(kept)
        kept[character] = (
            f"$({reference.name})"
            if reference.is_kubernetes
            else f"${{{reference.key}{reference.operator}{operand}}}"
        )
        pieces += [value[position : reference.start], chr(character)]
        position = reference.end
    return "".join(pieces) + value[position:], kept


def _may_tell_an_address(key: str, token: str) -> bool:
    return bool(_ADDRESS_LIKE.search(token)) or any(
        names(key) for names in (names_an_address, names_a_port, names_a_profile)
    )


def _names_the_service(item: str) -> bool:
    return item.partition("=")[0].strip() in RESOURCE_KEYS or not _LITERAL.search(item)


def _scrub_token(key: str, token: str) -> str:
    login = ""
    if "@" in token and "://" not in token:
        token = re.sub(r"(^|,)\d+@", r"\1", token.partition("@sha256:")[0])
        login, _, token = token.rpartition("@")
    return ",".join(filter(None, (_scrub_item(key, item, login) for item in token.split(","))))


def _scrub_item(key: str, item: str, login: str) -> str:
    if "::" not in item:
        item = item.strip("([{}])") if "://" in item else _BRACKETS.sub("", item)
    if url := _URL.fullmatch(item):
        scheme = url["scheme"].rpartition(":")[2].lower()
        return "" if scheme in _NO_NETWORK or (url["slashes"] == "///" and scheme != "dns") else item
    if "://" in item or len(item) > _MAX_WORD_LENGTH or not (parts := _ITEM.fullmatch(item)):
        return ""
    host, port = parts["host"], parts["port"]
    if host in _NO_NETWORK and not port and (parts["rest"] or "").startswith(":"):
        return ""
    if not port and names_a_credential(key):
        return "" if _LITERAL.search(item) else item
    if not host:
        return _withheld(withhold_other, key, item)
    rest = _withheld(withhold_other, key, parts["rest"] or "")
    if _is_evident(key, login, host, port):
        return item.removesuffix(parts["rest"] or "") + rest
    if not port and re.fullmatch("[0-9]{1,5}", host):
        return (host if names_a_port(key) else _port(key, host)) + rest
    return _withheld(withhold_word, key, host) + (f":{_port(key, port)}" if port else "") + rest


def _is_evident(key: str, login: str, host: str, port: str | None) -> bool:
    """Whether it can only be an address. A bare `word:number` may be a login."""
    if login:
        # Without a password before the `@`, it may be a mail address and its password.
        return bool(port and re.search("[:/]", login))
    if CLUSTER_NAME.fullmatch(host) or (names_a_host(key) and _DOMAIN.fullmatch(host)) or resource_at(host):
        return True
    if not (port and len(port) > 1):
        return False
    has_dots = _IP.fullmatch(host) or _DOMAIN.fullmatch(host) or ("." in host and port in USUAL_PORTS)
    return bool(has_dots) or host == "localhost" or names_an_address(key)


def _port(key: str, port: str) -> str:
    return port if port in USUAL_PORTS else _withheld(withhold_number, key, port)


def _withheld(withhold: Callable[[str, str], str], key: str, text: str) -> str:
    return _LITERAL.sub(lambda literal: withhold(key, literal[0]), text)


def command_digest(parts: Iterable[str]) -> int:
    """Tells one command from another, however it is cut into parts. It is too short to confirm a guess."""
    words = (
        token for key, token in pairs(ARGUMENT, " ".join(parts)[:MAX_LENGTH]) if not names_a_credential(key)
    )
    # Addresses and variables differ between two deployments of one service.
    return sum(crc32(word.encode(errors="replace")) % 2**12 for word in words if not re.search("[:$@]", word))


def command_entries(parts: Iterable[tuple[str, int]]) -> list[Entry]:
    """From a command's parts, each with its line. A flag stays with the value that follows it."""
    settings, flag = [], ""
    for part, line in parts:
        if re.fullmatch(r"-[\w.-]+", part):
            flag = part
            continue
        for offset, text in enumerate(part.replace("\\\n", " \n").splitlines()):
            # With a word before it, a lone argument is kept only if it looks like an address.
            if kept := scrub(ARGUMENT, f"run {flag} {text}"):
                settings.append(Entry(ARGUMENT, kept, line + offset))
        flag = ""
    return settings

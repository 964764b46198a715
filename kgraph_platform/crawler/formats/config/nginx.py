"""The back ends of an nginx file, which may be a fragment or a template."""

import re
from collections import ChainMap, defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from kgraph_platform.crawler.formats.common.references import MAX_LENGTH
from kgraph_platform.crawler.formats.config.syntaxes import with_lines
from kgraph_platform.crawler.formats.config.templates import Template
from kgraph_platform.regexes import regex

Addresses = list[tuple[str, int]]
"""Each with its line."""
_Variables = Mapping[str, dict[str, None]]
"""The values that each may have."""

# A quote ends with its line, so that a block of Lua cannot swallow the rest of the file.
_TOKEN = regex(
    r"""#.*|(?P<sign>[;{}])|"(?P<double>(?:[^"\\\n]|\\.)*)"?|'(?P<single>[^'\n]*)'?|(?P<word>[^\s;{}]+)"""
)
_PASS = regex(r"(?:proxy|grpc|fastcgi|uwsgi|scgi|memcached)_pass")
_VARIABLE = regex(r"\$(?:\{(\w+)\}|(\w+))")
_OF_THE_PATH = regex(r"request_uri|(?:document_)?uri|is_args|args|query_string|\d")
_OF_THE_REQUEST = regex(r"host(?:name)?|(?:http|server|remote|arg|cookie|ssl|proxy|upstream_http)_\w+")
_UNKNOWN = "\0"
_AFTER_THE_HOST = regex(rf"(?<=[^:/])(?:/|:{_UNKNOWN})(?![^{{]*\}}).*")
_MAX_STEPS = 128


class Nginx(NamedTuple):
    passes: Addresses
    upstreams: dict[str, Addresses]
    """The servers of each block, by its name."""
    telemetry: Addresses


def _directives(template: Template) -> Iterator[tuple[list[str], list[str], int]]:
    """Each with the words that open its block, if that holds no other block before it."""
    block: list[str] = []
    words: list[str] = []
    start = 0
    for token, line in with_lines(_TOKEN, template.text):
        if token["sign"]:
            if token["sign"] != ";":
                block = words if token["sign"] == "{" else []
            elif words:
                yield block, words, start
            words = []
        elif token.lastgroup:
            # A template's expression may stand on a line of its own.
            if len(words) == 1 and words[0].startswith("${") and line > start:
                words = []
            start = start if words else line
            words.append(template.restored(token[token.lastgroup]))


def _values(use: re.Match[str], variables: _Variables) -> list[str]:
    """None for a variable of `envsubst`, which stays."""
    name = use[1] or use[2]
    if name in variables:
        return list(islice(variables[name], _MAX_STEPS))
    if name == "scheme" or _OF_THE_PATH.fullmatch(name):
        return ["http" if name == "scheme" else "/"]
    return [_UNKNOWN] if _OF_THE_REQUEST.fullmatch(name) or not (use[1] or name.isupper()) else []


def _choices(address: str, variables: _Variables) -> Iterator[str]:
    """What an address may be, with nginx's own variables filled in."""
    texts = [address]
    # The list grows meanwhile, and without end if variables refer to each other.
    for text in islice(texts, _MAX_STEPS):
        text = _AFTER_THE_HOST.sub("", text[:MAX_LENGTH])
        for use in _VARIABLE.finditer(text):
            if values := _values(use, variables):
                room = max(0, _MAX_STEPS - len(texts))
                texts += (text[: use.start()] + value + text[use.end() :] for value in values[:room])
                break
        else:
            if _UNKNOWN not in text and "unix:" not in text:
                yield text


def read_nginx(text: str) -> Nginx:
    directives = list(_directives(Template(text)))
    variables: dict[str, dict[str, None]] = {}
    for block, (name, *arguments), _ in directives:
        if name == "set" and len(arguments) == 2:
            variables.setdefault(arguments[0].lstrip("$"), {})[arguments[1]] = None
        elif block[:1] in (["map"], ["split_clients"], ["geo"]) and arguments and name != "include":
            variables.setdefault(block[-1].lstrip("$"), {})[arguments[0]] = None
    file, recent = Nginx([], defaultdict(list), []), dict[str, dict[str, None]]()
    for block, (name, *arguments), line in directives:
        if not arguments:
            continue
        if name == "set" and len(arguments) == 2:
            # One variable is often set anew for each location.
            recent.setdefault(arguments[0].lstrip("$"), {})[arguments[1]] = None
            continue
        if _PASS.fullmatch(name):
            found, address = file.passes, arguments[0]
        elif name == "server" and block[:1] == ["upstream"]:
            found, address = file.upstreams[block[-1].lower()], "" if "down" in arguments else arguments[0]
        elif name == "endpoint" and block == ["otel_exporter"]:
            found, address = file.telemetry, arguments[0]
        elif syslog := re.match(r"syslog:server=([^,]+)", arguments[0]):
            found, address = file.telemetry, syslog[1]
        else:
            continue
        found += ((choice, line) for choice in _choices(address, ChainMap(recent, variables)))
        if found is file.passes:
            recent = {}
    return file

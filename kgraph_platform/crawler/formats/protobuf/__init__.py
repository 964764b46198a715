"""The services of a Protobuf file. Imports are not needed for that, so they are not read."""

import re
from collections.abc import Iterator

import msgspec

from kgraph_platform.crawler.claims import Claim, Folder, Resource, Thing
from kgraph_platform.crawler.formats import Document, Format, NothingToRead, ParseError, folder_of
from kgraph_platform.crawler.formats.facts import Facts
from kgraph_platform.model.provenance import Place
from kgraph_platform.regexes import regex

MEDIA_TYPE = "text/x-protobuf"

_COMMENT_OR_STRING = regex(
    r"""//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""", re.DOTALL
)
_DECLARATION = regex(
    r"\bpackage\s+(?P<package>[\w.]+)\s*;|\bservice\s+(?P<service>\w+)(?=\s*\{)|\brpc\s+(?P<method>\w+)\s*\(|[{}]"
)


class Service(msgspec.Struct):
    name: str
    line: int
    methods: list[str]
    method_lines: list[int] = []


def _parse(document: Document) -> list[Service]:
    text = _COMMENT_OR_STRING.sub(lambda found: " " + "\n" * found[0].count("\n"), document.text())
    package, services, opened = "", list[Service](), list[int]()

    def line_at(position: int) -> int:
        return text.count("\n", 0, position) + 1

    for found in _DECLARATION.finditer(text):
        if found[0] == "{":
            opened.append(found.start())
        elif found[0] == "}":
            if not opened:
                raise ParseError(f"line {line_at(found.start())}: this brace closes nothing")
            opened.pop()
        elif found["package"] and not opened:
            package = found["package"]
        elif found["service"] and not opened:
            services.append(Service(found["service"], line_at(found.start()), []))
        elif found["method"] and len(opened) == 1 and services:
            services[-1].methods.append(found["method"])
            services[-1].method_lines.append(line_at(found.start()))
    if opened:
        raise ParseError(f"line {line_at(opened[-1])}: this brace is never closed")
    if not services:
        raise NothingToRead("defines no service")
    for service in services:
        service.name = f"{package}.{service.name}".lstrip(".")
    return services


def _claims(facts: Facts) -> Iterator[Claim]:
    for key, services in facts.of(MEDIA_TYPE, list[Service]):
        for service in services:
            thing = Thing("rpc.service", {"rpc.service": service.name, "rpc.methods": service.methods})
            yield Resource(Place(key, service.line), thing, Folder(folder_of(key)))


FORMATS = [Format(MEDIA_TYPE, ("*.proto",), _parse, claims=_claims)]

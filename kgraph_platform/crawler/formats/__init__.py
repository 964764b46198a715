"""A parser is a pure function from one document to facts. Modules list theirs in `PARSERS`.

Every worker imports these modules, so they import heavy libraries inside their functions.
"""

import json
import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from fnmatch import translate
from functools import cache
from typing import NamedTuple

import msgspec

from kgraph_platform.crawler.plugins import listed_in

HEAD_SIZE = 2**16

_VENDORED = {"node_modules", "vendor", "third_party", "site-packages", "bower_components"}


class ParseError(Exception):
    """The document is faulty. The message names the line, and never quotes a value."""

    status = "INVALID_ARGUMENT"


class LimitError(ParseError):
    """The document is past a stated limit."""

    status = "RESOURCE_EXHAUSTED"


class NothingToRead(Exception):
    """The document is sound but holds nothing for the graph. The message is the ledger's reason."""


class CannotRead(NothingToRead):
    """The document may hold facts that cannot be had here. If it was read before, it is a dead letter."""


def decoded(data: bytes) -> str:
    """JSON's rule for telling UTF-8, UTF-16 and UTF-32 apart is also YAML's."""
    return data.decode(json.detect_encoding(data), errors="replace")


@dataclass
class Document:
    key: str
    data: bytes
    notes: list[str] = field(default_factory=list)
    """What the parser passed over, for the ledger."""
    wants: dict[str, str] = field(default_factory=dict)
    """Other files that it refers to, by key, with the media type to read them as."""

    def text(self) -> str:
        text = decoded(self.data)
        if "\0" in text[:HEAD_SIZE]:
            raise ParseError("not text: it holds a NUL character")
        return text.replace("\r\n", "\n").replace("\r", "\n")


class Parser(NamedTuple):
    media_type: str
    names: tuple[str, ...]
    """Patterns for the file's name, in lower case."""
    parse: Callable[[Document], object]
    """Gives anything that msgspec can write as JSON. It is stored, so it must hold no secret."""
    recognises: Callable[[str, str], object] | None = None
    """Given the lower-case name and the content. By default the name is enough."""
    priority: int = 0
    """Among parsers that would read a file, the highest gets it."""
    version: int = 1
    """Raise it when the facts change, and files are parsed again."""


def json_parser(media_type: str, shape: type) -> Parser:
    """For a document that a connector writes, which is already in the shape of its facts."""

    def parse(document: Document) -> object:
        try:
            return msgspec.json.decode(document.data, type=shape)
        except msgspec.DecodeError as error:
            raise ParseError(str(error)) from None

    return Parser(media_type, (), parse)


@cache
def parsers() -> dict[str, Parser]:
    listed: list[Parser] = listed_in(__name__, "PARSERS")
    return {parser.media_type: parser for parser in sorted(listed, key=lambda each: -each.priority)}


@cache
def _names(media_type: str | None) -> re.Pattern[str]:
    chosen = [parsers()[media_type]] if media_type else parsers().values()
    return re.compile("|".join(translate(name) for parser in chosen for name in parser.names) or "(?!)")


def may_be_read(key: str) -> bool:
    return bool(_names(None).match(key.rpartition("/")[2].lower()))


def media_type_of(key: str, read: Callable[[], bytes]) -> str | None:
    """`read` gives the content, and is called only if the name does not decide."""
    name, text = key.rpartition("/")[2].lower(), cache(lambda: decoded(read()))
    for media_type, parser in parsers().items():
        if _names(media_type).match(name) and (not parser.recognises or parser.recognises(name, text())):
            return media_type
    return None


def key_from(folder: str, reference: str) -> str | None:
    """The key that a relative path leads to, `.` for the root. `None` if it leaves the source."""
    key = posixpath.normpath(posixpath.join(folder, reference.replace("\\", "/")))
    outside = key.startswith(("/", "../")) or key == ".." or reference.startswith("~") or ":" in reference
    return None if outside else key


def is_vendored(key: str) -> bool:
    """Whether the file is a copy of another project's."""
    return not _VENDORED.isdisjoint(key.split("/")[:-1])


def folder_of(key: str) -> str:
    return posixpath.dirname(key) or "."

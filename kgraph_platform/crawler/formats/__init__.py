"""A format turns one document into facts, and its stored facts into claims. Each is a folder here.

A folder's `__init__.py` lists its formats in `FORMATS`. Every worker imports those modules, so they import
heavy libraries inside their functions.
"""

import json
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from fnmatch import translate
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from kgraph_platform.crawler.claims import Claim
from kgraph_platform.crawler.formats.common.tree import Tree
from kgraph_platform.crawler.plugins import listed_in

if TYPE_CHECKING:
    from kgraph_platform.crawler.formats.facts import Facts

HEAD_SIZE = 2**16
TYPE_SEPARATOR = ", "
"""Between the media types of a document that several formats read."""

_SEVERAL_FILES = b"\0files\0"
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
    files: dict[str, bytes] = field(default_factory=dict)
    """For a format with `companions`, those and the document itself, by key."""

    def text(self) -> str:
        text = decoded(self.data)
        if "\0" in text[:HEAD_SIZE]:
            raise ParseError("not text: it holds a NUL character")
        return text.replace("\r\n", "\n").replace("\r", "\n")


def no_claims(facts: "Facts") -> Iterable[Claim]:
    """For a format whose facts only other formats read."""
    return ()


class Format(NamedTuple):
    media_type: str
    names: tuple[str, ...]
    """Patterns for the file's name, in lower case."""
    parse: Callable[[Document], object]
    """Runs in isolation, and gives the facts as anything that msgspec can write as JSON. They are stored, so
    they must hold no secret."""
    recognises: Callable[[str, str], object] | None = None
    """Given the lower-case name and the content. By default the name is enough."""
    priority: int = 0
    """Of the formats that recognise a file, all those with the highest priority read it."""
    version: int = 1
    """Raise it when the facts change, and files are parsed again."""
    claims: Callable[["Facts"], Iterable[Claim]] | None = None
    """A pure function over the facts of all the source's files. By default the facts are a list of claims."""
    accepts: Callable[[str], object] = bool
    """Given the key, where a file's folders may rule it out. It spares the reading."""
    companions: Callable[[str, Tree], Iterable[str]] | None = None
    """Gives the other files that a document is read with, or raises `NothingToRead`. It runs after any change
    and not in isolation, so it only searches text. Such a format has a priority that no other shares."""


def json_format(
    media_type: str, shape: type, claims: Callable[["Facts"], Iterable[Claim]] = no_claims
) -> Format:
    """For a document that a connector writes, which is already in the shape of its facts."""

    def parse(document: Document) -> object:
        try:
            return msgspec.json.decode(document.data, type=shape)
        except msgspec.DecodeError as error:
            raise ParseError(str(error)) from None

    return Format(media_type, (), parse, claims=claims)


@cache
def formats() -> dict[str, Format]:
    """By media type, in the order of their folders' names."""
    listed: list[Format] = listed_in(__name__, "FORMATS")
    return {format.media_type: format for format in listed}


def _matching(names: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, names)) or "(?!)")


@cache
def _by_priority() -> list[tuple[re.Pattern[str], Format]]:
    ranked = sorted(formats().values(), key=lambda format: -format.priority)
    return [(_matching(format.names), format) for format in ranked]


@cache
def _all_names() -> re.Pattern[str]:
    return _matching(name for format in formats().values() for name in format.names)


# Each file is asked about when it is listed and again when it is fetched, and many share a name.
@lru_cache(1024)
def _matching_name(name: str) -> list[Format]:
    return (
        [format for names, format in _by_priority() if names.match(name)] if _all_names().match(name) else []
    )


def _named(key: str) -> Iterator[Format]:
    return (format for format in _matching_name(key.rpartition("/")[2].lower()) if format.accepts(key))


def may_be_read(key: str) -> bool:
    return any(_named(key))


def media_type_of(key: str, read: Callable[[], bytes]) -> str | None:
    """`read` gives the content, and is called only if the name does not decide."""
    name, text = key.rpartition("/")[2].lower(), cache(lambda: decoded(read()))
    chosen: list[Format] = []
    for format in _named(key):
        if chosen and format.priority < chosen[0].priority:
            break
        if not format.recognises or format.recognises(name, text()):
            chosen.append(format)
    return TYPE_SEPARATOR.join(format.media_type for format in chosen) or None


def with_companions(key: str, format: Format, tree: Tree) -> bytes:
    """The document and its companions as one content, which changes whenever one of them does."""
    keys = {key, *(format.companions(key, tree) if format.companions else ())}
    return _SEVERAL_FILES + msgspec.msgpack.encode({key: tree.read(key) for key in sorted(keys)})


def _unpack(document: Document) -> None:
    """A member of an archive comes alone."""
    if document.data.startswith(_SEVERAL_FILES):
        document.files = msgspec.msgpack.decode(document.data[len(_SEVERAL_FILES) :], type=dict[str, bytes])
    document.data = document.files.setdefault(document.key, document.data)


def facts_of(document: Document, media_type: str) -> bytes:
    """As JSON. Where several formats read the document, it maps each media type to that format's facts."""
    if TYPE_SEPARATOR not in media_type:
        if formats()[media_type].companions:
            _unpack(document)
        return msgspec.json.encode(formats()[media_type].parse(document), enc_hook=str)
    parts, reasons = {}, []
    for part_type in media_type.split(TYPE_SEPARATOR):
        try:
            parts[part_type] = msgspec.Raw(facts_of(document, part_type))
        except CannotRead:
            raise
        except NothingToRead as reason:
            reasons.append(str(reason))
    if not parts:
        raise NothingToRead("; ".join(reasons))
    return msgspec.json.encode(parts)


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


def upwards(folder: str) -> Iterator[str]:
    """The folder and those above it, ending with `.`."""
    while folder not in ("", "."):
        yield folder
        folder = folder.rpartition("/")[0]
    yield "."

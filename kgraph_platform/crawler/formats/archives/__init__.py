"""ZIP and Java archives. Their members are read as if they lay unpacked at `archive!/member`."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import msgspec

from kgraph_platform.crawler.formats import (
    CannotRead,
    Document,
    Format,
    LimitError,
    NothingToRead,
    ParseError,
    facts_of,
    key_from,
    may_be_read,
    media_type_of,
    no_claims,
)

MEDIA_TYPE = "application/zip"
SEPARATOR = "!/"

MAX_DEPTH = 3
MAX_MEMBERS = 100_000
MAX_MEMBER_SIZE = 64 * 2**20
MAX_EXPANDED_SIZE = 512 * 2**20
MAX_RATIO = 100
# Small archives of text may shrink more than that.
_ALWAYS_ALLOWED = 16 * 2**20

_JAVA = (".jar", ".war", ".ear")
_ENDINGS = (".zip", *_JAVA)
# The code and manuals in a Java archive are a library's own, and not those of the folder that holds it.
_READ_IN_JAVA = (*_JAVA, "/pom.properties", ".proto", ".sql", ".yaml", ".yml", "api.json", "swagger.json")


class Member(msgspec.Struct):
    key: str
    media_type: str
    facts: msgspec.Raw


class Allowance:
    """What an archive and all those within it may hold together."""

    def __init__(self, size: int) -> None:
        self._limit = min(max(size * MAX_RATIO, _ALWAYS_ALLOWED), MAX_EXPANDED_SIZE)
        self._members = self._size = 0

    def spend(self, archive: ZipFile) -> None:
        self._members += len(archive.infolist())
        self._size += sum(member.file_size for member in archive.infolist())
        if self._members > MAX_MEMBERS:
            raise LimitError(f"the archive holds more than {MAX_MEMBERS:,} files")
        if self._size > self._limit:
            raise LimitError(
                f"the archive expands past {self._limit >> 20} MiB, the limit for one of its size"
            )


def refuse_pointer(document: Document) -> None:
    if document.data.startswith(b"version https://git-lfs"):
        raise CannotRead("a Git LFS pointer, whose content is not fetched")


@contextmanager
def _reporting_damage() -> Iterator[None]:
    try:
        yield
    except (BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError):
        raise ParseError("the archive is damaged or cut short") from None


def opened(data: bytes, allowance: Allowance) -> ZipFile:
    with _reporting_damage():
        archive = ZipFile(BytesIO(data))
    allowance.spend(archive)
    return archive


def _parse(document: Document) -> list[Member]:
    refuse_pointer(document)
    # A bomb is refused before any time is spent on its members.
    for _ in _files(document, Allowance(len(document.data))):
        pass
    members = []
    for key, read in _files(document, Allowance(len(document.data))):
        with _reporting_member(key.removeprefix(document.key + SEPARATOR)), suppress(NothingToRead):
            content = cache(read)
            if media_type := media_type_of(key, content):
                facts = facts_of(Document(key, content()), media_type)
                members.append(Member(key, media_type, msgspec.Raw(facts)))
    document.notes = list(dict.fromkeys(document.notes))
    if not members:
        raise NothingToRead("; ".join(["holds nothing that a parser reads", *document.notes]))
    return members


@contextmanager
def _reporting_member(path: str) -> Iterator[None]:
    """A faulty member fails the whole archive, so that the member's earlier facts are kept."""
    try:
        yield
    except ParseError as error:
        error.args = (f"{path}: {error}",)
        raise


def _files(
    document: Document, allowance: Allowance, depth: int = 1
) -> Iterator[tuple[str, Callable[[], bytes]]]:
    """The key of each member that a parser may read, also in inner archives, with a way to read it."""
    if depth > MAX_DEPTH:
        raise LimitError(f"archives are nested more than {MAX_DEPTH} deep")
    is_java = document.key.lower().endswith(_JAVA)
    archive = opened(document.data, allowance)
    for entry in sorted(archive.infolist(), key=lambda member: member.filename):
        path = key_from(".", entry.filename)
        if not path or not may_be_read(path) or entry.is_dir() or path.startswith("__MACOSX/"):
            continue
        if (is_java and not path.lower().endswith(_READ_IN_JAVA)) or not path.isprintable():
            continue
        key = document.key + SEPARATOR + path
        # Only with these two methods does a read stop at the size that was asked for.
        if entry.flag_bits & 1 or entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            document.notes.append("members that are encrypted, or neither stored nor deflated, are not read")
        elif path.lower().endswith(_ENDINGS):
            with _reporting_member(path):
                inner = Document(key, _content(archive, entry), document.notes)
                yield from _files(inner, allowance, depth + 1)
        else:
            yield key, partial(_content, archive, entry)


def _content(archive: ZipFile, entry: ZipInfo) -> bytes:
    if entry.file_size > MAX_MEMBER_SIZE:
        raise LimitError(f"larger than {MAX_MEMBER_SIZE >> 20} MiB")
    with _reporting_damage(), archive.open(entry) as stream:
        return stream.read(entry.file_size)


FORMATS = [Format(MEDIA_TYPE, tuple(f"*{ending}" for ending in _ENDINGS), _parse, claims=no_claims)]

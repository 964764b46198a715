"""What was learned of the packages when they were last written, so that they need not be parsed again.

Each part holds only while its file has the same checksum. The cache may be deleted at any time.
"""

from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec

from kgraph_platform.crawler.packages.files import Checksum, write_atomically

CACHE_VERSION = 1
"""Raise it when a `remembered` function gives something else for the same node."""


class Outline(msgspec.Struct, array_like=True, gc=False):
    """What is needed of a node without parsing it."""

    iri: str
    element_id: str | None
    sources: tuple[str, ...]
    """Those with evidence for it."""
    is_proposed: bool
    remembered: dict[str, Any]


class CachedPackage(msgspec.Struct):
    checksum: Checksum
    head: bytes
    """The document without its nodes, as JSON."""
    outlines: list[Outline]
    sizes: list[int]
    """The length of each node's text in the file."""


class CachedIndex(msgspec.Struct):
    checksum: Checksum
    content: dict[str, Any]
    texts: dict[bytes, str]
    """The YAML of each item of its lists, by the item's MessagePack."""


class Cache(msgspec.Struct):
    index: CachedIndex | None = None
    packages: dict[str, CachedPackage] = {}


def cache_path(home: Path, folder: Path) -> Path:
    return home / "crawl" / f"packages-{sha256(bytes(folder)).hexdigest()[:16]}.cache"


@cache
def _heading() -> bytes:
    return f"{version('kgraph')} {CACHE_VERSION}\n".encode()


def load_cache(path: Path) -> Cache:
    try:
        with path.open("rb") as file:
            return (
                msgspec.msgpack.decode(file.read(), type=Cache) if file.readline() == _heading() else Cache()
            )
    except (OSError, ValueError):
        return Cache()


def save_cache(path: Path, content: Cache) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(path, _heading() + msgspec.msgpack.encode(content))

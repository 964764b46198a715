"""The file that lists the sources and the packages. YAML is slow, so only what changed is written anew."""

import re
from pathlib import Path
from typing import Any

import msgspec
import yaml

from kgraph_platform.crawler.packages.cache import CachedIndex
from kgraph_platform.crawler.packages.files import (
    FORMAT_VERSION,
    check_shape,
    checksum,
    damaged,
    write_atomically,
)
from kgraph_platform.crawler.packages.shapes import Index

_LISTS = ("repositories", "packages")
_MAY_BE_AN_ALIAS = re.compile(rb"[\s\[{,]\*")


class IndexFile:
    def __init__(self, path: Path, cached: CachedIndex | None) -> None:
        self._path = path
        text = path.read_bytes() if path.exists() else b"{}"
        if cached and cached.checksum == checksum(text):
            self.content, self._texts, self._is_plain = cached.content, cached.texts, True
        else:
            self.content, self._texts = _parsed(path, text), {}
            self._is_plain = not _MAY_BE_AN_ALIAS.search(text) and _fits_the_cache(self.content)

    def write(self) -> CachedIndex | None:
        if not self._is_plain:
            write_atomically(self._path, _dumped(self.content).encode())
            return None
        parts, texts = [], {}
        for key, value in self.content.items():
            if key in _LISTS and value:
                parts.append(f"{key}:\n")
                for item in value:
                    packed = msgspec.msgpack.encode(item)
                    texts[packed] = self._texts.get(packed) or _dumped([item])
                    parts.append(texts[packed])
            else:
                parts.append(_dumped({key: value}))
        write_atomically(self._path, text := "".join(parts).encode())
        self._texts = texts
        return CachedIndex(checksum(text), self.content, texts)


def _dumped(value: object) -> str:
    return yaml.safe_dump(value, sort_keys=False, allow_unicode=True)


def _fits_the_cache(content: dict[str, Any]) -> bool:
    """People may add what MessagePack would not give back as it was, such as a date."""
    try:
        packed = msgspec.msgpack.encode(content)
        # Two times in different zones may be equal, and yet are written differently.
        return repr(msgspec.msgpack.decode(packed, type=dict[str, Any])) == repr(content)
    except (TypeError, ValueError, OverflowError):
        return False


def _parsed(path: Path, text: bytes) -> dict[str, Any]:
    try:
        index = yaml.safe_load(text)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise damaged(path, str(error)) from None
    if not isinstance(index, dict):
        raise damaged(path, "it must be a mapping")
    empty = {"version": "1.0", "formatVersion": FORMAT_VERSION, "title": "Knowledge graph"}
    index = empty | {"repositories": [], "packages": []} | index
    check_shape(path, index["formatVersion"], index, Index)
    return index

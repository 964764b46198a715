"""Finds ledgers by their source, without opening all of them. The index is a cache, and may be deleted."""

import os
from collections.abc import Callable, Container, Iterator
from contextlib import closing, suppress
from pathlib import Path

import msgspec
from filelock import FileLock

from kgraph_platform.crawler.packages.files import write_atomically
from kgraph_platform.crawler.runner.ledger import MEMBERS, Ledger, open_ledgers

_INDEX = "ledgers.cache"


class Heading(msgspec.Struct, array_like=True):
    stamp: list[int]
    """Changes whenever the ledger is written."""
    location: bytes
    """Empty until a crawl has noted its source. A path need not be valid text."""
    is_organisation: bool
    has_dead_letters: bool

    def is_at(self, locations: Container[str]) -> bool:
        return os.fsdecode(self.location) in locations


def ledgers_where(home: Path, is_wanted: Callable[[Heading], bool]) -> Iterator[Ledger]:
    folder = home / "crawl"
    return open_ledgers(
        folder / name
        for name, heading in _headings(folder).items()
        if heading.location and is_wanted(heading)
    )


def _headings(folder: Path) -> dict[str, Heading]:
    try:
        cached = msgspec.msgpack.decode((folder / _INDEX).read_bytes(), type=dict[str, Heading])
    except (OSError, ValueError):
        cached = {}
    headings = {
        name: cached[name] if name in cached and cached[name].stamp == stamp else _read(folder / name, stamp)
        for name, stamp in _stamps(folder).items()
    }
    if headings != cached:
        # The answer holds even if the folder cannot be written.
        with suppress(OSError), FileLock(folder / f"{_INDEX}.lock"):
            write_atomically(folder / _INDEX, msgspec.msgpack.encode(headings))
    return headings


def _stamps(folder: Path) -> dict[str, list[int]]:
    stamps: dict[str, list[int]] = {}
    for name in sorted(os.listdir(folder)) if folder.is_dir() else ():  # noqa: PTH208 (pathlib is slower)
        # An open ledger's changes are in its write-ahead log, which goes when the ledger is closed.
        if name.endswith((".db", ".db-wal")):
            with suppress(FileNotFoundError):
                status = os.stat(f"{folder}/{name}")  # noqa: PTH116
                stamp = stamps.setdefault(name, []) if name.endswith(".db") else stamps.get(name[:-4], [])
                stamp += (status.st_ino, status.st_size, status.st_mtime_ns)
    return stamps


def _read(path: Path, stamp: list[int]) -> Heading:
    with closing(Ledger(path)) as ledger:
        location = ledger.source().location if ledger.note("source") else ""
        has_dead_letters = "failed" in ledger.counts()
        return Heading(stamp, os.fsencode(location), ledger.note(MEMBERS) is not None, has_dead_letters)

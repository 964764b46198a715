"""The files, folders and standard input of one command."""

import io
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, nullcontext
from itertools import islice
from pathlib import Path
from typing import IO

from kgraph_platform.errors import KgraphError
from kgraph_platform.traces.files.archives import MAX_NESTING, ZIP_MAGIC, Member, is_archive, members
from kgraph_platform.traces.files.formats import Request, held_requests, read_file
from kgraph_platform.traces.files.reading import Reading
from kgraph_platform.traces.files.streams import (
    DamagedError,
    Expansion,
    NotTracesError,
    unpacked,
    unpacked_member,
)

STANDARD_INPUT = Path("-")
_FORMATS = "`kgraph ingest --help` lists the formats"


class TraceInputs:
    def __init__(self, paths: Sequence[Path]) -> None:
        self._named = list(dict.fromkeys(paths))
        self._files = _expand(self._named)
        self.skipped: dict[str, str] = {}
        self.notes: list[str] = []
        """What was left unread in the files that were read."""
        self.bad_values = 0
        self.files_read = 0

    @property
    def locations(self) -> list[str]:
        return sorted({str(path if path == STANDARD_INPUT else path.resolve()) for path in self._named})

    @property
    def total_bytes(self) -> int | None:
        """Return the size of all inputs, or `None` if one is a pipe."""
        if all(path.is_file() for path in self._files):
            return sum(path.stat().st_size for path in self._files)
        return None

    def requests(self, on_progress: Callable[[int], None]) -> Iterator[Request]:
        with closing(Reading()) as reading:
            for path in self._files:
                name = "standard input" if path == STANDARD_INPUT else str(path)
                try:
                    with nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else path.open("rb") as file:
                        yield from self._read_outermost(file, name, reading, on_progress)
                except NotTracesError as reason:
                    if path in self._named:
                        raise KgraphError(f"{name}: {reason}. {_FORMATS}.") from None
                    self.skipped[name] = str(reason)
                except DamagedError as error:
                    raise KgraphError(f"{name}: {error}") from None
            yield from held_requests(reading)

    def _read_outermost(
        self, file: IO[bytes], name: str, reading: Reading, on_progress: Callable[[int], None]
    ) -> Iterator[Request]:
        expansion = Expansion()
        stream = unpacked(file, on_progress, expansion)
        if stream.peek(1).startswith(ZIP_MAGIC) and file.seekable() and _starts_with(file, ZIP_MAGIC):
            # A zip archive's directory is at its end, so the archive is read in place.
            seen_bytes, expansion.packed_bytes = expansion.packed_bytes, file.seek(0, os.SEEK_END)
            yield from self._read_members(members(stream, file), name, reading, expansion, 1)
            on_progress(expansion.packed_bytes - seen_bytes)
        else:
            yield from self._read(stream, name, reading, expansion, 0)

    def _read(
        self, stream: io.BufferedReader, name: str, reading: Reading, expansion: Expansion, nesting: int
    ) -> Iterator[Request]:
        if is_archive(stream.peek(1)):
            if nesting == MAX_NESTING:
                raise DamagedError(f"archives may be nested {MAX_NESTING} deep at most")
            yield from self._read_members(members(stream), name, reading, expansion, nesting + 1)
            return
        reading.notes.clear()
        reading.values.bad_values = 0
        for request in read_file(stream, reading):
            yield request._replace(place=f"{name}: {request.place}")
        self.files_read += 1
        self.notes += [f"{name}: {note}" for note in reading.notes]
        self.bad_values += reading.values.bad_values

    def _read_members(
        self, files: Iterator[Member], name: str, reading: Reading, expansion: Expansion, nesting: int
    ) -> Iterator[Request]:
        read_before, skipped = self.files_read, {}
        for member, content in files:
            try:
                if isinstance(content, NotTracesError):
                    raise content
                stream = unpacked_member(content, expansion)
                yield from self._read(stream, f"{name}/{member}", reading, expansion, nesting)
            except NotTracesError as reason:
                skipped[member] = str(reason)
            except DamagedError as error:
                raise DamagedError(f"{member}: {error}") from None
        if self.files_read == read_before:
            examples = ", ".join(f"{member}: {reason}" for member, reason in islice(skipped.items(), 3))
            raise NotTracesError("an archive without traces" + (f" ({examples})" if examples else ""))
        self.skipped |= {f"{name}/{member}": reason for member, reason in skipped.items()}

    def nothing_found(self) -> KgraphError:
        skipped = [f"  skipped {path}: {reason}" for path, reason in list(self.skipped.items())[:20]]
        where = ", ".join(map(str, self._named))
        return KgraphError("\n".join([f"No trace was found in {where}. {_FORMATS}.", *skipped]))


def _starts_with(file: IO[bytes], magic: bytes) -> bool:
    position = file.tell()
    file.seek(0)
    start = file.read(len(magic))
    file.seek(position)
    return start == magic


def _expand(paths: Sequence[Path]) -> list[Path]:
    """List each file once. A file that is named directly keeps that name, and must be a trace file."""
    files = {path.resolve(): path for path in paths if not path.is_dir()}
    for path in paths:
        if path.is_dir():
            for found in sorted(_walk(path), key=_natural_order):
                files.setdefault(found.resolve(), found)
        elif path != STANDARD_INPUT and not path.exists():
            raise KgraphError(f"{path}: no such file or folder")
    return list(files.values())


def _walk(root: Path) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        raise error

    for folder, subfolders, names in os.walk(root, onerror=fail):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        yield from filter(Path.is_file, (Path(folder, name) for name in names))


def _natural_order(path: Path) -> str:
    """Sort `2.bin` before `10.bin`, which is the order of recording."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path))

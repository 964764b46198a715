"""The files, folders and standard input of one command."""

import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path

from kgraph_platform.errors import KgraphError
from kgraph_platform.traces.files.formats import Request, read_requests
from kgraph_platform.traces.files.streams import DamagedError, NotTracesError, unpacked

STANDARD_INPUT = Path("-")
_FORMATS = "kgraph reads OTLP Protobuf and JSON, Jaeger JSON and Zipkin v2 JSON; plain, gzip or zstd"


class TraceInputs:
    def __init__(self, paths: Sequence[Path]) -> None:
        self._named = list(dict.fromkeys(paths))
        self._files = _expand(self._named)
        self.skipped: dict[Path, str] = {}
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
        for path in self._files:
            name = "standard input" if path == STANDARD_INPUT else str(path)
            try:
                with nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else path.open("rb") as file:
                    for request in read_requests(unpacked(file, on_progress)):
                        yield request._replace(place=f"{name}: {request.place}")
                self.files_read += 1
            except NotTracesError as reason:
                if path in self._named:
                    raise KgraphError(f"{name}: {reason}. {_FORMATS}.") from None
                self.skipped[path] = str(reason)
            except DamagedError as error:
                raise KgraphError(f"{name}: {error}") from None

    def nothing_found(self) -> KgraphError:
        skipped = [f"  skipped {path}: {reason}" for path, reason in list(self.skipped.items())[:20]]
        where = ", ".join(map(str, self._named))
        return KgraphError("\n".join([f"No trace was found in {where}. {_FORMATS}.", *skipped]))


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

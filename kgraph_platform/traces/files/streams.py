"""Decompresses a file's bytes, within limits."""

import codecs
import gzip
import io
import lzma
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

MAX_MESSAGE_BYTES = 256 << 20
MAX_EXPANSION = 500
# Small files may expand by any factor.
_ALWAYS_ALLOWED_BYTES = 32 << 20
HEAD_BYTES = 256 << 10

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_GZIP_MAGIC = b"\x1f\x8b"
# The gzip and bzip2 modules report damage as an `OSError`.
UNPACKING_ERRORS = (
    EOFError,
    OSError,
    zlib.error,
    zstd.ZstdError,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
)


class NotTracesError(Exception):
    """The input is not traces. The message says what it is, if that is known."""


class DamagedError(Exception):
    """The input looks like traces, but is broken or past a limit. The message gives the place."""


class ExpansionError(DamagedError):
    def __init__(self) -> None:
        super().__init__(f"it expands to more than {MAX_EXPANSION} times its size, which is the limit")


class _Metered(io.RawIOBase):
    def __init__(self, inner: IO[bytes] | io.BufferedIOBase, on_read: Callable[[int], None]) -> None:
        self._inner = inner
        self._on_read = on_read
        self.total = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            chunk = self._inner.read(len(buffer))
        except UNPACKING_ERRORS as error:
            raise DamagedError(f"cannot unpack past byte {self.total:,}: {error}") from None
        buffer[: len(chunk)] = chunk
        self.total += len(chunk)
        self._on_read(len(chunk))
        return len(chunk)


class Expansion:
    """Compares a file's size with all that has come out of it, through any number of layers."""

    def __init__(self) -> None:
        self.packed_bytes = 0
        self._unpacked_bytes = 0

    def add_unpacked(self, count: int) -> None:
        self._unpacked_bytes += count
        if self._unpacked_bytes > max(_ALWAYS_ALLOWED_BYTES, self.packed_bytes * MAX_EXPANSION):
            raise ExpansionError


def unpacked(
    file: IO[bytes], on_progress: Callable[[int], None] = lambda _: None, expansion: Expansion | None = None
) -> io.BufferedReader:
    """Open a plain, gzip or zstd stream. The first `peek` of the result gives up to `HEAD_BYTES`."""
    limit = expansion or Expansion()

    def add_packed(count: int) -> None:
        limit.packed_bytes += count
        on_progress(count)

    return _decompressed(_Metered(file, add_packed), limit)


def unpacked_member(file: IO[bytes], expansion: Expansion) -> io.BufferedReader:
    """Open a member of an archive, which counts towards the expansion of the outermost file."""
    return _decompressed(_Metered(file, expansion.add_unpacked), expansion)


def _decompressed(file: _Metered, expansion: Expansion) -> io.BufferedReader:
    stream: io.BufferedReader = io.BufferedReader(file, HEAD_BYTES)
    head = stream.peek(1)
    if not head.startswith((_GZIP_MAGIC, ZSTD_MAGIC)):
        return stream
    unpacker = gzip.GzipFile(fileobj=stream) if head.startswith(_GZIP_MAGIC) else zstd.ZstdFile(stream)
    return io.BufferedReader(_Metered(unpacker, expansion.add_unpacked), HEAD_BYTES)


def numbered_lines(stream: io.BufferedReader) -> Iterator[tuple[int, bytes]]:
    for number, line in enumerate(iter(lambda: stream.readline(MAX_MESSAGE_BYTES + 1), b""), start=1):
        yield number, within_limit(line, f"line {number}").removeprefix(codecs.BOM_UTF8)


def within_limit(message: bytes, place: str) -> bytes:
    """Refuse a message that is too large.

    Callers read `MAX_MESSAGE_BYTES` plus one, so that this can tell.
    """
    if len(message) > MAX_MESSAGE_BYTES:
        raise DamagedError(
            f"{place}: one request or JSON document may hold {MAX_MESSAGE_BYTES >> 20} MiB at most"
        )
    return message

"""Decompresses a file's bytes, within limits."""

import gzip
import io
import sys
import zlib
from collections.abc import Callable
from typing import IO, Any

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_MESSAGE_BYTES = 256 << 20
MAX_EXPANSION = 500
# Small files may expand by any factor.
_ALWAYS_ALLOWED_BYTES = 32 << 20
HEAD_BYTES = 256 << 10

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_GZIP_MAGIC = b"\x1f\x8b"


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
        except (EOFError, gzip.BadGzipFile, zlib.error, zstd.ZstdError) as error:
            raise DamagedError(f"cannot unpack past byte {self.total:,}: {error}") from None
        buffer[: len(chunk)] = chunk
        self.total += len(chunk)
        self._on_read(len(chunk))
        return len(chunk)


def unpacked(file: IO[bytes], on_progress: Callable[[int], None] = lambda _: None) -> io.BufferedReader:
    """Open a plain, gzip or zstd stream. The first `peek` of the result gives up to `HEAD_BYTES`."""
    packed = _Metered(file, on_progress)
    stream: io.BufferedReader = io.BufferedReader(packed, HEAD_BYTES)
    head = stream.peek(1)
    if not head.startswith((_GZIP_MAGIC, ZSTD_MAGIC)):
        return stream

    def check_expansion(_: int) -> None:
        if content.total > max(_ALWAYS_ALLOWED_BYTES, packed.total * MAX_EXPANSION):
            raise ExpansionError

    unpacker = gzip.GzipFile(fileobj=stream) if head.startswith(_GZIP_MAGIC) else zstd.ZstdFile(stream)
    content = _Metered(unpacker, check_expansion)
    return io.BufferedReader(content, HEAD_BYTES)


def within_limit(message: bytes, place: str) -> bytes:
    """Refuse a message that is too large.

    Callers read `MAX_MESSAGE_BYTES` plus one, so that this can tell.
    """
    if len(message) > MAX_MESSAGE_BYTES:
        raise DamagedError(
            f"{place}: one request or JSON document may hold {MAX_MESSAGE_BYTES >> 20} MiB at most"
        )
    return message

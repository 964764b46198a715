"""Lists the files in a tar or zip archive, without extracting any."""

import io
import tarfile
import zipfile
from collections.abc import Iterator
from typing import IO, Self

from kgraph_platform.traces.files.streams import (
    HEAD_BYTES,
    MAX_MESSAGE_BYTES,
    UNPACKING_ERRORS,
    DamagedError,
    NotTracesError,
)

MAX_NESTING = 3
ZIP_MAGIC = b"PK\x03\x04"
_ENCRYPTED = 1

# A member's name, and its content or why it has none.
Member = tuple[str, IO[bytes] | NotTracesError]


class _CheckedHeader(tarfile.TarInfo):
    """Python takes a damaged or missing header for the end of the archive, and says nothing."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if isinstance(error, tarfile.EOFHeaderError):  # type: ignore[attr-defined]
                raise
            raise DamagedError(f"the archive is damaged or cut short at byte {archive.offset:,}") from None


def is_archive(head: bytes) -> bool:
    return head.startswith(ZIP_MAGIC) or head.startswith((b"ustar\x0000", b"ustar  \0"), 257)


def members(stream: io.BufferedReader, seekable: IO[bytes] | None = None) -> Iterator[Member]:
    """Yield each file, except those in hidden folders. `seekable` has the same bytes as `stream`."""
    is_zip = stream.peek(1).startswith(ZIP_MAGIC)
    try:
        for name, content in _zip_members(seekable or _in_memory(stream)) if is_zip else _tar_members(stream):
            if not any(folder.startswith(".") and folder.strip(".") for folder in name.split("/")[:-1]):
                yield name.removeprefix("./"), content
    except (*UNPACKING_ERRORS, NotImplementedError, OverflowError, RecursionError, ValueError) as error:
        raise DamagedError(f"the archive is damaged or cut short: {error}") from None


def _in_memory(stream: io.BufferedReader) -> IO[bytes]:
    content = stream.read(MAX_MESSAGE_BYTES + 1)
    if len(content) > MAX_MESSAGE_BYTES:
        raise DamagedError(
            f"a zip archive in a pipe or in another file may hold {MAX_MESSAGE_BYTES >> 20} MiB at most"
        )
    return io.BytesIO(content)


def _zip_members(file: IO[bytes]) -> Iterator[Member]:
    with zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            if member.flag_bits & _ENCRYPTED:
                yield member.filename, NotTracesError("encrypted")
            elif not member.filename.endswith("/"):
                with archive.open(member) as content:
                    yield member.filename, content


def _tar_members(stream: io.BufferedReader) -> Iterator[Member]:
    with tarfile.open(fileobj=stream, mode="r|", tarinfo=_CheckedHeader, errors="replace") as archive:
        while member := archive.next():
            if member.isfile() and (content := archive.extractfile(member)):
                yield member.name, content
            elif not member.isdir():
                yield member.name, NotTracesError("a link or a device")
    # The checksum of a compressed archive is at its very end.
    while rest := stream.read(HEAD_BYTES):
        if rest.strip(b"\0"):
            raise DamagedError("there is more after the archive's end")

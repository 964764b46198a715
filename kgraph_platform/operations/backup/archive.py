"""The archive: a ZIP file, which has a checksum for each member, with a manifest that lists them."""

import os
import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import gettempdir
from typing import Literal
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import msgspec

from kgraph_platform.errors import KgraphError, check_format_version
from kgraph_platform.operations.backup.scratch import remove_abandoned, scratch_folder

FORMAT_VERSION = 1
MANIFEST = "kgraph-backup.json"
SCRATCH_PREFIX = ".kgraph-partial-"
_UNPACKED_PREFIX = "kgraph-restore-"

# No segment is empty or begins with a dot, so no name leads out of the folder.
_MEMBER = re.compile(r"[^./\0][^/\0]*(/[^./\0][^/\0]*)*")
_MAX_MANIFEST_BYTES = 2**24
# What zipfile raises depends on which byte is wrong.
_DAMAGE = (BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError, OSError, msgspec.DecodeError)


class DamagedBackupError(KgraphError):
    def __init__(self, file: Path, cause: object) -> None:
        super().__init__(
            f"{file} is damaged, cut short, or no backup of kgraph ({cause}). Nothing was changed."
        )


class _Versioned(msgspec.Struct, frozen=True, kw_only=True):
    version: int = FORMAT_VERSION


class Manifest(_Versioned, frozen=True, kw_only=True):
    kgraph_version: str
    profile: Literal["embedded", "streaming"]
    taken_at_unix_ms: int
    elements: dict[str, int]
    """The number of elements of each type."""
    sources: list[str]
    members: list[str] = []


@contextmanager
def scratch_beside(file: Path) -> Iterator[Path]:
    """Make a scratch folder on the file's own disk, so that the result can be moved in one step."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder(file.parent, SCRATCH_PREFIX) as scratch:
        yield scratch


def pack(scratch: Path, manifest: Manifest, file: Path) -> None:
    members = sorted(file.relative_to(scratch).as_posix() for file in scratch.rglob("*") if file.is_file())
    draft = scratch / "draft.zip"
    draft.touch(mode=0o600)
    with draft.open("wb") as output:
        with ZipFile(output, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
            archive.writestr(
                MANIFEST, msgspec.json.encode(msgspec.structs.replace(manifest, members=members))
            )
            for name in members:
                archive.write(scratch / name, name)
        output.flush()
        os.fsync(output.fileno())
    draft.replace(file)
    folder = os.open(file.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def is_backup(file: Path) -> bool:
    try:
        with ZipFile(file) as archive:
            return MANIFEST in archive.namelist()
    except _DAMAGE:
        return False


@contextmanager
def unpacked(file: Path) -> Iterator[tuple[Manifest, Path]]:
    """Unpack the backup, and yield only after every member has matched its checksum."""
    temporary = Path(gettempdir())
    remove_abandoned(temporary, _UNPACKED_PREFIX)
    with file.open("rb") as opened, scratch_folder(temporary, _UNPACKED_PREFIX) as scratch:
        try:
            with ZipFile(opened) as archive:
                manifest = _manifest(archive, file)
                _check_room(sum(archive.getinfo(name).file_size for name in manifest.members), scratch)
                archive.extractall(scratch, manifest.members)
        except _DAMAGE as error:
            raise DamagedBackupError(file, str(error).strip('"') or "it ends too early") from None
        yield manifest, scratch


def _manifest(archive: ZipFile, file: Path) -> Manifest:
    with archive.open(MANIFEST) as member:
        text = member.read(_MAX_MANIFEST_BYTES)
    version = msgspec.json.decode(text, type=_Versioned).version
    check_format_version(f"The backup {file}", version, FORMAT_VERSION)
    manifest = msgspec.json.decode(text, type=Manifest)
    if strange := [name for name in manifest.members if not _MEMBER.fullmatch(name)]:
        raise ValueError(f"it lists a member named {strange[0]!r}")
    return manifest


def _check_room(size: int, scratch: Path) -> None:
    if size > (free := shutil.disk_usage(scratch).free):
        raise KgraphError(
            f"The backup unpacks to {size / 1e6:,.0f} MB, and {scratch.parent} has {free / 1e6:,.0f}. "
            "Name a larger folder with TMPDIR. Nothing was changed."
        )

"""Scratch folders. They hold a copy of the graph, and so are removed however their process ends."""

import fcntl
import os
import secrets
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# This shell waits for its input to close, which happens when this process ends, even by SIGKILL.
_REMOVE_AFTERWARDS = ["/bin/sh", "-c", 'read _; command -p rm -rf -- "$0"']


@contextmanager
def scratch_folder(parent: Path, prefix: str) -> Iterator[Path]:
    folder = parent.absolute() / f"{prefix}{secrets.token_hex(8)}"
    with subprocess.Popen([*_REMOVE_AFTERWARDS, folder], stdin=subprocess.PIPE, start_new_session=True):
        folder.mkdir(mode=0o700)
        with _locked(folder):
            yield folder


def remove_abandoned(parent: Path, prefix: str) -> None:
    """Remove what a power cut or a killed container left. Skip an empty folder, which may be brand new."""
    for folder in parent.glob(f"{prefix}*"):
        with suppress(OSError):
            if folder.lstat().st_uid == os.getuid() and any(folder.iterdir()):
                with _locked(folder) as is_abandoned:
                    if is_abandoned:
                        shutil.rmtree(folder)


@contextmanager
def _locked(folder: Path) -> Iterator[bool]:
    """Try to lock the folder. Yield False if another process holds the lock, or locks are unsupported."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        is_held = False
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_held = True
        yield is_held
    finally:
        os.close(descriptor)

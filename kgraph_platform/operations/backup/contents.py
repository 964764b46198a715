"""What both profiles' backups have in common."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from kgraph_platform.errors import KgraphError
from kgraph_platform.registry.definitions import Registry

Progress = Callable[[str], None]

_WAIT_FOR_WRITER_SECONDS = 600


class Contents(NamedTuple):
    registry: Registry
    elements: dict[str, int]
    sources: list[str]


def copy_database(source: Path, target: Path) -> None:
    """Copy a consistent snapshot in one transaction. Other processes may have either file open."""
    try:
        with (
            closing(sqlite3.connect(source, timeout=_WAIT_FOR_WRITER_SECONDS)) as origin,
            closing(sqlite3.connect(target, timeout=_WAIT_FOR_WRITER_SECONDS)) as copy,
        ):
            origin.backup(copy)
    except sqlite3.Error as error:
        raise KgraphError(f"{source} could not be copied to {target}: {error}") from error

"""Writing the files of the packages' folder, and refusing those that are damaged."""

import os
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from kgraph_platform.errors import KgraphError, check_format_version
from kgraph_platform.model.elements import canonical_json
from kgraph_platform.model.text import printable_json

FORMAT_VERSION = 1
NODES = "robos:nodes"
NODE_SEPARATOR = b",\n    "

_NODES_OPENING = f'\n  "{NODES}": ['.encode()

Checksum = tuple[int, int]


def checksum(content: bytes) -> Checksum:
    return len(content), zlib.crc32(content)


def write_atomically(path: Path, content: bytes) -> None:
    """Readers see the old file or the new one. A file that would not change is not touched."""
    if path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f"{path.name}.tmp")
    with temporary.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    temporary.replace(path)


def _indented_json(value: Mapping[str, Any]) -> bytes:
    text = msgspec.json.format(canonical_json(value), indent=2)
    # The search for unsafe characters costs more than the encoding, and ASCII has only one of them.
    return text if text.isascii() and b"\x7f" not in text else printable_json(text.decode()).encode()


def node_text(node: Mapping[str, Any]) -> bytes:
    """The node as it stands in a document's list of nodes."""
    return _indented_json(node).replace(b"\n", b"\n    ")


def document_text(head: Mapping[str, Any], nodes: Sequence[bytes | memoryview]) -> bytes:
    """A JSON-LD document, from its other properties and the texts of its nodes."""
    empty = _indented_json({**head, NODES: []}) + b"\n"
    if not nodes:
        return empty
    before, opening, after = empty.partition(_NODES_OPENING)
    parts: list[bytes | memoryview] = [NODE_SEPARATOR] * (2 * len(nodes) - 1)
    parts[::2] = nodes
    return b"".join([before, opening, b"\n    ", *parts, b"\n  ", after])


def first_node_at(document: bytes) -> int:
    return document.index(_NODES_OPENING) + len(_NODES_OPENING) + len(b"\n    ")


def check_shape(path: Path, version: object, content: object, shape: type) -> None:
    check_format_version(str(path), version, FORMAT_VERSION)
    try:
        msgspec.convert(content, shape)
    except ValueError as error:
        raise damaged(path, str(error)) from None


def damaged(path: Path, cause: str) -> KgraphError:
    return KgraphError(f"{path} cannot be read: {cause}. Nothing was changed; repair or delete the file.")

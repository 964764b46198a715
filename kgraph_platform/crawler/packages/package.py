"""One package's file. A node is parsed only when it is needed, and else stays the text that it was."""

import json
from bisect import bisect_left, insort
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, takewhile
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from kgraph_platform.crawler.packages.cache import CachedPackage, Outline
from kgraph_platform.crawler.packages.files import (
    FORMAT_VERSION,
    NODE_SEPARATOR,
    NODES,
    check_shape,
    checksum,
    damaged,
    document_text,
    first_node_at,
    node_text,
    write_atomically,
)
from kgraph_platform.crawler.packages.linked_data import ELEMENT_ID, EVIDENCE, RECORD, JsonNode
from kgraph_platform.crawler.packages.shapes import PackageNode
from kgraph_platform.model.elements import canonical_json

FORMAT_KEY = "kgraph:formatVersion"

_IRI = attrgetter("outline.iri")

T = TypeVar("T")


class StoredNode(msgspec.Struct, gc=False, eq=False):
    """A node as text, as JSON or both. It never changes: another takes its place."""

    outline: Outline
    _text: bytes | memoryview = b""
    _parsed: JsonNode | None = None

    @classmethod
    def of(cls, node: JsonNode) -> "StoredNode":
        sources = tuple(sorted(node.get(EVIDENCE, ())))
        outline = Outline(str(node.get("@id")), node.get(ELEMENT_ID), sources, RECORD in node, {})
        return cls(outline, b"", node)

    @property
    def text(self) -> bytes | memoryview:
        self._text = self._text or node_text(self.json)
        return self._text

    @property
    def json(self) -> JsonNode:
        if self._parsed is None:
            self._parsed = msgspec.json.decode(self._text)
        return self._parsed


def remembered(function: Callable[[JsonNode], T]) -> Callable[[StoredNode], T]:
    """Keeps the result in the cache until the node changes. It must depend on the node alone.

    It is stored as MessagePack, so a tuple comes back as a list.
    """
    name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"

    def recall(node: StoredNode) -> T:
        results: dict[str, T] = node.outline.remembered
        if name not in results:
            results[name] = function(node.json)
        return results[name]

    return recall


class Package:
    def __init__(self, path: Path, cached: CachedPackage | None = None) -> None:
        self._path = path
        self.head: dict[str, Any] = {}
        """The document without its nodes."""
        self.nodes: list[StoredNode] = []
        """In the order of their IRIs."""
        self._written: CachedPackage | None = None
        """Set while the file is known to be what `write` would make it."""
        if not path.exists():
            return
        content = path.read_bytes()
        if cached and cached.checksum == checksum(content):
            self._recall(cached, content)
        else:
            self.head = _parsed(path, content)
            self.change((), map(StoredNode.of, self.head.pop(NODES)))

    def _recall(self, cached: CachedPackage, content: bytes) -> None:
        view, gap = memoryview(content), len(NODE_SEPARATOR)
        starts = accumulate((size + gap for size in cached.sizes), initial=first_node_at(content))
        self.nodes = [
            StoredNode(outline, view[start : start + size])
            for outline, size, start in zip(cached.outlines, cached.sizes, starts, strict=False)
        ]
        self.head, self._written = msgspec.json.decode(cached.head), cached

    def starting_with(self, prefix: str) -> Iterator[StoredNode]:
        later = self.nodes[bisect_left(self.nodes, prefix, key=_IRI) :]
        return takewhile(lambda node: node.outline.iri.startswith(prefix), later)

    def change(self, removed: Iterable[StoredNode], added: Iterable[StoredNode]) -> bool:
        """Whether anything changed. A node that comes back the same keeps what was remembered of it."""
        gone, new = set(removed), []
        earlier = {node.outline.iri: node for node in gone}
        for node in added:
            old = earlier.pop(node.outline.iri, None)
            # A node that many sources share is long, and need not be written out for each that joins it.
            if old and old.outline.sources == node.outline.sources and bytes(old.text) == node.text:
                gone.remove(old)
            else:
                new.append(node)
        if gone:
            self.nodes = [node for node in self.nodes if node not in gone]
        for node in sorted(new, key=_IRI):
            insort(self.nodes, node, key=_IRI)
        if gone or new:
            self._written = None
        return bool(gone or new)

    def write(self) -> CachedPackage:
        head = canonical_json(self.head)
        if not (self._written and self._written.head == head):
            texts = [node.text for node in self.nodes]
            write_atomically(self._path, content := document_text(self.head, texts))
            outlines = [node.outline for node in self.nodes]
            self._written = CachedPackage(checksum(content), head, outlines, list(map(len, texts)))
        return self._written


def _parsed(path: Path, content: bytes) -> dict[str, Any]:
    try:
        document = json.loads(content)
        # Half of a surrogate pair is read, but could not be written again.
        msgspec.json.encode(document)
    except (ValueError, RecursionError) as error:
        raise damaged(path, str(error)) from None
    if not isinstance(document, dict) or not isinstance(document.get("@context", {}), dict):
        raise damaged(path, "it must be an object with an inline context")
    nodes = document.setdefault(NODES, [])
    check_shape(path, document.get(FORMAT_KEY, FORMAT_VERSION), nodes, list[PackageNode])
    return document

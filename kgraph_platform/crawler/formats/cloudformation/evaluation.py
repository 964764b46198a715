"""What a template and those nested in it share while they are evaluated."""

import posixpath
from typing import Any

from kgraph_platform.crawler.claims import Gap
from kgraph_platform.crawler.formats import CannotRead, Document, LimitError, ParseError
from kgraph_platform.crawler.formats.cloud.stack import Stack
from kgraph_platform.crawler.formats.cloudformation.companions import files_meant
from kgraph_platform.crawler.formats.cloudformation.loading import load
from kgraph_platform.crawler.formats.common.cloud_references import HANDLE
from kgraph_platform.model.provenance import Place
from kgraph_platform.regexes import regex

OPEN = regex("_sffff[0-9a-f]{8}_")
"""The handle of a value that is given at deployment. Two of one name are equal, though neither is known."""

_MAX_STEPS = 200_000
_STEPS_FOR_A_BYTE = 4
_CHARACTERS_IN_A_STEP = 16


class Files:
    """A document with its companions, and the work that they may cause."""

    def __init__(self, document: Document) -> None:
        self.key = document.key
        self.notes = document.notes
        self.data = document.files or {document.key: document.data}
        self._loaded: dict[str, Any] = {}
        self._steps = _MAX_STEPS + _STEPS_FOR_A_BYTE * sum(map(len, self.data.values()))

    def load(self, key: str) -> Any:
        if key not in self._loaded:
            try:
                self._loaded[key] = load(key, self.data[key])
            except ParseError as error:
                raise error if key == self.key else ParseError(f"{key}: {error}") from None
        return self._loaded[key]

    def load_unless_templated(self, key: str) -> Any:
        try:
            return self.load(key)
        except CannotRead:
            return None

    def find(self, path: str, key: str) -> str | None:
        """The file that a path or URL in the file `key` evidently means."""
        path = path.partition("?")[0].replace("\\", "/")
        name = posixpath.basename(path)
        found = files_meant(path, key, [other for other in self.data if posixpath.basename(other) == name])
        return found[0] if len(found) == 1 else None

    def spend(self, characters: int = 0) -> None:
        """Call it for each value that is worked out, and before a text is put together."""
        self._steps -= 1 + characters // _CHARACTERS_IN_A_STEP
        if self._steps < 0:
            raise LimitError("its loops, references and nested stacks expand to too many values")


class Evaluation:
    def __init__(self, path: str, files: Files, name: str = "") -> None:
        self.stack = Stack(path, name)
        self.files = files
        self.account = ""
        self.region = ""
        self.alias = ""
        """Another name by which others ask for its outputs."""
        self.open_names: dict[str, str] = {}
        """By their handles."""
        self._open: dict[str, str] = {}

    def open_value(self, name: str) -> str:
        handle = self._open.setdefault(name, f"_sffff{len(self._open):08x}_")
        self.open_names[handle] = name
        return handle

    def place_of(self, text: object) -> Place:
        return Place(getattr(text, "file", "") or self.files.key, getattr(text, "line", 0) or 1)

    def blind_spot(self, origin: object, gap: Gap, name: str) -> None:
        self.stack.blind_spot(self.place_of(origin), gap, HANDLE.sub("*", name))

"""A contract that `$ref` spreads over several files."""

from typing import Any
from urllib.parse import unquote

from kgraph_platform.crawler.formats import Document, ParseError, decoded, folder_of, key_from
from kgraph_platform.crawler.formats.common.located_yaml import as_dict, at, in_file, line_of, load_all
from kgraph_platform.crawler.formats.common.tree import Tree
from kgraph_platform.model.provenance import Place
from kgraph_platform.regexes import regex

_FILE_REFERENCE = regex(
    r"""(?i)\$ref["']?\s*:\s*(?:[>|]-?\s+)?["']?([^"'#\r\n]{1,300}?\.(?:ya?ml|json))(?![\w.])"""
)


def companions(key: str, tree: Tree) -> set[str]:
    """The files that its references lead to, at any depth."""
    found, waiting = {key}, [key]
    while waiting:
        file = waiting.pop()
        for path in set(_FILE_REFERENCE.findall(decoded(tree.read(file)))):
            if (other := _key_of(file, path)) and other not in found and other in tree.keys:
                found.add(other)
                waiting.append(other)
    return found


def _key_of(file: str, path: str) -> str | None:
    return key_from(folder_of(file), unquote(path)) if path else file


class Specification:
    """Each other file is loaded when it is first needed, so those that hold only schemas never are."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self.root = as_dict(next(iter(load_all(document.text())), None))
        self._loaded: dict[str, Any] = {document.key: self.root}

    def place_of(self, text: str) -> Place:
        return Place(getattr(text, "file", "") or self._document.key, line_of(text))

    def followed(self, value: Any) -> dict[str, Any]:
        """A mapping, with what its `$ref` leads to."""
        item, seen = as_dict(value), set()
        while isinstance(reference := item.get("$ref"), str):
            place = self.place_of(reference)
            where = f"line {place.line}" if place.file == self._document.key else str(place)
            if (place.file, reference) in seen:
                raise ParseError(f"{where}: this $ref leads back to itself")
            seen.add((place.file, reference))
            target = self._target(place.file, reference)
            note = f"{where}: this $ref leads to nothing in the source"
            if target is None and note not in self._document.notes:
                self._document.notes.append(note)
            item = {key: value for key, value in item.items() if key != "$ref"} | as_dict(target)
        return item

    def _target(self, file: str, reference: str) -> Any:
        path, _, pointer = reference.partition("#")
        steps = (unquote(step).replace("~1", "/").replace("~0", "~") for step in pointer.split("/") if step)
        return at(self._load(key), *steps) if (key := _key_of(file, path)) else None

    def _load(self, key: str) -> Any:
        if key not in self._loaded and key in self._document.files:
            try:
                documents = load_all(Document(key, self._document.files[key]).text())
            except ParseError as error:
                raise ParseError(f"{key}: {error}") from None
            self._loaded[key] = in_file(next(iter(documents), None), key)
        return self._loaded.get(key)

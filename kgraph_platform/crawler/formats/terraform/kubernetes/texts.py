"""Terraform's values in the form that YAML is read in: every scalar is a text that knows its place."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from kgraph_platform.crawler.formats import ParseError
from kgraph_platform.crawler.formats.cloud.stack import Block, Stack
from kgraph_platform.crawler.formats.common.cloud_references import STORED, UNKNOWN
from kgraph_platform.crawler.formats.common.flatten import leaves
from kgraph_platform.crawler.formats.common.located_yaml import Text, load_all
from kgraph_platform.crawler.formats.kubernetes.fields import at_line
from kgraph_platform.crawler.formats.terraform.encodings import Written
from kgraph_platform.model.provenance import Place
from kgraph_platform.regexes import regex

# What could not be worked out may have been several lines, or none.
_UNKNOWN_LINE = regex(rf"^[ \t]*(?:{STORED})+[ \t]*$", re.MULTILINE)
# A Service is found by its name alone, as one whose namespace is not stated.
_UNKNOWN_NAMESPACE = regex(rf"\.[\w-]{{0,63}}{UNKNOWN}[\w-]{{0,63}}\.svc(?:\.cluster\.local)?")
# Keys that are missing from these hide no dependency.
_DESCRIPTIVE = {"annotations", "labels", "podAnnotations", "podLabels", "tags"}


def _placed(value: str, place: Place) -> Text:
    text = at_line(value, place.line or 0)
    text.file = place.file
    return text


def _place_of(value: Any, outer: Place) -> Place:
    return Place(value.file or outer.file, value.line) if isinstance(value, Text) and value.line else outer


class Texts:
    def __init__(self, stack: Stack) -> None:
        self._stack = stack
        self.inputs: set[str] = set()
        """The files that keys are written in."""

    def located(self, value: Any, place: Place) -> Any:
        """A text without a place has that of its key. A null stays, since it removes a chart's default."""
        if value is None:
            return None
        if isinstance(value, Mapping):
            places = {key: _place_of(key, place) for key in value}
            self.inputs.update(own.file for own in places.values())
            return {
                _placed(self._stack.plain(str(key)), own): self.located(value[key], own)
                for key, own in places.items()
            }
        if isinstance(value, list):
            return [self.located(item, place) for item in value if item is not None]
        spelled = self._stack.for_settings(value) if isinstance(value, str) else str(value).lower()
        return _placed(_UNKNOWN_NAMESPACE.sub("", spelled), _place_of(value, place))

    def documents(self, block: Block, field: str) -> list[Any]:
        """Those in a field that holds YAML, as one text or as a list of them."""
        key = next((key for key in block.fields if key == field), field)
        held, documents = block.fields.get(field), []
        for text in held if isinstance(held, list) else [held]:
            if isinstance(text, str):
                documents += self._documents(text, _place_of(text, block.place_of(key)), block)
        for path, _ in leaves(documents, lambda path: path[-1] not in _DESCRIPTIVE):
            if path[-1] == UNKNOWN:
                self.note_gap(block)
        return documents

    def note_gap(self, block: Block) -> None:
        self._stack.blind_spot(block.place, "unset", f"a part of {block.label}")

    def _documents(self, text: str, start: Place, block: Block) -> list[Any]:
        if (structure := getattr(text, "structure", None)) is not None:
            return [self.located(structure, start)]
        known, gaps = _UNKNOWN_LINE.subn("", text.removeprefix("\ufeff").replace("\r\n", "\n"))
        if gaps:
            self.note_gap(block)
        try:
            documents = load_all(known)
        except ParseError:
            self._stack.blind_spot(start, "unreadable", f"the YAML of {block.label}")
            return []
        line_at = text.line_at if isinstance(text, Written) else lambda _: 0
        return [self.located(_moved(document, line_at), start) for document in documents if document]


def _moved(value: Any, line_at: Callable[[int], int]) -> Any:
    if isinstance(value, dict):
        return {_moved(key, line_at): _moved(item, line_at) for key, item in value.items()}
    if isinstance(value, list):
        return [_moved(item, line_at) for item in value]
    return value if value is None else at_line(value, line_at(value.line))

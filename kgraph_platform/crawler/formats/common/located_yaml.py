"""YAML and JSON as dicts, lists and text that knows its line. No scalar is turned into a number."""

import json
from collections.abc import Callable, Iterator
from copy import copy
from typing import Any

import yaml

from kgraph_platform.crawler.formats import CannotRead, Document, ParseError
from kgraph_platform.regexes import regex

YAML_NAMES = ("*.yaml", "*.yml")
UNRENDERED = "a template, which must be rendered first"

# Beyond one value for each character of the file, which only aliases can exceed.
_MAX_ALIASED_VALUES = 200_000
_NULLS = {"", "~", "null", "Null", "NULL"}
# JSON may write an emoji so, and YAML refuses that.
_SURROGATE_PAIR = regex(r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}")
_ACTION = regex(r"\{[{%]|<%")
_QUOTED_VALUE = regex(r"""[:-] +(?:"[^"]*"|'[^']*') *$""")


class Text(str):
    line: int
    """Of its first character. For a block scalar, that is the line after the `|`."""
    file: str = ""
    """Set where a document is made of several files."""
    tag: str = ""
    """On a key: the local tag of its value, such as `!reset`."""


class YamlError(ParseError):
    def __init__(self, problem: str | None, line: int, start: int | None = None) -> None:
        super().__init__(f"line {line}: {problem}")
        self.start = start or line
        """The line on which the faulty token begins."""


OnTag = Callable[[Text, Any], Any]
"""Given a local tag such as `!Ref` and its value, it gives what stands for both."""


def load_all(text: str, with_lines: bool = True, on_tag: OnTag | None = None) -> list[Any]:
    """The lines of a program's output would mislead, so without them each is 0."""
    text = _SURROGATE_PAIR.sub(lambda pair: json.loads(f'"{pair[0]}"'), text)
    try:
        return list(_Reader(text, with_lines, on_tag).documents())
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        start = error.context_mark if isinstance(error, yaml.scanner.ScannerError) else None
        raise YamlError(error.problem, line, start.line + 1 if start else None) from None
    except yaml.YAMLError:
        raise ParseError("holds characters that YAML does not allow") from None


class _Reader:
    """Builds on the parser's events, since PyYAML's own composer refuses an anchor that is defined again."""

    def __init__(self, text: str, with_lines: bool, on_tag: OnTag | None) -> None:
        self._next: Callable[[], Any] = yaml.CBaseLoader(text).get_event
        self._with_lines = with_lines
        self._on_tag = on_tag
        self._limit = len(text) + _MAX_ALIASED_VALUES
        self._count = 0
        self._anchors: dict[str, tuple[Any, int]] = {}
        """Each with its value, and the number of values within that."""

    def documents(self) -> Iterator[Any]:
        for event in iter(self._next, None):
            if type(event) is yaml.DocumentStartEvent:
                self._anchors.clear()
                yield self._value(self._next())

    def _value(self, event: Any) -> Any:
        kind, before = type(event), self._count
        if kind is yaml.AliasEvent:
            return self._aliased(event)
        self._count += 1
        value: Any
        if kind is yaml.ScalarEvent:
            value = None if not event.style and event.value in _NULLS else self._text(event)
        elif kind is yaml.SequenceStartEvent:
            value = []
            while type(item := self._next()) is not yaml.SequenceEndEvent:
                value.append(self._value(item))
        else:
            value = self._mapping()
        if self._on_tag and event.tag and event.tag[0] == "!":
            tag = Text(event.tag)
            tag.line = event.start_mark.line + 1
            value = self._on_tag(tag, value)
        if event.anchor:
            self._anchors[event.anchor] = value, self._count - before
        return value

    def _aliased(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise YamlError("found undefined alias", event.start_mark.line + 1)
        value, count = self._anchors[event.anchor]
        self._count += count
        if self._count > self._limit:
            raise ParseError(f"its aliases expand to more than {_MAX_ALIASED_VALUES:,} values")
        return value

    def _mapping(self) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        inherited: list[Any] = []
        while type(event := self._next()) is not yaml.MappingEndEvent:
            key, start = self._key(event), self._next()
            if key == "<<":
                inherited += as_list(self._value(start))
                continue
            if (tag := getattr(start, "tag", None)) and tag[0] == "!":
                key.tag = tag
            fields[key] = self._value(start)
        for parent in inherited:
            fields |= {key: value for key, value in as_dict(parent).items() if key not in fields}
        return fields

    def _key(self, event: Any) -> Text:
        if type(event) is yaml.ScalarEvent:
            key = self._text(event)
            if event.anchor:
                self._anchors[event.anchor] = key, 1
            return key
        if type(event) is yaml.AliasEvent and isinstance(aliased := self._aliased(event), Text):
            return copy(aliased)
        raise YamlError("a key must be text", event.start_mark.line + 1)

    def _text(self, event: Any) -> Text:
        text = Text(event.value)
        is_block = event.style in ("|", ">")
        text.line = event.start_mark.line + 1 + is_block if self._with_lines else 0
        return text


class _TypedLoader(yaml.SafeLoader):
    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        # An anchor may be defined again.
        if not isinstance(event, yaml.AliasEvent):
            self.anchors.pop(event.anchor, None)
        return super().compose_node(parent, index)


def load_typed(text: str) -> Any:
    """The first document as JSON would hold it, with numbers as numbers, for a file that is written anew."""
    # This reading names the line of a fault, and limits aliases.
    load_all(text)
    try:
        return json.loads(json.dumps(next(yaml.load_all(text, _TypedLoader), None), default=str))
    except (yaml.YAMLError, TypeError, ValueError, RecursionError):
        raise ParseError("it is not plain YAML") from None


def load_unless_template(document: Document, on_tag: OnTag | None = None) -> list[Any]:
    """A file is a template if its braces are what breaks it. Within a text, they are only text."""
    text = document.text()
    try:
        return load_all(text, on_tag=on_tag)
    except YamlError as error:
        faulty_line = "".join(text.split("\n", error.start)[error.start - 1 : error.start])
        in_chart = "templates" in document.key.split("/")
        if _ACTION.search(text if in_chart else _QUOTED_VALUE.sub("", faulty_line)):
            raise CannotRead(f"{UNRENDERED} ({error})") from None
        raise


def in_file(content: Any, key: str) -> Any:
    """Tells each text within it its file."""
    waiting = [content]
    while waiting:
        if isinstance(value := waiting.pop(), Text):
            value.file = key
        elif isinstance(value, dict | list):
            waiting += [*value, *value.values()] if isinstance(value, dict) else value
    return content


def as_dict(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def as_text(value: Any) -> str:
    return str(value) if isinstance(value, str) else ""


def texts(value: Any) -> list[str]:
    """The texts in a list, the keys of a mapping, or the one text. They keep their lines."""
    return [item for item in (value if isinstance(value, dict) else as_list(value)) if isinstance(item, str)]


def dicts(value: Any) -> list[dict[str, Any]]:
    return [item for item in as_list(value) if isinstance(item, dict)]


def at(value: Any, *path: str) -> Any:
    for key in path:
        value = as_dict(value).get(key)
    return value


def line_of(value: Any) -> int:
    """Of a text, or of a mapping's first key."""
    return getattr(next(iter(value), None) if isinstance(value, dict) else value, "line", 1)

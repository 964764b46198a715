"""Gives rendered objects the lines of the files that they come from, where those are evident."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from kgraph_platform.crawler.formats import Document, ParseError
from kgraph_platform.crawler.formats.common.flatten import leaves
from kgraph_platform.crawler.formats.common.located_yaml import Text, as_dict, as_list, line_of, load_all
from kgraph_platform.crawler.formats.kubernetes.fields import at_line
from kgraph_platform.crawler.formats.kubernetes.shapes import LINES_PER_FILE
from kgraph_platform.regexes import regex

Written = tuple[str, Any]
"""A file's key, and a document or a value in it."""

_FIELD = regex(r"""([\w./-]+)["']?[ \t]*[:=][ \t]*["']?([\w./:@-]*)""")
_ITEM = regex(r"""[ \t]*- ["']?(.*?)["']?""")
_MAY_NAME = regex(r"\.Release\.Name\b|\b(include|template|tpl) ")
# A shorter value may be anywhere by chance.
_TELLING = regex(r"[.:/-]|\w{6}")


class Lines:
    """Numbers the lines of several files for one manifest."""

    def __init__(self, own: str) -> None:
        self._indexes = {own: 0}

    @property
    def other_files(self) -> list[str]:
        return list(self._indexes)[1:]

    def number(self, file: str, line: int) -> int:
        return line and self._indexes.setdefault(file, len(self._indexes)) * LINES_PER_FILE + line

    def numbered(self, value: Any, file: str) -> Any:
        """A copy whose lines say which file they are in. `file` is for the texts that do not know theirs."""
        if isinstance(value, dict):
            return {self.numbered(key, file): self.numbered(item, file) for key, item in value.items()}
        if isinstance(value, list):
            return [self.numbered(item, file) for item in value]
        if isinstance(value, str):
            return at_line(value, self.number(getattr(value, "file", "") or file, line_of(value)))
        return value


class Inputs:
    """The files that values may come from, the most binding first."""

    def __init__(self, documents: Sequence[Written], whole: Mapping[str, bytes]) -> None:
        self._documents, self._whole = documents, whole

    @cached_property
    def _places(self) -> dict[str, list[tuple[str, int]]]:
        places: dict[str, list[tuple[str, int]]] = defaultdict(list)
        for holder, document in self._documents:
            for path, text in leaves(document):
                file = text.file or holder
                for term in (text, f"{path[-1]}={text}") if path else ():
                    if not places[term] or places[term][0][0] == file:
                        places[term].append((file, text.line))
        return places

    @cached_property
    def _files(self) -> dict[bytes, str]:
        return {data.strip(): file for file, data in self._whole.items()}

    def find(self, key: str, text: str) -> tuple[str, int]:
        """The one place of a value, in the first file that has it."""
        if "\n" in text and (file := self._files.get(text.strip().encode(errors="replace"))):
            return file, 1
        for term in (f"{key}={text}", text) if _TELLING.search(text) else ():
            if len(places := set(self._places.get(term, ()))) == 1:
                return places.pop()
        return "", 0


def documents_of(key: str, data: bytes) -> list[Written]:
    with suppress(ParseError):
        return [(key, document) for document in load_all(Document(key, data).text())]
    return []


class Template:
    """A text with `key: value` or `key=value` lines, which need not be YAML."""

    def __init__(self, key: str, text: str) -> None:
        self.key, self._text = key, text.splitlines()
        self._lines: dict[object, list[int]] = defaultdict(list)
        for number, line in enumerate(self._text, 1):
            if len(line) < 1000 and not line.lstrip().startswith("#"):
                for name, value in _FIELD.findall(line):
                    self._lines[name].append(number)
                    self._lines[name, value].append(number)
                item = _ITEM.fullmatch(line)
                self._lines["", item[1] if item else line.strip()].append(number)

    def line(self, *terms: object) -> int:
        return next((lines[0] for term in terms if len(lines := self._lines.get(term, [])) == 1), 0)

    def spells_out(self, name: str) -> bool:
        """Whether it gives this name as plain text, and calls no helper that might have made it."""
        return ("name", name) in self._lines and not any(map(_MAY_NAME.search, self._text))

    def block(self, key: str, text: str) -> int:
        """Where a text of several lines starts, or 0 if rendering added or dropped lines."""
        start, lines = self.line(key), text.rstrip().splitlines()
        written = self._text[start + len(lines) - 1 : start + len(lines)]
        is_aligned = start and written and written[0].split()[:1] == lines[-1].split()[:1]
        return start + 1 if is_aligned else 0


def locate_in_template(content: Any, template: Template, inputs: Inputs, lines: Lines) -> None:
    def place(key: str, text: str, holder: dict[str, Any]) -> int:
        if "\n" in text.rstrip():
            line = template.block(key, text)
        else:
            line = template.line((key, text), ("", text), *([] if key in ("name", "value") else [key]))
        if line:
            return lines.number(template.key, line)
        # A variable that the template does not name is where its value is.
        value = holder.get("value") if key == "name" else None
        return lines.number(*(inputs.find(text, value) if isinstance(value, str) else inputs.find(key, text)))

    _set_lines(content, "", {}, place)


def _set_lines(
    value: Any, key: str, holder: dict[str, Any], place: Callable[[str, str, dict[str, Any]], int]
) -> None:
    if isinstance(value, Text):
        value.line = place(key, value, holder)
    elif isinstance(value, list):
        for item in value:
            _set_lines(item, key, {}, place)
    elif isinstance(value, dict):
        for name, item in value.items():
            _set_lines(item, name, value, place)
            name.line = item.line if isinstance(item, Text) else 0


def locate_in_originals(
    value: Any, originals: Sequence[Written], inputs: Inputs, lines: Lines, key: str = ""
) -> None:
    """`originals` are what the object's base and patches have at the same path, the most binding first."""
    if isinstance(value, Text):
        same = ((file, line_of(written)) for file, written in originals if written == value)
        value.line = lines.number(*(next(same, None) or inputs.find(key, value)))
    elif isinstance(value, list):
        items = _by_identity((file, item) for file, written in originals for item in as_list(written))
        for item in value:
            locate_in_originals(item, items.get(_identity(item), ()), inputs, lines, key)
    elif isinstance(value, dict):
        for name, item in value.items():
            below = [(file, written[name]) for file, written in originals if name in as_dict(written)]
            locate_in_originals(item, below, inputs, lines, name)
            name.line = item.line if isinstance(item, Text) else 0
        # A variable that no original has is where its value is.
        if not originals and isinstance(value.get("name"), Text) and isinstance(value.get("value"), Text):
            value["name"].line = value["value"].line


def _identity(item: Any) -> object:
    if not isinstance(item, dict):
        return item if isinstance(item, str) else None
    return tuple(item.get(key) if isinstance(item.get(key), str) else None for key in ("name", "value"))


def _by_identity(items: Iterable[Written]) -> dict[object, list[Written]]:
    listed: dict[object, list[Written]] = defaultdict(list)
    for file, item in items:
        # Items without a name cannot be told apart, and comparing all would take quadratic time.
        if len(alike := listed[_identity(item)]) < 20:
            alike.append((file, item))
    return listed

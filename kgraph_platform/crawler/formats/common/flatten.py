"""Nested YAML, JSON or TOML as a flat list of values, each with its key and line."""

import re
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from kgraph_platform.crawler.formats import ParseError
from kgraph_platform.crawler.formats.common.located_yaml import Text
from kgraph_platform.regexes import regex

KeyPath = tuple[str | int, ...]
"""The keys and list positions that lead to a value."""

_TOML_PART = r"""[\w-]+|"[^"\n]*"|'[^'\n]*'"""
_TOML_KEY = rf"(?:{_TOML_PART})(?:[ \t]*\.[ \t]*(?:{_TOML_PART}))*"
# A text of several lines is matched whole, so that nothing in it is taken for a key.
_TOML_STATEMENT = regex(
    rf"""^[ \t]*(?:(?P<brackets>\[\[?)[ \t]*(?P<table>{_TOML_KEY})[ \t]*\]\]?[ \t]*(?:#.*)?$"""
    rf"""|(?P<key>{_TOML_KEY})[ \t]*=[ \t]*(?:(?P<quotes>"{{3}}|'{{3}})(?s:.*?)(?P=quotes))?)""",
    re.MULTILINE,
)


def flatten(data: Any, with_nulls: bool = False, key: str = "") -> Iterator[tuple[str, str, int]]:
    """Each key, such as `cache.servers[0].host`, with its value and line. A null is an empty text."""
    if isinstance(data, dict):
        for name, value in data.items():
            below = f"{key}.{name}" if key else str(name)
            if value is None and with_nulls:
                yield below, "", name.line
            else:
                yield from flatten(value, with_nulls, below)
    elif isinstance(data, list):
        for index, value in enumerate(data):
            yield from flatten(value, with_nulls, f"{key}[{index}]")
    elif isinstance(data, Text):
        yield key, str(data), data.line


def leaves(
    data: Any, enters: Callable[[KeyPath], object] = bool, path: KeyPath = ()
) -> Iterator[tuple[KeyPath, Text]]:
    """`data` comes from `load_all` or `load_toml`. Nulls are left out, and keys that `enters` refuses."""
    if isinstance(data, dict):
        for key, value in data.items():
            if enters(below := (*path, key)):
                yield from leaves(value, enters, below)
    elif isinstance(data, list):
        for index, value in enumerate(data):
            yield from leaves(value, enters, (*path, index))
    elif isinstance(data, Text):
        yield path, data


def load_toml(text: str) -> dict[str, Any]:
    """As `load_all` gives YAML: every scalar is text that knows its line, which is that of its key."""
    try:
        content = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        line = re.search(r"line \d+", str(error))
        raise ParseError(f"{line[0] if line else 'its end'}: not valid TOML") from None
    except ValueError:
        raise ParseError("a number in it has too many digits") from None
    lines = _toml_lines(text)

    def located(value: Any, path: KeyPath, line: int) -> Any:
        line = lines.get(path, line)
        if isinstance(value, dict):
            return {key: located(item, (*path, key), line) for key, item in value.items()}
        if isinstance(value, list):
            return [located(item, (*path, index), line) for index, item in enumerate(value)]
        scalar = Text(str(value).lower() if isinstance(value, bool) else value)
        scalar.line = line
        return scalar

    return {key: located(value, (key,), 1) for key, value in content.items()}


def _toml_lines(text: str) -> dict[KeyPath, int]:
    """`tomllib` keeps no positions, so the tables and keys of a valid file are found again."""
    lines: dict[KeyPath, int] = {}
    lengths: Counter[KeyPath] = Counter()
    table: KeyPath = ()
    line, position = 1, 0
    for statement in _TOML_STATEMENT.finditer(text):
        line, position = line + text.count("\n", position, statement.start()), statement.start()
        parts = [part.strip("\"'") for part in re.findall(_TOML_PART, statement["table"] or statement["key"])]
        if statement["key"]:
            lines.setdefault((*table, *parts), line)
            continue
        table = ()
        for depth, part in enumerate(parts, 1):
            table += (part,)
            if depth == len(parts) and statement["brackets"] == "[[":
                lengths[table] += 1
            if table in lengths:
                table += (lengths[table] - 1,)
    return lines

"""A template's text as plain values, with each function in its long form."""

import re
from collections.abc import Callable
from typing import Any

from kgraph_platform.crawler.formats import Document
from kgraph_platform.crawler.formats.common.located_yaml import Text, in_file, load_unless_template
from kgraph_platform.regexes import regex

_SIGN = regex(r"""\bType["']?\s*:\s*["']?(?:AWS::\w+::\w|Custom::\w)|AWSTemplateFormatVersion""")
_IN_JSON = regex(r'"Resources"\s*:\s*\{')
_FIRST_KEY = regex(r"""^( *)["']?\w""", re.MULTILINE)


def is_template(text: str) -> bool:
    if "Resources" not in text or not _SIGN.search(text):
        return False
    if text.lstrip().startswith("{") and _IN_JSON.search(text):
        return True
    text = text.replace("\r", "\n")
    first = _FIRST_KEY.search(text)
    return bool(first and re.search(rf"""(?m)^{first[1]}["']?Resources["']? *:(?!\s*- )""", text))


def load(key: str, data: bytes) -> Any:
    """Each text in it knows its file."""
    content = next(filter(None, load_unless_template(Document(key, data), _long_form)), None)
    return in_file(content, key)


def _long_form(tag: Text, value: Any) -> Any:
    name = tag[1:] if tag in ("!Ref", "!Condition") else f"Fn::{tag[1:]}"
    return {placed(name, tag): value} if tag[1:] else value


def placed(text: str, origin: object) -> str:
    """The text, at the place of another."""
    if not isinstance(origin, Text):
        return text
    copy = Text(text)
    copy.line, copy.file = origin.line, origin.file
    return copy


def call_in(value: Any) -> tuple[str, Any] | None:
    """The name and the arguments, if the value is a call of a function."""
    if isinstance(value, dict) and len(value) == 1:
        [(name, arguments)] = value.items()
        if name == "Ref" or name.startswith("Fn::"):
            return name, arguments
    return None


def with_texts(value: Any, change: Callable[[str], str]) -> Any:
    """A copy with each text changed. Keys stay as they are."""
    if isinstance(value, dict):
        return {key: with_texts(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [with_texts(item, change) for item in value]
    return placed(changed, value) if isinstance(value, str) and (changed := change(value)) != value else value


def merged(base: Any, over: Any) -> Any:
    """Mappings are merged and lists joined. A key has the place of the value that is in effect."""
    if isinstance(base, list) and isinstance(over, list):
        return base + over
    if not (isinstance(base, dict) and isinstance(over, dict)) or call_in(base) or call_in(over):
        return base if over is None else over
    kept = {key: value for key, value in base.items() if key not in over}
    return kept | {key: merged(base.get(key), value) for key, value in over.items()}

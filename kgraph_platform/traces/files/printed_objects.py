"""Parses objects as Node's `console.dir` and Ruby's `pp` print them. Nothing is evaluated."""

import re
from contextlib import suppress
from typing import Any

from kgraph_platform.traces.files.json_syntax import without_surrogates

_TOKEN = re.compile(
    r"""(?P<quote>["'`])(?P<text>(?>(?:(?!(?P=quote))[^\\\n]|\\.)*))(?P=quote)?
    |(?P<open>[\[{]|\#<[\w:]+)
    |(?P<remark><[\w *]{1,40}>)
    |(?P<assign>=>|=|:(?=\s))
    |(?P<close>[\]}>])
    |(?P<comma>,)
    |(?P<plus>\+)
    |(?P<word>:?[\w.@$-]+)""",
    re.VERBOSE,
)
_ESCAPE = re.compile(r"\\(?:x([0-9A-Fa-f]{2})|u([0-9A-Fa-f]{4})|(.))")
_CONTROLS = dict(zip("abefnrtv", "\a\b\x1b\f\n\r\t\v", strict=True))
_MAX_DEPTH = 50


class _Container:
    """Of an entry's values the last one counts, so a class name before an object is passed over."""

    def __init__(self, is_list: bool) -> None:
        self.content: Any = [] if is_list else {}
        self.key = ""
        self.value: Any = None
        self.spelling = ""

    def end_entry(self) -> None:
        if isinstance(self.content, dict):
            self.content[self.key] = self.value
        elif self.value is not None:
            self.content.append(self.value)
        self.key, self.value = "", None


def parse_printed(text: str) -> Any:
    """Return the first object in `text`. Raises `ValueError` if it does not end."""
    stack = [_Container(is_list=True)]
    previous = None
    for token in _TOKEN.finditer(text):
        inner = stack[-1]
        match token.lastgroup:
            case "text":
                inner.spelling = without_surrogates(_ESCAPE.sub(_unescaped, token["text"]))
                # Text of several lines is printed as a sum. It is cut once it is too long to be kept anyway.
                if previous != "plus" or not isinstance(inner.value, str):
                    inner.value = inner.spelling
                elif len(inner.value) < 2_000:
                    inner.value += inner.spelling
            case "word":
                inner.spelling, inner.value = token[0].lstrip("@"), _word(token[0])
            case "assign":
                inner.key, inner.value = inner.spelling, None
            case "comma":
                inner.end_entry()
            case "open":
                if len(stack) > _MAX_DEPTH:
                    break
                stack.append(_Container(is_list=token[0] == "["))
            case "close" if len(stack) > 1:
                stack.pop().end_entry()
                if len(stack) == 1:
                    return inner.content
                stack[-1].value = inner.content
        previous = token.lastgroup
    raise ValueError("the object does not end")


def _unescaped(escape: re.Match[str]) -> str:
    return _CONTROLS.get(escape[3], escape[3]) if escape[3] else chr(int(escape[1] or escape[2], 16))


def _word(word: str) -> object:
    if word.startswith(":"):
        return word[1:]
    for number in (int, float):
        with suppress(ValueError):
            return number(word)
    return {"true": True, "false": False}.get(word)

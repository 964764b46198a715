"""References to variables within a value: `$NAME`, `${NAME:-default}` and Kubernetes' `$(NAME)`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from kgraph_platform.crawler.formats.common.withheld import fingerprint

_START = re.compile(
    r"\$(?:\$|(?P<bare>[A-Za-z_]\w*)|\{(?P<braced>[A-Za-z_]\w*)(?P<operator>:?[-+?]|(?=\}))"
    r"|\((?P<parenthesised>[\w.-]+)\))",
    re.ASCII,
)
_BRACE = re.compile("[{}]")
_HIDDEN = re.compile("_v[0-9a-f]{8}")


class Reference(NamedTuple):
    start: int
    end: int
    name: str
    """Empty for `$$`, which stands for a dollar sign."""
    is_kubernetes: bool = False
    operator: str = ""
    operand: str = ""


def references(text: str) -> Iterator[Reference]:
    """The outermost ones. An operand may hold more."""
    position = 0
    while found := _START.search(text, position):
        position, name = found.end(), found["bare"] or found["braced"] or found["parenthesised"] or ""
        if found["braced"]:
            closing = _closing_brace(text, position)
            operand, position = text[position:closing], closing + 1
            yield Reference(found.start(), position, name, False, found["operator"], operand)
        else:
            yield Reference(found.start(), position, name, bool(found["parenthesised"]))


def _closing_brace(text: str, start: int) -> int:
    depth = 1
    for brace in _BRACE.finditer(text, start):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return brace.start()
    return len(text)


def variable_key(name: str) -> str:
    """How a Compose variable is stored and looked up, since what follows a `$` may be half a password."""
    return name if _HIDDEN.fullmatch(name) else f"_v{fingerprint(name)}"

"""References to variables within a value: `$NAME`, `${NAME:-default}`, `${a.key:default}` and `$(NAME)`."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple, Protocol

from kgraph_platform.crawler.formats.common.withheld import fingerprint
from kgraph_platform.regexes import regex

MAX_LENGTH = 8192
"""Of a value. A longer one is dropped."""

UNKNOWN = "$(?)"
"""Stands for a value that cannot be read, such as a Secret's. Whatever refers to it is no address either."""
UNSET = "$(?-)"
"""The same for a value that is no secret, but comes from outside the source."""

_MAX_DEPTH = 32
_START = regex(
    r"\$(?:\$|(?P<bare>[A-Za-z_]\w*)|\{(?:env:)?(?P<braced>[A-Za-z_]\w*)"
    # `${user-service.url}` is a property, and `${HOST-db}` a variable with its default.
    r"(?P<operator>:[-+?=]|[+?]|(?<![a-z])-|(?<=_v[0-9a-f]{8})-|-(?![\w-]{0,99}[.:])|(?=\}))"
    r"|\{(?P<property>[A-Za-z_][\w.\[\]-]*)(?::-?|(?=\}))"
    r"|\((?P<parenthesised>[\w.-]+)\))",
    re.ASCII,
)
_BRACE = regex("[{}]")
_HIDDEN = regex("_v[0-9a-f]{8}")


class Variables(Protocol):
    def get(self, key: str, /) -> str | None: ...


class Reference(NamedTuple):
    start: int
    end: int
    name: str
    """Empty for `$$`, which stands for a dollar sign."""
    is_kubernetes: bool = False
    operator: str = ""
    operand: str = ""
    is_property: bool = False
    """It is spelled as Spring does, and matches a key in any case and with any punctuation."""

    @property
    def key(self) -> str:
        return relaxed_key(self.name) if self.is_property else variable_key(self.name)


def references(text: str) -> Iterator[Reference]:
    """The outermost ones. An operand may hold more."""
    position = 0
    while found := _START.search(text, position):
        position, name = found.end(), found["braced"] or found["property"]
        if not name:
            name = found["bare"] or found["parenthesised"] or ""
            yield Reference(found.start(), position, name, bool(found["parenthesised"]))
            continue
        closing = _closing_brace(text, position)
        operand, position = text[position:closing], closing + 1
        if found["property"]:
            operator = "" if found.end() == found.end("property") else "-"
        else:
            operator = found["operator"].replace("=", "-")
        yield Reference(found.start(), position, name, False, operator, operand, bool(found["property"]))


def _closing_brace(text: str, start: int) -> int:
    depth = 1
    for brace in _BRACE.finditer(text, start):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return brace.start()
    return len(text)


@lru_cache(maxsize=16_384)
def variable_key(name: str) -> str:
    """How a variable is stored and looked up, since what follows a `$` may be half a password."""
    return name if _HIDDEN.fullmatch(name) else f"_v{fingerprint(name)}"


@lru_cache(maxsize=16_384)
def relaxed_key(name: str) -> str:
    """As `variable_key`, but the same for `DB_URL`, `db.url`, `Db:Url` and `dbUrl`."""
    return variable_key(re.sub("[^a-z0-9]", "", name.lower()))


def import_key(stem: str) -> str:
    """Among the keys that code reads, it stands for an import of a file of this name."""
    return relaxed_key(f"imported file {stem}")


def reference_to(name: str, default: str | None = None) -> str:
    """The text that stands for a variable or a key in a value, for formats that spell it another way."""
    name = re.sub(r"[^\w]", ".", name, flags=re.ASCII)
    if not re.match("[A-Za-z_]", name):
        return default or ""
    return f"${{{name}}}" if default is None else f"${{{name}:-{default}}}"


def interpolate(text: str, variables: Variables, is_complete: bool = True, depth: int = 0) -> str:
    """Fills in references from `variables`, which go by `variable_key`.

    Compose knows all its variables, so an unset one is empty, and `$(NAME)` is left to the shell. A workload
    may have more variables than are known, so without `is_complete` a reference to an unknown one stays.
    """
    filled, position = "", 0
    for reference in references(text) if "$" in text else ():
        value = variables.get(reference.key) if reference.name else "$"
        is_set = bool(value) if reference.operator.startswith(":") else value is not None
        if reference.operator.endswith("+" if is_set else "-") and depth < _MAX_DEPTH:
            value = interpolate(reference.operand, variables, is_complete, depth + 1)
        if reference.is_kubernetes if is_complete else value is None:
            continue
        filled += text[position : reference.start] + (value or "")
        position = reference.end
        # Variables that each repeat the one before would fill the memory.
        if len(filled) > MAX_LENGTH:
            return ""
    return filled + text[position:]

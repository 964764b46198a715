"""The pieces of the Collector's language, OTTL."""

import json
import re
from collections.abc import Iterable
from typing import Any

from kgraph_platform.registry.definitions import SPAN_KIND, Conditional

Group = dict[str, Any]


def literal(value: str | list[str]) -> str:
    # The Collector reads `$$` in its config as one `$`.
    return json.dumps(value, ensure_ascii=False).replace("$", "$$")


def attribute(name: str) -> str:
    return f"span.attributes[{literal(name)}]"


def kind_constant(kind: str) -> str:
    return f"SPAN_KIND_{kind.upper()}"


def group(statements: Iterable[str], condition: str = "") -> Group:
    """The condition is tested once for each span. Each group has a `span.cache` of its own."""
    return ({"conditions": [condition]} if condition else {}) | {"statements": list(statements)}


def text_of(name: str) -> str:
    """An attribute's value, which is empty if it is absent."""
    return "ToLowerCase(span.kind.string)" if name == SPAN_KIND else f'Coalesce([{attribute(name)}, ""])'


def whole(pattern: str) -> str:
    return literal(f"(?s)^(?:{pattern})$")


def condition_of(conditional: Conditional) -> str:
    tests = [_matches(*clause) for clause in conditional.when.items()]
    return " and ".join(tests + [f"not ({_matches(*clause)})" for clause in conditional.unless.items()])


def _matches(name: str, pattern: str) -> str:
    # Most spans lack most attributes, and a comparison costs far less than a pattern.
    value = attribute(name)
    if name == SPAN_KIND or re.fullmatch(pattern, ""):
        return f'{text_of(name)} == ""' if not pattern else f"IsMatch({text_of(name)}, {whole(pattern)})"
    test = f'{value} != ""' if pattern == ".+" else f"IsMatch({value}, {whole(pattern)})"
    return f"{value} != nil and {test}"

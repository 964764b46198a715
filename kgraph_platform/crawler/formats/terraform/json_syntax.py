"""From Terraform's JSON syntax to `syntax`. Without a provider's schema, a nested block reads as a value."""

import re
from collections.abc import Iterator
from typing import Any

from kgraph_platform.crawler.formats import ParseError
from kgraph_platform.crawler.formats.common.json_text import json_loaded
from kgraph_platform.crawler.formats.common.located_yaml import dicts
from kgraph_platform.crawler.formats.terraform.encodings import with_places
from kgraph_platform.crawler.formats.terraform.hcl import parse_body, parse_template
from kgraph_platform.crawler.formats.terraform.syntax import Body, Expression, Items, Literal, Pairs

# By a block's type, the types of the blocks within it, with the number of their labels.
_INNER = {"dynamic": 1, "lifecycle": 0, "provisioner": 1, "connection": 0}
_BLOCKS = {
    "": {"resource": 2, "data": 2, "locals": 0, "terraform": 0}
    | dict.fromkeys(("module", "output", "provider", "variable"), 1),
    "terraform": {"backend": 1, "cloud": 0},
    "dynamic": {"content": 0},
    **dict.fromkeys(("resource", "data", "content"), _INNER),
}


def parse_json_body(text: str, file: str) -> Body:
    return _body(_load(text, file), Body())


def parse_json_values(text: str, file: str) -> Body:
    """A file of variables, whose texts are no templates."""
    return Body(attributes={name: Literal(value) for name, value in _load(text, file).items()})


def _load(text: str, file: str) -> dict[str, Any]:
    try:
        value = json_loaded(text)
    except ValueError as error:
        raise ParseError(f"{file}, line {getattr(error, 'lineno', 1)}: this is not valid JSON") from None
    if not isinstance(value, dict):
        raise ParseError(f"{file}, line 1: this is not a JSON object")
    return dict(with_places(value, text, file, lambda line: line))


def _body(fields: dict[Any, Any], body: Body) -> Body:
    for name, value in fields.items():
        if (depth := _BLOCKS.get(body.type, {}).get(name)) is not None:
            body.blocks += [_body(inner, Body(name, labels)) for labels, inner in _labelled(value, depth)]
        elif body.type == "variable" and name == "type" and isinstance(value, str):
            line = "\n" * (getattr(value, "line", 1) - 1)
            body.attributes |= parse_body(f"{line}type = {value}", getattr(value, "file", "")).attributes
        elif name != "//":
            body.attributes[name] = Literal(value) if body.type == "variable" else _expression(value)
    return body


def _labelled(value: Any, depth: int) -> Iterator[tuple[list[Any], dict[str, Any]]]:
    for fields in dicts(value):
        if not depth:
            yield [], fields
            continue
        for label, inner in fields.items():
            yield from (([label, *labels], body) for labels, body in _labelled(inner, depth - 1))


def _expression(value: Any) -> Expression:
    if isinstance(value, dict):
        return Pairs([(_expression(key), _expression(item)) for key, item in value.items()])
    if isinstance(value, list):
        return Items([*map(_expression, value)])
    if isinstance(value, str) and re.search(r"[$%]\{", value):
        return parse_template(value, getattr(value, "file", ""), getattr(value, "line", 1))
    return Literal(value)

"""OpenAPI 2 and 3: a contract's title, version and operations."""

import re
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

import msgspec

from kgraph_platform.crawler.formats import Document, NothingToRead, ParseError, Parser
from kgraph_platform.crawler.formats.common.located_yaml import (
    YAML_NAMES,
    as_dict,
    as_text,
    at,
    line_of,
    load_all,
)

MEDIA_TYPE = "application/vnd.oai.openapi"

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")
_VERSION = r"""(openapi["']?\s*:\s*["']?3\.|swagger["']?\s*:\s*["']?2\.0)"""


class Contract(msgspec.Struct):
    title: str
    version: str
    operations: list[str]
    line: int


def states_version(version: str, text: str) -> object:
    """At the top of a YAML file, or anywhere in JSON. A ConfigMap may hold a contract, and is none."""
    is_json = re.match(r"\s*\{", text)
    return re.search(f'"{version}' if is_json else f"(?m)^[\"']?{version}", text)


def _recognises(name: str, text: str) -> object:
    return name.split(".")[-2] in ("openapi", "swagger") or states_version(_VERSION, text)


def root_of(document: Document) -> dict[str, Any]:
    return as_dict(next(iter(load_all(document.text())), None))


def _parse(document: Document) -> Contract:
    root = root_of(document)
    if not as_text(root.get("openapi") or root.get("swagger")).startswith(("2", "3")):
        raise NothingToRead("states no OpenAPI version")
    base = as_text(root.get("basePath")).rstrip("/")
    operations = [
        f"{method.upper()} {base}{path}"
        for path, item in as_dict(root.get("paths")).items()
        if path.startswith("/")
        for method in followed(item, root, document)
        if method in _METHODS
    ]
    title = at(root, "info", "title")
    name = as_text(title).strip() or PurePosixPath(document.key).stem
    return Contract(name, as_text(at(root, "info", "version")), operations, line_of(title))


def followed(value: Any, root: dict[str, Any], document: Document) -> dict[str, Any]:
    """A mapping, with what its `$ref` leads to within the file."""
    item, seen = as_dict(value), set()
    while isinstance(reference := item.get("$ref"), str):
        if reference in seen:
            raise ParseError(f"line {line_of(reference)}: this $ref leads back to itself")
        seen.add(reference)
        item = {key: value for key, value in item.items() if key != "$ref"}
        if reference.startswith("#/"):
            steps = (unquote(step).replace("~1", "/").replace("~0", "~") for step in reference.split("/")[1:])
            item |= as_dict(at(root, *steps))
        else:
            document.notes.append(f"line {line_of(reference)}: a $ref to another file is not followed")
    return item


PARSERS = [Parser(MEDIA_TYPE, (*YAML_NAMES, "*.json"), _parse, _recognises, priority=2)]

"""OpenAPI 2 and 3: a contract's title, version and operations."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

import msgspec

from kgraph_platform.crawler.claims import Claim, Contract, Folder, Resource, Thing
from kgraph_platform.crawler.formats import Document, Format, NothingToRead, ParseError, folder_of, key_from
from kgraph_platform.crawler.formats.common.located_yaml import (
    YAML_NAMES,
    as_dict,
    as_text,
    at,
    line_of,
    load_all,
)
from kgraph_platform.crawler.formats.facts import Facts
from kgraph_platform.model.provenance import Place

MEDIA_TYPE = "application/vnd.oai.openapi"
ASYNC_MEDIA_TYPE = "application/vnd.aai.asyncapi"

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")
_VERSION = r"""(openapi["']?\s*:\s*["']?3\.|swagger["']?\s*:\s*["']?2\.0)"""


class Api(msgspec.Struct):
    title: str
    version: str
    operations: list[str]
    line: int
    operation_lines: list[int] = []
    other_files: list[str] = []
    """The keys of those that may hold more of its operations."""


def states_version(version: str, text: str) -> object:
    """At the top of a YAML file, or anywhere in JSON. A ConfigMap may hold a contract, and is none."""
    is_json = re.match(r"\s*\{", text)
    return re.search(f'"{version}' if is_json else f"(?m)^[\"']?{version}", text)


def _recognises(name: str, text: str) -> object:
    return name.split(".")[-2] in ("openapi", "swagger") or states_version(_VERSION, text)


def root_of(document: Document) -> dict[str, Any]:
    return as_dict(next(iter(load_all(document.text())), None))


def _parse(document: Document) -> Api:
    root = root_of(document)
    if not as_text(root.get("openapi") or root.get("swagger")).startswith(("2", "3")):
        raise NothingToRead("states no OpenAPI version")
    base = as_text(root.get("basePath")).rstrip("/")
    paths = as_dict(root.get("paths"))
    operations = {
        f"{method.upper()} {base}{path}": line_of(method)
        for path, item in paths.items()
        if path.startswith("/")
        for method in followed(item, root, document)
        if method in _METHODS
    }
    title = at(root, "info", "title")
    name = as_text(title).strip() or PurePosixPath(document.key).stem
    version, others = as_text(at(root, "info", "version")), files_referred_to(paths, document)
    return Api(name, version, list(operations), line_of(title), list(operations.values()), others)


def files_referred_to(section: dict[str, Any], document: Document) -> list[str]:
    """By the section as a whole, or by one of its entries."""
    references = (as_text(as_dict(item).get("$ref")) for item in (section, *section.values()))
    paths = filter(None, (unquote(reference.partition("#")[0]) for reference in references))
    return sorted(set(filter(None, (key_from(folder_of(document.key), path) for path in paths))))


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


def contracts(facts: Facts) -> dict[str, Resource]:
    """Of both OpenAPI and AsyncAPI files, by key."""
    described = {
        key: (api_format, api)
        for api_format, media_type in (("openapi", MEDIA_TYPE), ("asyncapi", ASYNC_MEDIA_TYPE))
        for key, api in facts.of(media_type, Api)
    }
    meanings = defaultdict(set)
    for _, api in described.values():
        meanings[api.title].add(frozenset(api.operations))
    repository, resources = facts.context.repository, {}
    for key, (api_format, api) in described.items():
        # Copies of a contract are one, and a file can move. Only different ones of one title are told apart.
        attributes = {
            "api.scope": repository if len(meanings[api.title]) == 1 else f"{repository}/{key}",
            "api.name": api.title,
            "api.format": api_format,
            "api.version": api.version,
            "api.operations": api.operations,
        }
        thing = Thing("api.contract", attributes)
        resources[key] = Resource(Place(key, api.line), thing, Folder(folder_of(key)))
    return resources


def _claims(facts: Facts) -> Iterator[Claim]:
    for resource in contracts(facts).values():
        if resource.thing.attributes["api.format"] == "openapi":
            yield from (resource, Contract(resource.place, resource.thing))


FORMATS = [Format(MEDIA_TYPE, (*YAML_NAMES, "*.json"), _parse, _recognises, priority=2, claims=_claims)]

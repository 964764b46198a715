"""Backstage catalog files: Components, Resources and APIs."""

from typing import Any

import msgspec

from kgraph_platform.crawler.formats import Document, NothingToRead, ParseError, Parser, folder_of, key_from
from kgraph_platform.crawler.formats.common.located_yaml import (
    YAML_NAMES,
    as_text,
    at,
    dicts,
    line_of,
    load_all,
    texts,
)

MEDIA_TYPE = "application/x-backstage+yaml"

_KINDS = ("component", "resource", "api")
_RELATIONS = ("owner", "dependsOn", "dependencyOf", "providesApis", "consumesApis")


class Entity(msgspec.Struct):
    kind: str
    namespace: str
    name: str
    line: int
    type: str
    relations: list[tuple[str, str, int]]
    """The field, the reference as written, and its line."""
    definition: str | None
    """The key of the file that defines an API."""
    lifecycle: str = ""


def _parse(document: Document) -> list[Entity]:
    entities = [
        _entity(content, document.key)
        for content in dicts(load_all(document.text()))
        if as_text(content.get("apiVersion")).startswith("backstage.io/") and _kind(content) in _KINDS
    ]
    # A scaffolder's skeleton has placeholders for names.
    entities = [entity for entity in entities if "{{" not in entity.name]
    if not entities:
        raise NothingToRead("holds no Component, Resource or API")
    return entities


def _kind(content: dict[str, Any]) -> str:
    kind = as_text(content.get("kind"))
    if not (kind.isascii() and kind.isalnum()) and "{{" not in kind:
        raise ParseError(f"line {line_of(content)}: the entity's kind is missing or misspelt")
    return kind.lower()


def _entity(content: dict[str, Any], key: str) -> Entity:
    name, spec = at(content, "metadata", "name"), content.get("spec")
    if not as_text(name):
        raise ParseError(f"line {line_of(content)}: the entity has no metadata.name")
    paths = (as_text(at(spec, "definition", way)) for way in ("$text", "$yaml", "$json", "$openapi"))
    path = next(filter(None, paths), None)
    return Entity(
        content["kind"].lower(),
        as_text(at(content, "metadata", "namespace")) or "default",
        name,
        line_of(name),
        as_text(at(spec, "type")),
        [(field, each, line_of(each)) for field in _RELATIONS for each in texts(at(spec, field))],
        key_from(folder_of(key), path) if path else None,
        as_text(at(spec, "lifecycle")),
    )


def _recognises(name: str, head: str) -> bool:
    versions = (line.partition(":")[2] for line in head.splitlines() if line.startswith("apiVersion:"))
    return name.startswith("catalog-info.") or any("backstage.io/" in each for each in versions)


PARSERS = [Parser(MEDIA_TYPE, YAML_NAMES, _parse, _recognises, priority=3, version=2)]

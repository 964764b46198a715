"""Backstage catalog files: Components, Resources and APIs."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from kgraph_platform.crawler.claims import Claim, Folder, Resource, Thing, Uses
from kgraph_platform.crawler.formats import Document, Format, NothingToRead, ParseError, folder_of, key_from
from kgraph_platform.crawler.formats.common.located_yaml import (
    YAML_NAMES,
    as_text,
    at,
    dicts,
    line_of,
    load_all,
    texts,
)
from kgraph_platform.crawler.formats.facts import Facts
from kgraph_platform.crawler.formats.openapi import contracts
from kgraph_platform.model.provenance import Place

MEDIA_TYPE = "application/x-backstage+yaml"

_KINDS = ("component", "resource", "api")
_RELATIONS = ("owner", "dependsOn", "dependencyOf", "providesApis", "consumesApis")
_DEFAULT_KINDS = {"owner": "group", "providesApis": "api", "consumesApis": "api"}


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
        [(field, target, line_of(target)) for field in _RELATIONS for target in texts(at(spec, field))],
        key_from(folder_of(key), path) if path else None,
        as_text(at(spec, "lifecycle")),
    )


def _recognises(name: str, head: str) -> bool:
    versions = (line.partition(":")[2] for line in head.splitlines() if line.startswith("apiVersion:"))
    return name.startswith("catalog-info.") or any("backstage.io/" in version for version in versions)


class _Reference(NamedTuple):
    kind: str
    namespace: str
    name: str

    @classmethod
    def parse(cls, text: str, kind: str, namespace: str) -> "_Reference":
        """`[kind:][namespace/]name`"""
        stated_kind, _, rest = text.strip().rpartition(":")
        stated_namespace, _, name = rest.rpartition("/")
        return cls(stated_kind.lower() or kind, (stated_namespace or namespace).lower(), name)

    @property
    def key(self) -> tuple[str, str, str]:
        """Backstage ignores letter case."""
        return self.kind, self.namespace, self.name.lower()

    def thing(self, subtype: str = "", lifecycle: str = "") -> Thing:
        if self.kind == "api":
            scope = f"catalog/{self.namespace}"
            return Thing("api.contract", {"api.scope": scope, "api.name": self.name, "api.format": subtype})
        entity, prefix = (
            ("service", "service") if self.kind == "component" else ("catalog.resource", "catalog")
        )
        namespace = None if self.namespace == "default" else self.namespace
        identity = {f"{prefix}.namespace": namespace, f"{prefix}.name": self.name}
        return Thing(entity, identity | {"catalog.type": subtype, "catalog.lifecycle": lifecycle})


def _claims(facts: Facts) -> Iterator[Claim]:
    entities = [(key, entity) for key, listed in facts.of(MEDIA_TYPE, list[Entity]) for entity in listed]
    files = contracts(facts) if any(entity.definition for _, entity in entities) else {}
    references = [_Reference(entity.kind, entity.namespace.lower(), entity.name) for _, entity in entities]
    defined: dict[tuple[str, str, str], list[Thing]] = {}
    for reference, (key, entity) in zip(references, entities, strict=True):
        place, thing = Place(key, entity.line), reference.thing(entity.type, entity.lifecycle)
        yield Resource(place, thing)
        if entity.kind == "component":
            yield Uses(place, thing, "built_from", Folder(folder_of(key)))
        # Other repositories know an API by its catalog name, so that node stays beside the file's.
        file = files.get(entity.definition or "")
        defined[reference.key] = [thing, file.thing] if file else [thing]
    for reference, (key, entity) in zip(references, entities, strict=True):
        thing = reference.thing()
        for field, text, line in entity.relations:
            place = Place(key, line)
            other = _Reference.parse(text, _DEFAULT_KINDS.get(field, "component"), entity.namespace)
            if field == "owner":
                team = f"{other.namespace}/{other.name}".removeprefix("default/")
                yield Uses(place, thing, "owned_by", Thing("team", {"team.name": team}))
            elif entity.kind != "api" and other.kind in _KINDS and other.key != reference.key:
                for target in defined.get(other.key) or [other.thing()]:
                    start, end = (target, thing) if field == "dependencyOf" else (thing, target)
                    yield Uses(place, start, "implements" if field == "providesApis" else "depends_on", end)


FORMATS = [Format(MEDIA_TYPE, YAML_NAMES, _parse, _recognises, priority=1, version=2, claims=_claims)]

"""The entity type that a group of resources suggests. The same resources always give the same type."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import quote

import msgspec
from msgspec.structs import replace

from kgraph_platform.crawler.formats.common.withheld import NUMBER, PLACEHOLDER
from kgraph_platform.crawler.formats.resources import Resource
from kgraph_platform.extraction.values import CONVERTERS
from kgraph_platform.regexes import regex
from kgraph_platform.registry.definitions import Attribute, AttributeType, Entity, Registry, storage_name

PROPOSALS_FOLDER = "proposed"
LOCATION = ("k8s.cluster.name", "k8s.namespace.name")

_MAX_FIELDS = 50
_MAX_NAME_LENGTH = 200
_SOME_INTEGER, _SOME_TEXT = "<integer>", "<text>"
_TYPES: dict[AttributeType, re.Pattern[str]] = {
    "boolean": regex("true|false"),
    "int": regex(_SOME_INTEGER),
}


class Unmatched(msgspec.Struct):
    """A resource of a kind that the registry does not know, as the packages keep it."""

    source: str
    file: str
    cluster: str | None
    resource: Resource

    @property
    def iri(self) -> str:
        parts = (self.source, type_of(self.resource), self.resource.namespace, self.resource.name)
        return "urn:robos:inferred:" + ":".join(quote(part, safe="") for part in parts)


class Kind(NamedTuple):
    name: str
    entity: Entity
    attributes: dict[str, Attribute]

    def added_to(self, registry: Registry) -> Registry:
        """A registry in which it is the only entity type."""
        attributes = registry.attributes | self.attributes
        return Registry(
            attributes=attributes,
            entities={self.name: self.entity},
            relationships={},
            evidence=registry.evidence,
        )


def package_of(resource: Resource) -> str:
    words = re.findall("[a-z0-9]+", resource.group.lower())
    return "-".join(words)[:60].lstrip("0123456789-") or "custom"


def type_of(resource: Resource) -> str:
    return f"{package_of(resource)}.{resource.kind.lower()}".replace("-", "_")


def outline(resource: Resource) -> Resource:
    """With a mark of its type for each withheld value, since packages are shared."""

    def marked(value: str) -> str:
        if re.fullmatch(NUMBER, value):
            return _SOME_INTEGER
        return _SOME_TEXT if PLACEHOLDER.search(value) else value

    fields: dict[str, str | list[str]] = {
        path: marked(value) if isinstance(value, str) else list(dict.fromkeys(map(marked, value)))
        for path, value in resource.fields.items()
    }
    return replace(resource, fields=fields)


def infer(resources: list[Resource]) -> Kind:
    """From outlines. Text that is no address may be a secret, so the entity does not list its attribute."""
    name, first = type_of(resources[0]), resources[0]
    values = defaultdict(list)
    for resource in resources:
        for path, value in resource.fields.items():
            values[f"{name}.{path}"].append(value)
    # The commonest fields, and of those that the store would spell alike only one.
    chosen = {storage_name(f"{name}.name"): f"{name}.name"}
    for field in sorted(values, key=lambda field: (-len(values[field]), field.count("."), field)):
        if len(chosen) <= _MAX_FIELDS and len(field) <= _MAX_NAME_LENGTH:
            chosen.setdefault(storage_name(field), field)
    identifying, *fields = chosen.values()
    descriptive = [field for field in fields if not any(_SOME_TEXT in value for value in values[field])]
    entity = Entity(
        brief=f"A {first.kind}{f' of {first.group}' if first.group else ''}.",
        identifying=(*LOCATION, identifying),
        optional=LOCATION,
        descriptive=tuple(sorted(descriptive)),
        sources=("declared",),
        package=package_of(first),
    )
    attributes = {field: Attribute(type=_type(values[field])) for field in sorted(fields)}
    return Kind(name, entity, {identifying: Attribute()} | attributes)


def _type(values: Iterable[str | list[str]]) -> AttributeType:
    if any(isinstance(value, list) for value in values):
        return "string[]"
    fitting = (name for name, form in _TYPES.items() if all(form.fullmatch(str(value)) for value in values))
    return next(fitting, "string")


def _unmarked(value: str) -> str:
    return "" if value in (_SOME_INTEGER, _SOME_TEXT) else value


def attributes_of(
    resource: Resource, cluster: str | None, registry: Registry, plain: Callable[[str], str] = _unmarked
) -> dict[str, Any]:
    """The fields that its entity type lists. One that does not fit its type costs only itself."""
    name = type_of(resource)
    stated = {f"{name}.{path}": value for path, value in resource.fields.items()}
    stated |= {f"{name}.name": resource.name, LOCATION[0]: cluster or "", LOCATION[1]: resource.namespace}
    attributes: dict[str, Any] = {}
    for attribute in registry.entities[name].attributes:
        kind, value = registry.attributes[attribute].type, stated.get(attribute)
        if value and kind == "string[]":
            if items := dict.fromkeys(filter(None, map(plain, [value] if isinstance(value, str) else value))):
                attributes[attribute] = list(items)
        elif isinstance(value, str) and (text := plain(value)):
            with suppress(ValueError):
                attributes[attribute] = CONVERTERS.get(kind, str)(text)
    return attributes

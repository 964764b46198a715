"""Checks across definitions: their names, their references, and attributes that can hold secrets."""

import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches

from kgraph_platform.registry.definitions import (
    SPAN_KIND,
    SPAN_NAME,
    Change,
    Conditional,
    Entity,
    Registry,
    Rule,
    storage_name,
)
from kgraph_platform.registry.parse import KeyPath

Found = Iterator[tuple[KeyPath, str]]
Faulty = set[KeyPath]
"""The values that were left out as faulty. What depends on one is not checked, since it may be right."""

_TYPE_NAME = re.compile(r"[a-z][a-z0-9_]{0,63}(\.[a-z0-9_]{1,64}){0,7}")
_ATTRIBUTE_NAME = re.compile(r"[A-Za-z][\w./\[\]-]{0,199}", re.ASCII)
_RESERVED = re.compile(r"edge|element[._](id|type)|(source|target)[._]id|provenance|kgraph([._].*)?")
# Command lines, connection strings, statements, headers and whole URLs are where credentials turn up.
_CARRIES_SECRETS = re.compile(
    r".*\.command_(line|args)|db\.(connection_string|statement|query\.(text|parameter\..*))"
    r"|url\.(full|original|path|query|fragment)|http\.(url|target)"
    r"|.*\.(header|metadata)\.(authorization|proxy.authorization|cookie|set.cookie|x.api.key)"
    r"|(.*[._])?(password|secret|token|api_key)",
    re.IGNORECASE,
)


def find_faults(registry: Registry, faulty: Faulty) -> Found:
    yield from _check_names(registry)
    yield from _check_attributes(registry)
    for name, entity in registry.entities.items():
        yield from _check_entity(("entities", name), entity, registry, faulty)
    for name, relationship in registry.relationships.items():
        for index, rule in enumerate(relationship.rules):
            yield from _check_rule(("relationships", name, "rules", index), rule, registry, faulty)
    for index, rewrite in enumerate(registry.evidence.rewrites):
        keys: KeyPath = ("evidence", "rewrites", index)
        yield from _check_change(keys, rewrite, registry)
        for step, change in enumerate(rewrite.then):
            yield from _check_change((*keys, "then", step), change, registry)


def _check_names(registry: Registry) -> Found:
    types: dict[str, str] = {}
    for section, names, pattern, taken in (
        ("attributes", registry.attributes, _ATTRIBUTE_NAME, {}),
        ("entities", registry.entities, _TYPE_NAME, types),
        ("relationships", registry.relationships, _TYPE_NAME, types),
    ):
        for name in names:
            stored = storage_name(name)
            if not pattern.fullmatch(name):
                yield (section, name), "a name is lower-case words joined by dots or underscores"
            elif _RESERVED.fullmatch(name):
                yield (section, name), "this name is reserved"
            elif stored in taken:
                yield (section, name), f"it would be stored as '{stored}', as '{taken[stored]}' already is"
            taken.setdefault(stored, name)


def _check_attributes(registry: Registry) -> Found:
    derived_later = {name for name, attribute in registry.attributes.items() if attribute.derive}
    for name, attribute in registry.attributes.items():
        for index, synonym in enumerate(attribute.synonyms):
            keys: KeyPath = ("attributes", name, "synonyms", index)
            if not _ATTRIBUTE_NAME.fullmatch(synonym):
                yield keys, f"'{synonym}' is not an attribute name"
        for index, rule in enumerate(attribute.derive):
            keys = ("attributes", name, "derive", index)
            for read in rule.inputs:
                yield from _check_defined(keys, read, "attribute", registry.attributes)
                if read in derived_later:
                    yield keys, f"'{read}' is derived too, so it must be defined before '{name}'"
        derived_later.discard(name)


def _check_entity(keys: KeyPath, entity: Entity, registry: Registry, faulty: Faulty) -> Found:
    for field in ("identifying", "descriptive"):
        for index, name in enumerate(getattr(entity, field)):
            yield from _check_defined((*keys, field, index), name, "attribute", registry.attributes)
            if secret := next(filter(_CARRIES_SECRETS.fullmatch, _origins(name, registry)), None):
                yield (*keys, field, index), f"'{secret}' can carry secrets, so it is never stored"
            if entity.attributes.count(name) > 1:
                yield (*keys, field, index), f"'{name}' is listed twice"
    if entity.qualifier:
        yield from _check_defined((*keys, "qualifier"), entity.qualifier, "attribute", registry.attributes)
    yield from _check_conditions(keys, entity, registry)
    if entity.short_lived:
        yield from _check_conditions((*keys, "short_lived"), entity.short_lived, registry)
    if (*keys, "identifying") in faulty:
        return
    for index, name in enumerate(entity.optional):
        if name not in entity.identifying:
            yield (*keys, "optional", index), f"'{name}' is not one of the identifying attributes"
    if not entity.required:
        yield (*keys, "optional"), "at least one identifying attribute must be required"
    if entity.name and entity.name not in entity.attributes and (*keys, "descriptive") not in faulty:
        yield (*keys, "name"), f"'{entity.name}' is not one of this entity's attributes"


def _origins(name: str, registry: Registry, depth: int = 0) -> Iterator[str]:
    """Yield every span attribute whose value can end up in `name`."""
    yield name
    if (attribute := registry.attributes.get(name)) and depth < 8:
        yield from attribute.synonyms
        for rule in attribute.derive:
            for read in set(rule.origins(rule.value)) - {name}:
                yield from _origins(read, registry, depth + 1)


def _check_change(keys: KeyPath, change: Change, registry: Registry) -> Found:
    for name in dict.fromkeys(change.attributes):
        yield from _check_defined(keys, name, "attribute", registry.attributes)
        if name == SPAN_NAME or (name in registry.attributes and registry.attributes[name].derive):
            yield keys, f"'{name}' is not known yet when a span is rewritten"
    if SPAN_KIND in change.set:
        yield (*keys, "set", SPAN_KIND), "a rewrite cannot set it"
    for name, template in change.set.items():
        origins = (origin for read in change.origins(template) for origin in _origins(read, registry))
        if secret := next(filter(_CARRIES_SECRETS.fullmatch, origins), None):
            yield (*keys, "set", name), f"'{secret}' can carry secrets, so it is never copied"


def _check_rule(keys: KeyPath, rule: Rule, registry: Registry, faulty: Faulty) -> Found:
    for field, types in (("from", rule.from_types), ("to", rule.to_types)):
        for index, name in enumerate(types):
            yield from _check_defined((*keys, field, index), name, "entity", registry.entities)
            sources = [(*keys, "sources"), ("entities", name, "sources")]
            entity = registry.entities.get(name) if faulty.isdisjoint(sources) else None
            if entity and not set(rule.sources) & set(entity.sources):
                yield (*keys, field, index), f"none of this rule's sources yields '{name}'"
    yield from _check_conditions(keys, rule, registry)
    if rule.other:
        yield from _check_conditions((*keys, "other"), rule.other, registry)
    if not faulty.isdisjoint([(*keys, "scope"), (*keys, "connection")]):
        return
    connections = [name for name, connection in registry.evidence.connections.items() if connection.server]
    if rule.scope == "observation":
        if rule.connection:
            yield (*keys, "connection"), "only an interaction has a connection; add `scope: interaction`"
        if rule.other:
            yield (*keys, "other"), "only an interaction has another side; add `scope: interaction`"
    elif rule.connection not in connections:
        yield (*keys, "connection"), f"an interaction needs a connection: {' or '.join(connections)}"
    elif "service_graph" not in rule.sources:
        yield (*keys, "sources"), "an interaction comes from service_graph"


def _check_conditions(keys: KeyPath, conditional: Conditional, registry: Registry) -> Found:
    for field in ("when", "unless"):
        for name in getattr(conditional, field):
            yield from _check_defined((*keys, field, name), name, "attribute", registry.attributes)


def _check_defined(keys: KeyPath, name: str, what: str, known: Iterable[str]) -> Found:
    if name not in known:
        near = get_close_matches(name, list(known), n=1, cutoff=0.8)
        section = "attributes" if what == "attribute" else "entities"
        hint = f"did you mean '{near[0]}'?" if near else f"define it under `{section}`"
        yield keys, f"unknown {what} '{name}'; {hint}"

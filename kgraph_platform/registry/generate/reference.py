"""The model reference of the docs."""

import re
from collections.abc import Collection, Iterable, Iterator

from kgraph_platform.durations import format_duration
from kgraph_platform.registry.definitions import (
    Attribute,
    Entity,
    EvidenceSource,
    Registry,
    Relationship,
    Rule,
)
from kgraph_platform.registry.generate import NOTICE, Artifact

_INTRODUCTION = """\
This page lists every type of node and edge that the graph stores. You need these names for Gremlin, for an
export as JSON lines, and to extend the registry. Questions such as `kgraph deps` work without them.

For example, a call from `checkout` to `basket` is stored as two `service` nodes, `service::checkout` and
`service::basket`, and a `calls` edge between them.
"""
_ENTITIES = """\
An entity is a type of node. A node's id is its type and the values that identify it, joined by `:`.
An attribute marked ? may be absent, and is then empty in the id.
"""
_RELATIONSHIPS = """\
A relationship is a type of edge. In each row, an edge may lead from any type on the left to any on the right.
*Any workload* stands for the entities whose role is `workload`.
"""
_ATTRIBUTES = """\
kgraph drops the keys of a span that are not listed here. A derived attribute is computed from others.
"""


def _code(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _prose(text: str) -> str:
    """Escape what Markdown would take for markup. In a code span, only the table's bar needs it."""
    return re.sub(
        r"`[^`]*`|[|<>\[\]\\]",
        lambda found: found[0].replace("|", r"\|") if len(found[0]) > 1 else f"\\{found[0]}",
        " ".join(text.split()),
    )


def _table(heads: list[str], rows: Iterable[Iterable[str]]) -> Iterator[str]:
    for cells in (heads, ["---"] * len(heads), *rows):
        yield f"| {' | '.join(cells)} |"
    yield ""


def _origins(sources: Iterable[EvidenceSource]) -> list[str]:
    return list(dict.fromkeys("crawls" if source == "declared" else "spans" for source in sources))


def _entity_cells(entity: Entity) -> list[str]:
    identity = ", ".join(
        f"`{attribute}`" + "?" * (attribute in entity.optional) for attribute in entity.identifying
    )
    identity += f", then `{entity.qualifier}` if it is set" if entity.qualifier else ""
    lifetime = f" Its TTL is {format_duration(entity.ttl)}." if entity.ttl else ""
    origins = ", ".join(_origins(entity.sources))
    return [_prose(entity.brief) + lifetime, identity, _code(entity.descriptive), origins]


def _entities(registry: Registry) -> Iterator[str]:
    heads = ["what it is", "identified by", "other attributes", "found by"]
    entities = sorted(registry.entities.items())
    yield from ("## Entities", "", _ENTITIES)
    yield from ("### Services and what they depend on", "", "The role says how questions treat each.", "")
    yield from _table(
        ["type", "role", *heads],
        ([f"`{name}`", entity.role, *_entity_cells(entity)] for name, entity in entities if entity.role),
    )
    yield from ("### Other entities", "")
    yield from _table(
        ["type", *heads],
        ([f"`{name}`", *_entity_cells(entity)] for name, entity in entities if not entity.role),
    )


def _types(names: Collection[str], workloads: set[str]) -> str:
    if not workloads or not workloads <= set(names):
        return _code(names)
    return ", ".join(["any workload", *(f"`{name}`" for name in names if name not in workloads)])


def _found_by(rule: Rule) -> str:
    return "pairs of spans" if rule.connection else ", ".join(_origins(rule.sources))


def _rule_rows(relationship: Relationship, workloads: set[str]) -> Iterator[list[str]]:
    """Give one row for the rules that differ only in their conditions or their targets."""
    targets: dict[tuple[str, str], dict[str, None]] = {}
    for rule in relationship.rules:
        row = targets.setdefault((_types(rule.from_types, workloads), _found_by(rule)), {})
        row.update(dict.fromkeys(rule.to_types))
    for (from_types, found_by), to_types in targets.items():
        yield [from_types, _types(to_types, workloads), found_by]


def _relationships(registry: Registry) -> Iterator[str]:
    workloads = {name for name, entity in registry.entities.items() if entity.role == "workload"}
    yield from ("## Relationships", "", _RELATIONSHIPS)
    for name, relationship in sorted(registry.relationships.items()):
        yield from (f"### `{name}`", "", _prose(relationship.brief), "")
        yield from _table(["from", "to", "found by"], _rule_rows(relationship, workloads))


def _attribute_row(name: str, attribute: Attribute) -> list[str]:
    notes = _prose("Derived. " * bool(attribute.derive) + attribute.brief)
    return [f"`{name}`", attribute.type, _code(attribute.synonyms), notes]


def _attributes(registry: Registry) -> Iterator[str]:
    attributes = sorted(registry.attributes.items())
    plain = [name for name, attribute in attributes if attribute == Attribute()]
    yield from ("## Attributes", "", _ATTRIBUTES)
    yield from _table(
        ["attribute", "type", "also read from", "notes"],
        (_attribute_row(name, attribute) for name, attribute in attributes if name not in plain),
    )
    yield from (f"The rest are plain strings: {_code(plain)}.", "")


def render(registry: Registry) -> str:
    head = ["# The model", "", f"<!-- {NOTICE} -->", "", _INTRODUCTION]
    return "\n".join([*head, *_entities(registry), *_relationships(registry), *_attributes(registry)])


ARTIFACTS = [Artifact("model.md", "The model reference.", render, "docs")]

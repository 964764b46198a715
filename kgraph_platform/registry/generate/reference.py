"""The model reference of the docs."""

import re
from collections.abc import Iterable, Iterator

from kgraph_platform.durations import format_duration
from kgraph_platform.registry.definitions import Entity, Registry, Rule
from kgraph_platform.registry.generate import NOTICE, Artifact


def _code(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _prose(text: str) -> str:
    return re.sub(r"([|<>\[\]\\])", r"\\\1", " ".join(text.split()))


def _table(heads: list[str], rows: Iterable[Iterable[str]]) -> Iterator[str]:
    for cells in (heads, ["---"] * len(heads), *rows):
        yield f"| {' | '.join(cells)} |"
    yield ""


def _entity_row(name: str, entity: Entity) -> list[str]:
    identity = ", ".join(
        f"`{attribute}`" + "?" * (attribute in entity.optional) for attribute in entity.identifying
    )
    identity += f", then `{entity.qualifier}` if it is set" if entity.qualifier else ""
    lifetime = f" Lives {format_duration(entity.ttl)}." if entity.ttl else ""
    sources = ", ".join(entity.sources)
    brief = _prose(entity.brief) + lifetime + (f" Its role is `{entity.role}`." if entity.role else "")
    return [f"`{name}`", brief, identity, _code(entity.descriptive), sources]


def _rule_row(rule: Rule) -> list[str]:
    sources = f"a {rule.connection} pair" if rule.connection else ", ".join(rule.sources)
    return [_code(rule.from_types), _code(rule.to_types), sources]


def render(registry: Registry) -> str:
    lines = ["# The model", "", f"<!-- {NOTICE} -->", "", "## Entities", ""]
    lines += ["An identifying attribute marked ? may be absent, and is then an empty segment of the id.", ""]
    lines += _table(
        ["type", "what it is", "identified by", "described by", "sources"],
        (_entity_row(name, entity) for name, entity in sorted(registry.entities.items())),
    )
    lines += ["## Relationships", ""]
    for name, relationship in sorted(registry.relationships.items()):
        lines += [f"### `{name}`", "", _prose(relationship.brief), ""]
        lines += _table(["from", "to", "sources"], map(_rule_row, relationship.rules))
    lines += ["## Attributes", ""]
    lines += _table(
        ["attribute", "type", "also read from", "notes"],
        (
            [
                f"`{name}`",
                attribute.type,
                _code(attribute.synonyms),
                _prose("Derived. " * bool(attribute.derive) + attribute.brief),
            ]
            for name, attribute in sorted(registry.attributes.items())
        ),
    )
    return "\n".join(lines)


ARTIFACTS = [Artifact("model.md", "The model reference.", render, "docs")]

"""The registry's rewrites as statements in OTTL."""

from collections.abc import Iterator

from kgraph_platform.registry.definitions import PLACEHOLDER, Change, Rewrite
from kgraph_platform.registry.generate.collector.ottl import (
    Group,
    attribute,
    condition_of,
    group,
    literal,
    text_of,
    whole,
)


def rewrite_spans(rewrite: Rewrite) -> Group:
    statements = list(_statements(rewrite, ""))
    for number, change in enumerate(rewrite.then):
        condition, steps = condition_of(change), len(change.captures) + len(change.set)
        if condition and steps > 1:
            # A step may change what the condition tests, so its outcome is kept.
            applies = f'span.cache["{number}"]'
            statements.append(f"set({applies}, true) where {condition}")
            condition = f"{applies} != nil"
        statements += _statements(change, condition)
    return group(statements, condition_of(rewrite))


def _statements(change: Change, condition: str) -> Iterator[str]:
    where = f" where {condition}" if condition else ""
    for name in dict.fromkeys(change.captures.values()):
        captured = f"ExtractPatterns({text_of(name)}, {whole(change.when[name])})"
        yield f'merge_maps(span.cache, {captured}, "upsert"){where}'
    for name, template in change.set.items():
        if template:
            yield f"set({attribute(name)}, {_value(template, change)}){where}"
        else:
            yield f"delete_key(span.attributes, {literal(name)}){where}"


def _value(template: str, change: Change) -> str:
    # Splitting gives the text between the placeholders at even places, and their names at odd ones.
    parts = [
        literal(part)
        if place % 2 == 0
        else f'span.cache["{part}"]'
        if part in change.captures
        else text_of(part)
        for place, part in enumerate(PLACEHOLDER.split(template))
        if part
    ]
    return parts[0] if len(parts) == 1 else f'Concat([{", ".join(parts)}], "")'

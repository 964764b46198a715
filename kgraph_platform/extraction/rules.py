"""Selects the registry's rules that a set of labels can meet. The same sets recur, whatever their values."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

from kgraph_platform.extraction.conditions import Condition, Labels, compile_condition
from kgraph_platform.registry.definitions import (
    Conditional,
    Entity,
    EvidenceSource,
    Registry,
    Rule,
    Side,
)

_CACHED_PLANS = 1_024
_CACHED_EDGE_RULES = 20_000

Types = tuple[str, ...]


class EntityRule(NamedTuple):
    type: str
    attributes: tuple[str, ...]
    values: Callable[[Labels], Any]
    """It gives the value of one attribute, or a tuple of several."""
    applies: Condition | None
    is_placed: bool
    is_short_lived: Condition | None


class EdgeRule(NamedTuple):
    type: str
    from_type: str
    to_type: str
    from_service: bool
    to_service: bool
    applies: Callable[[Labels, Labels], bool] | None


@dataclass(eq=False)
class Plan:
    """The entities that one set of labels may name. Kinds of evidence with the same rules share a plan."""

    evidence: EvidenceSource
    entities: list[EntityRule]


class Rules:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._services = {name for name, entity in registry.entities.items() if entity.placed and entity.role}
        self._edge_rules = [
            (name, rule, _compile_rule(rule))
            for name, relationship in registry.relationships.items()
            for rule in relationship.rules
        ]
        self.plans = lru_cache(_CACHED_PLANS)(self._find_plans)
        self.edges = lru_cache(_CACHED_EDGE_RULES)(self._find_edges)

    def _find_plans(self, *present: str) -> dict[EvidenceSource, Plan]:
        plans: dict[EvidenceSource, Plan] = {}
        distinct: dict[object, Plan] = {}
        for evidence in self._registry.evidence.metrics:
            rules = [
                _entity_rule(name, entity, present)
                for name, entity in self._registry.entities.items()
                if evidence in entity.sources and all(label in present for label in entity.required)
            ]
            types = tuple(rule.type for rule in rules)
            key = types, *self.edges(evidence, "client", types, types)
            plans[evidence] = distinct.setdefault(key, Plan(evidence, rules))
        return plans

    def _find_edges(
        self, selector: str, from_side: Side, from_types: Types, to_types: Types
    ) -> list[EdgeRule]:
        """`selector` is a connection for an interaction, and an evidence source for an observation."""
        return [
            EdgeRule(
                name, from_type, to_type, from_type in self._services, to_type in self._services, applies
            )
            for name, rule, applies in self._edge_rules
            if (
                (rule.connection, rule.from_side) == (selector, from_side)
                if rule.connection
                else selector in rule.sources
            )
            for from_type in rule.from_types
            for to_type in rule.to_types
            if from_type in from_types and to_type in to_types
        ]


def _entity_rule(name: str, entity: Entity, present: Collection[str]) -> EntityRule:
    attributes = tuple(attribute for attribute in entity.attributes if attribute in present)
    applies = compile_condition(entity) if entity.tested else None
    is_short_lived = compile_condition(entity.short_lived) if entity.short_lived else None
    return EntityRule(name, attributes, itemgetter(*attributes), applies, entity.placed, is_short_lived)


def _compile_rule(rule: Rule) -> Callable[[Labels, Labels], bool] | None:
    if not (rule.tested or rule.other):
        return None
    own, other = compile_condition(rule), compile_condition(rule.other or Conditional())
    return lambda start, end: own(start) and other(end)

"""Turns one evidence series into the contributions that it implies."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from hashlib import blake2b
from operator import itemgetter
from typing import Any, NamedTuple

from kgraph_platform.durations import to_ns
from kgraph_platform.extraction.attributes import AttributeReader
from kgraph_platform.extraction.conditions import Condition, Labels, compile_condition
from kgraph_platform.extraction.values import CONVERTERS
from kgraph_platform.model.contributions import Contribution
from kgraph_platform.model.elements import Edge, Element, Node, canonical_json, node_id
from kgraph_platform.model.placement import Placement
from kgraph_platform.model.provenance import Provenance, Source
from kgraph_platform.model.tally import Tally
from kgraph_platform.registry.definitions import (
    SPAN_KIND,
    Conditional,
    EvidenceSource,
    Registry,
    Rule,
    Side,
)

_CACHED_SHAPES = 1_024
_CACHED_OBSERVATIONS = 20_000
_CACHED_ELEMENTS = 100_000


class _EntityRule(NamedTuple):
    type: str
    attributes: tuple[str, ...]
    values: Callable[[Labels], Any]
    """It gives the value of one attribute, or a tuple of several."""
    applies: Condition | None
    is_placed: bool
    is_short_lived: Condition | None


class _Observation(NamedTuple):
    """The labels and elements of one side of a datapoint."""

    labels: Labels
    environment: str | None
    namespace: str
    nodes: dict[str, Contribution]
    contributions: list[Contribution]


class _EdgeRule(NamedTuple):
    type: str
    from_type: str
    to_type: str
    from_service: bool
    to_service: bool
    applies: Callable[[Labels, Labels], bool] | None


class _Plan:
    """The rules that one set of labels can meet. Kinds of evidence with the same rules share a plan."""

    def __init__(self, evidence: EvidenceSource, entities: list[_EntityRule]) -> None:
        self.evidence = evidence
        self.entities = entities


class _Reading(NamedTuple):
    """The labels of one side, once for each item of a list, and what has been observed in them."""

    items: list[dict[str, str]]
    by_evidence: dict[EvidenceSource, _Observation]
    by_plan: dict[tuple[_Plan, ...], _Observation]


class Extractor:
    def __init__(self, registry: Registry, source: Source, ttls_ns: Mapping[str, int], tally: Tally) -> None:
        self._registry = registry
        self._provenance = lru_cache(lambda environment: Provenance(source, environment).as_attributes())
        self._source = source
        self._services = {name for name, entity in registry.entities.items() if entity.placed and entity.role}
        self._ttls_ns = ttls_ns
        self._tally = tally
        self._reader = AttributeReader(registry, tally)
        self._connections = {
            connection.connection_type: name for name, connection in registry.evidence.connections.items()
        }
        self._conditions = {
            id(rule): _compile_rule(rule)
            for relationship in registry.relationships.values()
            for rule in relationship.rules
        }
        self._plans = lru_cache(_CACHED_SHAPES)(self._find_plans)
        self._side_names = lru_cache(_CACHED_SHAPES)(self._find_side_names)
        self._possible_edges = lru_cache(_CACHED_OBSERVATIONS)(self._find_possible_edges)
        # There is a series for each pair of pods and each route, but sides and elements repeat, so cache
        # those.
        self._reading = lru_cache(_CACHED_OBSERVATIONS)(self._read)
        self._node = lru_cache(_CACHED_ELEMENTS)(self._build_node)
        self._edge = lru_cache(_CACHED_ELEMENTS)(self._build_edge)

    def extract(self, evidence: EvidenceSource, labels: Labels) -> list[Contribution]:
        """The result is shared with later calls, so do not change it."""
        if evidence == "service_graph":
            return self._extract_pair(labels)
        own = dict(labels)
        span_kind = own.pop(SPAN_KIND, "").lower().removeprefix("span_kind_")
        return self._observe(evidence, span_kind, own).contributions

    def forget(self) -> None:
        """Empty the caches, which would otherwise fill up with pods that are long gone."""
        for cached in (self._reading, self._node, self._edge):
            cached.cache_clear()

    def _extract_pair(self, labels: Labels) -> list[Contribution]:
        name = self._connections.get(labels.get("connection_type", ""))
        if name is None:
            self._tally.counts["unknown_connections"] += 1
            return []
        connection = self._registry.evidence.connections[name]
        client_labels = self._side_labels(labels, "client")
        if connection.server_names:
            client_labels.setdefault(connection.server_names, labels.get("server", ""))
        client = self._observe("service_graph", connection.client, client_labels)
        if connection.server is None:
            return client.contributions
        server_labels = self._side_labels(labels, "server")
        server = self._observe("service_graph", connection.server, server_labels)
        contributions = client.contributions + server.contributions
        contributions += self._edges(name, "client", client, server)
        contributions += self._edges(name, "server", server, client)
        return contributions

    def _side_labels(self, labels: Labels, side: Side) -> dict[str, str]:
        keys, names = self._side_names(side, *labels)
        own = dict(zip(names, map(labels.__getitem__, keys), strict=True))
        own[self._registry.evidence.service[-1]] = labels.get(side, "")
        return own

    def _find_side_names(self, side: Side, *keys: str) -> tuple[list[str], list[str]]:
        own = [key for key in keys if key.startswith(f"{side}_")]
        return own, [key.removeprefix(f"{side}_") for key in own]

    def _read(self, span_kind: str, raw: frozenset[tuple[str, str]]) -> _Reading:
        items = self._reader.for_each_item(self._reader.reduce(dict(raw), span_kind))
        for labels in items:
            self._reader.add_derived(labels)
        return _Reading(items, {}, {})

    def _observe(self, evidence: EvidenceSource, span_kind: str, raw: dict[str, str]) -> _Observation:
        """A span is both evidence of its own and one side of a pair, and most often says the same in both."""
        items, by_evidence, by_plan = self._reading(span_kind, frozenset(raw.items()))
        if evidence not in by_evidence:
            plans = tuple([self._plans(*labels)[evidence] for labels in items])
            if plans not in by_plan:
                first, *others = map(self._observe_labels, plans, items)
                for other in others:
                    first.contributions.extend(other.contributions)
                by_plan[plans] = first
            by_evidence[evidence] = by_plan[plans]
        return by_evidence[evidence]

    def _observe_labels(self, plan: _Plan, labels: dict[str, str]) -> _Observation:
        names = self._registry.evidence
        environment, namespace = labels.get(names.environment), labels.get(names.namespace, "")
        placed = namespace, labels.get(names.reporter, "")
        nodes, node_of = {}, self._node
        for node_type, attributes, values, applies, is_placed, is_short_lived in plan.entities:
            if applies is None or applies(labels):
                node = node_of(
                    node_type,
                    attributes,
                    values(labels),
                    environment,
                    placed if is_placed else None,
                    is_short_lived is not None and is_short_lived(labels),
                )
                if node:
                    nodes[node_type] = node
        observation = _Observation(labels, environment, namespace, nodes, list(nodes.values()))
        observation.contributions.extend(self._edges(plan.evidence, "client", observation, observation))
        return observation

    def _edges(
        self, selector: str, from_side: Side, start: _Observation, end: _Observation
    ) -> list[Contribution]:
        environment, edges, edge_of = start.environment or end.environment, [], self._edge
        sources, targets = start.nodes, end.nodes
        for edge_type, from_type, to_type, from_service, to_service, applies in self._possible_edges(
            selector, from_side, tuple(sources), tuple(targets)
        ):
            if applies is None or applies(start.labels, end.labels):
                source, target = sources[from_type], targets[to_type]
                edge = edge_of(
                    source[0].id,
                    edge_type,
                    target[0].id,
                    environment,
                    start.namespace if from_service else "",
                    end.namespace if to_service else "",
                    source[2],
                    target[2],
                )
                if edge:
                    edges.append(edge)
        return edges

    def _find_plans(self, *present: str) -> dict[EvidenceSource, _Plan]:
        plans: dict[EvidenceSource, _Plan] = {}
        distinct: dict[object, _Plan] = {}
        for evidence in self._registry.evidence.metrics:
            entities = self._find_possible_nodes(evidence, set(present))
            types = tuple(rule.type for rule in entities)
            edges = tuple(self._possible_edges(evidence, "client", types, types))
            plans[evidence] = distinct.setdefault((types, edges), _Plan(evidence, entities))
        return plans

    def _find_possible_nodes(self, evidence: EvidenceSource, present: set[str]) -> list[_EntityRule]:
        rules = []
        for name, entity in self._registry.entities.items():
            if evidence in entity.sources and present.issuperset(entity.required):
                attributes = tuple(attribute for attribute in entity.attributes if attribute in present)
                applies = compile_condition(entity) if entity.tested else None
                is_short_lived = compile_condition(entity.short_lived) if entity.short_lived else None
                rules.append(
                    _EntityRule(
                        name, attributes, itemgetter(*attributes), applies, entity.placed, is_short_lived
                    )
                )
        return rules

    def _find_possible_edges(
        self, selector: str, from_side: Side, from_types: tuple[str, ...], to_types: tuple[str, ...]
    ) -> list[_EdgeRule]:
        """`selector` is a connection for an interaction, and an evidence source for an observation."""
        return [
            _EdgeRule(
                name,
                from_type,
                to_type,
                from_type in self._services,
                to_type in self._services,
                self._conditions[id(rule)],
            )
            for name, relationship in self._registry.relationships.items()
            for rule in relationship.rules
            if (
                (rule.connection, rule.from_side) == (selector, from_side)
                if rule.connection
                else selector in rule.sources
            )
            for from_type in rule.from_types
            for to_type in rule.to_types
            if from_type in from_types and to_type in to_types
        ]

    def _build_node(
        self,
        node_type: str,
        names: tuple[str, ...],
        values: Any,
        environment: str | None,
        placed: tuple[str, str] | None,
        is_short_lived: bool,
    ) -> Contribution | None:
        entity = self._registry.entities[node_type]
        attributes = {}
        for name, text in zip(names, values if len(names) > 1 else [values], strict=True):
            attribute_type = self._registry.attributes[name].type
            convert: Callable[[str], object] = CONVERTERS.get(attribute_type, str)
            try:
                attributes[name] = convert(text)
            except ValueError:
                self._reader.reject(name, f"it is not of type {attribute_type}")
                if name in entity.identifying:
                    return None
        ttl_ns = self._ttls_ns[node_type]
        if is_short_lived and entity.short_lived:
            ttl_ns = min(ttl_ns, to_ns(entity.short_lived.ttl))
        identity = node_id(node_type, entity.identity(attributes))
        if placed:
            namespace, reporter = placed
            attributes |= Placement(self._source.name, environment, namespace, "", reporter).as_attributes()
        return _contribution(Node(identity, node_type, attributes | self._provenance(environment)), ttl_ns)

    def _build_edge(
        self,
        source_id: str,
        edge_type: str,
        target_id: str,
        environment: str | None,
        namespace: str,
        target_namespace: str,
        *ends_ttls_ns: int | None,
    ) -> Contribution | None:
        # Namesakes in two namespaces share a node, and one may call the other.
        if source_id == target_id and not (namespace and target_namespace and namespace != target_namespace):
            return None
        attributes = self._provenance(environment)
        if namespace or target_namespace:
            placement = Placement(self._source.name, environment, namespace, target_namespace)
            attributes = attributes | placement.as_attributes()
        ttl_ns = min(filter(None, (*ends_ttls_ns, self._ttls_ns[edge_type])))
        return _contribution(Edge.between(source_id, edge_type, target_id, attributes), ttl_ns)


def _compile_rule(rule: Rule) -> Callable[[Labels, Labels], bool] | None:
    if not (rule.tested or rule.other):
        return None
    own, other = compile_condition(rule), compile_condition(rule.other or Conditional())
    return lambda start, end: own(start) and other(end)


def _contribution(element: Element, ttl_ns: int) -> Contribution:
    # The payload holds the provenance, so the id depends on the source and on this element alone.
    return Contribution(element, blake2b(canonical_json(element), digest_size=12).hexdigest(), ttl_ns)

"""Turns one evidence series into the contributions that it implies."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from hashlib import blake2b
from itertools import chain, repeat
from typing import Any, NamedTuple

from kgraph_platform.durations import to_ns
from kgraph_platform.extraction.attributes import AttributeReader
from kgraph_platform.extraction.conditions import Labels
from kgraph_platform.extraction.derived import compile_derived_attributes
from kgraph_platform.extraction.rules import EdgeRule, Plan, Rules, Types
from kgraph_platform.extraction.values import CONVERTERS
from kgraph_platform.model.contributions import Contribution
from kgraph_platform.model.elements import Attributes, Edge, Element, Node, canonical_json, node_id
from kgraph_platform.model.placement import Placement
from kgraph_platform.model.provenance import Provenance, Source
from kgraph_platform.model.tally import Tally
from kgraph_platform.registry.definitions import SPAN_KIND, EvidenceSource, Registry

_CACHED_SHAPES = 1_024
_CACHED_OBSERVATIONS = 20_000
_CACHED_ELEMENTS = 100_000

_RawLabels = frozenset[tuple[str, str]]


class _Observation(NamedTuple):
    """The labels and elements of one side of a datapoint."""

    labels: Labels
    environment: str | None
    namespace: str
    nodes: dict[str, Contribution]
    types: Types
    contributions: list[Contribution]


class _Reading(NamedTuple):
    """The labels of one side, once for each item of a list, and what has been observed in them."""

    items: list[dict[str, str]]
    by_evidence: dict[EvidenceSource, _Observation]
    by_plan: dict[tuple[Plan, ...], _Observation]


class Extractor:
    def __init__(self, registry: Registry, source: Source, ttls_ns: Mapping[str, int], tally: Tally) -> None:
        self._registry = registry
        self._provenance = lru_cache(lambda environment: Provenance(source, environment).as_attributes())
        self._source = source
        self._edge_attributes = lru_cache(_CACHED_SHAPES)(self._build_edge_attributes)
        self._ttls_ns = ttls_ns
        self._tally = tally
        self._converters = {
            name: CONVERTERS.get(attribute.type) for name, attribute in registry.attributes.items()
        }
        self._reader = AttributeReader(registry, tally)
        self._add_derived = compile_derived_attributes(registry, registry.attributes)
        self._connections = {
            connection.connection_type: name for name, connection in registry.evidence.connections.items()
        }
        self._rules = Rules(registry)
        self._pair_shape = lru_cache(_CACHED_SHAPES)(self._find_pair_shape)
        # There is a series for each pair of pods and each route, but sides and elements repeat, so cache
        # those.
        self._reading = lru_cache(_CACHED_OBSERVATIONS)(self._read)
        self._node = lru_cache(_CACHED_ELEMENTS)(self._build_node)
        self._edge = lru_cache(_CACHED_ELEMENTS)(self._build_edge)

    def extract(self, evidence: EvidenceSource, labels: Labels) -> list[Contribution]:
        return list(chain.from_iterable(self.extract_parts(evidence, labels)))

    def extract_parts(self, evidence: EvidenceSource, labels: Labels) -> Sequence[list[Contribution]]:
        """A side that was seen before comes as the same list again, so do not change the lists."""
        if evidence == "service_graph":
            return self._extract_pair(labels)
        own = dict(labels)
        span_kind = own.pop(SPAN_KIND, "").lower().removeprefix("span_kind_")
        return [self._observe(evidence, span_kind, frozenset(own.items())).contributions]

    def forget(self) -> None:
        """Empty the caches, which would otherwise fill up with pods that are long gone."""
        for cached in (self._reading, self._node, self._edge):
            cached.cache_clear()

    def _extract_pair(self, labels: Labels) -> Sequence[list[Contribution]]:
        name = self._connections.get(labels.get("connection_type", ""))
        if name is None:
            self._tally.counts["unknown_connections"] += 1
            return []
        connection = self._registry.evidence.connections[name]
        client_shape, server_shape = self._pair_shape(name, *labels)
        client = self._observe("service_graph", connection.client, _side_labels(labels, client_shape))
        if connection.server is None:
            return [client.contributions]
        server = self._observe("service_graph", connection.server, _side_labels(labels, server_shape))
        rules = self._rules.edges
        edges = self._edges(rules(name, "client", client.types, server.types), client, server)
        edges += self._edges(rules(name, "server", server.types, client.types), server, client)
        return client.contributions, server.contributions, edges

    def _find_pair_shape(self, connection: str, *keys: str) -> list[dict[str, str]]:
        """For the client and the server, map the name of each label to its key in a datapoint."""
        evidence = self._registry.evidence
        client, server = (
            {key.removeprefix(f"{side}_"): key for key in keys if key.startswith(f"{side}_")}
            | {evidence.service[-1]: side}
            for side in ("client", "server")
        )
        if server_names := evidence.connections[connection].server_names:
            client.setdefault(server_names, "server")
        return [client, server]

    def _read(self, span_kind: str, raw: _RawLabels) -> _Reading:
        items = self._reader.for_each_item(self._reader.reduce(dict(raw), span_kind))
        for labels in items:
            self._add_derived(labels)
        return _Reading(items, {}, {})

    def _observe(self, evidence: EvidenceSource, span_kind: str, raw: _RawLabels) -> _Observation:
        """A span is both evidence of its own and one side of a pair, and most often says the same in both."""
        items, by_evidence, by_plan = self._reading(span_kind, raw)
        if evidence not in by_evidence:
            plans = tuple([self._rules.plans(*labels)[evidence] for labels in items])
            if plans not in by_plan:
                first, *others = map(self._observe_labels, plans, items)
                for other in others:
                    first.contributions.extend(other.contributions)
                by_plan[plans] = first
            by_evidence[evidence] = by_plan[plans]
        return by_evidence[evidence]

    def _observe_labels(self, plan: Plan, labels: dict[str, str]) -> _Observation:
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
        types, found = tuple(nodes), list(nodes.values())
        observation = _Observation(labels, environment, namespace, nodes, types, found)
        found += self._edges(
            self._rules.edges(plan.evidence, "client", types, types), observation, observation
        )
        return observation

    def _edges(self, rules: list[EdgeRule], start: _Observation, end: _Observation) -> list[Contribution]:
        environment, edges, edge_of = start.environment or end.environment, [], self._edge
        sources, targets = start.nodes, end.nodes
        for edge_type, from_type, to_type, from_service, to_service, applies in rules:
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
            convert = self._converters.get(name)
            try:
                attributes[name] = convert(text) if convert else text
            except ValueError:
                self._reader.reject(name, f"it is not of type {self._registry.attributes[name].type}")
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

    def _build_edge_attributes(self, environment: str | None, *namespaces: str) -> Attributes:
        placement = Placement(self._source.name, environment, *namespaces)
        return self._provenance(environment) | (placement.as_attributes() if any(namespaces) else {})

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
        attributes = self._edge_attributes(environment, namespace, target_namespace)
        ttl_ns = min(filter(None, (*ends_ttls_ns, self._ttls_ns[edge_type])))
        return _contribution(Edge.between(source_id, edge_type, target_id, attributes), ttl_ns)


def _side_labels(labels: Labels, keys: dict[str, str]) -> _RawLabels:
    return frozenset(zip(keys, map(labels.get, keys.values(), repeat("")), strict=False))


def _contribution(element: Element, ttl_ns: int) -> Contribution:
    # The payload holds the provenance, so the id depends on the source and on this element alone.
    return Contribution(element, blake2b(canonical_json(element), digest_size=12).hexdigest(), ttl_ns)

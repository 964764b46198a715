"""Splits a stored service whose spans come from several Kubernetes namespaces into one node for each.

The rest of resolution sees only the parts. Evidence that names no namespace stays with the stored node.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from urllib.parse import unquote

from kgraph_platform.estate.vocabulary import NAMESPACE, Vocabulary
from kgraph_platform.model.elements import Attributes, Edge, Element, Node, id_segment, type_of
from kgraph_platform.model.environments import environment_key, environment_named
from kgraph_platform.model.placement import SIDECAR, Placement, placements_of
from kgraph_platform.model.provenance import Provenance, Source, provenance_of, without_provenance

Change = tuple[Element | None, Element | None]
Environments = dict[str, set[str]]
"""For each namespace, the environments that its spans state."""


def stored_id(node_id: str) -> str:
    """The id of the stored node that a node of the resolution is, or is a part of."""
    return ":".join(node_id.split(":")[:3]) if node_id.startswith("service:") else node_id


def environments_of(placements: Iterable[Placement]) -> Environments:
    found: Environments = {}
    for placement in placements:
        if placement.namespace:
            found.setdefault(placement.namespace, set()).update(filter(None, [placement.environment]))
    return found


def are_one_service(environments: Iterable[set[str]]) -> bool:
    """Whether the namespaces with these environments can hold one service, since no two share one."""
    keys = [set(map(environment_key, stated)) for stated in environments]
    return len(keys) < 2 or (all(keys) and sum(map(len, keys)) == len(set().union(*keys)))


class _Layout(NamedTuple):
    parts: dict[str, str]
    """For each namespace, the name of its part. There are none if the service is one."""
    environments: dict[str, str]
    """A sidecar knows no environment, so it takes the only one that is stated in its namespace."""

    @classmethod
    def of(cls, service: Node) -> "_Layout":
        placements = placements_of(service.attributes)
        stated = environments_of(placements)
        lacking = {one.namespace for one in placements if one.reporter == SIDECAR and not one.environment}
        inherited = {name: min(stated[name]) for name in lacking if len(stated.get(name, ())) == 1}
        if are_one_service(stated.values()):
            return cls({}, inherited)
        by_stem = defaultdict(list)
        for namespace in stated:
            by_stem[_without_environment(namespace)].append(namespace)
        parts = {
            namespace: stem
            if stem and len(namespaces) > 1 and are_one_service(map(stated.__getitem__, namespaces))
            else namespace
            for stem, namespaces in by_stem.items()
            for namespace in namespaces
        }
        return cls(parts, inherited)


def _without_environment(namespace: str) -> str:
    """`billing-staging` belongs with `billing`, not with `search`."""
    return "-".join(word for word in namespace.split("-") if not environment_named(word))


class Namesakes:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._layouts: dict[str, _Layout] = {}
        self._services: dict[str, Node] = {}
        self._edges: dict[str, dict[str, Edge]] = defaultdict(dict)
        self._given: dict[str, list[Element]] = {}

    def split(self, elements: Iterable[Element], *, will_change: bool) -> Iterable[Element]:
        elements = list(elements)
        for element in elements:
            if element.type == "service" and isinstance(element, Node):
                self._note(None, element)
        if not (self._layouts or will_change):
            return elements
        for element in elements:
            if isinstance(element, Edge):
                self._note(None, element)
        return [part for element in elements for part in self._give(element)]

    def follow(self, changes: Iterable[Change]) -> Iterator[Change]:
        """Turn changes of stored elements into changes of their parts."""
        for before, after in changes:
            if not (element := after or before):
                continue
            layout = self._layouts.get(element.id)
            before = self._known(element) or before
            self._note(before, after)
            yield from self._regive(element.id, before, after)
            related: list[Element] = []
            if isinstance(element, Edge):
                related += [self._services[end] for end in _ends(element) if self._is_split(end)]
            elif layout != self._layouts.get(element.id):
                related += self._edges[element.id].values()
            for other in related:
                yield from self._regive(other.id, other, other)

    def _is_split(self, node_id: str) -> bool:
        return node_id in self._layouts and bool(self._layouts[node_id].parts)

    def _known(self, element: Element) -> Element | None:
        if isinstance(element, Node):
            return self._services.get(element.id)
        return next(filter(None, (self._edges.get(end, {}).get(element.id) for end in _ends(element))), None)

    def _note(self, before: Element | None, after: Element | None) -> None:
        element = after or before
        if isinstance(element, Edge):
            for end in _ends(element):
                if type_of(end) == "service":
                    self._edges[end].pop(element.id, None)
                    self._edges[end] |= {element.id: element} if after else {}
        elif element and element.type == "service":
            self._layouts.pop(element.id, None)
            self._services.pop(element.id, None)
            if after:
                self._services[element.id] = element
                if any(layout := _Layout.of(element)):
                    self._layouts[element.id] = layout

    def _regive(self, element_id: str, before: Element | None, after: Element | None) -> Iterator[Change]:
        old = {_key(part): part for part in self._given.pop(element_id, [before] if before else [])}
        new = {_key(part): part for part in (self._give(after) if after else ())}
        for key in sorted(old.keys() | new.keys()):
            if old.get(key) != new.get(key):
                yield old.get(key), new.get(key)

    def _give(self, element: Element) -> list[Element]:
        if isinstance(element, Node):
            if element.id not in self._layouts:
                return [element]
            self._given[element.id] = list(self._node_parts(element))
        elif element.source_id in self._layouts or element.target_id in self._layouts:
            self._given[element.id] = list(self._edge_parts(element))
        else:
            return [element]
        return self._given[element.id]

    def _part(self, node_id: str, namespace: str) -> str:
        part = self._layouts[node_id].parts.get(namespace) if node_id in self._layouts else None
        return f"{node_id}:{id_segment(part)}" if part else node_id

    def _stated(
        self, ends: tuple[str, str], provenance: Provenance, placement: Placement | None
    ) -> Attributes:
        if placement is None:
            return provenance.as_attributes()
        environment = provenance.environment
        for end, namespace in zip(ends, (placement.namespace, placement.target_namespace), strict=True):
            if not environment and end in self._layouts:
                environment = self._layouts[end].environments.get(namespace)
        stated = provenance._replace(environment=environment).as_attributes()
        return stated | placement._replace(environment=environment).as_attributes()

    def _edge_parts(self, edge: Edge) -> Iterator[Edge]:
        shares: dict[tuple[str, str], Attributes] = defaultdict(dict)
        for provenance, placement in _evidence(edge):
            start, end = (placement.namespace, placement.target_namespace) if placement else ("", "")
            # A manifest's workload runs the service of its own namespace.
            end = end or (self._namespace_in(edge.source_id) if edge.type == "runs" else "")
            ends = self._part(edge.source_id, start), self._part(edge.target_id, end)
            shares[ends] |= self._stated((edge.source_id, edge.target_id), provenance, placement)
        return (Edge(edge.id, edge.type, *ends, attributes) for ends, attributes in shares.items())

    def _namespace_in(self, node_id: str) -> str:
        entity = self._vocabulary.entities.get(type_of(node_id))
        identity = dict(zip(entity.identifying if entity else (), node_id.split(":")[1:], strict=False))
        return unquote(identity.get(NAMESPACE, ""))

    def _node_parts(self, service: Node) -> Iterator[Node]:
        reached: dict[Source, set[str]] = defaultdict(set)
        for edge in self._edges[service.id].values() if self._is_split(service.id) else ():
            for part in self._edge_parts(edge):
                for provenance in provenance_of(part.attributes):
                    reached[provenance.source] |= {end for end in _ends(part) if stored_id(end) == service.id}
        shares: dict[str, Attributes] = defaultdict(dict, {service.id: {}})
        for provenance, placement in _evidence(service):
            ends = reached[provenance.source]
            if placement:
                own = self._part(service.id, placement.namespace)
                shares[own] |= self._stated((service.id, ""), provenance, placement)
                ends = ends & {service.id} - {own}
            # Evidence also goes where its edges without a namespace lead, so that none of them is hidden.
            for part_id in ends or ([] if placement else [service.id]):
                shares[part_id] |= provenance.as_attributes()
        for part_id, stated in shares.items():
            own_name = {NAMESPACE: unquote(part_id.rpartition(":")[2])} if part_id != service.id else {}
            yield Node(part_id, service.type, without_provenance(service.attributes) | own_name | stated)


def _evidence(element: Element) -> Iterator[tuple[Provenance, Placement | None]]:
    placements = placements_of(element.attributes)
    for provenance in provenance_of(element.attributes):
        own: list[Placement | None] = [
            placement for placement in placements if placement.belongs_to(provenance)
        ]
        yield from ((provenance, placement) for placement in own or [None])


def _ends(edge: Edge) -> set[str]:
    return {edge.source_id, edge.target_id}


def _key(element: Element) -> tuple[str, ...]:
    return (element.id,) if isinstance(element, Node) else (element.source_id, element.target_id)

"""Which stored services are one: namesakes with and without a `service.namespace`, and sidecars."""

import re

from kgraph_platform.estate.graph import Graph
from kgraph_platform.estate.memo import memoized
from kgraph_platform.estate.namesakes import Environments, are_one_service, environments_of
from kgraph_platform.estate.resolution import Resolution, distinct
from kgraph_platform.estate.vocabulary import FUNCTION, POD_IP
from kgraph_platform.model.elements import type_of
from kgraph_platform.model.placement import SIDECAR, placements_of, reporters_of

_SCOPE = "service.namespace"
# A name such as `web-proxy` is left out, since it is as often that of a gateway.
_NAMED_AFTER = re.compile(r"(.+?)[-_.](?:envoy|sidecar)(?:[-_.](?:envoy|sidecar|proxy))?")


class Services:
    def __init__(self, graph: Graph) -> None:
        self.memo = graph.memo
        self._graph = graph

    @memoized
    def resolve(self, service: str) -> Resolution:
        resolution = self._with_scope(service)
        if resolution.things == [service] and self._is_sidecar(service):
            beside = distinct(self._with_scope(other).things[0] for other in self._beside(service))
            if len(beside) == 1:
                names = map(self._graph.name_of, (service, *beside))
                return Resolution(beside, ("the sidecar {} runs beside {}".format(*names),))
        return resolution

    def namespaces(self, service: str) -> Environments:
        return environments_of(placements_of(self._graph.node(service).attributes))

    @memoized
    def _with_scope(self, service: str) -> Resolution:
        """A service without a `service.namespace` is the only namesake that has one, and fits."""
        graph, name = self._graph, self._graph.name_of(service)
        if _SCOPE in graph.node(service).attributes:
            return Resolution([service])
        scoped = [
            other
            for other in graph.named(name, "service")
            if _SCOPE in graph.node(other).attributes and graph.name_of(other) == name
        ]
        own = self.namespaces(service) if scoped else {}
        together = [other for other in scoped if own.keys() & self.namespaces(other).keys()]
        scoped = together or [other for other in scoped if self._can_be_one(service, other)]
        if len(scoped) != 1:
            return Resolution([service], candidates=scoped)
        where = graph.node(scoped[0]).attributes[_SCOPE]
        return Resolution(scoped, (f"{name} has no {_SCOPE}, and the only one that has is in {where}",))

    def _can_be_one(self, service: str, other: str) -> bool:
        own, others = self.namespaces(service), self.namespaces(other)
        return not (own and others) or are_one_service([*own.values(), *others.values()])

    def _is_sidecar(self, service: str) -> bool:
        return reporters_of(self._graph.node(service).attributes) == {SIDECAR}

    def _beside(self, sidecar: str) -> list[str]:
        """The services that a pair of spans shows beside it, the others of its workload, or its namesake."""
        graph = self._graph
        named = _NAMED_AFTER.fullmatch(graph.name_of(sidecar))
        for services in (
            graph.targets(sidecar, "runs_beside", "service"),
            self._in_same_workload(sidecar),
            graph.named(named[1], "service") if named else [],
        ):
            if found := [
                other for other in services if self._fits(sidecar, other) and not self._is_sidecar(other)
            ]:
                return found
        return []

    def _fits(self, sidecar: str, service: str) -> bool:
        own, others = self.namespaces(sidecar), self.namespaces(service)
        return not (own and others) or not own.keys().isdisjoint(others)

    def _in_same_workload(self, sidecar: str) -> list[str]:
        """Workloads are matched by name, since a sidecar seldom knows its cluster, or a metric their kind."""
        graph = self._graph
        own = [graph.name_of(link.end) for link in graph.into(sidecar, "runs") if self._is_workload(link.end)]
        return [
            service
            for name in own or [graph.name_of(sidecar)] * bool(self.namespaces(sidecar))
            for workload in filter(self._is_workload, graph.named(name, "controller"))
            for service in graph.targets(workload, "runs", "service")
        ]

    def _is_workload(self, node_id: str) -> bool:
        return self._graph.role(node_id) == "controller" and type_of(node_id) not in (FUNCTION, POD_IP)

"""An edge as a metric gives it, and the spans that stand for it."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from kgraph_platform.model.calls import Call, Items
from kgraph_platform.model.tally import Tally
from kgraph_platform.traces.files.building import Group, made_up_call, made_up_span

Labels = Mapping[str, str]

_KUBERNETES_SERVICE = re.compile(r"([^.]+)\.([^.]+)\.svc(?:\.[^:]*)?(?::\d+)?")


class Edge(NamedTuple):
    origin: str
    """What wrote the metric."""
    caller: Items
    callee: Items = ()
    """It is empty if only `attributes` name the other end."""
    attributes: Items = ()
    kinds: tuple[str, str] = ("client", "server")

    @property
    def call(self) -> Call:
        return Call(self.caller, self.callee, self.attributes, self.kinds[0])


class Family(NamedTuple):
    selectors: tuple[str, ...]
    """Each selects the series of one counter."""
    labels: tuple[str, ...]
    edges: Callable[[list[Labels], Tally], Iterable[Edge]]
    failures: tuple[str, ...] = ()
    """Where the first selector counts requests, these count those that failed."""


def items(attributes: Mapping[str, str | None]) -> Items:
    return tuple((name, value) for name, value in attributes.items() if value)


def workload(name: str | None, namespace: str | None, kind: str = "", cluster: str | None = None) -> Items:
    """Return the resource of a workload that a proxy or an agent names, or nothing if it has no name."""
    resource = {
        "service.name": name,
        "service.reporter": "sidecar",
        "k8s.cluster.name": cluster,
        "k8s.namespace.name": namespace,
        f"k8s.{kind}.name": kind and name,
    }
    return items(resource) if name else ()


def address(authority: str | None) -> Items:
    """The registry splits a port from the host."""
    return items({"server.address": authority})


def named_ends(edges: Iterable[Edge], tally: Tally) -> Iterator[Edge]:
    """Count and leave out the edges of which an end has no name."""
    for edge in edges:
        if edge.caller and (edge.callee or edge.attributes):
            yield edge
        else:
            tally.counts["unnamed_series"] += 1


def with_known_workloads(edges: Collection[Edge]) -> Iterator[Edge]:
    """Lead an edge that names only a Kubernetes Service to the workload of that name and namespace."""
    known: dict[tuple[str | None, ...], Items] = {}
    for resource in {resource for edge in edges for resource in (edge.caller, edge.callee)}:
        stated = dict(resource)
        key = tuple(map(stated.get, ("service.name", "k8s.namespace.name", "k8s.cluster.name")))
        known[key] = max(known.get(key, ()), resource, key=lambda resource: (len(resource), resource))
    for edge in edges:
        service = _KUBERNETES_SERVICE.fullmatch(dict(edge.attributes).get("server.address", ""))
        if service and not edge.callee and len(edge.attributes) == 1:
            cluster = dict(edge.caller).get("k8s.cluster.name")
            edge = edge._replace(callee=known.get((*service.groups(), cluster), ()))
        yield edge


def spans_of(edge: Edge, seen_ns: int) -> list[Group]:
    caller, attributes = dict(edge.caller), dict(edge.attributes)
    if edge.callee:
        return made_up_call(caller, dict(edge.callee), seen_ns, attributes, edge.kinds)
    return [(caller, [made_up_span(edge.kinds[0], attributes, seen_ns)])]

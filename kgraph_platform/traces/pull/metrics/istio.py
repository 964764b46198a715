"""Istio's standard metrics, from sidecars, gateways, waypoints and ztunnel."""

import re
from collections.abc import Iterator

from kgraph_platform.model.calls import Items
from kgraph_platform.model.tally import Tally
from kgraph_platform.traces.pull.metrics.edges import (
    Edge,
    Family,
    Labels,
    address,
    workload,
)

# Istio writes these where it has no name. Envoy's catch-all clusters are among them.
_PLACEHOLDER = re.compile(r"unknown|(Inbound)?PassthroughCluster\w*|BlackHoleCluster")
_DEFAULT_CLUSTER = "Kubernetes"
# No label marks a waypoint, so it is known by the names that istioctl and Istio's guides give it.
_WAYPOINT = re.compile(r"(.+-)?waypoint")


def _edges(series: list[Labels], tally: Tally) -> Iterator[Edge]:
    # A blocked request reached nobody. A waypoint only passes on what the caller's own proxy has reported.
    passed = (
        {name: value for name, value in labels.items() if not _PLACEHOLDER.fullmatch(value)}
        for labels in series
        if labels.get("destination_service_name") != "BlackHoleCluster"
        and not _WAYPOINT.fullmatch(labels.get("source_workload", ""))
    )
    return map(_edge, passed)


def _edge(labels: Labels) -> Edge:
    callee = _workload(labels, "destination")
    # The callee's proxy may repeat any Host header, such as the public name of a gateway before it.
    is_host_trusted = labels.get("reporter") != "destination" or not callee
    host = labels.get("destination_service") if is_host_trusted else None
    return Edge("Istio", _workload(labels, "source"), callee, address(host))


def _workload(labels: Labels, end: str) -> Items:
    name, cluster = labels.get(f"{end}_workload", ""), labels.get(f"{end}_cluster")
    if _WAYPOINT.fullmatch(name):
        return ()
    namespace = labels.get(f"{end}_workload_namespace")
    cluster = None if cluster == _DEFAULT_CLUSTER else cluster
    # The versions of a service, such as `reviews-v1`, are Deployments with one canonical name, as in traces.
    if name and (service := labels.get(f"{end}_canonical_service", name)) != name:
        return (*workload(service, namespace, cluster=cluster), ("k8s.deployment.name", name))
    return workload(name, namespace, cluster=cluster)


FAMILY = Family(
    # A pool's connections stay open for days, and then only their bytes show that they are used.
    (
        "istio_requests_total",
        "istio_tcp_connections_opened_total",
        "istio_tcp_received_bytes_total",
        "istio_tcp_sent_bytes_total",
    ),
    (
        "reporter",
        "destination_service",
        "destination_service_name",
        *(
            f"{end}_{label}"
            for end in ("source", "destination")
            for label in ("workload", "workload_namespace", "canonical_service", "cluster")
        ),
    ),
    _edges,
    # Code 0 is a request without an answer. The gRPC codes are those that the conventions blame on a server.
    (
        'istio_requests_total{response_code=~"5..|0"}',
        'istio_requests_total{grpc_response_status=~"2|4|1[2-5]"}',
    ),
)

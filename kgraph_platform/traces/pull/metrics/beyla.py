"""The network flows of Beyla, and of OpenTelemetry's eBPF instrumentation (OBI), which it is built on."""

from kgraph_platform.model.calls import Items
from kgraph_platform.model.tally import Tally
from kgraph_platform.traces.pull.metrics.edges import (
    Edge,
    Family,
    Labels,
    address,
    workload,
)

_KINDS = ("deployment", "statefulset", "daemonset", "cronjob", "job", "replicaset", "pod")


def _edges(series: list[Labels], tally: Tally) -> list[Edge]:
    """Bytes flow both ways, and only the label `direction` says which end opened the connection."""
    flows = {_ends(labels) for labels in series}
    directed = {
        frozenset(_ends(labels)) for labels in series if labels.get("direction") in ("request", "response")
    }
    edges = []
    for labels in series:
        start, end = _ends(labels)
        if (direction := labels.get("direction")) == "response":
            continue
        edge = _edge(labels)
        if direction == "request" or (end, start) not in flows:
            edges.append(edge)
        elif edge.caller and edge.callee and start != end and frozenset((start, end)) not in directed:
            tally.warn(
                "undirected_flows",
                "",
                f"Beyla does not say who calls whom in some flows, as between {start[1]} and {end[1]}, so "
                "they are left out. Have it report the attribute `direction`.",
            )
    return edges


def _ends(labels: Labels) -> tuple[tuple[str, str], ...]:
    return tuple(
        (labels.get(f"k8s_{end}_namespace", ""), labels.get(f"k8s_{end}_owner_name", ""))
        for end in ("src", "dst")
    )


def _edge(labels: Labels) -> Edge:
    _, (namespace, name) = _ends(labels)
    is_service = labels.get("k8s_dst_owner_type") == "Service" and name and namespace
    host = f"{name}.{namespace}.svc" if is_service else None
    return Edge("Beyla", _workload(labels, "src"), _workload(labels, "dst"), address(host))


def _workload(labels: Labels, end: str) -> Items:
    """A node has no namespace, and stands for its kubelet and all that shares its network."""
    kind, namespace = labels.get(f"k8s_{end}_owner_type", "").lower(), labels.get(f"k8s_{end}_namespace")
    if kind in ("node", "service") or not namespace:
        return ()
    name, cluster = labels.get(f"k8s_{end}_owner_name"), labels.get("k8s_cluster_name")
    return workload(name, namespace, kind if kind in _KINDS else "", cluster)


FAMILY = Family(
    ("beyla_network_flow_bytes_total", "obi_network_flow_bytes_total"),
    (
        "direction",
        "k8s_cluster_name",
        *(
            f"k8s_{end}_{label}"
            for end in ("src", "dst")
            for label in ("namespace", "owner_name", "owner_type")
        ),
    ),
    _edges,
)

"""The metrics of Linkerd's proxies, with the labels that Linkerd's scrape config adds."""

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

# A pod may have several of these labels, and the first names its topmost owner.
_OWNERS = (
    "deployment",
    "statefulset",
    "daemonset",
    "cronjob",
    "k8s_job",
    "replicationcontroller",
    "replicaset",
)
# Ports 4190 and 4191 are the proxy's own. Prometheus and tap call them on every pod.
_OUTBOUND = 'direction="outbound", target_addr!~".*:419[01]"'


def _edges(series: list[Labels], tally: Tally) -> Iterator[Edge]:
    return map(_edge, series)


def _edge(labels: Labels) -> Edge:
    service, namespace = labels.get("dst_service"), labels.get("dst_namespace")
    host = labels.get("authority") or (service and namespace and f"{service}.{namespace}.svc")
    return Edge("Linkerd", _workload(labels, ""), _workload(labels, "dst_"), address(host))


def _workload(labels: Labels, prefix: str) -> Items:
    for owner in _OWNERS:
        if name := labels.get(prefix + owner):
            return workload(name, labels.get(f"{prefix}namespace"), owner.removeprefix("k8s_"))
    return ()


FAMILY = Family(
    (
        f"response_total{{{_OUTBOUND}}}",
        f'tcp_open_total{{{_OUTBOUND}, peer="dst"}}',
        f'tcp_write_bytes_total{{{_OUTBOUND}, peer="dst"}}',
    ),
    (
        "authority",
        "dst_service",
        *(prefix + label for prefix in ("", "dst_") for label in ("namespace", *_OWNERS)),
    ),
    _edges,
    (f'response_total{{{_OUTBOUND}, classification="failure"}}',),
)

"""The IP addresses of Services and pods, which lead where their names do."""

from collections import defaultdict

from kgraph_platform.crawler.formats.kubernetes.live import CLUSTER_IPS, ClusterIp
from kgraph_platform.crawler.joins import Crawled, Join, Stage
from kgraph_platform.crawler.joins.kubernetes_model import Cluster, main_container, unit_id
from kgraph_platform.crawler.joins.units import declare_address, scope_of
from kgraph_platform.model.provenance import Place

# For a scope, a kind and a name: each port, or none, with the unit that answers there.
_Targets = dict[tuple[str, str, str], list[tuple[int | None, str]]]


def _join(crawled: Crawled) -> None:
    documents = list(crawled.documents(CLUSTER_IPS, list[ClusterIp]))
    targets = _of_services(crawled) | _of_workloads(crawled) if documents else {}
    for key, listed in documents:
        for each in listed:
            scope = scope_of("k8s", crawled.source.cluster, each.namespace)
            for port, unit in targets.get((scope, each.kind, each.name), ()):
                address = declare_address(crawled, None, each.ip, port, Place(key))
                crawled.graph.edge(address, "resolves_to", unit, Place(key))


def _of_services(crawled: Crawled) -> _Targets:
    targets: _Targets = defaultdict(list)
    addresses = crawled.graph.nodes("address")
    for address, unit in crawled.graph.edges("resolves_to"):
        named = addresses[address]
        service = (named.get("server.scope", ""), "Service", named["server.address"])
        targets[service].append((named.get("server.port"), unit))
    return targets


def _of_workloads(crawled: Crawled) -> _Targets:
    targets: _Targets = defaultdict(list)
    cluster = crawled.source.cluster
    for _, workload in Cluster(crawled).workloads:
        own = targets[scope_of("k8s", cluster, workload.namespace), workload.kind, workload.name]
        for container in workload.containers:
            # The address without a port leads to the main container, whatever port a span gives.
            ports = [None] if container is main_container(workload) else sorted(set(container.ports.values()))
            own += [(port, unit_id(cluster, workload, container)) for port in ports]
    return targets


JOINS = [Join(_join, Stage.ATTACH)]

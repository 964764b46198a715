"""The IP addresses of a running cluster, as its connector writes them."""

import msgspec

from kgraph_platform.crawler.formats import json_format

CLUSTER_IPS = "application/vnd.kgraph.kubernetes-ips+json"


class ClusterIp(msgspec.Struct, order=True):
    namespace: str
    kind: str
    """Of a Service, or of the workload that a pod belongs to."""
    name: str
    ip: str


IPS_FORMAT = json_format(CLUSTER_IPS, list[ClusterIp])

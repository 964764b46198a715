"""One module for each family of metrics that names both ends of a call."""

from kgraph_platform.traces.pull.metrics import beyla, istio, linkerd, service_graph

FAMILIES = (service_graph.FAMILY, istio.FAMILY, linkerd.FAMILY, beyla.FAMILY)

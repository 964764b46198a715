"""One module for each kind of back end. Each gives documents in a format that trace files have."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

from kgraph_platform.traces.pull.backends.jaeger import Jaeger
from kgraph_platform.traces.pull.backends.prometheus import PRODUCT, Prometheus
from kgraph_platform.traces.pull.backends.tempo import Tempo
from kgraph_platform.traces.pull.backends.zipkin import Zipkin
from kgraph_platform.traces.pull.run import Run
from kgraph_platform.traces.pull.server import Product, Server
from kgraph_platform.traces.pull.settings import Kind


class Reader(Protocol):
    def documents(self) -> Iterator[bytes]: ...


class Backend(NamedTuple):
    product: Product
    reader: Callable[[Server, Run], Reader]
    holds: str = "trace"


BACKENDS: dict[Kind, Backend] = {
    "jaeger": Backend(Product("Jaeger", 16686, "x-tenant"), Jaeger),
    "tempo": Backend(Product("Tempo", 3200), Tempo),
    "zipkin": Backend(Product("Zipkin", 9411), Zipkin),
    "prometheus": Backend(
        PRODUCT,
        Prometheus,
        "traffic between services, in a service graph or in the metrics of Istio, Linkerd or Beyla,",
    ),
}

"""`/healthz`, `/readyz` and `/metrics` of one process."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from typing import NamedTuple

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import InfoMetricFamily, Metric
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from kgraph_platform.monitoring.metrics import gauge
from kgraph_platform.monitoring.probe import Probe, probed
from kgraph_platform.processes.monitoring_settings import MonitoringSettings
from kgraph_platform.serving import bind, serving_http


class PartStatus(NamedTuple):
    """A part's health and metrics. Other threads call these functions, which must return within a second."""

    problem: Callable[[], str | None] = lambda: None
    """This returns why the part is not doing its work, or `None`."""
    metrics: Callable[[], Iterable[Metric]] = tuple
    probes: Sequence[Probe] = ()


class Monitor(Collector):
    def __init__(self, part: str) -> None:
        self.status = PartStatus(lambda: "starting")
        self._identity = {"part": part, "version": version("kgraph")}

    def collect(self) -> Iterator[Metric]:
        status = self.status
        yield InfoMetricFamily("kgraph_part", "Which part this is.", self._identity)
        yield from probed(status.probes)
        yield gauge("part_ready", "Whether /readyz answers 200.", status.problem() is None)
        yield from status.metrics()


@contextmanager
def serving_endpoints(monitor: Monitor, settings: MonitoringSettings) -> Iterator[str]:
    """Serve from a thread, and yield the URL."""
    registry = CollectorRegistry()
    registry.register(monitor)
    ProcessCollector(registry=registry)

    async def alive(_: Request) -> Response:
        return PlainTextResponse("ok\n")

    def ready(_: Request) -> Response:
        problem = monitor.status.problem()
        return PlainTextResponse(f"{problem or 'ok'}\n", 503 if problem else 200)

    def metrics(request: Request) -> Response:
        if not settings.authorizes(request.headers.get("authorization", "")):
            return PlainTextResponse("a bearer token is needed\n", 401, {"WWW-Authenticate": "Bearer"})
        encode, media_type = choose_encoder(request.headers.get("accept", ""))
        return Response(encode(registry), media_type=media_type)

    app = Starlette(routes=[Route("/healthz", alive), Route("/readyz", ready), Route("/metrics", metrics)])
    with bind(settings, settings.port, "port") as listener, serving_http(app, settings, listener) as url:
        yield url

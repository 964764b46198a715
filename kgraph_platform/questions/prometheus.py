"""The Prometheus that questions about traffic go to."""

from typing import TYPE_CHECKING

from pydantic import ValidationError

from kgraph_platform.credentials import NoSecretError, read_secret
from kgraph_platform.errors import KgraphError
from kgraph_platform.questions.settings import PrometheusSettings
from kgraph_platform.settings import Settings
from kgraph_platform.traces.pull.settings import PullSource, configured_pulls

if TYPE_CHECKING:
    from kgraph_platform.traces.pull.traffic import Counted


class TrafficError(KgraphError):
    """No Prometheus is set, or it cannot be asked."""


def prometheus_of(settings: Settings) -> PullSource | None:
    """The one under `[prometheus]`, or else the only one that is pulled from."""
    own = settings.section(PrometheusSettings)
    if own.url is None:
        pulled = [source for source in configured_pulls(settings).values() if source.kind == "prometheus"]
        return pulled[0].model_copy(update={"timeout": own.timeout}) if len(pulled) == 1 else None
    try:
        source = PullSource(kind="prometheus", **own.model_dump())
    except ValidationError as error:
        reason = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise KgraphError(f"The settings under [prometheus] cannot be used: {reason}.") from None
    return source.completed(settings.file.parent)


def counted_calls(settings: Settings, until_ms: int, window_ms: int) -> "tuple[list[Counted], list[str]]":
    from kgraph_platform.traces.pull.backends.prometheus import PRODUCT
    from kgraph_platform.traces.pull.server import Server, ServerError
    from kgraph_platform.traces.pull.traffic import read_traffic

    if (source := prometheus_of(settings)) is None:
        raise TrafficError(
            "The graph keeps no counts, so traffic needs a Prometheus. "
            f"Set KGRAPH_PROMETHEUS_URL, or `url` under [prometheus] in {settings.file.name}."
        )
    try:
        with Server(source, PRODUCT, read_secret(source.credential), "prometheus.{}") as server:
            return read_traffic(server, until_ms, window_ms)
    except (NoSecretError, ServerError) as error:
        raise TrafficError(
            f"{source.location} cannot be asked for traffic: {str(error).rstrip('.')}."
        ) from None

"""What the commands that keep running share: their log, and their health and metrics."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from kgraph_platform.cli.logs import logging_as
from kgraph_platform.errors import KgraphError
from kgraph_platform.monitoring.endpoints import Monitor, PartStatus, serving_endpoints
from kgraph_platform.processes.monitoring_settings import MonitoringSettings
from kgraph_platform.settings import Settings

logger = logging.getLogger(__name__)


@contextmanager
def monitored(part: str, settings: Settings) -> Iterator[Callable[..., None]]:
    """Set up the log and the endpoints. The part calls the yielded function once it has started."""
    monitoring, monitor = settings.section(MonitoringSettings), Monitor(part)
    as_json = monitoring.log_format == "json"

    def started(status: PartStatus, *news: str) -> None:
        monitor.status = status
        for line in (*news, f"Health and metrics are at {url}"):
            logger.info(line)

    with logging_as(part, settings, as_json=as_json):
        try:
            with serving_endpoints(monitor, monitoring) as url:
                yield started
        except Exception as error:
            is_explained = isinstance(error, KgraphError | OSError)
            if is_explained and not as_json:
                raise
            logger.error(str(error) or type(error).__name__, exc_info=not is_explained)
            raise SystemExit(1) from error

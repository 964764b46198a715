"""Metrics that must be fetched from another system, which may be slow or down."""

import logging
import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from threading import Lock, Thread

from prometheus_client.core import Metric

from kgraph_platform.errors import KgraphError
from kgraph_platform.monitoring.metrics import gauges

logger = logging.getLogger(__name__)

_SCRAPE_WAITS_SECONDS = 0.5


class Probe:
    """Fetches metrics on demand, on one thread at a time. Other callers get the last answer."""

    def __init__(
        self, name: str, fetch: Callable[[], Iterable[Metric]], every: float = 5, timeout: float = 30
    ) -> None:
        self.name = name
        self._fetch = fetch
        self._every = every
        self._timeout = timeout
        self._lock = Lock()
        self._thread = Thread()
        self._started_at = self._due_at = -math.inf
        self._answer: list[Metric] | None = None
        self._problem: str | None = None

    def refresh(self) -> None:
        with self._lock:
            if not self._thread.is_alive() and time.monotonic() >= self._due_at:
                self._started_at = time.monotonic()
                self._thread = Thread(target=self._run, name=f"probe-{self.name}", daemon=True)
                self._thread.start()

    def answer(self, wait_until: float) -> list[Metric] | None:
        """Return the metrics. If the last fetch failed or this one hangs, return `None`, not old ones."""
        with self._lock:
            thread, started_at = self._thread, self._started_at
        if thread.is_alive():
            thread.join(max(0, wait_until - time.monotonic()))
        return None if thread.is_alive() and time.monotonic() - started_at > self._timeout else self._answer

    def _run(self) -> None:
        try:
            self._answer, self._problem = list(self._fetch()), None
        except Exception as error:
            if str(error) != self._problem:
                is_a_bug = not isinstance(error, KgraphError | OSError)
                logger.warning("The %s metrics are missing: %s", self.name, error, exc_info=is_a_bug)
            self._answer, self._problem = None, str(error)
        self._due_at = time.monotonic() + self._every


def answers(probes: Sequence[Probe]) -> dict[str, list[Metric] | None]:
    for probe in probes:
        probe.refresh()
    wait_until = time.monotonic() + _SCRAPE_WAITS_SECONDS
    return {probe.name: probe.answer(wait_until) for probe in probes}


def probed(probes: Sequence[Probe]) -> Iterator[Metric]:
    found = answers(probes)
    successes = {name: metrics is not None for name, metrics in found.items()}
    yield gauges("probe_success", "Whether the last look at another system succeeded.", "probe", successes)
    for metrics in found.values():
        yield from metrics or ()

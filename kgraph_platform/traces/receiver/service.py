"""The receiver as a whole: its two servers, and the loop that hands evidence to the engine."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from kgraph_platform.durations import NS_PER_MS
from kgraph_platform.errors import KgraphError
from kgraph_platform.lifecycle.engine import Engine
from kgraph_platform.lifecycle.frames import decode_frame, encode_frame
from kgraph_platform.serving import bind, serving_http
from kgraph_platform.store.base import StoreUnavailableError
from kgraph_platform.store.status import StatusWriter
from kgraph_platform.traces.receiver.aggregator import Aggregator
from kgraph_platform.traces.receiver.example_writer import ExampleWriter
from kgraph_platform.traces.receiver.over_grpc import serving_grpc
from kgraph_platform.traces.receiver.over_http import receiver_app
from kgraph_platform.traces.receiver.settings import ReceiverSettings
from kgraph_platform.traces.window import SNAPSHOT

logger = logging.getLogger(__name__)


class Receiver:
    def __init__(
        self, engine: Engine, settings: ReceiverSettings, home: Path, *, counts_calls: bool = True
    ) -> None:
        self._engine = engine
        self._settings = settings
        self._saved_window = home / "waiting-spans.cbor"
        self._registry = engine.registry
        self._aggregator = Aggregator(self._registry, settings, time.time_ns, counts_calls=counts_calls)
        self.call_counts = self._aggregator.call_counts
        self._examples = ExampleWriter(engine.store)
        self.tally = self._aggregator.tally
        self._status = StatusWriter(engine.store, "receiver", self.tally)
        self._unsent: list[bytes] = []
        self.is_failing = False
        self.endpoints: dict[str, str] = {}

    @property
    def last_span_ns(self) -> int | None:
        return self._aggregator.last_span_ns

    @property
    def waiting_spans(self) -> int:
        return self._aggregator.waiting_spans

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Serve. On exit, stop taking requests, write all evidence, and save the spans that still wait."""
        settings = self._settings
        self._restore_window()
        with ExitStack() as servers:
            listener = servers.enter_context(bind(settings, settings.http_port, "http_port"))
            self.endpoints["grpc"] = servers.enter_context(serving_grpc(self._aggregator, settings))
            app = receiver_app(self._aggregator, settings)
            self.endpoints["http"] = servers.enter_context(serving_http(app, settings, listener))
            self._saved_window.unlink(missing_ok=True)
            yield
        self._save_window()
        self._submit()
        self._submit()
        self._examples.write(time.time_ns(), is_last=True)
        self._renew_status(running=False)

    def run_until(self, stop: threading.Event) -> None:
        while True:
            try:
                self._submit()
                self._examples.write(time.time_ns())
                self._renew_status(running=True)
                self.is_failing = False
            except StoreUnavailableError as error:
                if not self.is_failing:
                    logger.warning("Evidence waits, and senders may be asked to: %s", error)
                self.is_failing = True
            if stop.wait(self._settings.flush_interval):
                return

    def _submit(self) -> None:
        """Retry unsent evidence before flushing more.

        Meanwhile the aggregator fills, and finally throttles.
        """
        self._unsent = self._unsent or self._aggregator.flush(self._registry, self._examples.unwritten)
        self._engine.submit(self._unsent)
        self._unsent = []
        self._registry = self._engine.registry

    def _renew_status(self, running: bool) -> None:
        last_span_ns = self.last_span_ns
        self._status.renew(
            time.time_ns(),
            running=running,
            endpoints=self.endpoints,
            last_span_at_unix_ms=last_span_ns and last_span_ns // NS_PER_MS,
            waiting_spans=self.waiting_spans,
        )

    def _save_window(self) -> None:
        if self.waiting_spans:
            unfinished = self._saved_window.with_suffix(".tmp")
            unfinished.write_bytes(encode_frame(self._aggregator.snapshot()))
            unfinished.replace(self._saved_window)

    def _restore_window(self) -> None:
        if self._saved_window.exists():
            try:
                self._aggregator.restore(decode_frame(self._saved_window.read_bytes(), SNAPSHOT))
            except KgraphError as error:
                raise KgraphError(
                    f"{self._saved_window}: {error} Or delete it, and lose a few pairs."
                ) from None

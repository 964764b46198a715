"""Runs Gremlin Server over a store, and keeps it current."""

import logging
import math
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from threading import Event
from typing import Any, Self

from kgraph_platform.errors import KgraphError
from kgraph_platform.gremlin.feed import ReplicaFeed
from kgraph_platform.gremlin.jvm import Jvm, JvmEndedError
from kgraph_platform.gremlin.settings import GremlinSettings
from kgraph_platform.ports import check_port
from kgraph_platform.registry.definitions import Registry
from kgraph_platform.serving import require_loopback
from kgraph_platform.store.base import GraphStore

ProviderProperties = Callable[[Registry], Mapping[str, Any]]

_POLL_SECONDS = 0.05
_RETRY_SECONDS = 1.0

log = logging.getLogger(__name__)


class GremlinServer:
    """Inside `with`, the server answers from the graph as it was on entry. `follow` keeps it current.

    Without `provider`, the back end is a replica.
    """

    def __init__(
        self,
        settings: GremlinSettings,
        open_store: Callable[[], GraphStore],
        source_name: str = "g",
        provider: ProviderProperties | None = None,
        jvm_options: tuple[str, ...] = (),
    ) -> None:
        self.settings = settings
        self._open_store = open_store
        self._source_name = source_name
        self._provider = provider
        self._jvm_options = (*jvm_options, f"-Xmx{settings.memory}")
        self._problem: str | None = None
        self._current_at = time.monotonic()
        self.is_serving = False
        self.restarts = 0

    @property
    def lag_seconds(self) -> float | None:
        """Return how long ago the replica was last sent all that the store held."""
        return None if self._provider else time.monotonic() - self._current_at

    def __enter__(self) -> Self:
        _check_listener(self.settings)
        with self._open_store() as store:
            self._start(store)
        return self

    def __exit__(self, *_: object) -> None:
        self.jvm.close()

    def _start(self, store: GraphStore) -> None:
        registry = store.required_registry()
        self._registry_hash = registry.hash
        self.jvm = Jvm(self.settings.backend, self._jvm_options)
        self._feed = ReplicaFeed(self.jvm.send)
        with ExitStack() as on_failure:
            on_failure.callback(self.jvm.close)
            self.jvm.send(self._launch(registry))
            if not self._provider:
                self._advance(store, registry)
            self.jvm.await_ready()
            on_failure.pop_all()
        self.is_serving = True

    def _advance(self, store: GraphStore, registry: Registry) -> None:
        began = time.monotonic()
        self._feed.advance(store, registry)
        self._current_at = began

    def _launch(self, registry: Registry) -> dict[str, Any]:
        settings = self.settings
        certificate = settings.tls_certificate
        return {
            "host": settings.host,
            "port": settings.port,
            "sourceName": self._source_name,
            "timeLimitMs": math.ceil(settings.time_limit * 1000),
            "user": settings.user,
            "password": settings.password and settings.password.get_secret_value(),
            "certificate": certificate and str(certificate),
            "key": certificate and str(settings.tls_key or certificate),
            "provider": self._provider and self._provider(registry),
        }

    def follow(self, stop: Event) -> None:
        """Follow the store until `stop` is set. While the store is unavailable, the last state is served."""
        while not stop.is_set():
            try:
                with self._open_store() as store:
                    while not (stop.wait(_POLL_SECONDS) or store.is_lost()):
                        self._keep_current(store)
                        self._report(None)
            except JvmEndedError:
                raise
            except KgraphError as error:
                self._report(str(error))
                stop.wait(_RETRY_SECONDS)

    def _keep_current(self, store: GraphStore) -> None:
        try:
            self.jvm.check_alive()
            registry = store.required_registry()
            if not self._provider:
                self._advance(store, registry)
            elif registry.hash != self._registry_hash:
                self._restart(store, "The provider reads the store's schema only when it starts.")
        except JvmEndedError as ended:
            if ended.would_recur:
                raise
            self._restart(store, str(ended))

    def _restart(self, store: GraphStore, reason: str) -> None:
        log.warning("%s Starting Gremlin Server again.", reason)
        self.is_serving = False
        self.restarts += 1
        self.jvm.close()
        self._start(store)

    def _report(self, problem: str | None) -> None:
        if problem != self._problem:
            log.warning(f"Gremlin may be out of date: {problem}" if problem else "Gremlin is current again.")
            self._problem = problem


def _check_listener(settings: GremlinSettings) -> None:
    """Check the address and TLS files before the graph is loaded, which may take a while."""
    if not (settings.password or settings.allow_anonymous):
        require_loopback(settings.host, "read the graph", table=settings.table, secret="password")
    for name, path in (("tls_certificate", settings.tls_certificate), ("tls_key", settings.tls_key)):
        if path and not path.is_file():
            raise KgraphError(f"gremlin.{name}: there is no file {path}")
    check_port(settings.host, settings.port, "gremlin.port")

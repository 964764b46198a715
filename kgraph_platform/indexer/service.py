"""The indexer's main loop. It holds the lease, waits for parts that are down, and reports its status."""

import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import ClassVar, Literal

from pydantic import Field

from kgraph_platform.durations import PositiveSeconds
from kgraph_platform.engines.profile import NoGraphError, open_store
from kgraph_platform.engines.streaming.position import INDEXER
from kgraph_platform.garbage import garbage_collection_paused
from kgraph_platform.indexer.projection import REBUILD_REQUEST, Projection, empty_for_rebuild
from kgraph_platform.kafka.admin import KafkaAdmin
from kgraph_platform.kafka.settings import KafkaSettings
from kgraph_platform.model.tally import Tally
from kgraph_platform.settings import Section, Settings
from kgraph_platform.store.base import (
    GraphStore,
    StoreSettings,
    StoreUnavailableError,
    UnknownTypeError,
    now_ms,
)
from kgraph_platform.store.lease import DEFAULT_TERM_SECONDS, Lease, holder_of
from kgraph_platform.store.status import StatusWriter

logger = logging.getLogger(__name__)

State = Literal["starting", "indexing", "standby", "waiting", "needs_migration"]

_POLL_SECONDS = 0.25
_RETRY_SECONDS = 0.5
_TRIM_SECONDS = 60
# The lease is renewed between calls to Kafka, so none may take long.
_KAFKA_TIMEOUT_SECONDS = 5


class IndexerSettings(Section):
    table: ClassVar[str] = "indexer"

    batch_size: int = Field(
        default=25_000,
        ge=1,
        le=100_000,
        description="The most events in one write to the store, up to 100,000.",
    )
    lease: PositiveSeconds = Field(
        default=DEFAULT_TERM_SECONDS,
        description="How long a standby waits before it takes over from an indexer that has died on another "
        "machine.",
    )


class Indexer:
    def __init__(
        self,
        open_store: Callable[[], GraphStore],
        kafka: KafkaSettings,
        settings: IndexerSettings,
        retention: StoreSettings,
    ) -> None:
        self._open_store = open_store
        self._settings = settings
        self._retention = retention
        self._admin = KafkaAdmin(
            kafka.model_copy(update={"timeout": min(kafka.timeout, _KAFKA_TIMEOUT_SECONDS)})
        )
        self._projection: Projection | None = None
        self._next_trim = 0.0
        self._last_event_ms: int | None = None
        self.tally = Tally()
        self.state: State = "starting"
        self.problem: str | None = None
        self._adopt(open_store())

    @classmethod
    def of(cls, settings: Settings) -> "Indexer":
        return cls(
            lambda: open_store(settings, "writer"),
            KafkaSettings.of(settings),
            settings.section(IndexerSettings),
            settings.section(StoreSettings),
        )

    def _adopt(self, store: GraphStore) -> None:
        self._store = store
        self._lease = Lease(store, INDEXER, self._settings.lease)
        self._status = StatusWriter(store, INDEXER, self.tally)

    @property
    def is_caught_up(self) -> bool:
        return self.state == "indexing" and self._projection is not None and self._projection.is_caught_up

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            self.step()
            if self.state != "indexing":
                stop.wait(_RETRY_SECONDS)

    def step(self) -> None:
        """Store one batch, or find out why not."""
        events = self.tally.counts["events"]
        try:
            with garbage_collection_paused():
                self._enter(*self._index())
        except UnknownTypeError as error:
            self._enter("needs_migration", str(error))
        except (StoreUnavailableError, NoGraphError) as error:
            self._enter("waiting", str(error))
        if self.tally.counts["events"] > events:
            self._last_event_ms = now_ms()
        self._report(running=True)

    def _index(self) -> tuple[State, str | None]:
        if self._store.is_lost():
            self._drop_projection()
            reopened = self._open_store()
            self._store.close()
            self._adopt(reopened)
        store = self._store
        if self._projection and self._projection.is_out_of_step():
            self._drop_projection()
            self._lease.release()
        if not self._holds_lease():
            return "standby", f"The active indexer is {holder_of(store, INDEXER) or 'another process'}."
        if store.record(INDEXER, REBUILD_REQUEST) is not None:
            self._drop_projection()
            empty_for_rebuild(store)
        if self._projection is None:
            self._projection = Projection(store, self._admin, self.tally, self._settings.batch_size)
        self._projection.read(_POLL_SECONDS)
        if not self._holds_lease() or self._projection is None:
            return "standby", "The lease was lost."
        self._projection.store()
        if time.monotonic() >= self._next_trim:
            before_ms = now_ms() - round(self._retention.log_retention * 1000)
            store.trim_log(before_ms, self._retention.log_max_entries)
            self._next_trim = time.monotonic() + _TRIM_SECONDS
        gap = self._projection.position.gap
        return "indexing", gap and f"{gap} The store may hold elements that are gone. Run `kgraph rebuild`."

    def _holds_lease(self) -> bool:
        tenure = self._lease.tenure
        is_held = self._lease.acquire()
        if not is_held or self._lease.tenure != tenure:
            # Another indexer may have advanced the store's position.
            self._drop_projection()
        return is_held

    def _drop_projection(self) -> None:
        if self._projection:
            self._projection.close()
        self._projection = None

    def _enter(self, state: State, problem: str | None) -> None:
        if (state, problem) != (self.state, self.problem):
            level = logging.WARNING if problem else logging.INFO
            logger.log(level, f"{state.replace('_', ' ').capitalize()}. {problem or ''}".rstrip())
            self.tally.warnings.pop("problem", None)
            if problem:
                self.tally.warnings["problem"] = problem
        self.state, self.problem = state, problem

    def _report(self, *, running: bool) -> None:
        if self._lease.is_held:
            with suppress(StoreUnavailableError):
                self._status.renew(
                    time.time_ns(),
                    running=running,
                    pid=os.getpid(),
                    state=self.state,
                    problem=self.problem,
                    last_event_at_unix_ms=self._last_event_ms,
                )

    def close(self) -> None:
        self._report(running=False)
        self._lease.release()
        self._drop_projection()
        self._store.close()

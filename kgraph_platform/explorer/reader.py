"""The graph for many requests at once: a store for each, and costly answers kept until the graph changes."""

import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from kgraph_platform.engines.profile import open_store
from kgraph_platform.questions.answers import Questions
from kgraph_platform.settings import Settings
from kgraph_platform.store.base import GraphStore, StoreUnavailableError

Answer = TypeVar("Answer")

_MAX_IDLE_STORES = 4
_MAX_KEPT_ANSWERS = 32


def revision_of(graph: Questions) -> str:
    position = graph.store.log_position()
    return f"{position.epoch}:{position.head}"


@dataclass
class _Kept:
    lock: threading.Lock = field(default_factory=threading.Lock)
    revision: str | None = None
    lapses_at: float = 0
    answer: Any = None


class Reader:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._idle: list[GraphStore] = []
        self._kept: dict[Hashable, _Kept] = {}

    @contextmanager
    def asking(self, env: str | None, live: bool, telemetry: bool) -> Iterator[Questions]:
        store, is_sound = self._take_store(), True
        try:
            yield Questions(store, self._settings, env=env, live=live, telemetry=telemetry)
        except StoreUnavailableError:
            is_sound = False
            raise
        finally:
            with self._lock:
                if is_sound and len(self._idle) < _MAX_IDLE_STORES:
                    self._idle.append(store)
                else:
                    store.close()

    def _take_store(self) -> GraphStore:
        with self._lock:
            while self._idle:
                if not (store := self._idle.pop()).is_lost():
                    return store
                store.close()
        return open_store(self._settings)

    def remembered(
        self, graph: Questions, question: Hashable, ask: Callable[[], Answer], seconds: float
    ) -> Answer:
        """Those who ask the same at once wait for one answer. Nobody may change it."""
        with self._lock:
            kept = self._kept[question] = self._kept.pop(question, _Kept())
            if len(self._kept) > _MAX_KEPT_ANSWERS:
                del self._kept[next(iter(self._kept))]
        with kept.lock:
            if kept.revision != (revision := revision_of(graph)) or time.monotonic() > kept.lapses_at:
                kept.answer, kept.revision = ask(), revision
                kept.lapses_at = time.monotonic() + seconds
            return cast(Answer, kept.answer)

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().close()

"""The graph for many requests at once: a store for each, and costly answers kept until the graph changes."""

import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar, cast
from zlib import crc32

from kgraph_platform.engines.profile import open_store
from kgraph_platform.estate.filter import Filter
from kgraph_platform.questions.answers import Questions
from kgraph_platform.settings import Settings
from kgraph_platform.store.base import GraphStore, StoreUnavailableError

Answer = TypeVar("Answer")

_MAX_IDLE_STORES = 4
_MAX_KEPT_ANSWERS = 64


def revision_of(graph: Questions) -> str:
    """It changes with the graph, and with the aliases and waivers."""
    position, tables = graph.store.log_position(), graph.settings.tables
    choices = repr([tables.get("identity"), tables.get("drift")])
    return f"{position.epoch}:{position.head}:{crc32(choices.encode()):x}"


def _stamp(file: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = file.stat()
        return status.st_mtime_ns, status.st_size
    return None


@dataclass
class _Kept:
    lock: threading.Lock = field(default_factory=threading.Lock)
    revision: str | None = None
    lapses_at: float = 0
    answer: Any = None


class Reader:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._settings_stamp = _stamp(settings.file)
        self._lock = threading.Lock()
        self._idle: list[GraphStore] = []
        self._kept: dict[Hashable, _Kept] = {}

    @contextmanager
    def asking(self, filter: Filter, at_ms: int | None) -> Iterator[Questions]:
        store, is_sound = self._take_store(), True
        try:
            yield Questions(store, self._current_settings(), filter, at_ms)
        except StoreUnavailableError:
            is_sound = False
            raise
        finally:
            with self._lock:
                if is_sound and len(self._idle) < _MAX_IDLE_STORES:
                    self._idle.append(store)
                else:
                    store.close()

    def _current_settings(self) -> Settings:
        """A changed alias or waiver counts from the next request. A faulty file fails every request."""
        with self._lock:
            if (stamp := _stamp(self._settings.file)) != self._settings_stamp:
                self._settings, self._settings_stamp = self._settings.reread("identity", "drift"), stamp
            return self._settings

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

"""Gathers messages into batches, each for the one subtask that owns all of its keys."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count
from typing import Any

from flink_jobs.many_keys import many_keys
from flink_jobs.messages import Batch
from kgraph_platform.flink.settings import MAX_PARALLELISM

# A checkpoint waits for the batches ahead of it, and Flink spills a record of several megabytes to disk.
_BATCH_SIZE = 256


class Router:
    def __init__(self, runtime_context: Any) -> None:
        self._java = many_keys()
        # In thread mode, PyFlink's own method calls one that Flink 2 has removed.
        self._parallelism = runtime_context._runtime_context.getTaskInfo().getNumberOfParallelSubtasks()
        self.control_keys = self._find_control_keys()

    def batches(self, messages: Batch) -> Iterator[tuple[str, Batch]]:
        """Yield each batch with a key that leads to its subtask. A subtask's messages keep their order."""
        by_subtask: dict[int, Batch] = defaultdict(list)
        for subtask, message in zip(self._subtasks_of(key for key, _ in messages), messages, strict=True):
            by_subtask[subtask].append(message)
        # The subtasks take turns, so that none is idle while another's channel is full.
        for start in range(0, len(messages), _BATCH_SIZE):
            for own in by_subtask.values():
                if batch := own[start : start + _BATCH_SIZE]:
                    yield batch[0][0], batch

    def _subtasks_of(self, keys: Iterable[str]) -> Iterable[int]:
        if self._parallelism == 1:
            return (0 for _ in keys)
        return map(int, self._java.subtasksOf(tuple(keys), MAX_PARALLELISM, self._parallelism))

    def _find_control_keys(self) -> list[str]:
        """Find a key for each subtask. Unlike a broadcast, a keyed message keeps its place in the order."""
        keys: dict[int, str] = {}
        for number in count():
            (subtask,) = self._subtasks_of([f"#{number}"])
            keys.setdefault(subtask, f"#{number}")
            if len(keys) == self._parallelism:
                break
        return list(keys.values())

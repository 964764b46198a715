"""One subtask's keyed state, timers and metrics in dictionaries, behind the names that Flink gives them."""

from collections import Counter, defaultdict
from types import SimpleNamespace
from zlib import crc32


def _subtask_of(key, parallelism):
    return crc32(key.encode()) % parallelism


class ManyKeys:
    """Stands in for the Java class, which `tests/e2e` runs."""

    def subtasksOf(self, keys, max_parallelism, parallelism):
        return [_subtask_of(key, parallelism) for key in keys]

    def select(self, runtime, key):
        assert runtime.owns(key)
        runtime.key = key

    def read(self, runtime, values, keys):
        return [self.select(runtime, key) or values.get(key) for key in keys]

    def write(self, runtime, values, timers, keys, frames, times):
        for index, (key, frame) in enumerate(zip(keys, frames, strict=True)):
            self.select(runtime, key)
            values[key] = frame
            if frame is None:
                del values[key]
            for kind, own in enumerate((timers.event_timers, timers.processing_timers)):
                own.discard(times[4 * index + kind])
                own |= {times[4 * index + 2 + kind]} - {0}


class Runtime:
    """Serves as the runtime context, as a function's context and as its timer service."""

    def __init__(self, parallelism=1, subtask=0):
        self._parallelism, self._subtask = parallelism, subtask
        self.key, self.watermark, self.counts = "", 0, Counter()
        self.values, self.maps = {}, defaultdict(dict)
        self._event_timers, self._processing_timers = defaultdict(set), defaultdict(set)
        task = SimpleNamespace(getNumberOfParallelSubtasks=lambda: parallelism)
        self._runtime_context = SimpleNamespace(getTaskInfo=lambda: task)
        self._j_timer_service = self

    def owns(self, key):
        return _subtask_of(key, self._parallelism) == self._subtask

    def get_keyed_state_backend(self):
        return SimpleNamespace(_keyed_state_backend=self)

    def get_current_key(self):
        return self.key

    def get_state(self, descriptor):
        return SimpleNamespace(_state=self.values)

    def get_map_state(self, descriptor):
        return SimpleNamespace(
            get=lambda name: self.maps[self.key].get(name),
            put=lambda name, new: self.maps[self.key].update({name: new}),
            remove=lambda name: self.maps[self.key].pop(name),
            items=lambda: self.maps[self.key].items(),
        )

    @property
    def event_timers(self):
        return self._event_timers[self.key]

    @property
    def processing_timers(self):
        return self._processing_timers[self.key]

    @property
    def keys_with_timers(self):
        return {key for key, timers in self._processing_timers.items() if timers}

    def timer_service(self):
        return self

    def current_watermark(self):
        return self.watermark

    def register_processing_time_timer(self, time_ms):
        self.processing_timers.add(time_ms)

    def get_metrics_group(self):
        return self

    def add_group(self, name):
        return self

    def counter(self, name):
        return SimpleNamespace(inc=lambda count: self.counts.update({name: count}))

"""Flink's keyed state and timers for all the keys of a batch, read in one call and written in another."""

import pickle
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from pyflink.common import Types
from pyflink.datastream.state import MapStateDescriptor, ValueStateDescriptor

from flink_jobs.many_keys import NO_TIMER, many_keys

# The times of a key's event-time timer and of its processing-time timer, in milliseconds.
Timers = tuple[int, int]
NO_TIMERS = NO_TIMER, NO_TIMER


class KeyedFrames:
    """Each key has one frame, and a map for further frames. Only the map is reached one call at a time."""

    def __init__(self, runtime_context: Any) -> None:
        # The saved state holds each frame pickled. In thread mode, PyFlink cannot read plain byte arrays.
        frame = Types.PICKLED_BYTE_ARRAY()
        self._values = runtime_context.get_state(ValueStateDescriptor("element", frame))._state
        self._map = runtime_context.get_map_state(MapStateDescriptor("contributors", Types.STRING(), frame))
        self._backend = runtime_context.get_keyed_state_backend()._keyed_state_backend
        self._java = many_keys()

    @contextmanager
    def batch(self, keys: Iterable[str], timer_service: Any) -> Iterator[None]:
        """Write all changes when the block ends. After an error, Flink goes back to its last checkpoint."""
        wanted = tuple(keys)
        self._pickled = dict(zip(wanted, self._java.read(self._backend, self._values, wanted), strict=True))
        self._written: list[str] = []
        self._times: list[int] = []
        self.watermark_ms: int = timer_service.current_watermark()
        yield
        if self._written:
            self._java.write(
                self._backend,
                self._values,
                timer_service._j_timer_service,
                tuple(self._written),
                tuple(map(self._pickled.get, self._written)),
                tuple(self._times),
            )

    def get(self, key: str) -> bytes | None:
        pickled = self._pickled[key]
        frame: bytes | None = pickled and pickle.loads(pickled)
        return frame

    def put(self, key: str, frame: bytes | None, deleted: Timers, added: Timers) -> None:
        self._pickled[key] = frame and pickle.dumps(frame)
        self._written.append(key)
        self._times += deleted + added

    def select(self, key: str) -> None:
        """Point PyFlink's own state and timer service at this key."""
        self._java.select(self._backend, key)

    def map_of(self, key: str) -> Any:
        self.select(key)
        return self._map

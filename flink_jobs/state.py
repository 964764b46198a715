"""The lifecycle's `ElementState` on Flink's keyed state and timers."""

import time
from collections.abc import Iterable
from typing import Any

from msgspec.json import Decoder

from flink_jobs.keyed import NO_TIMERS, KeyedFrames, Timers
from flink_jobs.many_keys import NO_TIMER
from kgraph_platform.durations import NS_PER_MS, NS_PER_SECOND
from kgraph_platform.lifecycle.frames import decode_frame, encode_frame
from kgraph_platform.lifecycle.policy import Policy
from kgraph_platform.lifecycle.state import Deadlines, Head
from kgraph_platform.model.contributions import Sighting

# Most elements have at most two contributors: live traces and one declaration.
_CONTRIBUTORS_BESIDE_HEAD = 2
_STORED = Decoder(tuple[bytes, tuple[int, int] | None, dict[str, bytes], bool])


def check_storable(sighting: Sighting) -> None:
    """Raise for an element that could be written to the state but not read back, as if nested too deeply."""
    element = sighting.contribution.element
    Head.from_frame(Head(element, 0, dict.fromkeys(element.attributes, (0, ""))).to_frame())


class FlinkElementState:
    """The state of one key of the current batch, between `load` and `save`.

    A call into Java costs more than the lifecycle's own work. So one frame holds the head, the timers and the
    first contributors, and only an element with more contributors uses the map.
    """

    def __init__(self, frames: KeyedFrames, policy: Policy) -> None:
        self._frames = frames
        self._policy = policy

    def load(self, key: str, fired_ms: int = 0) -> None:
        self._key, self._fired_ms = key, fired_ms
        self._head: bytes | None
        # Store the timers' times, because Flink cannot list a key's timers and deletes one only by its time.
        self._timers_ms: Timers | None
        self._first: dict[str, bytes]
        self._has_others: bool
        frame = self._frames.get(key)
        self._head, self._timers_ms, self._first, self._has_others = (
            decode_frame(frame, _STORED) if frame else (None, None, {}, False)
        )
        self._loaded_timers_ms, self._moves = self._timers_ms, (NO_TIMERS, NO_TIMERS)

    def save(self) -> None:
        frame = self._head and encode_frame((self._head, self._timers_ms, self._first, self._has_others))
        self._frames.put(self._key, frame, *self._moves)

    @property
    def _others(self) -> Any:
        return self._frames.map_of(self._key)

    def read_head(self) -> bytes | None:
        return self._head

    def write_head(self, frame: bytes | None) -> None:
        self._head = frame

    def read_contributor(self, contributor_id: str) -> bytes | None:
        frame = self._first.get(contributor_id)
        if frame is None and self._has_others:
            frame = self._others.get(contributor_id)
        return frame

    def write_contributor(self, contributor_id: str, frame: bytes | None) -> None:
        first = self._first
        if frame is None:
            if first.pop(contributor_id, None) is None:
                self._others.remove(contributor_id)
        elif contributor_id in first or (len(first) < _CONTRIBUTORS_BESIDE_HEAD and not self._has_others):
            first[contributor_id] = frame
        else:
            self._others.put(contributor_id, frame)
            self._has_others = True

    def contributors(self) -> Iterable[tuple[str, bytes]]:
        others = list(self._others.items()) if self._has_others else []
        self._has_others = bool(others)
        return [*self._first.items(), *others]

    def move_timers(self, old: Deadlines | None, new: Deadlines | None) -> None:
        self._timers_ms = new and self._timers_for(new)
        self._moves = (self._loaded_timers_ms or NO_TIMERS), (self._timers_ms or NO_TIMERS)

    def _timers_for(self, due: Deadlines) -> Timers:
        now_ns, wake_ns, event_ms = time.time_ns(), due.processing_ns, -(-due.event_ns // NS_PER_MS)
        if event_ms <= self._frames.watermark_ms:
            # An event-time timer behind the watermark would fire again at once, for ever.
            event_ms, wake_ns = NO_TIMER, min(wake_ns, due.event_ns + self._policy.out_of_orderness_ns)
        if wake_ns <= now_ns:
            # While expiry is held back, back off up to once an interval. Only the processing-time timer shows
            # that. The event-time one may fire early, when the evidence's watermark is just behind Flink's.
            loaded = self._loaded_timers_ms
            is_held_back = loaded is not None and loaded[1] * NS_PER_MS <= now_ns
            overdue_ns = now_ns - wake_ns if is_held_back else 0
            wake_ns = now_ns + min(max(overdue_ns, NS_PER_SECOND), self._policy.coalesce_ns)
        wake_ms = max(-(-wake_ns // NS_PER_MS), self._fired_ms + 1)
        # Expiry never runs ahead of the clock, so an event-time timer helps only if it is the earlier one.
        # That leaves one timer for evidence that arrives within its own interval.
        return event_ms if event_ms < wake_ms else NO_TIMER, wake_ms

    def deadlines(self) -> Deadlines | None:
        return Head.from_frame(self._head).timers if self._head else None

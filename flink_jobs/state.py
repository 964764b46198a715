"""The lifecycle's `ElementState` on Flink's keyed state and timers."""

import time
from collections.abc import Iterable
from typing import Any

from msgspec.json import Decoder
from pyflink.common import Types
from pyflink.datastream.state import MapStateDescriptor, ValueStateDescriptor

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
    """The state of Flink's current key, between `load` and `save`.

    A call into Java costs more than the lifecycle's own work. So one value holds the head, the timers and the
    first contributors, and only an element with more contributors uses the map.
    """

    def __init__(self, runtime_context: Any, policy: Policy) -> None:
        # In thread mode, plain byte arrays come back as tuples of ints, and an unset one raises.
        frame = Types.PICKLED_BYTE_ARRAY()
        self._stored = runtime_context.get_state(ValueStateDescriptor("element", frame))
        self._others = runtime_context.get_map_state(
            MapStateDescriptor("contributors", Types.STRING(), frame)
        )
        self._policy = policy

    def load(self, timer_service: Any, fired_ms: int = 0) -> None:
        self._timer_service, self._fired_ms = timer_service, fired_ms
        self._head: bytes | None
        # Store the timers' times, because Flink cannot list a key's timers and deletes one only by its time.
        self._timers_ms: tuple[int, int] | None
        self._first: dict[str, bytes]
        self._has_others: bool
        frame = self._stored.value()
        self._head, self._timers_ms, self._first, self._has_others = (
            decode_frame(frame, _STORED) if frame else (None, None, {}, False)
        )

    def save(self) -> None:
        if self._head is None:
            self._stored.clear()
        else:
            self._stored.update(encode_frame((self._head, self._timers_ms, self._first, self._has_others)))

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
        service, is_held_back = self._timer_service, False
        if self._timers_ms:
            # Only the processing-time timer shows that expiry was held back. The event-time one may fire
            # early, when the evidence's watermark is just behind Flink's.
            is_held_back = self._timers_ms[1] * NS_PER_MS <= time.time_ns()
            service.delete_event_time_timer(self._timers_ms[0])
            service.delete_processing_time_timer(self._timers_ms[1])
            self._timers_ms = None
        if new is None:
            return
        event_ms = -(-new.event_ns // NS_PER_MS)
        # An event-time timer behind the watermark would fire again at once, for ever.
        if event_ms > service.current_watermark():
            service.register_event_time_timer(event_ms)
            wake_ns = new.processing_ns
        else:
            wake_ns = min(new.processing_ns, new.event_ns + self._policy.out_of_orderness_ns)
        wake_ns = self._not_in_the_past(wake_ns, is_held_back=is_held_back)
        processing_ms = max(-(-wake_ns // NS_PER_MS), self._fired_ms + 1)
        service.register_processing_time_timer(processing_ms)
        self._timers_ms = event_ms, processing_ms

    def deadlines(self) -> Deadlines | None:
        return Head.from_frame(self._head).timers if self._head else None

    def _not_in_the_past(self, wake_ns: int, *, is_held_back: bool) -> int:
        """Move a past time into the future. While expiry is held back, back off up to once an interval."""
        now_ns = time.time_ns()
        if wake_ns > now_ns:
            return wake_ns
        overdue_ns = now_ns - wake_ns if is_held_back else 0
        return now_ns + min(max(overdue_ns, NS_PER_SECOND), self._policy.coalesce_ns)

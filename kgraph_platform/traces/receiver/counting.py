"""Counts each call once, and whether it failed, for the service graph's metrics."""

from collections import Counter, deque
from collections.abc import Callable, Iterable
from typing import NamedTuple

from kgraph_platform.durations import to_ns
from kgraph_platform.model.calls import HOST, TOPIC, Call
from kgraph_platform.model.tally import Tally
from kgraph_platform.traces.pairing import Match
from kgraph_platform.traces.sides import Side
from kgraph_platform.traces.spans import SpanBatch

# A call waits this long for its server's span, which is twice an SDK's usual delay. Then it is counted by
# the address that it names, so that an outage shows long before the pairing window has passed.
WAIT_NS = to_ns(10)
_MAX_WAITING = 500_000
_IDLE_NS = to_ns(2 * 3_600)


class Count(NamedTuple):
    calls: int
    failed: int
    last_ns: int


class CallCounter:
    def __init__(self, max_series: int, span_of: Callable[[bytes], Side | None], tally: Tally) -> None:
        self._max_series = max_series
        self._span_of = span_of
        self._tally = tally
        self._arrivals: deque[tuple[int, list[tuple[bytes, bytes, Side]]]] = deque()
        self._callees: dict[bytes, Side | None] = {}
        """For each waiting span, the span that answered it."""
        self._recent: Counter[tuple[Side, Side | None]] = Counter()
        self._swept_ns = 0
        self.totals: dict[Call, Count] = {}

    def add(self, batch: SpanBatch, pairs: Iterable[Match], now_ns: int) -> None:
        callees = self._callees
        if batch.outgoing:
            self._arrivals.append((now_ns, list(batch.outgoing)))
            callees.update((key, None) for key, _, _ in batch.outgoing)
        for parent, child, _, key in pairs:
            if parent.sends_message_to(child):
                # A consumer that names its topic is counted by itself.
                if TOPIC not in dict(child.call.attributes if child.call else ()):
                    self._recent[parent, child] += 1
            elif key in callees:
                callees[key] = child
            elif not parent.call and (parent.kind == "client" or child.kind == "server"):
                self._recent[parent, child] += 1
        while len(callees) > _MAX_WAITING:
            self._count_oldest()

    def flush(self, now_ns: int) -> None:
        while self._arrivals and not 0 <= now_ns - self._arrivals[0][0] < WAIT_NS:
            self._count_oldest()
        totals = self.totals
        if abs(now_ns - self._swept_ns) >= _IDLE_NS // 10:
            self._swept_ns = now_ns
            self.totals = totals = {
                call: count for call, count in totals.items() if now_ns - count.last_ns < _IDLE_NS
            }
        for (side, callee), number in self._recent.items():
            if not (call := side.call_to(callee) if callee else side.call):
                continue
            if call not in totals and len(totals) >= self._max_series:
                message = "Some calls are not counted in the service graph. Raise receiver.max_call_series."
                self._tally.warn("uncounted_series", "", message)
                continue
            calls, failed, _ = totals.get(call, (0, 0, 0))
            is_failed = side.is_failed or bool(callee and callee.is_failed)
            totals[call] = Count(calls + number, failed + number * is_failed, now_ns)
        self._recent.clear()

    def _count_oldest(self) -> None:
        callees, recent = self._callees, self._recent
        for key, parent_key, side in self._arrivals.popleft()[1]:
            # A span that its sender repeats while it waits is counted once.
            if key not in callees:
                continue
            callee, outer = callees.pop(key), self._span_of(parent_key)
            if not (outer and _is_same_call(outer, side)):
                recent[side, callee] += 1
            elif callee and parent_key in callees:
                callees[parent_key] = callee


def _is_same_call(outer: Side, inner: Side) -> bool:
    """A library's span may wrap that of its HTTP client, or of a sidecar. The outer one knows the outcome."""
    if not outer.call or inner.kind != "client" or outer.kind == "consumer" or outer.service != inner.service:
        return False
    hosts = {dict(call.attributes).get(HOST) for call in (outer.call, inner.call) if call}
    return len(hosts - {None}) <= 1

"""The operator that is keyed by element. It turns messages and timers into Kafka records."""

import math
import time
import uuid
from collections.abc import Iterator
from typing import Any

from pyflink.common import Row, Types
from pyflink.datastream import KeyedProcessFunction, OutputTag

from flink_jobs.keyed import KeyedFrames
from flink_jobs.messages import Batch, Control, EvidenceArrived, Rejected, Report, Retraction, unflatten
from flink_jobs.metrics import MeteredTally
from flink_jobs.routing import Router
from flink_jobs.state import FlinkElementState
from kgraph_platform.durations import NS_PER_MS
from kgraph_platform.engines.streaming.records import DeadLetter
from kgraph_platform.flink.spec import JobSpec, code_hash
from kgraph_platform.garbage import collect_garbage_rarely
from kgraph_platform.lifecycle.expiry_clock import ExpiryClock
from kgraph_platform.lifecycle.merge import Lifecycle
from kgraph_platform.lifecycle.state import Deadlines
from kgraph_platform.model.events import Event
from kgraph_platform.model.tally import Tally

_LOADED_CODE = code_hash()
_REPORT_EVERY_MS = 1_000


def reports_tag() -> OutputTag:
    """Make a new tag each time, since one that the job graph has used can no longer be pickled."""
    return OutputTag("reports", Types.PICKLED_BYTE_ARRAY())


class ElementLifecycle(KeyedProcessFunction):  # type: ignore[misc]
    """Runs the lifecycle. Each subtask also owns one control key, for messages that concern no element."""

    def __init__(self, spec: JobSpec) -> None:
        self._code_hash = spec.code_hash
        self._topics = spec.topics
        self._policy = spec.policy
        self._max_record_bytes = spec.max_record_bytes

    def open(self, runtime_context: Any) -> None:
        if _LOADED_CODE != self._code_hash == code_hash():
            raise RuntimeError("This TaskManager has an earlier kgraph in its memory. Restart it.")
        collect_garbage_rarely()
        self._tally = MeteredTally(runtime_context)
        self._control_keys = Router(runtime_context).control_keys
        self._reported = Tally()
        self._reports = reports_tag()
        self._report_at_ms = math.inf
        self._frames = KeyedFrames(runtime_context)
        self._state = FlinkElementState(self._frames, self._policy)
        # Every restore opens the operator again with a new run id, so each element is published again.
        self._lifecycle = Lifecycle(self._policy, self._tally, run_id=uuid.uuid4().hex[:12])
        self._expiry_clock = ExpiryClock(self._policy, time.time_ns())
        self._evidence_watermark_ns = 0

    def process_element(self, value: Batch, ctx: Any) -> list[Row]:
        """Flink takes a checkpoint only between records, so none sees half of a batch."""
        state, lifecycle, timers = self._state, self._lifecycle, ctx.timer_service()
        records: list[Row] = []
        with self._frames.batch((key for key, _ in value), timers):
            for key, message in value:
                now_ns = time.time_ns()
                if not isinstance(message, (list, Retraction)):
                    self._frames.select(key)
                    records += self._control(message, timers, now_ns)
                    continue
                state.load(key)
                if isinstance(message, list):
                    event = lifecycle.observe(state, unflatten(message), now_ns)
                else:
                    event = lifecycle.retract(state, message.source, now_ns)
                state.save()
                if event:
                    records += self._records(event)
        return records

    def _control(self, message: Control, timers: Any, now_ns: int) -> Iterator[Row]:
        match message:
            case EvidenceArrived(watermark_ns):
                # Discard a watermark in the future, which is left over from a clock that has been set back.
                self._evidence_watermark_ns = max(
                    watermark_ns, self._evidence_watermark_ns if self._evidence_watermark_ns <= now_ns else 0
                )
                self._expiry_clock.note(self._watermark_ns(), now_ns)
            case Rejected(dead_letter):
                yield Row(self._topics.dead_letters, None, dead_letter)
            case Report():
                message.add_to(self._reported)
        # Schedule the first report, or a new one if the clock was set back and left the timer far ahead.
        if self._report_at_ms > now_ns // NS_PER_MS + _REPORT_EVERY_MS:
            self._schedule_report(timers, now_ns)

    def _watermark_ns(self) -> int:
        """Take the earlier of two watermarks.

        Flink's waits for the slowest partition, and the evidence's is safe from bad clocks.
        """
        return min(self._evidence_watermark_ns, self._frames.watermark_ms * NS_PER_MS)

    def on_timer(self, timestamp: int, ctx: Any) -> Iterator[Any]:
        """Report or expire.

        New timers lie after `timestamp`, or a clock set back would fire them for ever.
        """
        key, timers, now_ns = ctx.get_current_key(), ctx.timer_service(), time.time_ns()
        with self._frames.batch([key], timers):
            self._state.load(key, fired_ms=timestamp)
            due = self._state.deadlines()
            event = self._expire(due, now_ns) if due else None
        if event:
            yield from self._records(event)
        elif due is None and key in self._control_keys:
            yield self._reports, self._report(key)
            self._schedule_report(timers, max(now_ns, timestamp * NS_PER_MS))

    def _expire(self, due: Deadlines, now_ns: int) -> Event | None:
        """A timer only says when to check. The expiry clock decides how far expiry may go."""
        state = self._state
        self._expiry_clock.advance(self._watermark_ns(), now_ns)
        horizon = self._expiry_clock.horizon(now_ns)
        event = self._lifecycle.expire(state, horizon, now_ns) if horizon else None
        if state.deadlines() == due:
            state.move_timers(due, due)
        state.save()
        return event

    def _schedule_report(self, timers: Any, now_ns: int) -> None:
        self._report_at_ms = (now_ns // NS_PER_MS // _REPORT_EVERY_MS + 1) * _REPORT_EVERY_MS
        timers.register_processing_time_timer(self._report_at_ms)

    def _report(self, control_key: str) -> Report:
        reported, self._reported = self._reported, Tally()
        self._tally.report().add_to(reported)
        facts = self._expiry_clock.facts() if control_key == self._control_keys[0] else None
        return Report(dict(reported.counts), reported.warnings, facts)

    def _records(self, event: Event) -> Iterator[Row]:
        topic, key, value = self._topics.events, event.element_id.encode(), event.to_json()
        if len(key) + len(value) > self._max_record_bytes:
            # Set it aside, or the producer would refuse it again after every restart.
            reason = f"The event for {event.element_id[:200]} has {len(value):,} bytes, too many for Kafka."
            self._tally.warn("oversized_events", "", reason)
            yield Row(self._topics.dead_letters, None, DeadLetter.of("job", topic, value, reason).to_json())
            return
        yield Row(topic, key, value)
        if event.element is None:
            yield Row(topic, key, None)

"""Turns Kafka values into batches of messages, for the operator that is keyed by element."""

import time
from collections.abc import Iterable
from typing import Any

from pyflink.common import Row
from pyflink.datastream import ProcessFunction

from flink_jobs.messages import Batch, EvidenceArrived, Rejected, Retraction, flatten
from flink_jobs.metrics import MeteredTally
from flink_jobs.routing import Router
from flink_jobs.state import check_storable
from kgraph_platform.durations import NS_PER_MS
from kgraph_platform.engines.streaming.records import DeadLetter, Declaration
from kgraph_platform.engines.streaming.seeds import parse_with_seeds
from kgraph_platform.flink.spec import JobSpec
from kgraph_platform.lifecycle.intake import Intake
from kgraph_platform.registry.definitions import Registry

# Control messages go out at most this often, since each wakes a thread that wants the interpreter lock.
_QUIET_NS = 200 * NS_PER_MS


class _Reader(ProcessFunction):  # type: ignore[misc]
    def __init__(self, spec: JobSpec) -> None:
        self._spec = spec

    def open(self, runtime_context: Any) -> None:
        self._tally = MeteredTally(runtime_context)
        self._router = Router(runtime_context)

    def process_element(self, value: bytes, ctx: Any) -> Iterable[Row]:
        """Pass everything on at once, so that a checkpoint finds nothing waiting in Python."""
        messages = self._read(value)
        return (Row(key, batch) for key, batch in self._router.batches(messages)) if messages else ()

    def _read(self, value: bytes) -> Batch:
        raise NotImplementedError

    def _reject(self, topic: str, value: bytes, error: Exception) -> Batch:
        self._tally.warn(
            "unreadable_messages", topic, f"A record of {topic} went to the dead letters: {error}"
        )
        key, dead_letter = self._router.control_keys[0], DeadLetter.of("job", topic, value, error)
        return [(key, Rejected(dead_letter.to_json())), (key, self._tally.report())]


class EvidenceReader(_Reader):
    def open(self, runtime_context: Any) -> None:
        super().open(runtime_context)
        self._intake = Intake(Registry.from_json(self._spec.registry_json), self._spec.policy, self._tally)
        self._last_control_ns = 0

    def _read(self, value: bytes) -> Batch:
        now_ns = time.time_ns()
        try:
            sightings, watermark_ns = self._intake.accept(value, now_ns)
        except Exception as error:
            # Catch everything, or the record would fail the job again after every restart.
            return self._reject(self._spec.topics.evidence, value, error)
        if not sightings and 0 <= now_ns - self._last_control_ns < _QUIET_NS:
            return []
        messages: Batch = [(sighting.contribution.element.id, flatten(sighting)) for sighting in sightings]
        # These follow the sightings through the same channels, so no subtask gets the watermark too early.
        if watermark_ns is not None:
            self._last_control_ns = now_ns
            messages += [(key, EvidenceArrived(watermark_ns)) for key in self._router.control_keys]
        messages.append((self._router.control_keys[0], self._tally.report()))
        return messages


class DeclarationReader(_Reader):
    def _read(self, value: bytes) -> Batch:
        try:
            declaration = parse_with_seeds(value) if self._spec.is_restoring else Declaration.parse(value)
            if stated := declaration.sighting:
                check_storable(stated)
        except Exception as error:
            return self._reject(self._spec.topics.declarations, value, error)
        return [(declaration.element_id, flatten(stated) if stated else Retraction(declaration.source))]

"""Turns Kafka values into rows of a key and a message, for the operator that is keyed by element."""

import time
from collections.abc import Iterator, Sequence
from typing import Any

from pyflink.common import Row
from pyflink.datastream import ProcessFunction

from flink_jobs.messages import EvidenceArrived, Rejected, Retraction, flatten
from flink_jobs.metrics import MeteredTally
from flink_jobs.state import check_storable
from kgraph_platform.durations import NS_PER_MS
from kgraph_platform.engines.streaming.records import DeadLetter, Declaration
from kgraph_platform.engines.streaming.seeds import parse_with_seeds
from kgraph_platform.flink.spec import JobSpec
from kgraph_platform.lifecycle.intake import Intake
from kgraph_platform.registry.definitions import Registry

# Control rows are sent at most this often, since each wakes a thread that competes for the interpreter lock.
_QUIET_NS = 200 * NS_PER_MS


class _Reader(ProcessFunction):  # type: ignore[misc]
    def __init__(self, spec: JobSpec, control_keys: Sequence[str]) -> None:
        self._spec = spec
        self._control_keys = control_keys

    def open(self, runtime_context: Any) -> None:
        self._tally = MeteredTally(runtime_context)

    def _reject(self, topic: str, value: bytes, error: Exception) -> Iterator[Row]:
        self._tally.warn(
            "unreadable_messages", topic, f"A record of {topic} went to the dead letters: {error}"
        )
        yield Row(self._control_keys[0], Rejected(DeadLetter.of("job", topic, value, error).to_json()))
        yield Row(self._control_keys[0], self._tally.report())


class EvidenceReader(_Reader):
    def open(self, runtime_context: Any) -> None:
        super().open(runtime_context)
        self._intake = Intake(Registry.from_json(self._spec.registry_json), self._spec.policy, self._tally)
        self._last_control_ns = 0

    def process_element(self, value: bytes, ctx: Any) -> Iterator[Row]:
        now_ns = time.time_ns()
        try:
            sightings, watermark_ns = self._intake.accept(value, now_ns)
        except Exception as error:
            # Catch everything, or the record would fail the job again after every restart.
            yield from self._reject(self._spec.topics.evidence, value, error)
            return
        if not sightings and 0 <= now_ns - self._last_control_ns < _QUIET_NS:
            return
        for sighting in sightings:
            yield Row(sighting.contribution.element.id, flatten(sighting))
        # These follow the sightings through the same channels, so no subtask gets the watermark too early.
        if watermark_ns is not None:
            self._last_control_ns = now_ns
            for key in self._control_keys:
                yield Row(key, EvidenceArrived(watermark_ns))
        yield Row(self._control_keys[0], self._tally.report())


class DeclarationReader(_Reader):
    def process_element(self, value: bytes, ctx: Any) -> Iterator[Row]:
        try:
            declaration = parse_with_seeds(value) if self._spec.is_restoring else Declaration.parse(value)
            if stated := declaration.sighting:
                check_storable(stated)
        except Exception as error:
            yield from self._reject(self._spec.topics.declarations, value, error)
        else:
            yield Row(declaration.element_id, flatten(stated) if stated else Retraction(declaration.source))

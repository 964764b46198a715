"""Checks the newest records of the evidence and dead-letter topics."""

from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from google.protobuf.message import DecodeError
from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData

from kgraph_platform.durations import format_duration
from kgraph_platform.engines.profile import open_store
from kgraph_platform.engines.streaming.records import DeadLetter
from kgraph_platform.errors import KgraphError
from kgraph_platform.kafka.settings import KafkaSettings
from kgraph_platform.operations.faulty_settings import dagster_options
from kgraph_platform.operations.verdict import Verdict, cannot_tell
from kgraph_platform.questions.health import health
from kgraph_platform.registry.dimensions import STAMP, dimensions_hash
from kgraph_platform.registry.resolve import load_registry
from kgraph_platform.settings import Settings
from kgraph_platform.store.base import now_ms

_SAMPLE = 20
# Ignore older records, since a producer may not have written to some partition for a long time.
_RECENT_MS = 60_000
_SHOWN_REASONS = 5


class _Record(NamedTuple):
    at_ms: int
    value: bytes


def ensure_topics(settings: Settings) -> list[str]:
    """Create the missing topics, and return their names. A wrong config is left for the check to report."""
    from kgraph_platform.kafka.admin import KafkaAdmin

    with KafkaAdmin(KafkaSettings.of(settings)) as admin:
        before = admin.existing_topics()
        try:
            admin.ensure_topics()
        except KgraphError:
            if not admin.existing_topics().issuperset(admin.kafka.topics):
                raise
        return [topic for topic in admin.kafka.topics if topic not in before]


def evidence_has_current_dimensions(settings: Settings) -> Verdict:
    kafka, current = KafkaSettings.of(settings), dimensions_hash(load_registry(settings.registry))
    records = _newest(kafka, kafka.topics.evidence)
    if not records:
        return cannot_tell("Kafka holds no evidence.")
    since_ms = max(record.at_ms for record in records) - _RECENT_MS
    stamps = {stamp for record in records if record.at_ms >= since_ms for stamp in _stamps(record.value)}
    facts = {"current": current, "seen": sorted(stamps)}
    if stamps - {current}:
        detail = "A Collector runs the config of another registry, so the graph may lack elements."
        return Verdict("warning", detail, facts, current)
    if stamps:
        return Verdict("ok", "The Collector runs the current config.", facts, current)
    with open_store(settings) as store:
        if health(store, now_ms())["stages"].get("receiver", {}).get("running"):
            return Verdict("ok", "No Collector is seen, and the built-in receiver follows the registry.")
    return cannot_tell("the evidence does not come from a config that kgraph generated.")


def no_dead_letters_are_new(settings: Settings) -> Verdict:
    kafka, window = KafkaSettings.of(settings), dagster_options(settings).dead_letter_window
    since_ms = now_ms() - window * 1000
    new = [record for record in _newest(kafka, kafka.topics.dead_letters) if record.at_ms >= since_ms]
    if not new:
        return Verdict("ok", f"No record was unreadable in the last {format_duration(window)}.")
    reasons = [
        reason for reason, _ in Counter(_reason(record.value) for record in new).most_common(_SHOWN_REASONS)
    ]
    count = f"{'at least ' * (len(new) >= _SAMPLE)}{len(new)}"
    detail = f"Unreadable records in the last {format_duration(window)}: {count}. {reasons[0]}"
    return Verdict("failed", detail, {"topic": kafka.topics.dead_letters, "reasons": reasons})


def _newest(kafka: KafkaSettings, topic: str) -> list[_Record]:
    from kgraph_platform.kafka.admin import KafkaAdmin
    from kgraph_platform.kafka.clients import Reader

    with KafkaAdmin(kafka) as admin:
        starts, ends = admin.start_offsets([topic]), admin.end_offsets([topic])
    offsets = {
        partition: max(starts[partition], end - _SAMPLE)
        for partition, end in ends.items()
        if end > starts[partition]
    }
    records: list[_Record] = []
    # The reader commits nothing. It uses the indexer's group only because Kafka's ACLs allow that name.
    with Reader(kafka, kafka.indexer_group) as reader:
        reader.start_at(offsets)
        for message in reader.read_to_end():
            records.append(_Record(message.timestamp()[1], message.value() or b""))
            # Stop at the sample's size, since the reader may never reach the end of a busy topic.
            if len(records) >= _SAMPLE * len(offsets):
                break
    return records


def _stamps(message: bytes) -> set[str]:
    with suppress(DecodeError):
        return {
            attribute.value.string_value
            for resource in MetricsData.FromString(message).resource_metrics
            for metrics in resource.scope_metrics
            for attribute in metrics.scope.attributes
            if attribute.key == STAMP
        }
    return set()


def _reason(value: bytes) -> str:
    try:
        letter = DeadLetter.parse(value)
    except KgraphError as error:
        return str(error)
    return f"From {letter.topic}, by the {letter.stage}: {letter.reason}"

"""Waits until the records in the topics have reached the store."""

import logging
import time
from collections.abc import Callable

from kgraph_platform.durations import format_duration
from kgraph_platform.engines.streaming.position import INDEXER, Position, records_behind
from kgraph_platform.errors import KgraphError
from kgraph_platform.kafka.admin import KafkaAdmin
from kgraph_platform.kafka.clients import Writer
from kgraph_platform.store.base import STATUS_RECORDS, GraphStore
from kgraph_platform.store.lease import holder_of

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.15
_LOG_EVERY_SECONDS = 15
_RESTART_SECONDS = 10


class StalledError(KgraphError):
    """The job or the indexer makes no progress. What was written stays in the topics."""


def wait_for_job(admin: KafkaAdmin, writer: Writer) -> None:
    """Wait for the job's offsets. It commits them with a checkpoint, after it has written the events."""
    kafka = admin.kafka
    ends = admin.end_offsets([kafka.topics.declarations])

    def behind() -> int:
        if left := records_behind(admin.committed(kafka.job_group, ends), ends):
            # Flink commits only between polls, and an idle poll lasts 10 s. The job drops this tombstone.
            writer.write(kafka.topics.declarations, [("wake", None)])
        return left

    _wait(
        "The Flink job",
        behind,
        lambda stalled_seconds: (
            f"has completed no checkpoint with them for {format_duration(stalled_seconds)}"
            if stalled_seconds > kafka.publish_timeout
            else None
        ),
    )


def wait_for_indexer(admin: KafkaAdmin, store: GraphStore) -> None:
    kafka = admin.kafka
    topics = [kafka.topics.events, kafka.topics.records]
    ends, topic_ids = admin.end_offsets(topics), {topic: admin.topic_id(topic) for topic in topics}

    def behind() -> int:
        position = Position.read(store)
        return records_behind(position.offsets if position.topic_ids == topic_ids else {}, ends)

    def fault(stalled_seconds: float) -> str | None:
        if stalled_seconds > min(_RESTART_SECONDS, kafka.publish_timeout) and not holder_of(store, INDEXER):
            return "is not running"
        if stalled_seconds <= kafka.publish_timeout:
            return None
        problem = (store.record(STATUS_RECORDS, INDEXER) or {}).get("problem")
        return f"has stored none for {format_duration(stalled_seconds)}" + (
            f" ({problem})" if problem else ""
        )

    _wait("The indexer", behind, fault)


def _wait(stage: str, behind: Callable[[], int], fault: Callable[[float], str | None]) -> None:
    """Wait until nothing is left. A long backlog is no fault for as long as it shrinks."""
    fewest = None
    moved = logged = time.monotonic()
    while left := behind():
        now = time.monotonic()
        if fewest is None or left < fewest:
            fewest, moved = left, now
        if reason := fault(now - moved):
            raise StalledError(
                f"{stage} is {left:,} records behind and {reason}. They stay in Kafka, and reach the graph "
                "when it runs again. See `kgraph status`."
            )
        if now - logged > _LOG_EVERY_SECONDS:
            logger.warning(f"{stage} has {left:,} records to go.")
            logged = now
        time.sleep(_POLL_SECONDS)

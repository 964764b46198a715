"""Copies the topics to the store, from the store's position on. Only the lease's holder may use this."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from kgraph_platform.durations import format_duration
from kgraph_platform.engines.streaming.position import INDEXER, Position, records_behind
from kgraph_platform.indexer.batch import Batch
from kgraph_platform.kafka.admin import KafkaAdmin
from kgraph_platform.kafka.clients import Reader, Writer
from kgraph_platform.model.tally import Tally
from kgraph_platform.store.base import SOURCE_RECORDS, GraphStore, StoreUnavailableError, now_ms
from kgraph_platform.store.status import ContinuingRecords

REBUILD_REQUEST = "rebuild"

_TOPIC_CHECK_SECONDS = 5
_IDLE_WRITE_MS = 60_000
_MAX_HELD_ELEMENTS = 200_000
# Reading in short turns releases the interpreter lock often, so that the write seldom waits for it.
_RECORDS_PER_TURN = 100
_TURN_SECONDS = 0.01


def empty_for_rebuild(store: GraphStore) -> None:
    """Empty the store for a rebuild. The request is removed last, so that an interrupted one is repeated."""
    with store.writing():
        Position().write(store)
        store.reset()
        for name in store.records(SOURCE_RECORDS):
            store.put_record(SOURCE_RECORDS, name, None)
        store.put_record(INDEXER, REBUILD_REQUEST, None)


class Projection:
    def __init__(self, store: GraphStore, admin: KafkaAdmin, tally: Tally, batch_size: int) -> None:
        kafka = admin.kafka
        self._batch_size = batch_size
        self._store = store
        self._admin = admin
        self._tally = tally
        self._topics = kafka.topics
        self.position = self._stored = Position.read(store)
        self._batch = Batch(self._topics, tally)
        self._reader = Reader(kafka, kafka.indexer_group)
        self._writer = Writer(kafka)
        self._write_thread = ThreadPoolExecutor(1, thread_name_prefix="store")
        self._next_topic_check = 0.0

    @property
    def is_caught_up(self) -> bool:
        return bool(self._reader.offsets) and self._reader.is_at_end and not self._batch.fresh_records

    def is_out_of_step(self) -> bool:
        """Return whether the store was lost, restored or written by another process since the last write."""
        return Position.read(self._store) != self._stored

    def read(self, seconds: float) -> None:
        """Read more records. A batch that failed keeps growing, since a later delete may unblock it."""
        if time.monotonic() >= self._next_topic_check:
            self._check_topics()
            self._next_topic_check = time.monotonic() + _TOPIC_CHECK_SECONDS
        if self._room and len(self._batch.events) < _MAX_HELD_ELEMENTS:
            self._take(self._room, 0 if self._batch.fresh_records else seconds)

    @property
    def _room(self) -> int:
        return self._batch_size - self._batch.fresh_records

    def _take(self, limit: int, seconds: float) -> None:
        self._batch.add(self._reader.read(limit, seconds))
        self.position = replace(self.position, offsets=dict(self._reader.offsets))
        if self._reader.is_at_end:
            self.position = replace(self.position, caught_up_at_unix_ms=now_ms())

    def store(self) -> None:
        """Write the dead letters, then the store, and only then the offsets. Read any backlog meanwhile."""
        batch, position = self._batch, self.position
        idle_ms = position.caught_up_at_unix_ms - self._stored.caught_up_at_unix_ms
        if idle_ms < _IDLE_WRITE_MS and position == replace(
            self._stored, caught_up_at_unix_ms=position.caught_up_at_unix_ms
        ):
            return
        self._writer.write(
            self._topics.dead_letters, [(None, letter.to_json()) for letter in batch.dead_letters]
        )
        batch.dead_letters.clear()
        self._batch = Batch(self._topics, self._tally)
        writing = self._write_thread.submit(self._write, batch, position)
        try:
            may_grow = len(batch.events) < _MAX_HELD_ELEMENTS
            while may_grow and self._room and not self._reader.is_at_end and not writing.done():
                self._take(min(self._room, _RECORDS_PER_TURN), _TURN_SECONDS)
        finally:
            if writing.exception():
                self._batch.add_unstored(batch)
            self._tally.counts["changes"] += writing.result()
            self._stored = position
        self._reader.commit(position.offsets)

    def _write(self, batch: Batch, position: Position) -> int:
        store = self._store
        with store.writing():
            changed = store.apply(batch.events.values()) if batch.events else 0
            for update in batch.updates.values():
                ContinuingRecords(store).put_record(update.kind, update.name, update.record)
            if not position.write_if_at(self._stored, store):
                raise StoreUnavailableError("The store was reset or restored during a batch.")
        return changed

    def _check_topics(self) -> None:
        """Detect new partitions, a topic that was recreated, and deletes that can no longer be read."""
        admin, position = self._admin, self.position
        topics = [self._topics.events, self._topics.records]
        topic_ids = {topic: admin.topic_id(topic) for topic in topics}
        ends = admin.end_offsets(topics)
        offsets = {partition: position.offsets.get(partition, 0) for partition in ends}
        replaced = {topic for topic in topics if position.topic_ids.get(topic) != topic_ids[topic]}
        replaced |= {topic for (topic, number), end in ends.items() if offsets[topic, number] > end}
        offsets |= {partition: 0 for partition in ends if partition[0] in replaced}
        gap = position.gap
        if not position.topic_ids:
            position = replace(position, caught_up_at_unix_ms=now_ms())
        elif self._topics.events in replaced:
            gap = f"The topic {self._topics.events} is no longer the one that filled the store."
        elif records_behind(
            offsets, {partition: end for partition, end in ends.items() if partition[0] == topics[0]}
        ):
            gap = gap or self._lapsed_tombstones()
        self.position = replace(position, offsets=offsets, topic_ids=topic_ids, gap=gap)
        if replaced or offsets != self._reader.offsets:
            self._reader.close()
            self._reader = Reader(admin.kafka, admin.kafka.indexer_group)
            self._reader.start_at(offsets)
        elif self._stored.offsets:
            # Commits are asynchronous, so one may have been lost.
            self._reader.commit(self._stored.offsets)

    def _lapsed_tombstones(self) -> str | None:
        away_ms = now_ms() - self.position.caught_up_at_unix_ms
        kept_ms = int(self._admin.topic_setting(self._topics.events, "delete.retention.ms"))
        if away_ms <= kept_ms:
            return None
        return (
            f"The indexer was behind for {format_duration(away_ms / 1000)}, "
            f"and Kafka keeps deletes for only {format_duration(kept_ms / 1000)}."
        )

    def close(self) -> None:
        self._write_thread.shutdown()
        self._reader.close()

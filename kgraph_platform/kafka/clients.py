"""Kafka's clients as kgraph uses them, with failures that say what to do."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, Producer, TopicPartition

from kgraph_platform.closing import Closing
from kgraph_platform.errors import KgraphError
from kgraph_platform.kafka.settings import KafkaSettings
from kgraph_platform.store.base import StoreUnavailableError

# Silence librdkafka, which logs each failed connection. The errors raised here give the cause.
_client_log = logging.getLogger("librdkafka")
_client_log.setLevel(logging.CRITICAL + 1)

Offsets = dict[tuple[str, int], int]
"""The keys are topic and partition."""

_CHECK_RIGHTS = "Check the account's ACLs against docs/store.md."
_CHECK_LIMITS = "Check kafka.max_message_size and kafka.replication_factor against the broker's limits."
_ADVICE = {
    KafkaError.TOPIC_AUTHORIZATION_FAILED: _CHECK_RIGHTS,
    KafkaError.GROUP_AUTHORIZATION_FAILED: _CHECK_RIGHTS,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED: _CHECK_RIGHTS,
    KafkaError.POLICY_VIOLATION: _CHECK_LIMITS,
    KafkaError.INVALID_CONFIG: _CHECK_LIMITS,
    KafkaError.INVALID_REPLICATION_FACTOR: _CHECK_LIMITS,
}


class KafkaUnavailableError(StoreUnavailableError):
    """Kafka is down or refuses. The same call may succeed later."""


class RecordTooLargeError(KgraphError):
    pass


class Client(Closing):
    def __init__(self, kafka: KafkaSettings) -> None:
        self.kafka = kafka
        self._connection_fault: str | None = None

    def _config(self, **own: Any) -> dict[str, Any]:
        return {
            **self.kafka.client_config(),
            "client.id": "kgraph",
            "logger": _client_log,
            "error_cb": self._note_fault,
            "reconnect.backoff.max.ms": 1_000,
            **{key.replace("_", "."): value for key, value in own.items()},
        }

    def _note_fault(self, error: KafkaError) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            self._connection_fault = error.str()

    def _serve_callbacks(self) -> None:
        """Poll the client, since a refused password or certificate is reported only to a callback."""

    def _explain(self, error: KafkaError) -> KgraphError:
        if error.code() == KafkaError.MSG_SIZE_TOO_LARGE:
            return RecordTooLargeError(
                f"A record is larger than Kafka at {self.kafka.servers} accepts. "
                f"kafka.max_message_size is {self.kafka.max_message_size:,} bytes."
            )
        self._serve_callbacks()
        # Negative codes are the client's own, and only say that it gave up.
        cause = (self._connection_fault if error.code() < 0 else None) or error.str()
        advice = "Start it with `kgraph up`." if self.kafka.is_local else "Check the [kafka] settings."
        advice = _ADVICE.get(error.code(), advice)
        return KafkaUnavailableError(f"Kafka at {self.kafka.servers}: {cause.rstrip('.')}. {advice}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except KafkaException as error:
            raise self._explain(error.args[0]) from error

    def close(self) -> None:
        pass


class Writer(Client):
    def __init__(self, kafka: KafkaSettings) -> None:
        super().__init__(kafka)
        self._failure: KafkaError | None = None
        self._producer = self._connect()

    def _connect(self) -> Producer:
        with self._explained():
            return Producer(
                self._config(
                    enable_idempotence=True,
                    compression_type="lz4",
                    # Use Java's partitioner, so that a key has one partition whoever writes it.
                    partitioner="murmur2_random",
                    message_max_bytes=int(self.kafka.max_message_size),
                    message_timeout_ms=max(1_000, round(self.kafka.timeout * 1000)),
                    delivery_report_only_error=True,
                )
                | {"on_delivery": self._note_delivery}
            )

    def _note_delivery(self, error: KafkaError | None, _: Message) -> None:
        self._failure = self._failure or error

    def write(self, topic: str, records: Iterable[tuple[str | bytes | None, bytes | None]]) -> None:
        """Write keys and values, in order. They are durable when this returns."""
        self._failure = None
        try:
            for key, value in records:
                try:
                    self._producer.produce(topic, value, key)
                except BufferError:
                    self._flush()
                    self._producer.produce(topic, value, key)
            self._flush()
        except KafkaException as error:
            # Some failures leave an idempotent producer unusable.
            self._producer.purge()
            self._producer = self._connect()
            raise self._explain(error.args[0]) from error

    def _flush(self) -> None:
        self._producer.flush()
        if self._failure is not None:
            raise KafkaException(self._failure)


class Reader(Client):
    """Reads the partitions that it is assigned. It joins no group, and only commits under a group's name."""

    def __init__(self, kafka: KafkaSettings, group: str) -> None:
        super().__init__(kafka)
        with self._explained():
            self._consumer = Consumer(
                self._config(
                    group_id=group,
                    enable_auto_commit=False,
                    enable_partition_eof=True,
                    auto_offset_reset="earliest",
                    fetch_wait_max_ms=100,
                    fetch_queue_backoff_ms=20,
                )
            )
        self.offsets: Offsets = {}
        """Where each partition will be read next."""
        self._unfinished: set[tuple[str, int]] = set()

    @property
    def is_at_end(self) -> bool:
        return not self._unfinished

    def start_at(self, offsets: Offsets) -> None:
        self.offsets, self._unfinished = dict(offsets), set(offsets)
        with self._explained():
            self._consumer.assign(_partitions(offsets))

    def read(self, limit: int, seconds: float) -> list[Message]:
        """Wait for the first record, and then take only the records that have already arrived."""
        with self._explained():
            polled = self._consumer.consume(1, seconds)
            if polled and limit > 1:
                polled += self._consumer.consume(limit - 1, 0.02)
        records = []
        last: dict[tuple[Any, Any], Any] = {}
        for message in polled:
            error = message.error()
            if error is None:
                records.append(message)
            elif error.code() != KafkaError._PARTITION_EOF:
                self._note_fault(error)
                continue
            last[message.topic(), message.partition()] = message
        for partition, message in last.items():
            if message.error() is None:
                self.offsets[partition] = message.offset() + 1
                self._unfinished.add(partition)
            else:
                self.offsets[partition] = message.offset()
                self._unfinished.discard(partition)
        return records

    def read_to_end(self) -> Iterator[Message]:
        silent_seconds = 0
        while not self.is_at_end:
            records = self.read(10_000, 1)
            yield from records
            silent_seconds = 0 if records else silent_seconds + 1
            if silent_seconds > self.kafka.timeout + len(self.offsets):
                raise self._explain(KafkaError(KafkaError._TIMED_OUT))

    def commit(self, offsets: Offsets) -> None:
        """Commit without waiting, since a broker that is down would block the caller."""
        with self._explained():
            self._consumer.commit(offsets=_partitions(offsets), asynchronous=True)

    def close(self) -> None:
        self._consumer.close()


def _partitions(offsets: Offsets) -> list[TopicPartition]:
    return [TopicPartition(topic, partition, offset) for (topic, partition), offset in offsets.items()]

"""A cluster's metadata, by the admin API. It joins no group and reads no record."""

import json
import logging
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, NamedTuple

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient

from kgraph_platform.crawler.connectors.live import kafka_groups
from kgraph_platform.crawler.connectors.tuples import ItemError, TransientError
from kgraph_platform.kafka.settings import KafkaSettings
from kgraph_platform.programs import run_program

# librdkafka logs each failed connection. What matters of that is in the errors raised here.
_client_log = logging.getLogger("librdkafka")
_client_log.setLevel(logging.CRITICAL + 1)

_START_SECONDS = 60
_DENIED = (
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
)


class Layout(NamedTuple):
    partitions: int
    replicas: int


class KafkaCluster:
    """Connects on first use. Safe to share between threads."""

    def __init__(self, settings: Callable[[], KafkaSettings], timeout: float) -> None:
        self._settings = settings
        self._timeout = timeout
        self._lock = threading.RLock()
        self._client: AdminClient | None = None
        self._topics: dict[str, Layout] | None = None
        self._read: dict[str, list[str] | None] = {}
        self._faults: list[KafkaError] = []

    def topics(self) -> dict[str, Layout]:
        with self._lock:
            if self._topics is None:
                admin = self._admin()
                # Unlike `list_topics`, this call can be abandoned as soon as the password is refused.
                self._result(admin.describe_cluster(request_timeout=self._timeout))
                try:
                    listed = admin.list_topics(timeout=self._timeout).topics
                except KafkaException as error:
                    raise self._explained(error.args[0]) from None
                self._topics = {
                    name: Layout(
                        len(topic.partitions),
                        max((len(partition.replicas) for partition in topic.partitions.values()), default=0),
                    )
                    for name, topic in listed.items()
                }
            return self._topics

    def groups(self) -> list[str]:
        listed = self._result(self._admin().list_consumer_groups(request_timeout=self._timeout))
        # Each broker lists its own groups, so one that fails leaves the list short.
        if listed.errors:
            raise self._explained(listed.errors[0])
        return [group.group_id for group in listed.valid]

    def topics_read_by(self, group: str) -> list[str]:
        """Where it has committed offsets, and where its members are assigned now."""
        with self._lock:
            if group not in self._read:
                self._read = self._ask_coordinators(sorted({group, *self.groups()}))
            topics = self._read[group]
        if topics is None:
            raise ItemError("the user may not describe this group", "PERMISSION_DENIED")
        return topics

    def _ask_coordinators(self, groups: list[str]) -> dict[str, list[str] | None]:
        asked = json.dumps([self._settings().client_config(), groups, self._timeout])
        seconds = self._timeout * (1 + len(groups) // kafka_groups.BATCH) + _START_SECONDS
        try:
            done = run_program([sys.executable, "-P", kafka_groups.__file__], seconds, given=asked)
        except subprocess.TimeoutExpired:
            raise TransientError("the groups' coordinators did not answer in time") from None
        if done.returncode:
            raise TransientError(f"the groups could not be read: {done.stdout or 'the broker was lost'}")
        read: dict[str, list[str] | None] = json.loads(done.stdout)
        return read

    def close(self) -> None:
        """The client's threads end with its last reference."""
        self._client = None

    def _admin(self) -> AdminClient:
        with self._lock:
            if self._client is None:
                own: dict[str, Any] = {
                    "client.id": "kgraph",
                    "logger": _client_log,
                    "error_cb": self._faults.append,
                }
                try:
                    self._client = AdminClient(self._settings().client_config() | own)
                except KafkaException as error:
                    raise ItemError(error.args[0].str(), "FAILED_PRECONDITION") from None
            return self._client

    def _result(self, future: "Future[Any]") -> Any:
        while wait([future], 0.2).not_done:
            # A refused password is reported only to the callback.
            self._admin().poll(0)
            for fault in self._faults:
                if fault.code() == KafkaError._AUTHENTICATION:
                    raise ItemError(fault.str(), "UNAUTHENTICATED")
        try:
            return future.result()
        except KafkaException as error:
            raise self._explained(error.args[0]) from None

    def _explained(self, error: KafkaError) -> Exception:
        if error.code() in _DENIED:
            return ItemError(error.str(), "PERMISSION_DENIED")
        # Negative codes are the client's own, and only say that it gave up.
        causes = [fault for fault in self._faults if fault.code() != KafkaError._ALL_BROKERS_DOWN]
        return TransientError((causes[-1] if causes and error.code() < 0 else error).str())

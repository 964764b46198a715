"""Creates and checks the topics, and measures how far their readers are behind."""

from collections.abc import Collection, Mapping
from typing import Any

from confluent_kafka import (
    Consumer,
    KafkaError,
    KafkaException,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewTopic,
    OffsetSpec,
    ResourceType,
)
from tenacity import Retrying, retry_if_exception_type, retry_if_result, stop_after_delay, wait_fixed

from kgraph_platform.errors import KgraphError
from kgraph_platform.kafka.clients import Client, KafkaUnavailableError, Offsets
from kgraph_platform.kafka.settings import KafkaSettings
from kgraph_platform.kafka.topics import (
    MESSAGE_SIZE,
    Fault,
    TopicConfig,
    config_faults,
    topic_configs,
)

_Configs = Mapping[str, TopicConfig]

# Another process may have created a topic a moment ago, and be about to correct its config.
_SETTLING_SECONDS = 2


class KafkaAdmin(Client):
    def __init__(self, kafka: KafkaSettings) -> None:
        super().__init__(kafka)
        self._timeout = kafka.timeout
        self._members: dict[str, Consumer] = {}
        with self._explained():
            self._admin = AdminClient(self._config())

    def _serve_callbacks(self) -> None:
        self._admin.poll(0)

    def close(self) -> None:
        self._members.clear()

    def existing_topics(self) -> set[str]:
        with self._explained():
            return set(self._admin.list_topics(timeout=self._timeout).topics)

    def is_up(self, seconds: float = 1) -> bool:
        try:
            with self._explained():
                return bool(self._admin.list_topics(timeout=seconds).brokers)
        except KafkaUnavailableError:
            return False

    def ensure_topics(self) -> list[str]:
        """Create the missing topics, and return their names. Refuse topics that would lose data."""
        return self._ensure(self._partitions(self.kafka.topics), topic_configs(self.kafka))

    def _partitions(self, topics: Collection[str]) -> dict[str, int]:
        shared = (self.kafka.topics.evidence, self.kafka.topics.events)
        return {name: self.kafka.partitions if name in shared else 1 for name in topics}

    def _ensure(self, partitions: Mapping[str, int], configs: _Configs) -> list[str]:
        existing = self.existing_topics()
        missing = {name: count for name, count in partitions.items() if name not in existing}
        if missing:
            self._create(missing, configs)
        if self.kafka.is_local:
            # The local broker comes without Kafka's tools, so apply a changed message size here.
            faults = self._faults(partitions, configs)
            self._correct([fault for fault in faults if fault.key == MESSAGE_SIZE], configs)
        if faults := self._persistent_faults(partitions, configs, _SETTLING_SECONDS):
            raise KgraphError("\n".join(map(str, faults)))
        return list(missing)

    def _create(self, partitions: Mapping[str, int], configs: _Configs) -> None:
        created = self._request_topics(partitions, configs)
        # A new topic takes a moment to get its leader.
        self._retrying()(self.end_offsets, list(partitions))
        # The broker's defaults fill in what the request left out, and may not suit kgraph.
        self._correct(self._faults(created, configs), configs)

    def _request_topics(
        self, partitions: Mapping[str, int], configs: _Configs, *, only_validate: bool = False
    ) -> list[str]:
        """Request the topics, and return the names of those that did not exist."""
        topics = [
            NewTopic(
                name,
                num_partitions=count,
                replication_factor=self.kafka.replication_factor or -1,
                config={key: str(value) for key, value in configs[name].items()},
            )
            for name, count in partitions.items()
        ]
        asked = self._admin.create_topics(topics, request_timeout=self._timeout, validate_only=only_validate)
        self._finish(asked, unless=KafkaError.TOPIC_ALREADY_EXISTS)
        return [name for name, future in asked.items() if not future.exception()]

    def _correct(self, faults: list[Fault], configs: _Configs) -> None:
        for fault in faults:
            entry = ConfigEntry(fault.key, str(fault.wanted), incremental_operation=AlterConfigOpType.SET)
            resource = ConfigResource(ResourceType.TOPIC, fault.topic, incremental_configs=[entry])
            try:
                self._finish(self._admin.incremental_alter_configs([resource], request_timeout=self._timeout))
            except KafkaUnavailableError as error:
                raise KgraphError(
                    "\n".join([*map(str, faults), f"kgraph could not do so. {error}"])
                ) from error
        # The controller confirms a change before the brokers show it.
        self._persistent_faults({fault.topic for fault in faults}, configs, self._timeout)

    def topic_faults(self) -> list[str]:
        """Return one sentence for each missing topic, and for each config that kgraph cannot work with."""
        existing, topics = self.existing_topics(), self.kafka.topics
        faults = self._faults([name for name in topics if name in existing], topic_configs(self.kafka))
        return [
            f"The topic {name} does not exist. `kgraph up` creates it."
            for name in topics
            if name not in existing
        ] + list(map(str, faults))

    def _persistent_faults(self, topics: Collection[str], configs: _Configs, seconds: float) -> list[Fault]:
        settling = Retrying(
            retry=retry_if_result(bool),
            stop=stop_after_delay(seconds),
            wait=wait_fixed(0.2),
            retry_error_callback=lambda _: self._faults(topics, configs),
        )
        return settling(self._faults, topics, configs)

    def _faults(self, topics: Collection[str], configs: _Configs) -> list[Fault]:
        faults: list[Fault] = []
        for name in topics:
            # A broker may not have heard of a new topic yet.
            for attempt in self._retrying():
                with attempt:
                    found, partitions = self._topic_config(name), self._describe([name])[name].partitions
            replicas = min(len(partition.replicas) for partition in partitions)
            faults += config_faults(name, configs[name], found, replicas)
        return faults

    def topic_setting(self, topic: str, name: str) -> str:
        return self._topic_config(topic)[name]

    def _topic_config(self, topic: str) -> dict[str, str]:
        resource = ConfigResource(ResourceType.TOPIC, topic)
        with self._explained():
            described = self._admin.describe_configs([resource], request_timeout=self._timeout)
            entries = described[resource].result()
        return {key: entry.value for key, entry in entries.items() if entry.value is not None}

    def topic_id(self, topic: str) -> str:
        """Return the topic's id, which changes when the topic is recreated."""
        return str(self._describe([topic])[topic].topic_id)

    def _describe(self, topics: Collection[str]) -> dict[str, Any]:
        with self._explained():
            asked = self._admin.describe_topics(TopicCollection(list(topics)), request_timeout=self._timeout)
            for topic, future in asked.items():
                error = future.exception()
                if error and error.args[0].code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
                    raise KafkaUnavailableError(
                        f"Kafka at {self.kafka.servers} has no topic {topic}. `kgraph up` creates it."
                    )
            return {topic: future.result() for topic, future in asked.items()}

    def start_offsets(self, topics: Collection[str]) -> Offsets:
        return self._offsets(topics, OffsetSpec.earliest())  # type: ignore[no-untyped-call]

    def end_offsets(self, topics: Collection[str]) -> Offsets:
        return self._offsets(topics, OffsetSpec.latest())  # type: ignore[no-untyped-call]

    def _offsets(self, topics: Collection[str], which: Any) -> Offsets:
        wanted = {
            TopicPartition(topic, partition.id): which
            for topic, described in self._describe(topics).items()
            for partition in described.partitions
        }
        # A broker that has just started answers before it leads its partitions.
        for attempt in self._retrying():
            with attempt, self._explained():
                listed = self._admin.list_offsets(wanted, request_timeout=self._timeout)
                offsets = {(asked.topic, asked.partition): at.result().offset for asked, at in listed.items()}
        return offsets

    def committed(self, group: str, partitions: Collection[tuple[str, int]]) -> Offsets:
        """Read the offsets through a consumer.

        The admin call aborts the process if the broker dies meanwhile.
        """
        if group not in self._members:
            self._members[group] = Consumer(self._config(group_id=group, enable_auto_commit=False))
        for attempt in self._retrying():
            with attempt, self._explained():
                asked = [TopicPartition(*partition) for partition in partitions]
                found = self._members[group].committed(asked, self._timeout)
        return {
            (partition.topic, partition.partition): partition.offset
            for partition in found
            if partition.offset >= 0
        }

    def lag(self, group: str, topics: Collection[str]) -> dict[str, int]:
        """Return, by topic, how many records the group has not committed."""
        starts, lag = self.start_offsets(topics), dict.fromkeys(topics, 0)
        committed = self.committed(group, starts)
        for partition, end in self.end_offsets(topics).items():
            lag[partition[0]] += max(0, end - max(committed.get(partition, 0), starts.get(partition, 0)))
        return lag

    def job_lag(self) -> dict[str, int]:
        """Return the job's lag. The job commits at each checkpoint, so it rises and falls between them."""
        topics = self.kafka.topics
        return self.lag(self.kafka.job_group, [topics.evidence, topics.declarations])

    def indexer_lag(self) -> int:
        return sum(self.lag(self.kafka.indexer_group, [self.kafka.topics.events]).values())

    def reset_events(self) -> None:
        """Empty the events topic, and forget what the job has read. The job must be stopped."""
        # The group's coordinator may still be loading.
        self._retrying()(self._delete_group, self.kafka.job_group)
        self.recreate([self.kafka.topics.events])

    def _delete_group(self, group: str) -> None:
        deleted = self._admin.delete_consumer_groups([group], request_timeout=self._timeout)
        self._finish(deleted, unless=KafkaError.GROUP_ID_NOT_FOUND)

    def recreate(self, topics: list[str]) -> None:
        # Validate first, so that an account that may delete topics but not create them fails before deleting.
        self._request_topics(self._partitions(topics), topic_configs(self.kafka), only_validate=True)
        old = self._identities(topics)
        deleted = self._admin.delete_topics(topics, request_timeout=self._timeout)
        self._finish(deleted, unless=KafkaError.UNKNOWN_TOPIC_OR_PART)
        # The controller confirms a deletion before the brokers show it.
        for attempt in self._retrying():
            with attempt:
                if lingering := sorted(name for name, _ in old & self._identities(topics)):
                    raise KafkaUnavailableError(
                        f"Kafka at {self.kafka.servers} is still deleting {', '.join(lingering)}. Try again."
                    )
        self._retrying()(self._create, self._partitions(topics), topic_configs(self.kafka))
        self.ensure_topics()

    def _identities(self, topics: Collection[str]) -> set[tuple[str, str]]:
        return {(name, self.topic_id(name)) for name in self.existing_topics().intersection(topics)}

    def _finish(self, futures: dict[Any, Any], unless: int | None = None) -> None:
        with self._explained():
            for future in futures.values():
                error = future.exception()
                if isinstance(error, KafkaException) and error.args[0].code() != unless:
                    raise error

    def _retrying(self) -> Retrying:
        return Retrying(
            retry=retry_if_exception_type(KafkaUnavailableError),
            stop=stop_after_delay(self._timeout),
            wait=wait_fixed(0.1),
            reraise=True,
        )

"""The configs of new topics, and the checks of the configs that kgraph relies on in any topic."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from kgraph_platform.kafka.settings import KafkaSettings

TopicConfig = dict[str, object]

DAY_MS = 86_400_000
MESSAGE_SIZE = "max.message.bytes"

_SHORTEST_SEGMENT_MS = 10_000
_POLICY = "cleanup.policy"
_TIMESTAMP_TYPE = "message.timestamp.type"
_IN_SYNC = "min.insync.replicas"
_UNCLEAN_ELECTION = "unclean.leader.election.enable"


class Fault(NamedTuple):
    topic: str
    key: str
    found: str
    wanted: object
    harm: str

    def __str__(self) -> str:
        other_remedy = ", or lower kafka.max_message_size" if self.key == MESSAGE_SIZE else ""
        return (
            f"The topic {self.topic} has {self.key}={self.found}, so it would {self.harm}. "
            f"Set it to {self.wanted}{other_remedy}."
        )


def base_config(kafka: KafkaSettings) -> TopicConfig:
    """Return what every topic gets. The broker's default replication factor is not known yet."""
    config: TopicConfig = {MESSAGE_SIZE: int(kafka.max_message_size)}
    if kafka.replication_factor:
        config[_IN_SYNC] = _in_sync_replicas(kafka.replication_factor)
    return config


def topic_configs(kafka: KafkaSettings) -> dict[str, TopicConfig]:
    # Use the broker's times, or Kafka would refuse a writer whose clock is an hour ahead.
    base = base_config(kafka) | {_TIMESTAMP_TYPE: "LogAppendTime"}
    compacted = {
        _POLICY: "compact",
        "delete.retention.ms": round(kafka.tombstone_retention * 1000),
        "segment.ms": _segment_ms(kafka.tombstone_retention, DAY_MS),
        "segment.bytes": 128 * 2**20,
    }
    evidence = {
        _POLICY: "delete",
        "retention.ms": round(kafka.evidence_retention * 1000),
        "segment.ms": _segment_ms(kafka.evidence_retention, DAY_MS // 24),
    }
    topics = kafka.topics
    return {
        topics.evidence: base | evidence,
        topics.declarations: base | compacted,
        topics.events: base | compacted,
        topics.records: base | compacted,
        topics.dead_letters: base | {_POLICY: "delete", "retention.ms": 14 * DAY_MS},
    }


def _segment_ms(retention: float, longest_ms: int) -> int:
    """Keep segments short beside the retention, since the open one is neither compacted nor deleted."""
    return max(_SHORTEST_SEGMENT_MS, min(longest_ms, round(retention * 1000 / 4)))


def _in_sync_replicas(replicas: int) -> int:
    """Require half of the replicas, rounded up, so that writes go on while a broker restarts."""
    return (replicas + 1) // 2


def config_faults(
    topic: str, wanted: TopicConfig, found: Mapping[str, str], replicas: int
) -> Iterator[Fault]:
    """Check all but retention and segments, which are the operator's. A hosted broker may omit some keys."""
    exact = {
        _POLICY: "lose parts of the graph"
        if wanted[_POLICY] == "compact"
        else "drop records that share a key, and refuse those without one",
        _TIMESTAMP_TYPE: "take its times from the writers' clocks, which may be wrong",
    }
    for key, harm in exact.items():
        if key in wanted and found.get(key, wanted[key]) != wanted[key]:
            yield Fault(topic, key, found[key], wanted[key], harm)

    size = wanted[MESSAGE_SIZE]
    if MESSAGE_SIZE in found and int(found[MESSAGE_SIZE]) < int(str(size)):
        yield Fault(topic, MESSAGE_SIZE, found[MESSAGE_SIZE], size, "refuse large records and stop the job")

    suitable = _in_sync_replicas(replicas)
    in_sync = int(found.get(_IN_SYNC, suitable))
    if in_sync > replicas:
        yield Fault(topic, _IN_SYNC, str(in_sync), suitable, f"wait for more replicas than its {replicas}")
    elif in_sync == 1 < suitable:
        harm = f"confirm a write that only one of its {replicas} replicas holds"
        yield Fault(topic, _IN_SYNC, str(in_sync), suitable, harm)
    if replicas > 1 and found.get(_UNCLEAN_ELECTION) == "true":
        yield Fault(topic, _UNCLEAN_ELECTION, "true", "false", "lose confirmed writes when a leader fails")

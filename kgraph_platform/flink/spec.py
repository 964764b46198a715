"""Everything that distinguishes one deployment of the job from another. The job receives it as data."""

import sys
import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec

import kgraph_platform
from kgraph_platform.flink.settings import MAX_PARALLELISM, FlinkSettings
from kgraph_platform.kafka.settings import FLINK_SHADING, KafkaSettings, Topics
from kgraph_platform.lifecycle.policy import LifecycleSettings, Policy
from kgraph_platform.model.elements import canonical_json
from kgraph_platform.registry.definitions import Registry
from kgraph_platform.settings import Settings

JOB_MODULE = "flink_jobs.lifecycle_job"
SOURCE_ROOT = Path(kgraph_platform.__file__).parents[1]
FINGERPRINT_PREFIX = "kgraph."

# These modules run inside a TaskManager, which never reloads one. A change to them needs a restart.
JOB_SOURCES = (
    "flink_jobs/*.java",
    "flink_jobs/*.py",
    "kgraph_platform/closing.py",
    "kgraph_platform/durations.py",
    "kgraph_platform/errors.py",
    "kgraph_platform/extraction/*.py",
    "kgraph_platform/garbage.py",
    "kgraph_platform/lifecycle/*.py",
    "kgraph_platform/model/*.py",
    "kgraph_platform/registry/cuts.py",
    "kgraph_platform/registry/definitions.py",
    "kgraph_platform/flink/settings.py",
    "kgraph_platform/flink/spec.py",
    "kgraph_platform/kafka/settings.py",
    "kgraph_platform/settings.py",
    "kgraph_platform/store/base.py",
    "kgraph_platform/store/status.py",
    "kgraph_platform/engines/streaming/records.py",
    "kgraph_platform/engines/streaming/seeds.py",
)

# Flink logs a job's arguments and stores its graph, so secrets stay in the environment of its processes.
_SECRET_VARIABLES = {
    "sasl.jaas.config": "KGRAPH_JOB_SECRET_JAAS",
    "ssl.keystore.key": "KGRAPH_JOB_SECRET_KEY",
}
_PROVIDER = f"{FLINK_SHADING}org.apache.kafka.common.config.provider.EnvVarConfigProvider"
_FROM_ENVIRONMENT = {"config.providers": "env", "config.providers.env.class": _PROVIDER}


class JobSpec(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    code_hash: str
    registry_json: str
    policy: Policy
    topics: Topics
    group: str
    kafka_properties: dict[str, str]
    max_message_bytes: int
    max_record_bytes: int
    flink_options: dict[str, str]
    python: str
    is_restoring: bool = False
    """While restoring, the job reads a restore's seeds, and no evidence."""

    @classmethod
    def of(cls, settings: Settings, registry: Registry) -> "JobSpec":
        flink, kafka = settings.section(FlinkSettings), KafkaSettings.of(settings)
        return cls(
            name=job_name(kafka),
            code_hash=code_hash(),
            registry_json=registry.to_json(),
            policy=Policy.of(settings.section(LifecycleSettings), registry),
            topics=kafka.topics,
            group=kafka.job_group,
            kafka_properties=_without_secrets(kafka.java_properties()),
            max_message_bytes=int(kafka.max_message_size),
            max_record_bytes=kafka.max_record_bytes,
            flink_options=_flink_options(flink, state_url(settings)),
            python=sys.executable if flink.is_local else flink.python,
        )

    @property
    def fingerprint(self) -> dict[str, str]:
        """Return a hash of each thing that can change, under the name that a plan shows."""
        return {
            "code": self.code_hash,
            "registry": sha256(self.registry_json.encode()).hexdigest(),
            "lifecycle settings": _hash(self.policy),
            "Kafka settings": _hash([self.topics, self.group, self.kafka_properties, self.max_message_bytes]),
            "Flink settings": _hash([self.flink_options, self.python]),
        }

    @property
    def hash(self) -> str:
        return hash_of(self.fingerprint)

    def to_argument(self) -> str:
        return urlsafe_b64encode(zlib.compress(msgspec.json.encode(self))).decode()

    @classmethod
    def from_argument(cls, argument: str) -> "JobSpec":
        return msgspec.json.decode(zlib.decompress(urlsafe_b64decode(argument)), type=cls)


def job_name(kafka: KafkaSettings) -> str:
    return f"{kafka.prefix}kgraph-lifecycle"


def state_url(settings: Settings) -> str:
    """Return the folder that holds each deployment's checkpoints and last savepoint, under its job id."""
    return (
        f"{settings.section(FlinkSettings).state_url(settings)}/{job_name(settings.section(KafkaSettings))}"
    )


def hash_of(fingerprint: dict[str, str]) -> str:
    return _hash(fingerprint)


def code_hash() -> str:
    files = sorted(file for pattern in JOB_SOURCES for file in SOURCE_ROOT.glob(pattern))
    return _hash([(file.name, file.read_text(encoding="utf-8")) for file in files])


def secret_variables(kafka: KafkaSettings) -> dict[str, str]:
    """Return the secrets that the JobManager and the TaskManagers need in their environment."""
    properties = kafka.java_properties()
    return {variable: properties[key] for key, variable in _SECRET_VARIABLES.items() if key in properties}


def _without_secrets(properties: dict[str, str]) -> dict[str, str]:
    references = {key: f"${{env:{name}}}" for key, name in _SECRET_VARIABLES.items() if key in properties}
    return properties | references | (_FROM_ENVIRONMENT if references else {})


def _flink_options(flink: FlinkSettings, state: str) -> dict[str, str]:
    return {
        "parallelism.default": str(flink.parallelism),
        "execution.checkpointing.interval": f"{round(flink.checkpoint_interval * 1000)} ms",
        "execution.checkpointing.min-pause": f"{round(flink.checkpoint_interval * 500)} ms",
        "execution.checkpointing.tolerable-failed-checkpoints": "3",
        "execution.buffer-timeout.interval": "20 ms",
        # Each new element and contributor starts with a look-up that finds nothing, which this speeds up.
        "state.backend.rocksdb.use-bloom-filter": "true",
        # Each checkpoint adds a file, so RocksDB compacts often. LZ4 is faster than the default, Snappy.
        "state.backend.rocksdb.compression.per.level": "LZ4_COMPRESSION",
        # Flink's exponential delay goes by the wall clock, so setting that back would hold a restart up.
        "restart-strategy.type": "fixed-delay",
        "restart-strategy.fixed-delay.delay": "5 s",
        "restart-strategy.fixed-delay.attempts": str(2**31 - 1),
        **flink.option_texts,
        # Recovery depends on these, so they cannot be overridden. Another execution mode would silently lose
        # the state.
        "python.execution-mode": "thread",
        "pipeline.max-parallelism": str(MAX_PARALLELISM),
        "state.backend.type": "rocksdb",
        "execution.checkpointing.dir": state,
        "execution.checkpointing.incremental": "true",
        "execution.checkpointing.unaligned.enabled": "false",
        "execution.checkpointing.externalized-checkpoint-retention": "RETAIN_ON_CANCELLATION",
    }


def _hash(value: Any) -> str:
    return sha256(canonical_json(value)).hexdigest()

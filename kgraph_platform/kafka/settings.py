"""Kafka's address, login and topic names. This module needs no Kafka client."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import BeforeValidator, ByteSize, Field, PositiveInt, SecretStr, model_validator

from kgraph_platform.durations import PositiveSeconds
from kgraph_platform.errors import KgraphError
from kgraph_platform.settings import Section, Settings

# Batches of evidence, the Collector's too, and dead letters have fixed limits below this.
SMALLEST_MESSAGE_SIZE = 1_000_000
# A record must fit into the buffer of the job's producer.
_LARGEST_MESSAGE_SIZE = 32 * 2**20
FLINK_SHADING = "org.apache.flink.kafka.shaded."

_FILES = ("ca_file", "certificate_file", "key_file")
_Port = Annotated[int, Field(ge=1, le=65_535)]
_UpperCase = BeforeValidator(lambda value: value.upper() if isinstance(value, str) else value)
_Joined = BeforeValidator(lambda value: ",".join(map(str, value)) if isinstance(value, list) else value)


class Topics(NamedTuple):
    evidence: str = "otel.servicegraph.metrics"
    declarations: str = "graph.declarations"
    events: str = "graph.elements.events"
    records: str = "graph.records"
    dead_letters: str = "graph.dead-letters"


class KafkaSettings(Section):
    table: ClassVar[str] = "kafka"

    bootstrap_servers: Annotated[str, _Joined] = Field(
        default="",
        description="Your own brokers, as a list or with commas between them. "
        "Without it, `kgraph up` starts a local broker on loopback.",
    )
    port: _Port = Field(default=9092, description="The local broker's port for clients.")
    controller_port: _Port = Field(default=9093, description="The local broker's controller port.")

    tls: bool = Field(default=False, description="Connect to your brokers over TLS.")
    ca_file: Path | None = Field(
        default=None,
        description="A PEM file of the certificate authorities to trust. "
        "By default the system's are trusted.",
    )
    certificate_file: Path | None = Field(default=None, description="A PEM client certificate.")
    key_file: Path | None = Field(
        default=None, description="The client certificate's key, as unencrypted PKCS #8 PEM."
    )
    sasl_mechanism: Annotated[Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None, _UpperCase] = Field(
        default=None,
        description="`PLAIN`, `SCRAM-SHA-256` or `SCRAM-SHA-512`. It needs `username` and `password`.",
    )
    username: str = Field(default="", description="The SASL user.")
    password: SecretStr = Field(default=SecretStr(""), description="The SASL password.")

    prefix: str = Field(
        default="",
        pattern=r"^[A-Za-z0-9._-]{0,100}$",
        description="Text to put before the name of every topic and consumer group, "
        "so that several graphs can share a cluster.",
    )
    partitions: PositiveInt = Field(
        default=2,
        description="The partitions of the evidence and events topics, set when they are created. "
        "Do not add partitions to a compacted topic later.",
    )
    replication_factor: PositiveInt | None = Field(
        default=None,
        description="The replicas of new topics. By default the broker decides. "
        "Their `min.insync.replicas` is half of this, rounded up, so use 3 or more.",
    )
    max_message_size: ByteSize = Field(
        default=ByteSize(16 * 2**20),
        ge=SMALLEST_MESSAGE_SIZE,
        le=_LARGEST_MESSAGE_SIZE,
        description="The largest record, from `1MB` to `32MiB`. "
        "Lower it if a hosted broker has a cap, and give every part the same value.",
    )
    evidence_retention: PositiveSeconds = Field(
        default=86_400,
        description="How long the evidence topic keeps records, set when it is created. "
        "The job may be down this long without loss.",
    )
    tombstone_retention: PositiveSeconds = Field(
        default=7 * 86_400,
        description="How long the compacted topics keep deletions, set when they are created. "
        "The indexer may be down this long without needing a rebuild.",
    )
    timeout: PositiveSeconds = Field(default=15, description="The time limit for one call to Kafka.")
    publish_timeout: PositiveSeconds = Field(
        default=60,
        description="How long `ingest`, `forget`, "
        "a pull or a crawl waits for a job or an indexer that makes no progress.",
    )

    @classmethod
    def of(cls, settings: Settings) -> "KafkaSettings":
        """Read the settings, and resolve their files against the settings file."""
        kafka = settings.section(cls)
        files = {name: settings.path(path) for name in _FILES if (path := getattr(kafka, name))}
        for name, path in files.items():
            if not path.is_file():
                raise KgraphError(f"kafka.{name}: there is no file {path}")
        return kafka.model_copy(update=files)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        signs_in = (self.sasl_mechanism, self.username, self.password.get_secret_value())
        if any(signs_in) and not all(signs_in):
            raise ValueError("sasl_mechanism, username and password go together")
        if bool(self.certificate_file) != bool(self.key_file):
            raise ValueError("certificate_file and key_file go together")
        if not self.tls and (self.ca_file or self.certificate_file):
            raise ValueError("ca_file and certificate_file need tls = true")
        if self.is_local and (self.tls or self.sasl_mechanism):
            raise ValueError("TLS and SASL are for an existing Kafka, so set bootstrap_servers too")
        return self

    @property
    def is_local(self) -> bool:
        return not self.bootstrap_servers

    @property
    def servers(self) -> str:
        return self.bootstrap_servers or f"127.0.0.1:{self.port}"

    @property
    def max_record_bytes(self) -> int:
        """Return the limit for key and value together.

        It leaves room for headers and compression overhead.
        """
        return self.max_message_size - self.max_message_size // 500

    @property
    def topics(self) -> Topics:
        return Topics(*(self.prefix + name for name in Topics()))

    @property
    def job_group(self) -> str:
        return f"{self.prefix}kgraph-job"

    @property
    def indexer_group(self) -> str:
        return f"{self.prefix}kgraph-indexer"

    @property
    def security_protocol(self) -> str:
        return ("SASL_" if self.sasl_mechanism else "") + ("SSL" if self.tls else "PLAINTEXT")

    def client_config(self) -> dict[str, Any]:
        """Return the config for librdkafka. It holds the password."""
        config = {
            "bootstrap.servers": self.servers,
            "security.protocol": self.security_protocol,
            "ssl.ca.location": self.ca_file,
            "ssl.certificate.location": self.certificate_file,
            "ssl.key.location": self.key_file,
            "sasl.mechanism": self.sasl_mechanism,
            "sasl.username": self.username,
            "sasl.password": self.password.get_secret_value(),
        }
        return {key: str(value) for key, value in config.items() if value}

    def java_properties(self, shading: str = FLINK_SHADING) -> dict[str, str]:
        """Return the properties for Kafka's Java client, under `shading`.

        They hold the password and the key.
        """
        properties = {"bootstrap.servers": self.servers, "security.protocol": self.security_protocol}
        if self.ca_file:
            properties["ssl.truststore.type"] = "PEM"
            properties["ssl.truststore.certificates"] = self.ca_file.read_text(encoding="utf-8")
        if self.certificate_file and self.key_file:
            properties["ssl.keystore.type"] = "PEM"
            properties["ssl.keystore.certificate.chain"] = self.certificate_file.read_text(encoding="utf-8")
            properties["ssl.keystore.key"] = self.key_file.read_text(encoding="utf-8")
        if self.sasl_mechanism:
            module = "plain.PlainLoginModule" if self.sasl_mechanism == "PLAIN" else "scram.ScramLoginModule"
            properties["sasl.mechanism"] = self.sasl_mechanism
            properties["sasl.jaas.config"] = (
                f"{shading}org.apache.kafka.common.security.{module} required "
                f"username={_jaas_text(self.username)} "
                f"password={_jaas_text(self.password.get_secret_value())};"
            )
        return properties


def _jaas_text(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'

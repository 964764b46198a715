"""A Kafka cluster's topics and consumer groups, and the subjects of its schema registry."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import unquote, urlsplit

import msgspec
from pydantic import BeforeValidator, Field, SecretStr

from kgraph_platform.crawler.connectors import Item, Skip, Unlisted
from kgraph_platform.crawler.connectors.remote import Options, Remote, address_of, key_of, options_of
from kgraph_platform.crawler.connectors.tuples import ItemError, TransientError
from kgraph_platform.crawler.formats.kafka import GROUP, SUBJECT, TOPIC, Group, Topic
from kgraph_platform.crawler.settings import CrawlSource
from kgraph_platform.errors import KgraphError, require_extra
from kgraph_platform.kafka.settings import KafkaSettings
from kgraph_platform.settings import CredentialName, Settings

DEFAULT_PORT = 9092

_Mechanism = Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"]


class KafkaOptions(Options):
    server: str | None = None
    """The host and port by which services know it. By default, the first in the URL."""
    sasl_mechanism: Annotated[_Mechanism, BeforeValidator(lambda value: str(value).upper())] = "PLAIN"
    tls: bool = False
    ca_file: Path | None = None
    certificate_file: Path | None = None
    key_file: Path | None = None
    schema_registry: Annotated[str, Field(pattern=r"^https?://([^:@/]+@)?[^@?#]+$")] | None = None
    schema_registry_credential: CredentialName | None = None


class Kafka(Remote):
    schemes = ("kafka",)

    def __init__(self, source: CrawlSource, settings: Settings) -> None:
        super().__init__(source, settings)
        require_extra("kafka", "confluent_kafka")
        from kgraph_platform.crawler.connectors.live.kafka_cluster import KafkaCluster
        from kgraph_platform.crawler.connectors.live.schema_registry import SchemaRegistry

        self._options = options = options_of(source, KafkaOptions)
        user, _, self._servers = urlsplit(source.location).netloc.rpartition("@")
        self._user = unquote(user)
        if bool(user) != bool(source.credential):
            raise KgraphError(f"{source.location}: a user in the URL and a credential go together.")
        self._broker = address_of(options.server or self._servers, DEFAULT_PORT)
        self._cluster = KafkaCluster(self._client_settings, options.timeout)
        self._registry = None
        if options.schema_registry:
            self._registry = SchemaRegistry(
                options.schema_registry,
                lambda: self.secrets.get(options.schema_registry_credential),
                self._file(options.ca_file),
                options.timeout,
            )

    def _file(self, written: Path | None) -> Path | None:
        if written and not self.settings.path(written).is_file():
            raise KgraphError(f"{self.source.location}: there is no file {self.settings.path(written)}")
        return written and self.settings.path(written)

    def _client_settings(self) -> KafkaSettings:
        options = self._options
        # Constructed, since validation would read KGRAPH_KAFKA_*, which are about kgraph's own cluster.
        return KafkaSettings.model_construct(
            bootstrap_servers=self._servers,
            tls=options.tls or bool(options.ca_file or options.certificate_file),
            ca_file=self._file(options.ca_file),
            certificate_file=self._file(options.certificate_file),
            key_file=self._file(options.key_file),
            sasl_mechanism=options.sasl_mechanism if self._user else None,
            username=self._user,
            password=SecretStr(self.secrets.get(self.source.credential)),
        )

    def listing(self) -> Iterator[Item | Skip | Unlisted]:
        for name, layout in sorted(self._cluster.topics().items()):
            key = key_of("topics", name)
            yield (
                Skip(key, "Kafka's own")
                if _is_internal(name)
                else Item(key, f"{layout}{self._broker}", TOPIC)
            )
        parts = [("groups", GROUP, self._cluster.groups)]
        if self._registry:
            parts.append(("subjects", SUBJECT, self._registry.subjects))
        for folder, media_type, names in parts:
            try:
                yield from (Item(key_of(folder, name), None, media_type) for name in sorted(names()))
            except (TransientError, ItemError) as error:
                yield Unlisted(f"{folder}/", str(error))

    def read(self, *names: str) -> bytes:
        folder, name = names
        if folder == "subjects" and self._registry:
            return msgspec.json.encode(self._registry.subject(name))
        if folder == "groups":
            topics = sorted(topic for topic in self._cluster.topics_read_by(name) if not _is_internal(topic))
            return msgspec.json.encode(Group(name, topics))
        if name not in self._cluster.topics():
            raise ItemError("the topic was deleted during the crawl", "NOT_FOUND")
        return msgspec.json.encode(Topic(name, self._broker, *self._cluster.topics()[name]))

    def close(self) -> None:
        self._cluster.close()
        if self._registry:
            self._registry.close()


def _is_internal(topic: str) -> bool:
    return topic.startswith(("__", "_confluent")) or topic == "_schemas"


CONNECTORS = [Kafka]

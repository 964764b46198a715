"""The topics of a shared crawl, and their records."""

from typing import Any, TypeVar

import msgspec

from kgraph_platform.crawler.connectors.tuples import Outcome
from kgraph_platform.errors import check_format_version
from kgraph_platform.kafka.admin import KafkaAdmin
from kgraph_platform.kafka.settings import KafkaSettings
from kgraph_platform.kafka.topics import DAY_MS, base_config

FORMAT_VERSION = 2
_CONFIG = {"cleanup.policy": "delete", "retention.ms": DAY_MS, "segment.ms": DAY_MS}


class _Record(msgspec.Struct, kw_only=True):
    format: int = FORMAT_VERSION


class Assignment(_Record):
    crawl: str
    source: dict[str, Any]
    work: dict[str, Any]


class Result(_Record):
    crawl: str
    outcome: Outcome


RecordT = TypeVar("RecordT", bound=_Record)


def decode(value: bytes | None, shape: type[RecordT]) -> RecordT:
    """Raises `ValueError` if the value is not such a record."""
    try:
        version = msgspec.json.decode(value or b"", type=_Record).format
        check_format_version("A record of the crawl queue", version, FORMAT_VERSION)
        return msgspec.json.decode(value or b"", type=shape)
    except RecursionError:
        raise ValueError("the record is nested too deeply") from None


class CrawlTopics(KafkaAdmin):
    def __init__(self, kafka: KafkaSettings) -> None:
        super().__init__(kafka)
        self.tuples = f"{kafka.prefix}crawl.tuples"
        self.outcomes = f"{kafka.prefix}crawl.outcomes"
        self.worker_group = f"{kafka.prefix}kgraph-crawl-workers"

    def create(self, partitions: int) -> None:
        """Creates the missing topics, and refuses existing ones that would lose tuples or outcomes."""
        counts = {self.tuples: partitions, self.outcomes: 1}
        self._ensure(counts, dict.fromkeys(counts, base_config(self.kafka) | _CONFIG))

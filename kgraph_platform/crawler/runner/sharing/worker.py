"""A worker's side of the queue. It commits a tuple only once its outcome is in Kafka."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing

import msgspec
from confluent_kafka import Consumer, KafkaException, Message
from tenacity import Retrying, before_sleep_log, retry_if_exception_type, stop_when_event_set, wait_fixed

from kgraph_platform.crawler.connectors import open_connector
from kgraph_platform.crawler.connectors.tuples import FetchEmitTuple, Outcome
from kgraph_platform.crawler.runner.processor import UNAVAILABLE, Processor, failure
from kgraph_platform.crawler.runner.queues import queue_named
from kgraph_platform.crawler.runner.sharing.topics import Assignment, CrawlTopics, Result, decode
from kgraph_platform.crawler.settings import CrawlSettings, CrawlSource, configured_sources
from kgraph_platform.errors import KgraphError
from kgraph_platform.kafka.clients import Client, KafkaUnavailableError, Writer
from kgraph_platform.kafka.settings import KafkaSettings
from kgraph_platform.settings import Settings

_log = logging.getLogger(__name__)

_BATCH = 64
# After this a crawl counts as ended, and its secrets, checkout and parsers are released.
_IDLE_SECONDS = 30


class CrawlWorker(Client):
    def __init__(self, settings: Settings) -> None:
        super().__init__(KafkaSettings.of(settings))
        self._settings = settings
        self._options = settings.section(CrawlSettings)
        self._named = configured_sources(settings)
        self._crawls: dict[str, tuple[Processor, float]] = {}
        self.topics = CrawlTopics(self.kafka)
        self.topics.create(self._options.queue_partitions)
        self.ended = self.failed = 0
        self._writer = Writer(self.kafka)
        self._consumer = Consumer(
            self._config(
                group_id=self.topics.worker_group,
                enable_auto_commit=False,
                auto_offset_reset="earliest",
                partition_assignment_strategy="cooperative-sticky",
                # How soon others take over from a worker that was killed.
                session_timeout_ms=10_000,
                heartbeat_interval_ms=1_000,
                max_poll_interval_ms=3_600_000,
                fetch_wait_max_ms=100,
            )
        )
        self._consumer.subscribe([self.topics.tuples])

    def run(self, stop: threading.Event) -> None:
        retrying = Retrying(
            retry=retry_if_exception_type(KafkaUnavailableError),
            stop=stop_when_event_set(stop),
            wait=wait_fixed(1),
            before_sleep=before_sleep_log(_log, logging.WARNING),
            reraise=True,
        )
        while not stop.is_set():
            if messages := self._take():
                results = list(self._results(messages))
                retrying(self._writer.write, self.topics.outcomes, results)
                self.ended += len(results)
                self._commit()
            self._end_crawls(time.monotonic() - _IDLE_SECONDS)

    def _take(self) -> list[Message]:
        with self._explained():
            messages = self._consumer.consume(1, 0.5)
            if messages:
                messages += self._consumer.consume(_BATCH - 1, 0.02)
        for error in filter(None, (message.error() for message in messages)):
            _log.warning("%s", self._explain(error))
        return [message for message in messages if message.error() is None]

    def _commit(self) -> None:
        try:
            self._consumer.commit(asynchronous=False)
        except KafkaException as error:
            # The tuples are then done twice, which is harmless.
            _log.debug("Not committed: %s", error)

    def _results(self, messages: list[Message]) -> Iterator[tuple[str, bytes]]:
        sources: dict[str, CrawlSource] = {}
        batches: dict[str, dict[str, FetchEmitTuple]] = defaultdict(dict)
        for message in messages:
            try:
                assigned = decode(message.value(), Assignment)
                work = FetchEmitTuple.model_validate(assigned.work)
                sources[assigned.crawl] = CrawlSource.model_validate(assigned.source)
                batches[assigned.crawl] |= {work.key: work}
            except (ValueError, KeyError):
                place = f"{message.topic()}, partition {message.partition()}, offset {message.offset()}"
                _log.warning("The record at %s is no tuple, and is passed over.", place)
        for crawl, source in sources.items():
            batch = batches[crawl]
            for outcome in self._outcomes(crawl, source, list(batch.values())):
                record = msgspec.json.encode(Result(crawl, outcome))
                if len(crawl) + len(record) > self.kafka.max_record_bytes:
                    reason = "its facts are too large for the Kafka queue (kafka.max_message_size)"
                    outcome = failure(batch[outcome.key], "RESOURCE_EXHAUSTED", reason)
                    record = msgspec.json.encode(Result(crawl, outcome))
                self.failed += bool(outcome.status)
                yield crawl, record

    def _outcomes(self, crawl: str, source: CrawlSource, batch: list[FetchEmitTuple]) -> list[Outcome]:
        try:
            processor = self._crawls[crawl][0] if crawl in self._crawls else self._processor(source)
            try:
                return list(queue_named("memory").run(batch, processor))
            finally:
                self._crawls[crawl] = processor, time.monotonic()
        except KgraphError as error:
            reason = f"on a worker: {error}"
        except Exception as error:
            # Otherwise one tuple would end every worker in turn. The message might quote a secret.
            reason = f"a worker failed with {type(error).__name__}"
        _log.warning("%s: %s", source.name, reason)
        return [failure(work, UNAVAILABLE, reason) for work in batch]

    def _processor(self, asked: CrawlSource) -> Processor:
        """No record can send a secret to an address, since both come from this worker's own settings."""
        own = self._named.get(asked.name)
        if asked.url and (own is None or own.url != asked.url):
            raise KgraphError(f"its settings have no source {asked.name} at {asked.url}")
        return Processor(open_connector(own if own and asked.url else asked, self._settings), self._options)

    def _end_crawls(self, unused_since: float) -> None:
        for crawl, (processor, used_at) in list(self._crawls.items()):
            if used_at < unused_since:
                del self._crawls[crawl]
                with closing(processor.connector):
                    processor.close()

    def close(self) -> None:
        self._end_crawls(float("inf"))
        self._consumer.close()

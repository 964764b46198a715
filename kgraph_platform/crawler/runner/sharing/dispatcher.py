"""The crawl's side of the queue: it hands tuples out, and waits until each has ended."""

import logging
import time
import uuid
from collections.abc import Generator, Iterable, Iterator
from itertools import islice

import msgspec

from kgraph_platform.crawler.connectors.tuples import FetchEmitTuple, Outcome
from kgraph_platform.crawler.runner.sharing.topics import Assignment, CrawlTopics, Result, decode
from kgraph_platform.crawler.settings import CrawlSettings, CrawlSource
from kgraph_platform.durations import format_duration
from kgraph_platform.errors import KgraphError
from kgraph_platform.kafka.clients import Reader, Writer
from kgraph_platform.kafka.settings import KafkaSettings
from kgraph_platform.settings import Settings

_log = logging.getLogger(__name__)

_HINT_AFTER_SECONDS = 15


def dispatch(
    tuples: Iterable[FetchEmitTuple], source: CrawlSource, settings: Settings
) -> Generator[Outcome, None, None]:
    options, kafka = settings.section(CrawlSettings), KafkaSettings.of(settings)
    topics, crawl = CrawlTopics(kafka), uuid.uuid4().hex
    topics.create(options.queue_partitions)
    tuples, described = iter(tuples), source.model_dump(mode="json")
    waiting: set[str] = set()
    with Writer(kafka) as writer, Reader(kafka, topics.worker_group) as reader:
        reader.start_at(topics.end_offsets([topics.outcomes]))
        while True:
            batch = list(islice(tuples, options.queue_size - len(waiting)))
            waiting.update(work.key for work in batch)
            if not waiting:
                return
            records = (Assignment(crawl, described, work.model_dump()) for work in batch)
            writer.write(
                topics.tuples,
                (
                    (work.fetch_key, msgspec.json.encode(record))
                    for work, record in zip(batch, records, strict=True)
                ),
            )
            yield from _next_outcomes(reader, crawl, waiting, options.worker_timeout)


def _next_outcomes(reader: Reader, crawl: str, waiting: set[str], timeout: float) -> Iterator[Outcome]:
    """Waits for at least one outcome, and removes the key of each from `waiting`."""
    before, started, hinted = len(waiting), time.monotonic(), False
    while len(waiting) == before:
        waited = time.monotonic() - started
        if waited > timeout:
            raise KgraphError(
                f"No worker has answered in {format_duration(timeout)} (crawl.worker_timeout), so the graph "
                f"is as it was. Check that `kgraph crawl-worker` runs, with Kafka at {reader.kafka.servers}."
            )
        if waited > _HINT_AFTER_SECONDS and not hinted:
            _log.warning("Waiting for a `kgraph crawl-worker`.")
            hinted = True
        for message in reader.read(1000, 0.5):
            if message.key() == crawl.encode():
                outcome = decode(message.value(), Result).outcome
                # A worker that was killed before its commit has its tuples done twice.
                if outcome.key in waiting:
                    waiting.remove(outcome.key)
                    yield outcome

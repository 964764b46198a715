"""A Kafka topic as the queue, worked off by `kgraph crawl-worker` processes."""

from collections.abc import Generator, Iterable

from kgraph_platform.crawler.connectors.tuples import FetchEmitTuple, Outcome
from kgraph_platform.crawler.runner.processor import Processor
from kgraph_platform.crawler.runner.queues import TupleQueue, queue_named
from kgraph_platform.crawler.settings import configured_sources
from kgraph_platform.errors import require_extra


def _run(tuples: Iterable[FetchEmitTuple], processor: Processor) -> Generator[Outcome, None, None]:
    source, settings = processor.connector.source, processor.connector.settings
    # Workers contact only what their own settings name.
    if source.url and source.name not in configured_sources(settings):
        return queue_named("memory").run(tuples, processor)
    require_extra("kafka", "confluent_kafka")
    from kgraph_platform.crawler.runner.sharing.dispatcher import dispatch

    return dispatch(tuples, source, settings)


QUEUES = [TupleQueue("kafka", _run)]

"""A bounded queue in memory, worked off by a pool of threads."""

from collections.abc import Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from queue import SimpleQueue

from kgraph_platform.crawler.connectors.tuples import FetchEmitTuple, Outcome
from kgraph_platform.crawler.runner.processor import Processor
from kgraph_platform.crawler.runner.queues import TupleQueue

_MAX_BATCH = 32


def _run(tuples: Iterable[FetchEmitTuple], processor: Processor) -> Generator[Outcome, None, None]:
    # Two threads for each parser, so that one fetches while the other waits for facts.
    threads, capacity = 2 * processor.options.workers, processor.options.queue_size
    ended: SimpleQueue[Future[list[Outcome]]] = SimpleQueue()
    pool = ThreadPoolExecutor(threads, "crawl")
    tuples = iter(tuples)
    drawn = done = 0
    try:
        # Batches begin small, so that a few slow items are still spread over the threads.
        while batch := list(
            islice(tuples, min(1 + drawn // (4 * threads), _MAX_BATCH, capacity - drawn + done))
        ):
            pool.submit(processor.process_all, batch).add_done_callback(ended.put)
            drawn += len(batch)
            while drawn - done >= capacity or not ended.empty():
                outcomes = ended.get().result()
                done += len(outcomes)
                yield from outcomes
        while done < drawn:
            outcomes = ended.get().result()
            done += len(outcomes)
            yield from outcomes
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


QUEUES = [TupleQueue("memory", _run)]

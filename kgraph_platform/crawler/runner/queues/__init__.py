"""A queue takes tuples to workers and brings their outcomes back. Modules list theirs in `QUEUES`."""

from collections.abc import Callable, Generator, Iterable
from typing import NamedTuple

from kgraph_platform.crawler.connectors.tuples import FetchEmitTuple, Outcome
from kgraph_platform.crawler.plugins import listed_in
from kgraph_platform.crawler.runner.processor import Processor
from kgraph_platform.errors import KgraphError


class TupleQueue(NamedTuple):
    name: str
    run: Callable[[Iterable[FetchEmitTuple], Processor], Generator[Outcome, None, None]]
    """Yields one outcome for each tuple, in any order. It draws the tuples in the caller's thread."""


def queue_named(name: str) -> TupleQueue:
    queues: dict[str, TupleQueue] = {queue.name: queue for queue in listed_in(__name__, "QUEUES")}
    if name not in queues:
        raise KgraphError(f"crawl.queue is '{name}', but must be one of: {', '.join(queues)}.")
    return queues[name]

"""Has documents parsed: by the service in the settings, or else by workers of its own."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, BinaryIO

from kgraph_platform.crawler.connectors.tuples import TransientError
from kgraph_platform.crawler.runner.service.messages import (
    CHUNK_SIZE,
    MAX_NOTE_LENGTH,
    Chunk,
    Parsed,
    encode,
)
from kgraph_platform.crawler.runner.service.pool import WorkerPool
from kgraph_platform.crawler.settings import CrawlSettings

if TYPE_CHECKING:
    from kgraph_platform.crawler.runner.service.remote import RemotePool


class ParserClient:
    def __init__(self, options: CrawlSettings, *, may_fork: bool = False) -> None:
        self._pool = _open_pool(options, may_fork)

    def parse(self, head: Chunk, stream: BinaryIO) -> Parsed:
        """`stream` gives what follows the head."""
        parsed = self._pool.parse(_chunks(head, stream))
        if parsed.status != "OK":
            parsed.note = parsed.note[:MAX_NOTE_LENGTH]
        return parsed

    def parse_many(self, documents: list[Chunk]) -> list[Parsed]:
        return self._pool.parse_many([encode(document) for document in documents])

    def close(self) -> None:
        self._pool.close()


def _open_pool(options: CrawlSettings, may_fork: bool) -> "WorkerPool | RemotePool":
    if not options.parser_service:
        return WorkerPool(options, may_fork=may_fork)
    # Only a shared service needs gRPC, which is slow to import.
    from kgraph_platform.crawler.runner.service.remote import RemotePool

    return RemotePool(options.parser_service, options.parse_timeout)


def _chunks(head: Chunk, stream: BinaryIO) -> Iterator[bytes]:
    yield encode(head)
    try:
        while block := stream.read(CHUNK_SIZE):
            yield encode(Chunk(head.key, head.media_type, block))
    except OSError as error:
        # The pool would take this for the end of its worker.
        raise TransientError(error.strerror or type(error).__name__) from error

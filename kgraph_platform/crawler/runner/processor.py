"""Fetches the item of a tuple, chooses its formats, and has it parsed."""

import hashlib
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from io import BytesIO
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from msgspec.structs import replace
from tenacity import Retrying, retry_if_result, stop_after_attempt, wait_exponential

from kgraph_platform.crawler.connectors import Connector
from kgraph_platform.crawler.connectors.bundles import with_bundles
from kgraph_platform.crawler.connectors.tuples import (
    LAST_DIGEST,
    LAST_MEDIA_TYPE,
    MEDIA_TYPE,
    TICKETS,
    VERSION,
    FetchEmitTuple,
    ItemError,
    Outcome,
    State,
    TransientError,
)
from kgraph_platform.crawler.formats import HEAD_SIZE, NothingToRead, formats, media_type_of, with_companions
from kgraph_platform.crawler.runner.service.messages import Chunk, Parsed
from kgraph_platform.crawler.settings import CrawlSettings

if TYPE_CHECKING:
    from kgraph_platform.crawler.runner.service.client import ParserClient

Watcher = Callable[[str, State], None]

UNAVAILABLE = "UNAVAILABLE"
WITHIN = " within "
"""In the version of a document with companions, between its own and that of its whole source."""
# These come from the item's content, so another attempt would fail in the same way.
LASTING = {"INVALID_ARGUMENT", "RESOURCE_EXHAUSTED", "DEADLINE_EXCEEDED"}
_UNKNOWN = "no parser knows its content"


def failure(work: FetchEmitTuple, status: str, reason: str) -> Outcome:
    version = work.metadata.get(VERSION) if status in LASTING else None
    return Outcome(work.key, "failed", reason, version, status=status, work=work.model_dump_json())


class _Fetched(NamedTuple):
    work: FetchEmitTuple
    digest: str
    head: Chunk
    content: BinaryIO

    def outcome(self, parsed: Parsed) -> Outcome:
        return replace(self._fate(parsed), digest=self.digest, is_unread=parsed.is_unread)

    def _fate(self, parsed: Parsed) -> Outcome:
        key, metadata = self.work.key, self.work.metadata
        if parsed.status != "OK":
            return failure(self.work, parsed.status, parsed.note)
        if parsed.is_unread and LAST_MEDIA_TYPE in metadata:
            return failure(self.work, "INVALID_ARGUMENT", parsed.note)
        if parsed.facts is None:
            return Outcome(key, "skipped", parsed.note, metadata.get(VERSION))
        read = (self.head.media_type, self.digest, parsed.facts, parsed.wants)
        return Outcome(key, "parsed", parsed.note, metadata.get(VERSION), *read, disclosed=parsed.disclosed)


class Parsers:
    """Unless one is forked, they start on first use, so that a crawl without changes does not pay."""

    def __init__(self, options: CrawlSettings) -> None:
        self._options = options
        self._client: ParserClient | None = None
        self._lock = threading.Lock()

    def client(self, *, may_fork: bool = False) -> "ParserClient":
        from kgraph_platform.crawler.runner.service.client import ParserClient

        with self._lock:
            self._client = self._client or ParserClient(self._options, may_fork=may_fork)
            return self._client

    def stop(self) -> None:
        """The next use starts them again."""
        with self._lock:
            if self._client:
                self._client.close()
            self._client = None


class Processor:
    """Safe to share between threads. It stops the parsers when it closes, unless they were given to it."""

    def __init__(
        self,
        connector: Connector,
        options: CrawlSettings,
        watch: Watcher | None = None,
        parsers: Parsers | None = None,
    ) -> None:
        self.connector = with_bundles(connector)
        self.options = options
        self.watch: Watcher = watch or (lambda key, state: None)
        self._service = parsers or Parsers(options)
        self._owns_service = parsers is None
        self._closed = False
        self._lock = threading.Lock()

    def turn_to(self, connector: Connector) -> None:
        """Reads another source from now on, with the parsers that are already running."""
        self.connector = with_bundles(connector)

    def process_all(self, batch: Sequence[FetchEmitTuple]) -> list[Outcome]:
        """Small documents share one call to the service, which costs as much as parsing one of them."""
        outcomes: dict[str, Outcome] = {}
        retrying = Retrying(
            retry=retry_if_result(bool),
            stop=stop_after_attempt(self.options.attempts),
            wait=wait_exponential(self.options.backoff, max=30),
            retry_error_callback=lambda state: None,
        )

        def attempt() -> bool:
            due = [
                work for work in batch if work.key not in outcomes or outcomes[work.key].status == UNAVAILABLE
            ]
            for outcome in self._attempt(due):
                outcome.attempts = retrying.statistics["attempt_number"]
                outcomes[outcome.key] = outcome
            return any(outcome.status == UNAVAILABLE for outcome in outcomes.values())

        retrying(attempt)
        return [outcomes[work.key] for work in batch]

    def _attempt(self, batch: list[FetchEmitTuple]) -> Iterator[Outcome]:
        small: list[_Fetched] = []
        for work in batch:
            self.watch(work.key, State.FETCHING)
            try:
                with self.connector.fetch(work) as stream:
                    fetched = self._inspect(work, stream)
                    if isinstance(fetched, Outcome):
                        yield fetched
                        continue
                    self.watch(work.key, State.PARSING)
                    if len(fetched.head.data) < HEAD_SIZE:
                        small.append(fetched)
                    else:
                        fetched.content.seek(HEAD_SIZE)
                        yield fetched.outcome(self._parsers().parse(fetched.head, fetched.content))
            except ItemError as error:
                yield failure(work, error.status, str(error))
            except TransientError as error:
                yield failure(work, UNAVAILABLE, str(error))
            except OSError as error:
                yield failure(work, UNAVAILABLE, error.strerror or type(error).__name__)
        if small:
            yield from map(
                _Fetched.outcome, small, self._parsers().parse_many([document.head for document in small])
            )

    def _inspect(self, work: FetchEmitTuple, stream: BinaryIO) -> "_Fetched | Outcome":
        """Gives an outcome at once if the item need not be parsed."""
        key, metadata, limit = work.key, work.metadata, self.options.max_file_size
        head, is_too_large = stream.read(HEAD_SIZE), stream.seek(0, os.SEEK_END) > limit
        too_large = f"larger than crawl.max_file_size ({limit.human_readable()})"

        def content() -> bytes:
            stream.seek(len(head))
            return head if is_too_large else head + stream.read()

        # A file that is damaged past recognition must fail, and so keep its facts.
        media_type = metadata.get(MEDIA_TYPE) or media_type_of(key, content) or metadata.get(LAST_MEDIA_TYPE)
        if media_type is None:
            reason = f"{too_large}, and no parser knows its start" if is_too_large else _UNKNOWN
            return Outcome(key, "skipped", reason, metadata.get(VERSION))
        if is_too_large:
            raise ItemError(too_large, "RESOURCE_EXHAUSTED")
        if (format := formats().get(media_type)) and format.companions:
            # Any file may be a companion, so it is fetched again when any has changed.
            own, whole = metadata.get(VERSION, "").partition(WITHIN)[0], self.connector.whole_version()
            metadata = {name: value for name, value in metadata.items() if name != VERSION}
            metadata |= {VERSION: own + WITHIN + whole} if own and whole else {}
            work = work.model_copy(update={"metadata": metadata})
            try:
                stream = BytesIO(with_companions(key, format, self.connector.tree(work)))
            except NothingToRead as reason:
                return Outcome(key, "skipped", str(reason), metadata.get(VERSION))
            except ItemError as error:
                return failure(work, error.status, f"a file that it is read with: {error}")
            head = stream.read(HEAD_SIZE)
            if stream.seek(0, os.SEEK_END) > limit:
                return failure(work, "RESOURCE_EXHAUSTED", f"with its files, {too_large}")
        stream.seek(len(head))
        digest = hashlib.sha256(media_type.encode() + head)
        while block := stream.read(HEAD_SIZE):
            digest.update(block)
        if digest.hexdigest() == metadata.get(LAST_DIGEST):
            return Outcome(key, "unchanged", version=metadata.get(VERSION))
        tickets = metadata.get(TICKETS, "").split()
        return _Fetched(work, digest.hexdigest(), Chunk(key, media_type, head, tickets), stream)

    def _parsers(self) -> "ParserClient":
        with self._lock:
            if self._closed:
                raise ItemError("the crawl has ended", "CANCELLED")
            return self._service.client()

    def close(self) -> None:
        with self._lock:
            self._closed = True
        if self._owns_service:
            self._service.stop()

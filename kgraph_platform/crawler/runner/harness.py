"""Reading a source into its ledger: the listing, the queue, and the circuit breaker."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from urllib.parse import quote

from kgraph_platform.crawler.connectors import Item, Unlisted, tuples
from kgraph_platform.crawler.connectors.tuples import FetchEmitTuple, Outcome, State
from kgraph_platform.crawler.formats import formats, may_be_read
from kgraph_platform.crawler.runner.ledger import Ledger
from kgraph_platform.crawler.runner.processor import UNAVAILABLE, WITHIN, Processor
from kgraph_platform.crawler.runner.queues import queue_named
from kgraph_platform.crawler.settings import CrawlSettings
from kgraph_platform.errors import KgraphError

_NO_PARSER = "no parser reads such files"
_SAVE_EVERY = 500
# A document may refer to a file that no parser would choose, and that one to another.
_MAX_PASSES = 5


class CircuitOpenError(KgraphError):
    def __init__(self, source: str, failures: int, last: Outcome) -> None:
        super().__init__(
            f"The crawl of {source} stopped after {failures} failures in a row, and the graph is as it was. "
            f"The last was {last.key}: {last.reason}"
        )


@cache
def _release() -> str:
    return version("kgraph")


def parser_settings(options: CrawlSettings) -> str:
    """Changes whenever the same item might have another outcome."""
    limits = (options.parse_timeout, options.parse_memory, options.max_file_size)
    versions = [
        (format.media_type, format.version, format.priority, format.names) for format in formats().values()
    ]
    return repr((_release(), versions, limits))


class Harness:
    def __init__(self, processor: Processor, ledger: Ledger) -> None:
        self._processor = processor
        self._connector = processor.connector
        self._options = processor.options
        self._ledger = ledger
        self._ended: set[str] = set()
        self.parsed: list[str] = []
        """The keys that were parsed in this crawl."""

    def read(self) -> None:
        """When it returns, the listing was complete and every item has an outcome."""
        ledger = self._ledger
        ledger.use_parser_settings(parser_settings(self._options))
        try:
            wanted = ledger.wanted()
            for _ in range(_MAX_PASSES):
                self._read_once(wanted)
                before, wanted = wanted, ledger.wanted()
                if wanted == before:
                    break
        finally:
            ledger.save()

    def read_again(self, tickets: Mapping[str, Collection[str]]) -> None:
        """Parses these items whether or not they have changed, each for some of its withheld texts."""
        ledger = self._ledger
        ledger.force_parsing(tickets)
        items = (Item(key, ledger.version(key), ledger.last_read(key)[0]) for key in tickets)
        try:
            self._process(self._tuples(items, tickets))
        finally:
            ledger.save()

    def _read_once(self, wanted: dict[str, str]) -> None:
        self._ledger.begin_listing()
        self._process(self._tuples(self._due(wanted), {}))
        self._ledger.end_listing()

    def _process(self, work: Iterator[FetchEmitTuple]) -> None:
        failures = 0
        with closing(queue_named(self._options.queue).run(work, self._processor)) as outcomes:
            for count, outcome in enumerate(outcomes, 1):
                self._record(outcome)
                failures = failures + 1 if outcome.status == UNAVAILABLE else 0
                if failures >= self._options.breaker_failures:
                    raise CircuitOpenError(self._connector.source.name, failures, outcome)
                if count % _SAVE_EVERY == 0:
                    self._ledger.save()

    def _record(self, outcome: Outcome) -> None:
        self._ledger.record(outcome)
        if outcome.fate == "parsed":
            self.parsed.append(outcome.key)
        else:
            self._processor.watch(outcome.key, State.DEAD_LETTER if outcome.status else State.COMPLETED)
        if outcome.version is None and outcome.fate != "skipped":
            self._ended.add(outcome.key)

    def _tuples(
        self, items: Iterable[Item], tickets: Mapping[str, Collection[str]]
    ) -> Iterator[FetchEmitTuple]:
        source = self._connector.source
        common = {
            "robos:repository": self._connector.repository() or source.name,
            "robos:discoveredAt": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            "robos:credentialUrn": source.credential,
        }
        routing = {
            "inferSchemaIfMissing": str(bool(source.options.get("inferSchemaIfMissing"))).lower(),
            "validateSHACL": "true",
        }
        for item in items:
            last_media_type, last_digest = self._ledger.last_read(item.key)
            metadata = common | {
                tuples.KEY: item.key,
                tuples.VERSION: item.version,
                tuples.MEDIA_TYPE: item.media_type,
                tuples.LAST_MEDIA_TYPE: last_media_type,
                tuples.LAST_DIGEST: last_digest,
                tuples.TICKETS: " ".join(sorted(tickets.get(item.key, ()))),
            }
            self._processor.watch(item.key, State.ENQUEUED)
            yield FetchEmitTuple(
                fetch_key=self._connector.fetch_key(item.key),
                emit_key=f"urn:robos:document:{quote(source.name, safe='')}:{quote(item.key)}",
                metadata={name: value for name, value in metadata.items() if value},
                routing_params=routing,
            )

    def _due(self, wanted: dict[str, str]) -> Iterator[Item]:
        """The items that must be fetched. The others go straight to the ledger."""
        ledger, waiting = self._ledger, list[Item]()
        for entry in self._connector.items():
            key = entry.key
            known = ledger.list_item(key)
            if isinstance(entry, Unlisted) and (not entry.is_optional or ledger.last_read(key)[0]):
                ledger.keep_below(key)
                ledger.record(Outcome(key, "failed", entry.reason, status=UNAVAILABLE))
            elif isinstance(entry, Item) and _is_for_a_parser(entry, wanted, known):
                current = _version_of(entry, wanted)
                item = Item(key, current, entry.media_type or wanted.get(key))
                if known and known.startswith(f"{current}{WITHIN}"):
                    waiting.append(item)
                elif (current is None or current != known) and key not in self._ended:
                    yield item
            else:
                reason = _NO_PARSER if isinstance(entry, Item) else entry.reason
                if known != reason:
                    ledger.record(Outcome(key, "skipped", reason, version=reason))
        for item in waiting:
            if ledger.version(item.key) != f"{item.version}{WITHIN}{self._connector.whole_version()}":
                yield item


def _version_of(item: Item, wanted: Mapping[str, str]) -> str | None:
    return item.version and f"{item.version} {item.media_type or wanted.get(item.key) or ''}"


def _is_for_a_parser(item: Item, wanted: Mapping[str, str], known: str | None) -> bool:
    """The ledger's answer holds until the formats change, and asking them is slow."""
    if item.media_type or item.key in wanted or (known and known == _version_of(item, wanted)):
        return True
    return known != _NO_PARSER and may_be_read(item.key)

"""A connector is the iterator and the fetcher of one kind of source. Modules list theirs in `CONNECTORS`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO, NamedTuple

from kgraph_platform.crawler.connectors.tuples import FetchEmitTuple
from kgraph_platform.crawler.formats.common.tree import Tree
from kgraph_platform.crawler.hosting import account_at
from kgraph_platform.crawler.plugins import listed_in
from kgraph_platform.crawler.settings import CrawlSource
from kgraph_platform.errors import KgraphError
from kgraph_platform.settings import Settings

EXCLUDED, NOT_INCLUDED = LEFT_OUT = ("excluded", "not included")
"""The reasons for which a source's patterns skip an item."""
PART_OF = "a part of "
"""This comes before the key of the chart or overlay that an item is read with."""


class Item(NamedTuple):
    key: str
    """Its path within the source, with `/`. Evidence names it as the file."""
    version: str | None = None
    """Changes whenever the content does. Without one, the item is fetched on every crawl."""
    media_type: str | None = None
    """By default it is chosen by name and content."""


class Skip(NamedTuple):
    key: str
    reason: str


class Unlisted(NamedTuple):
    """A part that could not be listed. It is a dead letter, and the items below it keep their facts."""

    key: str
    reason: str
    is_optional: bool = False
    """It is one item that the source may not have at all, so it is only skipped unless it has facts."""


class Connector(ABC):
    def __init__(self, source: CrawlSource, settings: Settings) -> None:
        self.source = source
        self.settings = settings

    @classmethod
    @abstractmethod
    def accepts(cls, source: CrawlSource) -> bool: ...

    @abstractmethod
    def items(self) -> Iterator[Item | Skip | Unlisted]:
        """The whole listing, perhaps more than once. If it raises, the crawl retracts nothing."""

    @abstractmethod
    def fetch(self, work: FetchEmitTuple) -> BinaryIO:
        """A stream that can seek. Called from several threads. Raises `TransientError` or `ItemError`."""

    def check(self) -> None:
        """Raises `KgraphError` unless the source can be reached. It reads as little as it can."""
        if isinstance(first := next(self.items(), None), Unlisted):
            raise KgraphError(f"{self.source.location}: {first.reason}")

    def fetch_key(self, key: str) -> str:
        return f"{self.source.location}#{key}"

    def tree(self, work: FetchEmitTuple) -> Tree:
        """The files around an item, for a format that reads several as one."""
        return Tree([work.key], lambda _: self.fetch(work).read())

    def parts(self) -> Mapping[str, list[str]]:
        """The files of each chart and overlay, by its key. Asked for after the listing."""
        return {}

    def whole_version(self) -> str | None:
        """Changes whenever any item does."""
        return None

    def repository(self) -> str | None:
        """The remote as `host/path`, if the source is a repository that has one."""
        return None

    def details(self) -> dict[str, Any]:
        """JSON for the source's record, such as a revision. Asked for after the listing."""
        return {}

    def close(self) -> None:  # noqa: B027
        """Releases connections and temporary files."""


def open_connector(source: CrawlSource, settings: Settings) -> Connector:
    if (account := account_at(source.url)) and not account.may_be_a_repository:
        raise KgraphError(
            f"{source.location} holds many sources. `crawler.sources.crawl_sources` reads them."
        )
    connectors: list[type[Connector]] = listed_in(__name__, "CONNECTORS")
    for connector in connectors:
        if connector.accepts(source):
            return connector(source, settings)
    raise KgraphError(f"kgraph cannot crawl {source.location}: it knows no such kind of source.")

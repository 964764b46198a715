"""What the connectors of running systems share: options, secrets, patterns and plain failures."""

from abc import abstractmethod
from collections.abc import Iterator
from io import BytesIO
from typing import Annotated, BinaryIO, ClassVar, TypeVar
from urllib.parse import unquote

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from kgraph_platform.crawler.connectors import EXCLUDED, NOT_INCLUDED, Connector, Item, Skip, Unlisted
from kgraph_platform.crawler.connectors.credentials import Secrets
from kgraph_platform.crawler.connectors.tuples import FetchEmitTuple, ItemError, TransientError
from kgraph_platform.crawler.formats.common.patterns import patterns_of
from kgraph_platform.crawler.settings import CrawlSource
from kgraph_platform.durations import PositiveSeconds
from kgraph_platform.errors import KgraphError
from kgraph_platform.extraction.values import split_address
from kgraph_platform.settings import Settings

Names = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: value.split(",") if isinstance(value, str) else value)
]
"""An option that is a list, or on the command line has commas."""


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    timeout: PositiveSeconds = 30
    """For each answer of the server."""
    infer_schema: bool = Field(False, alias="inferSchemaIfMissing")


OptionsT = TypeVar("OptionsT", bound=Options)


def options_of(source: CrawlSource, model: type[OptionsT]) -> OptionsT:
    try:
        return model.model_validate(source.options)
    except ValidationError as error:
        faults = (f"option {'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        raise KgraphError(f"{source.location}: {'; '.join(faults)}") from None


def address_of(text: str, default_port: int) -> tuple[str, int]:
    """Spelled as it is in the nodes that come from traces."""
    address = split_address(text)
    if address is None:
        raise KgraphError(f"'{text}' is not a host, or a host and a port.")
    return address[0], address[1] or default_port


def key_of(*names: str) -> str:
    return "/".join(name.replace("%", "%25").replace("/", "%2F") for name in names)


def names_in(key: str) -> list[str]:
    return [unquote(part) for part in key.split("/")]


def unreadable(source: CrawlSource, reason: str) -> KgraphError:
    return KgraphError(f"{source.location} cannot be read: {reason.rstrip('.')}. The graph is as it was.")


class Remote(Connector):
    schemes: ClassVar[tuple[str, ...]]

    def __init__(self, source: CrawlSource, settings: Settings) -> None:
        super().__init__(source, settings)
        self.secrets = Secrets()
        self._include = patterns_of(source.include) if source.include else None
        self._exclude = patterns_of(source.exclude)

    @classmethod
    def accepts(cls, source: CrawlSource) -> bool:
        # SQLAlchemy's URLs may name a driver, as in `postgresql+psycopg`.
        return (source.url or "").partition("://")[0].partition("+")[0].lower() in cls.schemes

    @abstractmethod
    def listing(self) -> Iterator[Item | Skip | Unlisted]:
        """May raise `TransientError` or `ItemError`, as `read` may."""

    @abstractmethod
    def read(self, *names: str) -> bytes:
        """The document whose key is made of these names."""

    def is_excluded(self, key: str) -> bool:
        return self._exclude.match_file(key)

    def items(self) -> Iterator[Item | Skip | Unlisted]:
        try:
            for entry in self.listing():
                is_folder = isinstance(entry, Unlisted) and not entry.is_optional
                if self.is_excluded(entry.key):
                    yield Skip(entry.key, EXCLUDED)
                elif self._include and not (is_folder or self._include.match_file(entry.key)):
                    yield Skip(entry.key, NOT_INCLUDED)
                elif isinstance(entry, Unlisted):
                    yield entry._replace(reason=self.secrets.masked(entry.reason))
                else:
                    yield entry
        except (TransientError, ItemError) as error:
            raise unreadable(self.source, self.secrets.masked(str(error))) from None

    def fetch(self, work: FetchEmitTuple) -> BinaryIO:
        try:
            return BytesIO(self.read(*names_in(work.key)))
        except TransientError as error:
            raise TransientError(self.secrets.masked(str(error))) from None
        except ItemError as error:
            raise ItemError(self.secrets.masked(str(error)), error.status) from None

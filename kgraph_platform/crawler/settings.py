"""The `[crawl]` table and its `[[crawl.sources]]`."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ByteSize, ConfigDict, Field, PositiveInt, model_validator

from kgraph_platform.crawler.hosting import account_at
from kgraph_platform.durations import PositiveSeconds, Seconds
from kgraph_platform.errors import KgraphError
from kgraph_platform.model.provenance import default_source_name, pinned_source
from kgraph_platform.settings import CredentialName, Section, Settings

SQLITE = "sqlite:///"
DEFAULT_OUT = ".robos"

# Passwords are not always escaped. The name of a Kubernetes context may look like one.
_PASSWORD = re.compile(
    r"(?i)^(?!kubernetes:|k8s:)[\w+]+://[^/:\[]*:(?!\d+/)[^@]*@|[?&;]\w*(pass|pwd|token|secret)\w*="
)
_HTTP_USER = re.compile(r"(?i)https?://[^/]*@")
_HostAndPort = Annotated[str, Field(pattern=r"^([\w.-]+|\[[0-9a-fA-F:.]+\]):[0-9]{1,5}$")]


class CrawlSource(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    name: str = ""
    path: Path | None = None
    url: str | None = None
    env: str | None = None
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    cluster: str | None = None
    namespace: str | None = None
    """For Kubernetes objects that state none."""
    credential: CredentialName | None = None
    """The name of a secret, never the secret."""
    options: dict[str, Any] = {}
    """For the source's connector."""

    @model_validator(mode="after")
    def _has_one_location(self) -> Self:
        if (self.path is None) == (self.url is None):
            raise ValueError("give either a path or a url")
        if self.url and _PASSWORD.search(self.url):
            raise ValueError("the URL holds a password; name a credential instead")
        if self.url and _HTTP_USER.match(self.url) and not self.credential:
            raise ValueError("the user in an HTTP URL may be a token; leave it out, or name a credential too")
        account_at(self.url)
        return self

    @property
    def location(self) -> str:
        return self.url or str(self.path)

    def completed(self, settings: Settings) -> "CrawlSource":
        """With an absolute path and a name."""
        source = self.seen_from(settings.file.parent)
        account = account_at(self.url)
        readable = account.name if account and not account.may_be_a_repository else None
        name = self.name or readable or default_source_name("crawl", [source.location])
        return source.model_copy(update={"name": pinned_source(name, "crawl").name})

    def seen_from(self, folder: Path) -> "CrawlSource":
        def absolute(path: Path | str) -> Path:
            return (folder / Path(path).expanduser()).resolve()

        if self.url and self.url.startswith(SQLITE):
            return self.model_copy(update={"url": f"{SQLITE}{absolute(self.url.removeprefix(SQLITE))}"})
        return self.model_copy(update={"path": self.path and absolute(self.path)})


class NamedServer(BaseModel):
    """A database server or broker that may be crawled once the graph knows it."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    address: _HostAndPort
    """As services know it."""
    user: Annotated[str, Field(min_length=1)]
    credential: CredentialName
    via: _HostAndPort | None = None
    """Where to connect, if not to the address."""
    system: Literal["postgresql", "mysql", "mariadb", "kafka"] | None = None
    """For one that the graph knows only as an address."""
    env: str | None = None
    exclude: tuple[str, ...] = ()
    options: dict[str, Any] = {}


class CrawlSettings(Section):
    table = "crawl"

    sources: tuple[CrawlSource, ...] = ()
    servers: tuple[NamedServer, ...] = ()
    out: Path | None = None
    commit: bool = False
    # One more than the cores, since each worker waits a little between two documents.
    workers: PositiveInt = min((os.cpu_count() or 1) + 1, 8)
    queue: str = "memory"
    queue_size: PositiveInt = 256
    queue_partitions: PositiveInt = 16
    worker_timeout: PositiveSeconds = 900
    attempts: PositiveInt = 3
    backoff: Seconds = 0.5
    breaker_failures: PositiveInt = 5
    parser_service: str | None = None
    parse_timeout: PositiveSeconds = 60
    parse_memory: ByteSize = ByteSize(2**30)
    max_file_size: ByteSize = ByteSize(64 * 2**20)


def configured_sources(settings: Settings) -> dict[str, CrawlSource]:
    sources: dict[str, CrawlSource] = {}
    for listed in settings.section(CrawlSettings).sources:
        source = listed.completed(settings)
        if sources.setdefault(source.name, source) is not source:
            raise KgraphError(f"{settings.file}: two of crawl.sources have the name '{source.name}'.")
    return sources


def packages_folder(settings: Settings, out: Path | None = None) -> Path:
    if out:
        return out.resolve()
    configured = settings.section(CrawlSettings).out
    return (settings.path(configured) if configured else settings.home / DEFAULT_OUT).resolve()

"""The `[crawl]` table and its `[[crawl.sources]]`."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ByteSize, ConfigDict, Field, PositiveInt, model_validator

from kgraph_platform.crawler.hosting import account_at
from kgraph_platform.durations import PositiveSeconds, Seconds
from kgraph_platform.errors import KgraphError
from kgraph_platform.model.provenance import default_source_name, pinned_source
from kgraph_platform.regexes import regex
from kgraph_platform.settings import CredentialName, Section, Settings

SQLITE = "sqlite:///"
DEFAULT_OUT = ".robos"

# Passwords are not always escaped. The name of a Kubernetes context may look like one.
_PASSWORD = regex(
    r"(?i)^(?!kubernetes:|k8s:)[\w+]+://[^/:\[]*:(?!\d+/)[^@]*@|[?&;]\w*(pass|pwd|token|secret)\w*="
)
_HTTP_USER = regex(r"(?i)https?://[^/]*@")
_HostAndPort = Annotated[str, Field(pattern=r"^([\w.-]+|\[[0-9a-fA-F:.]+\]):[0-9]{1,5}$")]


class CrawlSource(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    name: str = Field(
        default="",
        description="The source's name in `kgraph sources` and `kgraph forget`. "
        "By default it is made from the path or URL.",
    )
    path: Path | None = Field(default=None, description="The folder to crawl. Give either this or `url`.")
    url: str | None = Field(
        default=None,
        description="A git repository, GitHub organisation, GitLab group, database, Kafka, "
        "cluster or AWS account. It may not hold a password.",
    )
    env: str | None = Field(default=None, description="The environment of the declarations that state none.")
    include: tuple[str, ...] = Field(
        default=(),
        description="Read only the files or items that match these patterns, in the syntax of `.gitignore`.",
    )
    exclude: tuple[str, ...] = Field(
        default=(), description="Leave out the files or items that match these patterns."
    )
    cluster: str | None = Field(
        default=None, description="The cluster of the Kubernetes objects that state none."
    )
    namespace: str | None = Field(
        default=None, description="The namespace of the Kubernetes objects that state none."
    )
    credential: CredentialName | None = Field(
        default=None, description="The name of the secret that holds the URL's password or token."
    )
    options: dict[str, Any] = Field(
        default={}, description='The options of this kind of source, such as `{ timeout = "10s" }`.'
    )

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

    address: _HostAndPort = Field(description="The server's `host:port`, as your services know it.")
    user: str = Field(min_length=1, description="The user to log in as.")
    credential: CredentialName = Field(description="The name of the secret that holds the user's password.")
    via: _HostAndPort | None = Field(
        default=None, description="The `host:port` to connect to instead, such as a tunnel or a replica."
    )
    system: Literal["postgresql", "mysql", "mariadb", "kafka"] | None = Field(
        default=None,
        description="`postgresql`, `mysql`, `mariadb` or `kafka`. "
        "Needed if the graph knows only the address, as from a manifest.",
    )
    env: str | None = Field(default=None, description="The environment of what is found there.")
    exclude: tuple[str, ...] = Field(default=(), description="Leave out the items that match these patterns.")
    options: dict[str, Any] = Field(default={}, description="The options of this kind of source.")


class CrawlSettings(Section):
    table = "crawl"

    sources: tuple[CrawlSource, ...] = Field(
        default=(), description="The sources that `kgraph crawl` reads when you name none."
    )
    servers: tuple[NamedServer, ...] = Field(
        default=(), description="The database servers and brokers that `kgraph crawl --known` may contact."
    )
    out: Path | None = Field(
        default=None,
        description="The folder for the JSON-LD packages. By default it is `.robos` in the data folder.",
    )
    commit: bool = Field(
        default=False, description="Commit the packages after each crawl, in a git repository of their own."
    )
    # One more than the cores, since each worker waits a little between two documents.
    workers: PositiveInt = Field(
        default_factory=lambda: min((os.cpu_count() or 1) + 1, 8),
        description="The most parser processes. By default, one more than the cores, up to 8. "
        "A small source uses one.",
    )
    queue: str = Field(
        default="memory",
        description="With `memory`, a crawl does its own work. "
        "With `kafka`, it hands the work to `kgraph crawl-worker` processes.",
    )
    queue_size: PositiveInt = Field(
        default=256, description="How many files or items may be under way at once."
    )
    queue_partitions: PositiveInt = Field(
        default=16,
        description="The partitions of the Kafka queue, set when it is created. "
        "No more workers than this can be busy.",
    )
    worker_timeout: PositiveSeconds = Field(
        default=900, description="If no worker answers for this long, the crawl fails and changes nothing."
    )
    attempts: PositiveInt = Field(
        default=3, description="How many times an item is tried when it fails for a temporary reason."
    )
    backoff: Seconds = Field(
        default=0.5, description="The wait before the second attempt. It doubles each time, up to 30 seconds."
    )
    breaker_failures: PositiveInt = Field(
        default=5,
        description="If this many items in a row are unavailable, the crawl stops and changes nothing.",
    )
    parser_service: str | None = Field(
        default=None,
        description="The `host:port` of a shared `kgraph parser-service`. "
        "By default each crawl starts its own parsers.",
    )
    parse_timeout: PositiveSeconds = Field(default=60, description="The time limit for parsing one file.")
    parse_memory: ByteSize = Field(
        default=ByteSize(2**30),
        description="The memory limit of one parser process. Only Linux is known to enforce it.",
    )
    max_file_size: ByteSize = Field(
        default=ByteSize(64 * 2**20),
        description="The largest file or item that is read. A larger one becomes a dead letter.",
    )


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

"""The `[pull]` table and its `[[pull.sources]]`."""

from hashlib import sha256
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

import httpx
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveInt,
    model_validator,
)

from kgraph_platform.durations import PositiveSeconds
from kgraph_platform.errors import KgraphError
from kgraph_platform.model.provenance import pinned_source
from kgraph_platform.settings import CredentialName, Section, Settings

Kind = Literal["jaeger", "tempo", "zipkin", "prometheus"]
LARGEST_PAGE = 10_000


def _checked_url(text: str) -> str:
    # No message quotes the URL, since it may hold a secret in any of its parts.
    text = text.strip()
    try:
        url = httpx.URL(text if "://" in text else f"http://{text}")
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65_535:
        raise ValueError("write the URL like http://host:port or https://host/path")
    if url.query or url.fragment or "@" in url.path:
        raise ValueError("give the server's base URL, with no ? or #, and no @ after the host")
    return text


class PullSource(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    kind: Annotated[Kind, BeforeValidator(lambda kind: str(kind).lower())] = Field(
        description="`jaeger`, `tempo`, `zipkin` or `prometheus`."
    )
    url: Annotated[str, AfterValidator(_checked_url)] = Field(
        repr=False,
        description="The server's base URL. "
        "It may name a user if there is a `credential`, but never a password.",
    )
    name: str = Field(
        default="",
        description="The source's name. By default it is made from the kind, URL and tenant. "
        "Its flag is `--source`.",
    )
    since: PositiveSeconds | None = Field(
        default=None,
        description="How far back each pull reads. "
        "By default it reads an hour, or back to the last pull if that is longer ago.",
    )
    limit: PositiveInt = Field(
        default=100_000,
        description="The most traces in one pull or, for Prometheus, the most edges. "
        "A pull that reaches it is incomplete.",
    )
    page_size: int = Field(
        default=500,
        ge=2,
        le=LARGEST_PAGE,
        description="How many traces one search asks for, from 2 to 10,000.",
    )
    timeout: PositiveSeconds = Field(
        default=120, description="How long the server may stay silent during a reply."
    )
    credential: CredentialName | None = Field(
        default=None,
        description="The name of a secret. "
        "It is sent as a bearer token, or as the password of a user in the URL.",
    )
    tenant: Annotated[str, Field(pattern=r"^[!-~]+$")] | None = Field(
        default=None, description="The tenant, for a server that has several."
    )
    tenant_header: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")] | None = Field(
        default=None,
        description="The header that carries the tenant. "
        "By default it is `X-Scope-OrgID`, or `x-tenant` for Jaeger.",
    )
    ca_file: Path | None = Field(
        default=None,
        description="A PEM file of the certificate authorities to trust. "
        "By default the system's are trusted. Certificates are always verified.",
    )
    certificate_file: Path | None = Field(default=None, description="A PEM client certificate.")
    key_file: Path | None = Field(default=None, description="The client certificate's unencrypted key.")

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        has_tls_files = self.ca_file or self.certificate_file
        if has_tls_files and self.address.scheme != "https":
            raise ValueError("TLS files need a URL that starts with https://")
        if self.key_file and not self.certificate_file:
            raise ValueError("a key file needs a certificate file")
        if "://" not in self.url and (self.credential or self.address.userinfo):
            raise ValueError(
                "with a secret, start the URL with https://, or with http:// to send it in clear"
            )
        if self.credential and self.address.password:
            raise ValueError("give a password in the URL or a credential, not both")
        return self

    @property
    def address(self) -> httpx.URL:
        return httpx.URL(self.url if "://" in self.url else f"http://{self.url}")

    @property
    def location(self) -> str:
        """The URL without its login, which is all that is ever shown or stored."""
        return str(self.address.copy_with(userinfo=b"")).rstrip("/")

    def completed(self, folder: Path) -> "PullSource":
        """Return the source with a name, and with its files resolved against `folder`."""
        digest = sha256(f"{self.location}\0{self.tenant or ''}".encode()).hexdigest()[:8]
        name = pinned_source(self.name or f"{self.kind}-{self.address.host[:60]}-{digest}", "pull").name
        files = {field: folder / path.expanduser() for field, path in self if isinstance(path, Path)}
        return self.model_copy(update={"name": name, **files})


def _without_secret(source: PullSource) -> PullSource:
    if source.address.userinfo and not source.credential:
        raise ValueError("the URL holds a login; keep only the user there, and name a credential")
    return source


class PullSettings(Section):
    table: ClassVar[str] = "pull"

    sources: tuple[Annotated[PullSource, AfterValidator(_without_secret)], ...] = Field(
        default=(), description="The back ends that `kgraph pull` reads when you name none."
    )
    stale_after: PositiveSeconds = Field(
        default=3 * 3_600,
        description="Dagster's check fails when a source has had no successful pull for this long.",
    )


def configured_pulls(settings: Settings) -> dict[str, PullSource]:
    sources: dict[str, PullSource] = {}
    for listed in settings.section(PullSettings).sources:
        source = listed.completed(settings.file.parent)
        if sources.setdefault(source.name, source) is not source:
            raise KgraphError(f"{settings.file}: two of pull.sources have the name '{source.name}'.")
    return sources

"""The `[gremlin]` table."""

from hashlib import sha256
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, SecretStr, model_validator

from kgraph_platform.durations import PositiveSeconds
from kgraph_platform.settings import Section, Settings

_LOOPBACK_FOR = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class GremlinSettings(Section):
    table: ClassVar[str] = "gremlin"

    host: str = Field(default="127.0.0.1", description="The address to listen on.")
    port: int = Field(default=8182, ge=1, le=65_535, description="The WebSocket port.")
    backend: Literal["replica", "arangodb"] = Field(
        default="replica",
        description="With `replica`, the server keeps a copy of the graph in memory. "
        "With `arangodb`, it queries ArangoDB.",
    )
    time_limit: PositiveSeconds = Field(
        default=30, description="The time limit for one traversal, including the sending of its results."
    )
    memory: str = Field(
        default="2g",
        pattern=r"^[1-9]\d*[mMgG]$",
        description="The JVM's largest heap, such as `512m` or `4g`. A replica must fit in it.",
    )
    user: str = Field(default="kgraph", description="The user name that goes with `password`.")
    password: Annotated[SecretStr, Field(min_length=1)] | None = Field(
        default=None,
        description="If set, clients must log in with SASL PLAIN, as TinkerPop's drivers do. "
        "Use TLS with it. Without it, every user of the machine can read the graph.",
    )
    allow_anonymous: bool = Field(
        default=False, description="Allow listening beyond loopback without a password."
    )
    tls_certificate: Path | None = Field(
        default=None, description="A PEM certificate file, which turns TLS on. It is read at the start."
    )
    tls_key: Path | None = Field(
        default=None,
        description="The certificate's unencrypted PEM key, unless it is in the certificate's file.",
    )

    # These two are for clients of a server that runs elsewhere.
    url: Annotated[str, Field(pattern=r"^wss?://[^@\s]+$")] | None = Field(
        default=None,
        description="For clients: a server that runs elsewhere, such as `wss://graph.example:8182/gremlin`.",
    )
    tls_ca: Path | None = Field(
        default=None, description="For clients: a PEM file of the certificate authorities to trust."
    )

    @model_validator(mode="after")
    def _key_has_its_certificate(self) -> Self:
        if self.tls_key and not self.tls_certificate:
            raise ValueError("tls_key needs tls_certificate")
        return self

    @classmethod
    def of(cls, settings: Settings, **flags: object) -> Self:
        """Read the settings, make their paths absolute, and let the given flags override them."""
        table = settings.section(cls)
        paths = {name: settings.path(value) for name, value in table if isinstance(value, Path)}
        return table.model_copy(update=paths | {name: value for name, value in flags.items() if value})

    @property
    def answer_within(self) -> float:
        """Return how long a client waits. It is longer than the server's limit, so that one comes first."""
        return self.time_limit + 30

    @property
    def local_url(self) -> str:
        """Return the URL at which a client on this machine finds the server."""
        host = _LOOPBACK_FOR.get(self.host, self.host)
        scheme = "wss" if self.tls_certificate else "ws"
        return f"{scheme}://{f'[{host}]' if ':' in host else host}:{self.port}/gremlin"


def source_name(home: Path) -> str:
    """Return a second name for `g`, which only the servers of this data folder know."""
    return f"g_{sha256(bytes(home.resolve())).hexdigest()[:16]}"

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

    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=1, le=65_535)] = 8182
    backend: Literal["replica", "arangodb"] = "replica"
    time_limit: PositiveSeconds = 30
    memory: Annotated[str, Field(pattern=r"^[1-9]\d*[mMgG]$")] = "2g"
    user: str = "kgraph"
    password: Annotated[SecretStr, Field(min_length=1)] | None = None
    allow_anonymous: bool = False
    tls_certificate: Path | None = None
    tls_key: Path | None = None

    # These two are for clients of a server that runs elsewhere.
    url: Annotated[str, Field(pattern=r"^wss?://[^@\s]+$")] | None = None
    tls_ca: Path | None = None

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

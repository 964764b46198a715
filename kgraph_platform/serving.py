"""What kgraph's servers share: where they may listen, TLS and a token."""

import hmac
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import ip_address
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar, Self

from pydantic import Field, FilePath, SecretStr, field_validator, model_validator

from kgraph_platform.errors import KgraphError
from kgraph_platform.ports import address, open_listener
from kgraph_platform.settings import Section

if TYPE_CHECKING:
    from starlette.types import ASGIApp

Port = Annotated[int, Field(ge=0, le=65535)]

_SHUTDOWN_SECONDS = 10


class ListenSettings(Section):
    host: str = Field(default="127.0.0.1", description="The address to listen on.")
    token: SecretStr | None = Field(
        default=None,
        description="If set, clients must send it as `Authorization: Bearer TOKEN`. "
        "Health checks need no token.",
    )
    tls_certificate: FilePath | None = Field(
        default=None,
        description="A PEM certificate file, which turns TLS on. "
        "A relative path starts at the working directory.",
    )
    tls_key: FilePath | None = Field(
        default=None, description="The certificate's PEM key file, found in the same way."
    )

    @field_validator("token")
    @classmethod
    def _empty_is_none(cls, token: SecretStr | None) -> SecretStr | None:
        """Treat an empty token as unset, because it would match a request that has none."""
        return token or None

    @model_validator(mode="after")
    def _needs_both_tls_files(self) -> Self:
        if (self.tls_certificate is None) != (self.tls_key is None):
            raise ValueError("tls_certificate and tls_key go together")
        return self

    @property
    def tls_files(self) -> tuple[Path, Path] | None:
        return (self.tls_certificate, self.tls_key) if self.tls_certificate and self.tls_key else None

    def address(self, port: int) -> str:
        return address(self.host, port)

    def url(self, port: int) -> str:
        """Return the URL for a client on this machine."""
        place = f"localhost:{port}" if self.host in ("0.0.0.0", "::") else self.address(port)
        return f"{'https' if self.tls_files else 'http'}://{place}"

    def accepts(self, token: str) -> bool:
        return self.token is None or hmac.compare_digest(
            token.encode(), self.token.get_secret_value().encode()
        )

    def authorizes(self, header: str) -> bool:
        scheme, _, token = header.partition(" ")
        return self.accepts(token if scheme.lower() == "bearer" else "")


class GuardedSettings(ListenSettings):
    """The settings of a server that exposes or changes the graph, and so needs a token beyond loopback."""

    risk: ClassVar[str]

    allow_anonymous: bool = Field(
        default=False, description="Allow listening beyond loopback without a token."
    )

    def with_flags(self, *, allow_anonymous: bool = False, **flags: object) -> Self:
        """Return a copy in which the given flags override their settings."""
        given = {name: value for name, value in flags.items() if value is not None}
        return self.model_copy(update=given | {"allow_anonymous": allow_anonymous or self.allow_anonymous})

    def check_exposure(self) -> None:
        if not (self.token or self.allow_anonymous):
            require_loopback(self.host, self.risk, table=self.table, secret="token")


def require_loopback(host: str, risk: str, *, table: str | None = None, secret: str | None = None) -> None:
    """Refuse to listen beyond loopback without a login. `secret` is the setting in `table` that adds one."""
    if is_loopback(host):
        return
    permission = "pass --allow-anonymous" + (f" (the setting {table}.allow_anonymous)" if table else "")
    if secret:
        remedy = f"Set {f'kgraph_{table}_{secret}'.upper()}, or {permission}"
    else:
        remedy = f"It has no login. If only those whom you trust can reach it, {permission}"
    raise KgraphError(f"Anyone who can reach {host or 'this machine'} could {risk}. {remedy}.")


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def bind(listen: ListenSettings, port: int, setting: str) -> socket.socket:
    if isinstance(listen, GuardedSettings):
        listen.check_exposure()
    listener = open_listener(listen.host, port, f"{listen.table}.{setting}")
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def serving_http(app: "ASGIApp", listen: ListenSettings, listener: socket.socket) -> Iterator[str]:
    """Serve from a thread, and yield the URL. On exit, requests under way are answered first."""
    import uvicorn

    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="none",
        ssl_certfile=listen.tls_certificate,
        ssl_keyfile=listen.tls_key,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    config.load()
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), name=listen.table, daemon=True)
    url = listen.url(listener.getsockname()[1])
    thread.start()
    try:
        yield url
    finally:
        server.should_exit = True
        thread.join()

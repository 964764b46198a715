"""One WebSocket to a Gremlin Server, which uses gremlinpython's GraphBinary.

gremlinpython's own transport needs an event loop to itself, which a notebook does not allow.
"""

import ssl
from base64 import b64encode
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from threading import Lock
from typing import Any
from uuid import uuid4

from gremlin_python.driver.request import RequestMessage
from gremlin_python.driver.serializer import GraphBinarySerializersV1
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, stop_after_delay, wait_fixed
from websockets.exceptions import ConnectionClosed, WebSocketException
from websockets.sync.client import ClientConnection, connect

from kgraph_platform.errors import KgraphError
from kgraph_platform.gremlin.errors import (
    AuthenticationError,
    GremlinError,
    MalformedQueryError,
    UnavailableError,
    error_for,
)
from kgraph_platform.gremlin.settings import GremlinSettings

_DONE, _EMPTY, _PARTIAL, _AUTHENTICATE = 200, 204, 206, 407
_MAX_REQUEST_BYTES = 1 << 20
_RETRY_SECONDS = 0.2


@dataclass(frozen=True)
class Address:
    url: str
    user: str = ""
    password: str | None = field(default=None, repr=False)
    tls: ssl.SSLContext | None = None
    source_name: str = "g"

    @classmethod
    def of(cls, settings: GremlinSettings, source_name: str = "g") -> "Address":
        url = settings.url or settings.local_url
        password = settings.password.get_secret_value() if settings.password else None
        return cls(
            url, settings.user, password, _trust(settings) if url.startswith("wss:") else None, source_name
        )


def _trust(settings: GremlinSettings) -> ssl.SSLContext:
    trusted = settings.tls_ca if settings.url else settings.tls_certificate
    try:
        context = ssl.create_default_context(cafile=trusted)
    except OSError as error:
        raise KgraphError(f"{trusted}: {error}") from None
    if not settings.url:
        # Pin the local server's certificate, which seldom names the address that the server binds.
        context.check_hostname = False
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    return context


class Connection:
    """Connects on first use, and again after a break. Threads use it one at a time."""

    def __init__(self, address: Address, timeout: float, retry_for: float) -> None:
        self.address = address
        self._timeout = timeout
        self._serializer = GraphBinarySerializersV1()
        self._socket: ClientConnection | None = None
        self._closing = ExitStack()
        self._turn = Lock()
        # Traversals only read, so one may be sent twice. Always try twice, since the socket may be stale.
        self._retrying = Retrying(
            retry=retry_if_exception_type((ConnectionError, ConnectionClosed)),
            stop=stop_after_delay(retry_for) & stop_after_attempt(2),
            wait=wait_fixed(min(_RETRY_SECONDS, retry_for)),
            reraise=True,
        )

    def submit(self, processor: str, op: str, arguments: Mapping[str, Any]) -> list[Any]:
        url, request_id = self.address.url, str(uuid4())
        request = RequestMessage(processor, op, {**arguments, "aliases": {"g": self.address.source_name}})
        frame = self._serializer.serialize_message(request_id, request)
        if len(frame) > _MAX_REQUEST_BYTES:
            raise MalformedQueryError(f"A request may have {_MAX_REQUEST_BYTES:,} bytes, not {len(frame):,}.")
        with self._turn:
            try:
                return self._retrying(self._exchange, request_id, frame)
            except TimeoutError:
                raise UnavailableError(f"{url} did not answer within {self._timeout:g} s.") from None
            except (OSError, WebSocketException) as error:
                raise UnavailableError(f"No Gremlin server answers at {url}: {error}") from error
            except ValueError as error:
                raise GremlinError(f"gremlinpython cannot read this kind of result: {error}") from error

    def _exchange(self, request_id: str, frame: bytes) -> list[Any]:
        try:
            self._socket = self._socket or self._open()
            self._socket.send(frame)
            return self._collect(self._socket, request_id)
        except BaseException as error:
            # Close, because the rest of the answer may still come. That also makes the server stop the
            # traversal.
            if isinstance(error, AuthenticationError) or not isinstance(error, GremlinError):
                self.close()
            raise

    def _open(self) -> ClientConnection:
        opening = connect(
            self.address.url,
            ssl=self.address.tls,
            proxy=None,
            compression=None,
            max_size=None,
            ping_interval=None,
            open_timeout=self._timeout,
            close_timeout=0,
        )
        return self._closing.enter_context(opening)

    def _collect(self, socket: ClientConnection, request_id: str) -> list[Any]:
        results: list[Any] = []
        while True:
            answer = self._serializer.deserialize_message(socket.recv(self._timeout))
            status = answer["status"]["code"]
            if status == _AUTHENTICATE:
                socket.send(self._credentials(request_id))
            elif status in (_DONE, _EMPTY, _PARTIAL):
                results += answer["result"]["data"] or []
                if status != _PARTIAL:
                    return results
            else:
                raise error_for(status, answer["status"]["message"])

    def _credentials(self, request_id: str) -> bytes:
        address = self.address
        if address.password is None:
            raise AuthenticationError(f"{address.url} asks for a password. Set KGRAPH_GREMLIN_PASSWORD.")
        plain = b64encode(f"\0{address.user}\0{address.password}".encode()).decode()
        request = RequestMessage("traversal", "authentication", {"sasl": plain})
        return bytes(self._serializer.serialize_message(request_id, request))

    def close(self) -> None:
        self._socket = None
        self._closing.close()

"""Requests to a back end: its login, TLS, retries, and a limit on the size of a reply."""

import base64
import re
import ssl
from collections.abc import Mapping
from typing import NamedTuple, TypeVar

import httpx
import msgspec
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from kgraph_platform.closing import Closing
from kgraph_platform.errors import KgraphError
from kgraph_platform.masking import mask
from kgraph_platform.model.text import one_line
from kgraph_platform.traces.pull.settings import PullSource

MAX_REPLY_BYTES = 64 << 20
_ATTEMPTS = 5
_FIRST_WAIT_SECONDS = 0.5
_CONNECT_SECONDS = 10
_BUSY = (429, 502, 503, 504)

T = TypeVar("T")
Parameters = Mapping[str, str | int]


class Product(NamedTuple):
    name: str
    usual_port: int
    tenant_header: str = "X-Scope-OrgID"


class ServerError(KgraphError):
    """The message holds no secret."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.is_json = False


class TransientServerError(ServerError):
    """The server is busy, or the connection failed."""


class ReplyTooLargeError(ServerError):
    """A smaller page may fit."""


class Server(Closing):
    """It follows no redirect, so a secret goes only to the URL that the user gave. Threads may share it."""

    def __init__(self, source: PullSource, product: Product, secret: str, option: str = "--{}") -> None:
        """`option` spells a setting for the user, as a flag or as a key."""
        self._option = option
        self.location = source.location
        self._product = product
        self._has_answered = False
        user, secret = source.address.username, secret.strip() or source.address.password
        login = base64.b64encode(f"{user}:{secret}".encode(errors="surrogateescape")).decode()
        # A user without a password is itself a token.
        self._secrets = [secret or user, login] if secret or user else []
        headers = {source.tenant_header or product.tenant_header: source.tenant} if source.tenant else {}
        if source.address.userinfo:
            headers["Authorization"] = f"Basic {login}"
        elif secret:
            if not (secret.isascii() and secret.isprintable()):
                raise ServerError(
                    f"the secret of {source.credential} has characters that HTTP does not allow"
                )
            headers["Authorization"] = f"Bearer {secret}"
        self._client = httpx.Client(
            base_url=self.location,
            headers=headers,
            verify=_tls_context(source) if source.address.scheme == "https" else False,
            timeout=httpx.Timeout(source.timeout, connect=min(source.timeout, _CONNECT_SECONDS)),
        )

    def get(self, path: str, parameters: Parameters | None = None, accept: str = "application/json") -> bytes:
        # A wrong URL should fail at once, while a pull that is under way should outlast a hiccup.
        retrying = Retrying(
            retry=retry_if_exception_type(TransientServerError),
            stop=stop_after_attempt(_ATTEMPTS if self._has_answered else 1),
            wait=wait_exponential(_FIRST_WAIT_SECONDS),
            reraise=True,
        )
        body = retrying(self._get_once, path, parameters, accept)
        self._has_answered = True
        return body

    def get_json(self, path: str, shape: type[T], parameters: Parameters | None = None) -> T:
        body = self.get(path, parameters)
        try:
            return msgspec.json.decode(body, type=shape)
        except (ValueError, msgspec.DecodeError, RecursionError) as error:
            raise self.unexpected(path, "a web page" if body.lstrip().startswith(b"<") else error) from None

    def unexpected(self, path: str, what: object, status: int | None = None) -> ServerError:
        name, port, _ = self._product
        return ServerError(
            f"its reply to {path} is not {name}'s ({self.quoted(what)}). "
            f"Check the kind and the URL: {name}'s API is usually on port {port}",
            status,
        )

    def quoted(self, said: object) -> str:
        """Shorten what the server or a library said, which may repeat the secret."""
        return one_line(mask(str(said), self._secrets).strip())[:300].rstrip(".")

    def _get_once(self, path: str, parameters: Parameters | None, accept: str) -> bytes:
        body = bytearray()
        try:
            with self._client.stream("GET", path, params=parameters, headers={"Accept": accept}) as reply:
                for chunk in reply.iter_bytes():
                    body += chunk
                    if len(body) > MAX_REPLY_BYTES:
                        raise ReplyTooLargeError(
                            f"its reply to {path} is past the limit of {MAX_REPLY_BYTES >> 20} MiB"
                        )
        except httpx.ReadTimeout:
            raise TransientServerError(
                f"it gave no reply to {path} in time. Raise {self._named('timeout')}"
            ) from None
        except httpx.HTTPError as error:
            cause = self.quoted(error) or type(error).__name__
            advice = next((advice for sign, advice in _ADVICE.items() if sign in cause), _IS_IT_UP)
            advice = re.sub(r"--([\w-]+)", lambda flag: self._named(flag[1]), advice)
            raise TransientServerError(f"{cause}. {advice}") from None
        if not reply.is_success:
            refusal = self._refusal(path, reply, body.decode(errors="replace"))
            refusal.is_json = body.startswith(b"{")
            raise refusal
        return bytes(body)

    def _refusal(self, path: str, reply: httpx.Response, body: str) -> ServerError:
        status = reply.status_code
        answer = f"{status} {httpx.codes.get_reason_phrase(status)}".strip()
        if status in (404, 405):
            return self.unexpected(path, answer, status)
        if reply.is_redirect:
            target = self.quoted(re.split("[?#]", reply.headers.get("location", ""))[0])
            return ServerError(
                f"it redirects {path} to {target}, and no redirect is followed. "
                f"Give the server's own URL, or a {self._named('credential')} if that is a login page",
                status,
            )
        said = "" if body.lstrip().startswith("<") else self.quoted(body)
        message = f"it answers {path} with {answer}" + (f" ({said})" if said else "")
        if status in (401, 403):
            needed = (
                "Check the secret" if self._secrets else f"Name a secret with {self._named('credential')}"
            )
            message += f". {needed}. The server may also need a {self._named('tenant')}"
        return (TransientServerError if status in _BUSY else ServerError)(message, status)

    def _named(self, flag: str) -> str:
        return self._option.format(flag if self._option.startswith("-") else flag.replace("-", "_"))

    def close(self) -> None:
        self._client.close()


_IS_IT_UP = "Check the URL, and that the server is up"
_ADVICE = {
    "CERTIFICATE_VERIFY_FAILED": "Name its authority with --ca-file",
    "CERTIFICATE_REQUIRED": "Give a --certificate-file",
    "WRONG_VERSION_NUMBER": "It may speak http://",
}


def _tls_context(source: PullSource) -> ssl.SSLContext:
    file = source.ca_file
    try:
        context = ssl.create_default_context(cafile=file)
        if file := source.certificate_file:
            # An empty password keeps OpenSSL from asking for one on the terminal.
            context.load_cert_chain(file, source.key_file, password="")
    except OSError as error:
        files = (
            f"{file} with {source.key_file}" if file == source.certificate_file and source.key_file else file
        )
        raise ServerError(f"{files} cannot be used: {error.strerror or error}") from None
    return context

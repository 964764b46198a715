"""Requests to one host's REST API, with its pages, redirects and rate limits."""

from collections.abc import Iterator
from importlib.metadata import version
from typing import Any, TypeVar

import httpx
import msgspec
from tenacity import (
    Retrying,
    retry_if_exception_type,
    retry_if_not_exception_type,
    stop_after_attempt,
    wait_exponential,
)

from kgraph_platform.crawler.connectors.live.http_json import json_of, response_to
from kgraph_platform.crawler.connectors.tuples import ItemError, TransientError
from kgraph_platform.crawler.organisations.rate_limits import (
    RateLimitError,
    Waits,
    is_limited,
    seconds_to_wait,
)
from kgraph_platform.crawler.settings import CrawlSettings

T = TypeVar("T")

_PAGE_SIZE = 100
_MAX_PAGES = 1_000
_MAX_REDIRECTS = 5


class Api:
    """Every request goes to the origin of `root`, whatever a link or a redirect names."""

    def __init__(self, root: str, token: str, timeout: float, options: CrawlSettings, waits: Waits) -> None:
        if not (token.isascii() and token.isprintable()):
            raise ItemError("the token has characters that HTTP does not allow", "UNAUTHENTICATED")
        headers = {"User-Agent": f"kgraph/{version('kgraph')}"}
        headers |= {"Authorization": f"Bearer {token}"} if token else {}
        # Like git, trust the system's authorities too, since one's own host often has a private one.
        authorities = httpx.create_ssl_context()
        authorities.load_default_certs()
        self._client = httpx.Client(base_url=root, headers=headers, timeout=timeout, verify=authorities)
        self._options = options
        self._waits = waits
        self._pause: float | None = None
        self.has_token = bool(token)

    def find(self, path: str, shape: type[T], **query: str) -> T | None:
        """None if there is no such thing, or the token may not see it."""
        try:
            return self._shaped(self._get(httpx.URL(path, params=query))[1], shape)
        except ItemError as error:
            if error.status == "NOT_FOUND":
                return None
            raise

    def all(self, path: str, shape: type[T], **query: str) -> Iterator[T]:
        """The entries of every page. It raises unless it has reached the last."""
        url, seen = httpx.URL(path, params=query | {"per_page": _PAGE_SIZE}), set[httpx.URL]()
        while url not in seen and len(seen) < _MAX_PAGES:
            seen.add(url)
            response, body = self._get(url)
            yield from (self._shaped(entry, shape) for entry in self._shaped(body, list))
            if link := response.links.get("next"):
                # A server behind a proxy may link to another name of its own.
                url = response.url.copy_with(raw_path=_target(response, link["url"]).raw_path)
            elif page := response.headers.get("x-next-page"):
                url = response.url.copy_set_param("page", page)
            else:
                return
        raise ItemError("its pages do not end")

    def _get(self, url: httpx.URL) -> tuple[httpx.Response, Any]:
        for attempt in Retrying(
            retry=retry_if_exception_type(TransientError) & retry_if_not_exception_type(RateLimitError),
            stop=stop_after_attempt(self._options.attempts),
            wait=wait_exponential(self._options.backoff, max=30),
            reraise=True,
        ):
            with attempt:
                response = self._after_redirects(url)
                body = json_of(response)
        return response, body

    def _after_redirects(self, url: httpx.URL) -> httpx.Response:
        for _ in range(_MAX_REDIRECTS):
            response = self._within_limits(url)
            if not response.has_redirect_location:
                return response
            url, own = _target(response, response.headers["location"]), response.url
            if (url.scheme, url.netloc) != (own.scheme, own.netloc):
                raise ItemError(
                    f"it redirects to {url.scheme}://{url.netloc.decode()}, which is not followed"
                )
        raise ItemError("its redirects do not end")

    def _within_limits(self, url: httpx.URL) -> httpx.Response:
        if self._pause is not None:
            self._waits.wait(self._pause)
        refusals = 0
        while is_limited(response := response_to(self._client, url)):
            self._waits.wait(seconds_to_wait(response), refusals)
            refusals += 1
        # An answer that uses up the quota says so, and a request before the reset would count as abuse.
        self._pause = seconds_to_wait(response)
        return response

    def _shaped(self, body: Any, shape: type[T]) -> T:
        try:
            return msgspec.convert(body, shape)
        except msgspec.ValidationError as error:
            raise ItemError(f"{self._client.base_url} does not answer as its API should: {error}") from None

    def close(self) -> None:
        self._client.close()


def _target(response: httpx.Response, link: str) -> httpx.URL:
    try:
        return response.url.join(link)
    except (httpx.InvalidURL, ValueError):
        raise ItemError("it answers with a link that is no URL") from None

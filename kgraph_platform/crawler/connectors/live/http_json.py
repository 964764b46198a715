"""JSON over HTTP, with failures sorted into transient and lasting ones."""

from typing import Any

import httpx

from kgraph_platform.crawler.connectors.tuples import ItemError, TransientError

_STATUSES = {401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED", 404: "NOT_FOUND"}
# 410 is Kubernetes' answer when the next page of a list has expired.
_TRANSIENT = (408, 410, 429)


def get_json(client: httpx.Client, path: str, **arguments: Any) -> Any:
    return json_of(response_to(client, path, **arguments))


def response_to(client: httpx.Client, url: str | httpx.URL, **arguments: Any) -> httpx.Response:
    try:
        return client.get(url, **arguments)
    except httpx.LocalProtocolError:
        raise ItemError("the secret has characters that HTTP does not allow", "UNAUTHENTICATED") from None
    except httpx.HTTPError as error:
        raise TransientError(f"{_server(client.base_url)}: {str(error) or type(error).__name__}") from None


def json_of(response: httpx.Response) -> Any:
    server = _server(response.url)
    try:
        body = response.json()
    except ValueError:
        body = None
    if response.is_success:
        if body is None:
            raise TransientError(f"{server} did not answer with JSON")
        return body
    message = body.get("message") if isinstance(body, dict) else None
    reason = f"{server} answers {response.status_code}: {str(message or response.reason_phrase)[:500]}"
    if response.is_server_error or response.status_code in _TRANSIENT:
        raise TransientError(reason)
    raise ItemError(reason, _STATUSES.get(response.status_code, "FAILED_PRECONDITION"))


def _server(url: httpx.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}"

"""The subjects of a registry that speaks Confluent's API."""

import ssl
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
import msgspec

from kgraph_platform.crawler.connectors.live.http_json import get_json
from kgraph_platform.crawler.connectors.tuples import ItemError
from kgraph_platform.crawler.formats.kafka import Subject

PAGE_SIZE = 1000

ShapeT = TypeVar("ShapeT")


class _Version(msgspec.Struct, rename="camel"):
    version: int
    schema_type: str = "AVRO"


class SchemaRegistry:
    def __init__(self, url: str, secret: Callable[[], str], ca_file: Path | None, timeout: float) -> None:
        parsed = httpx.URL(url)
        self._user, self._secret = parsed.username, secret
        self._name = parsed.netloc.decode() + parsed.path.rstrip("/")
        trusted = ssl.create_default_context()
        if ca_file:
            trusted.load_verify_locations(ca_file)
        self._client = httpx.Client(base_url=parsed.copy_with(userinfo=b""), verify=trusted, timeout=timeout)

    def subjects(self) -> list[str]:
        found: dict[str, None] = {}
        while True:
            page = self._get("subjects", list[str], offset=len(found), limit=PAGE_SIZE)
            # A server may give less than it was asked for. One without paging gives everything each time.
            if found.keys() >= set(page):
                return list(found)
            found |= dict.fromkeys(page)

    def subject(self, name: str) -> Subject:
        latest = self._get(f"subjects/{quote(name, safe='')}/versions/latest", _Version)
        return Subject(self._name, name, latest.schema_type.lower(), latest.version)

    def _get(self, path: str, shape: type[ShapeT], **query: int) -> ShapeT:
        signed: dict[str, Any] = {}
        if self._user:
            signed["auth"] = (self._user, self._secret())
        elif token := self._secret():
            signed["headers"] = {"Authorization": f"Bearer {token}".encode()}
        try:
            return msgspec.convert(get_json(self._client, path, params=query, **signed), shape)
        except msgspec.ValidationError as error:
            raise ItemError(f"{self._name} does not answer as a schema registry: {error}") from None

    def close(self) -> None:
        self._client.close()

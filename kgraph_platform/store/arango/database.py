"""The few calls that the store makes to ArangoDB, with every failure raised and explained.

When a connection breaks, the driver sends the request again, though the server may have carried it out.
So every request here must give the same result when it arrives twice.
"""

import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, cast

from arango.client import ArangoClient
from arango.cursor import Cursor
from arango.database import StandardDatabase
from arango.exceptions import ArangoServerError
from arango.http import DefaultHTTPClient
from msgspec import json
from requests import RequestException

from kgraph_platform.errors import KgraphError
from kgraph_platform.store.arango.settings import ArangoSettings
from kgraph_platform.store.base import Role, StoreUnavailableError

Document = dict[str, Any]

# These are ArangoDB's error numbers.
CONFLICT = 1200
NO_DOCUMENT = 1202
NO_COLLECTION = 1203
DUPLICATE_KEY = 1210
NO_DATABASE = 1228
_TOO_FEW_SERVERS = 1487

_PAGE = 2_000
_CURSOR_IDLE_SECONDS = 600


class NotMigratedError(StoreUnavailableError):
    pass


class Database:
    def __init__(self, settings: ArangoSettings, role: Role) -> None:
        self.settings = settings
        self._account = settings.account(role)
        self._client = ArangoClient(
            settings.url,
            resolver_max_tries=2,
            http_client=DefaultHTTPClient(request_timeout=settings.timeout, retry_attempts=0),
            serializer=lambda value: json.encode(value).decode(),
            verify_override=str(settings.ca_file) if settings.ca_file else None,
        )
        self.driver = self.named(settings.database)
        """This raises the driver's own errors, so use it inside `explained`."""

    def named(self, name: str) -> StandardDatabase:
        return self._client.db(name, *self._account)

    def get(self, collection: str, key: str) -> Document | None:
        with self.explained():
            return cast("Document | None", self.driver.collection(collection).get(key))

    def query(self, text: str, collection: str, **parameters: Any) -> Iterator[Any]:
        with self.explained():
            cursor = self.driver.aql.execute(
                text,
                bind_vars={"@collection": collection, **parameters},
                batch_size=_PAGE,
                ttl=_CURSOR_IDLE_SECONDS,  # type: ignore[arg-type]
                stream=True,
                # Pages are then requested by number. A repeated request for the next page would skip one.
                allow_retry=True,
            )
            assert isinstance(cursor, Cursor)
            try:
                # `yield from` would close the cursor too, and fail if the server has already released it.
                for row in cursor:  # noqa: UP028
                    yield row
            except GeneratorExit:
                self._release(cursor)
                raise
            self._release(cursor)

    def _release(self, cursor: Cursor) -> None:
        """Close the cursor, since the server keeps it and its snapshot even after the last page."""
        with suppress(StoreUnavailableError), self.explained():
            cursor.close(ignore_missing=True)

    def put(self, collection: str, documents: Sequence[Document]) -> None:
        target = self.driver.collection(collection)
        with self.explained():
            for page in _pages(documents):
                _check_items(target.insert_many(page, overwrite_mode="replace", sync=True))

    def patch(self, collection: str, documents: Sequence[Document]) -> None:
        """Change some fields of the documents that exist, and ignore the others."""
        target = self.driver.collection(collection)
        with self.explained():
            for page in _pages(documents):
                _check_items(target.update_many(page, check_rev=False, sync=True), NO_DOCUMENT)

    def delete(self, collection: str, keys: Iterable[str]) -> None:
        target = self.driver.collection(collection)
        with self.explained():
            for page in _pages([{"_key": key} for key in keys]):
                _check_items(target.delete_many(page, check_rev=False, sync=True), NO_DOCUMENT)

    def swap(self, collection: str, old: Document | None, new: Document | None) -> bool:
        """Replace `old` with `new`, or return False if it has changed. Removing a missing one succeeds."""
        target = self.driver.collection(collection)
        # A repeated request conflicts with its own first copy. The id distinguishes that from a lost race.
        swap_id = uuid.uuid4().hex
        new = new and new | {"swap_id": swap_id}
        with self.explained():
            try:
                if old and new:
                    target.replace(new | {"_rev": old["_rev"]}, check_rev=True, sync=True)
                elif old:
                    target.delete(old, check_rev=True, sync=True)
                elif new:
                    target.insert(new, sync=True)
            except ArangoServerError as error:
                if error.error_code not in (CONFLICT, NO_DOCUMENT, DUPLICATE_KEY):
                    raise
                if new is None:
                    return error.error_code == NO_DOCUMENT
                return (self.get(collection, new["_key"]) or {}).get("swap_id") == swap_id
        return True

    def truncate(self, collection: str) -> None:
        with self.explained():
            self.driver.collection(collection).truncate(sync=True)

    @contextmanager
    def explained(self) -> Iterator[None]:
        settings = self.settings
        place = f"ArangoDB at {settings.url}"
        try:
            yield
        except ArangoServerError as error:
            cause = f"{error.error_message} (HTTP {error.http_code}, error {error.error_code})"
            if error.error_code in (NO_DATABASE, NO_COLLECTION):
                raise NotMigratedError(
                    f"{place} lacks the database {settings.database}, or a part of it: {cause}. "
                    "Run `kgraph migrate` to create it, or `kgraph rebuild` if it was lost."
                ) from error
            if error.http_code in (401, 403):
                # The server does not tell an account without rights whether a database exists.
                also = f", and that the database {settings.database} exists" if error.http_code == 401 else ""
                raise StoreUnavailableError(
                    f"{place} refuses the account '{self._account[0]}': {cause}. "
                    f"Check the [arango] settings and the account's rights{also}."
                ) from error
            if error.error_code == _TOO_FEW_SERVERS:
                raise KgraphError(
                    f"{place}: {cause}. Add one, or lower arango.replication_factor."
                ) from error
            # kgraph's requests are valid, so treat any other refusal as an outage that an operator will fix.
            raise StoreUnavailableError(f"{place}: {cause}") from error
        except (ConnectionAbortedError, RequestException) as error:
            doubt = ", or its certificate is not trusted" if settings.url.startswith("https") else ""
            raise StoreUnavailableError(f"{place} does not answer{doubt}.") from error

    def close(self) -> None:
        self._client.close()


def _pages(documents: Sequence[Document]) -> Iterator[Sequence[Document]]:
    return (documents[start : start + _PAGE] for start in range(0, len(documents), _PAGE))


def _check_items(results: object, harmless: int | None = None) -> None:
    """Raise the first item's error, since a bulk call succeeds even when its items fail."""
    if not isinstance(results, list):
        raise KgraphError("ArangoDB did not answer a bulk write item by item.")
    for result in results:
        if isinstance(result, ArangoServerError) and (harmless is None or result.error_code != harmless):
            raise result

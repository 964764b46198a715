"""Reads every trace in a window from a search that has no cursor.

A full page may hide more, so its window is halved and both halves are searched. Wide windows go first, so a
pull that reaches its limit has sampled every service and the whole time.
"""

import sqlite3
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from typing import ClassVar, NamedTuple

from kgraph_platform.durations import format_moment
from kgraph_platform.traces.pull.run import Run
from kgraph_platform.traces.pull.server import ReplyTooLargeError, Server, ServerError
from kgraph_platform.traces.pull.settings import LARGEST_PAGE

_GROWTH = 4
# A server that ignores the window has a full page in every instant, and would be searched for ever.
_MAX_CROWDED_INSTANTS = 20


class Search(NamedTuple):
    """Both ends of the window count, so a trace on the line between two windows is not lost."""

    service: str | None
    from_ms: int
    until_ms: int


class Page(NamedTuple):
    sizes: Mapping[str, int]
    """The number of spans of each trace, by its id. It is 0 where the search does not tell."""
    documents: Callable[[list[str]], Iterator[bytes]]
    """This gives the traces with these ids, in a format that trace files have."""


class TraceSearch(ABC):
    needs_service: ClassVar[bool] = False
    instant_ms: ClassVar[int] = 1
    longest_ms: ClassVar[int] = 2**62

    def __init__(self, server: Server, run: Run) -> None:
        self.server = server
        self.run = run

    @abstractmethod
    def services(self, from_ms: int, until_ms: int) -> list[str]: ...

    @abstractmethod
    def search(self, search: Search, page_size: int) -> Page: ...

    def documents(self) -> Iterator[bytes]:
        with closing(_ReadTraces()) as read:
            yield from _Pager(self, read).documents()


class _ReadTraces:
    """The ids of the traces that were read. They wait on disk, so that memory does not grow with them."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("", isolation_level=None)
        self._database.executescript(
            "PRAGMA journal_mode = OFF; CREATE TABLE traces (id TEXT PRIMARY KEY, size) WITHOUT ROWID; BEGIN;"
        )

    def size(self, trace_id: str) -> int | None:
        row = self._database.execute("SELECT size FROM traces WHERE id = ?", (trace_id,)).fetchone()
        return int(row[0]) if row else None

    def add(self, trace_id: str, size: int) -> None:
        self._database.execute("INSERT OR REPLACE INTO traces VALUES (?, ?)", (trace_id, size))

    def close(self) -> None:
        self._database.close()


class _Pager:
    def __init__(self, backend: TraceSearch, read: _ReadTraces) -> None:
        self._backend = backend
        self._run = run = backend.run
        self._counts = run.tally.counts
        self._read = read
        # One page must not use up the limit.
        self._page_size, self._largest_page = max(2, min(run.page_size, run.limit // 4)), LARGEST_PAGE
        self._waiting: deque[Search] = deque()

    def documents(self) -> Iterator[bytes]:
        self._waiting.extend(self._first_searches(by_service=self._backend.needs_service))
        has_sampled = False
        while self._waiting and not self._must_stop():
            if not has_sampled and self._counts["traces"] * 2 >= self._run.limit:
                has_sampled = True
                yield from self._sample_each_service()
            else:
                yield from self._read_window(self._waiting.popleft())
            self._run.on_progress(f"{self._counts['traces']:,} traces, {len(self._waiting):,} windows to go")

    def _must_stop(self) -> bool:
        return bool(self._counts["over_limit"]) or self._counts["crowded_instants"] >= _MAX_CROWDED_INSTANTS

    def _first_searches(self, by_service: bool) -> Iterator[Search]:
        instant_ms, longest_ms = self._backend.instant_ms, self._backend.longest_ms
        from_ms = self._run.from_ms // instant_ms * instant_ms
        until_ms = -(-self._run.until_ms // instant_ms) * instant_ms
        for end_ms in range(until_ms, from_ms, -longest_ms):
            start_ms = max(from_ms, end_ms - longest_ms)
            for service in self._backend.services(start_ms, end_ms) if by_service else [None]:
                yield Search(service, start_ms, end_ms)

    def _sample_each_service(self) -> Iterator[bytes]:
        """Share what is left of the limit among the services, before the busy ones use it up."""
        searches = list(self._first_searches(by_service=True))
        share = max(1, (self._run.limit - self._counts["traces"]) // max(1, len(searches)))
        for search in searches:
            page = self._page(search, share)
            if unread := self._unread(page):
                yield from page.documents(unread)

    def _read_window(self, search: Search) -> Iterator[bytes]:
        instant_ms = self._backend.instant_ms
        half_ms = (search.until_ms - search.from_ms) // instant_ms // 2 * instant_ms
        page = self._page(search) if half_ms else self._whole_instant(search)
        unread = self._unread(page)
        if half_ms and len(page.sizes) >= self._page_size:
            newer = search._replace(from_ms=search.from_ms + half_ms)
            # If halving brings nothing new, go straight down to an instant, where a larger page is tried.
            self._waiting.insert(len(self._waiting) if unread else 0, newer)
            self._waiting.append(search._replace(until_ms=newer.from_ms))
        if unread:
            yield from page.documents(unread)

    def _page(self, search: Search, most: int = LARGEST_PAGE) -> Page:
        while True:
            try:
                return self._backend.search(search, min(most, self._page_size))
            except ReplyTooLargeError:
                if self._page_size < 4:
                    raise
                self._page_size = self._largest_page = self._page_size // 2

    def _whole_instant(self, search: Search) -> Page:
        """An instant cannot be halved, so ask for larger pages until one holds it."""
        page = self._page(search)
        while len(page.sizes) >= self._page_size and self._page_size < self._largest_page:
            accepted, self._page_size = self._page_size, min(self._page_size * _GROWTH, self._largest_page)
            try:
                page = self._page(search)
            except ServerError as error:
                # Servers refuse a page past their own limit with one of these.
                if error.status not in (400, 413, 422, 500):
                    raise
                self._page_size = self._largest_page = accepted
        if len(page.sizes) >= self._page_size:
            self._run.missed(
                "crowded_instants",
                f"At {format_moment(search.from_ms)}, one instant fills the largest page that the server "
                f"gives, of {len(page.sizes):,} traces. Any others there were not read.",
            )
        return page

    def _unread(self, page: Page) -> list[str]:
        """A trace that has grown since an earlier page is read again."""
        unread, limit = [], self._run.limit
        for trace_id, size in page.sizes.items():
            if (earlier := self._read.size(trace_id)) is None:
                if self._counts["traces"] >= limit:
                    self._run.missed(
                        "over_limit",
                        f"The limit of {limit:,} traces was reached, so rare dependencies may be missing. "
                        "Raise --limit, or pull a shorter time.",
                    )
                    break
                self._counts["traces"] += 1
            if earlier is None or size > earlier:
                self._read.add(trace_id, size)
                unread.append(trace_id)
        return unread

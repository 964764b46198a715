"""The change log, and the document that holds its head.

A batch's entries are written first and the head last, so entries past the head belong to an interrupted
batch. That replaces a transaction: the next writer finishes the batch, or discards it if entries are missing.
"""

import uuid
from collections.abc import Iterable, Iterator
from itertools import islice

from kgraph_platform.errors import check_format_version
from kgraph_platform.model.elements import canonical_json
from kgraph_platform.store.arango import queries
from kgraph_platform.store.arango.database import Database, Document, NotMigratedError
from kgraph_platform.store.arango.layout import CHANGES, STATE
from kgraph_platform.store.arango.writes import parse_element
from kgraph_platform.store.base import Change, now_ms

FORMAT_VERSION = 1

_KEY = "store"
_LAST_SEQUENCE = 2**53
_ENTRIES_AT_ONCE = 10_000


class ChangeLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self) -> None:
        """Create the state document, unless it exists."""
        state = {"_key": _KEY, "version": FORMAT_VERSION, "epoch": uuid.uuid4().hex, "registry_hash": None}
        self._database.swap(
            STATE, None, state | {"head": 0, "trimmed_through": 0, "complete_since_ms": now_ms()}
        )

    def state(self) -> Document:
        settings = self._database.settings
        state = self._database.get(STATE, _KEY)
        if state is None:
            raise NotMigratedError(
                f"The database {settings.database} is only half set up. Run `kgraph migrate`."
            )
        check_format_version(f"The graph store at {settings.url}", state["version"], FORMAT_VERSION)
        return state

    def set(self, **fields: object) -> None:
        self._database.patch(STATE, [{"_key": _KEY, **fields}])

    def append(self, head: int, entries: list[Document]) -> None:
        for sequence, entry in enumerate(entries, head + 1):
            entry |= {"_key": str(sequence), "sequence": sequence, "batch_size": len(entries)}
        self._database.put(CHANGES, entries)

    def unfinished(self, head: int) -> list[Document]:
        entries = list(self._range(head, _LAST_SEQUENCE))
        if entries and len(entries) != entries[0]["batch_size"]:
            self._database.delete(CHANGES, [entry["_key"] for entry in entries])
            return []
        return entries

    def changes(self, after: int, limit: int = _LAST_SEQUENCE, since_ms: int = 0) -> Iterator[Change]:
        state = self.state()
        after = max(after, state["trimmed_through"])
        through = min(state["head"], after + limit)
        for entry in self._range(after, through, since_ms) if after < through else ():
            before, new = (
                parse_element(entry[version]) if entry[version] else None for version in ("before", "after")
            )
            yield Change(entry["sequence"], entry["at_ms"], entry["element_id"], before, new)

    def _range(self, after: int, through: int, since_ms: int = 0) -> Iterator[Document]:
        return self._database.query(queries.LOG_RANGE, CHANGES, after=after, through=through, since=since_ms)

    def trim(self, before_ms: int, max_entries: int) -> None:
        state = self.state()
        aged = self._greatest("sequence", "at_ms", before_ms - 1) or 0
        through = min(state["head"], max(aged, state["head"] - max_entries, state["trimmed_through"]))
        newest_ms = self._greatest("at_ms", "sequence", through)
        if newest_ms is not None:
            self.set(
                trimmed_through=through, complete_since_ms=max(state["complete_since_ms"], newest_ms + 1)
            )
            list(self._database.query(queries.REMOVE_LOG, CHANGES, through=through))

    def _greatest(self, measure: str, field: str, through: int) -> int | None:
        found = list(
            self._database.query(queries.GREATEST, CHANGES, measure=measure, field=field, through=through)
        )
        return found[0] if found else None

    def replace(self, changes: Iterable[Change], complete_since_ms: int) -> None:
        self.clear()
        head = self.state()["head"]
        entries: Iterator[Document] = (
            {
                "element_id": change.element_id,
                "at_ms": change.at_ms,
                "before": change.before and canonical_json(change.before).decode(),
                "after": change.after and canonical_json(change.after).decode(),
            }
            for change in changes
        )
        while some := list(islice(entries, _ENTRIES_AT_ONCE)):
            # Move the head first, since entries past it would be applied as an interrupted batch.
            self.set(head=head + len(some))
            self.append(head, some)
            head += len(some)
        self.set(complete_since_ms=complete_since_ms)

    def clear(self) -> None:
        self.set(trimmed_through=self.state()["head"], complete_since_ms=now_ms())
        self._database.truncate(CHANGES)

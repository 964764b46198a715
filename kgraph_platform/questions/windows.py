"""The stretches of time that the graph's traces cover."""

from typing import TypedDict

from kgraph_platform.estate.filter import Filter
from kgraph_platform.estate.snapshot import Snapshot
from kgraph_platform.model.provenance import LIVE
from kgraph_platform.store.base import STATUS_RECORDS, Record


class Window(TypedDict):
    source: str
    from_unix_ms: int
    until_unix_ms: int


def trace_windows(snapshot: Snapshot, filter: Filter, ttl_ms: int) -> list[Window]:
    """Live traces reach back one TTL, or to the first of them."""
    windows: list[Window] = [
        {"source": name, "from_unix_ms": from_ms, "until_unix_ms": until_ms}
        for name, record in snapshot.source_records().items()
        for from_ms, until_ms in _read_whole(record, filter)
    ]
    store = snapshot.store
    if until_ms := (store.record(STATUS_RECORDS, "lifecycle") or {}).get("last_evidence_at_unix_ms"):
        until_ms = min(until_ms, snapshot.at_ms or until_ms)
        # The store's log starts with the store, unless it was trimmed, and then the store is older.
        log = store.log_position()
        from_ms = max(until_ms - ttl_ms, 0 if log.trimmed_through else log.complete_since_ms)
        windows.append(
            {"source": LIVE.name, "from_unix_ms": min(from_ms, until_ms), "until_unix_ms": until_ms}
        )
    return windows


def _read_whole(record: Record, filter: Filter) -> list[tuple[int, int]]:
    """Pulls may leave gaps between them, and one that was cut short covers no time."""
    if record["kind"] == "import" and not filter.live_only:
        return [(record["from_unix_ms"], record["until_unix_ms"])]
    return [(from_ms, until_ms) for from_ms, until_ms in record.get("windows", ())]

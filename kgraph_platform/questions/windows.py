"""The stretches of time that the graph's traces cover."""

from typing import TypedDict

from kgraph_platform.estate.filter import Filter
from kgraph_platform.estate.snapshot import Snapshot
from kgraph_platform.model.provenance import LIVE
from kgraph_platform.store.base import STATUS_RECORDS, Record
from kgraph_platform.store.status import listening_periods


class Window(TypedDict):
    source: str
    from_unix_ms: int
    until_unix_ms: int


def trace_windows(snapshot: Snapshot, filter: Filter, ttl_ms: int) -> list[Window]:
    windows: list[Window] = [
        {"source": name, "from_unix_ms": from_ms, "until_unix_ms": until_ms}
        for name, record in snapshot.source_records().items()
        for from_ms, until_ms in _read_whole(record, filter)
    ]
    return windows + [
        {"source": LIVE.name, "from_unix_ms": from_ms, "until_unix_ms": until_ms}
        for from_ms, until_ms in _listened(snapshot, ttl_ms)
    ]


def _listened(snapshot: Snapshot, ttl_ms: int) -> list[tuple[int, int]]:
    """Live traces reach back one TTL from the last of them, less the times when kgraph was not running."""
    store, at_ms = snapshot.store, snapshot.at_ms
    # A record of an earlier release has no start. The log starts with the store, unless it was trimmed.
    log = store.log_position()
    created_ms = 0 if log.trimmed_through else log.complete_since_ms
    periods = [
        (from_ms or min(created_ms, until_ms), min(until_ms, at_ms or until_ms))
        for from_ms, until_ms in listening_periods(store.record(STATUS_RECORDS, "lifecycle") or {})
        if at_ms is None or from_ms <= at_ms
    ]
    oldest_ms = max((until_ms for _, until_ms in periods), default=0) - ttl_ms
    return [(max(from_ms, oldest_ms), until_ms) for from_ms, until_ms in periods if until_ms > oldest_ms]


def _read_whole(record: Record, filter: Filter) -> list[tuple[int, int]]:
    """Pulls may leave gaps between them, and one that was cut short covers no time."""
    if record["kind"] == "import" and not filter.live_only:
        return [(record["from_unix_ms"], record["until_unix_ms"])]
    return [(from_ms, until_ms) for from_ms, until_ms in record.get("windows", ())]

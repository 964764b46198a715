"""Status records. An unchanged graph emits no events, so each stage reports that it is alive."""

from typing import Any, Protocol

from kgraph_platform.durations import NS_PER_MS, NS_PER_SECOND
from kgraph_platform.model.tally import Tally
from kgraph_platform.store.base import STATUS_RECORDS, GraphStore, Record

RENEW_NS = 60 * NS_PER_SECOND
MISSING_AFTER_MS = 2 * RENEW_NS // NS_PER_MS
_CHANGED_RENEW_NS = 2 * NS_PER_SECOND
_MAX_PERIODS = 20


class RecordSink(Protocol):
    """A store, or something that forwards records to one."""

    def put_record(self, kind: str, name: str, record: Record | None) -> None: ...


def listening_periods(lifecycle: Record) -> list[tuple[int, int]]:
    """When live traces were taken in. Each period ends with its last evidence."""
    periods = [(from_ms, until_ms) for from_ms, until_ms in lifecycle.get("earlier_periods", ())]
    since_ms, last_ms = lifecycle.get("listening_since_unix_ms", 0), lifecycle.get("last_evidence_at_unix_ms")
    return [*periods, (since_ms, last_ms)] if last_ms and last_ms >= since_ms else periods


class ContinuingRecords:
    """Writes records to a store. The lifecycle's goes on from the one before it, as a restart forgets all."""

    def __init__(self, store: GraphStore) -> None:
        self._store = store

    def put_record(self, kind: str, name: str, record: Record | None) -> None:
        if record and (kind, name) == (STATUS_RECORDS, "lifecycle"):
            record = _continued(self._store.record(kind, name) or {}, record)
        self._store.put_record(kind, name, record)


def _continued(previous: Record, record: Record) -> Record:
    now_ms, last_ms = record["updated_at_unix_ms"], record["last_evidence_at_unix_ms"]
    if previous and now_ms - previous["updated_at_unix_ms"] < MISSING_AFTER_MS:
        since_ms, earlier = previous.get("listening_since_unix_ms", 0), previous.get("earlier_periods", [])
    else:
        since_ms, earlier = now_ms, listening_periods(previous)[-_MAX_PERIODS:]
    if last_ms and last_ms != previous.get("last_evidence_at_unix_ms"):
        since_ms = min(since_ms, last_ms)
    return record | {
        "last_evidence_at_unix_ms": last_ms or previous.get("last_evidence_at_unix_ms"),
        "listening_since_unix_ms": since_ms,
        "earlier_periods": earlier,
    }


class StatusWriter:
    """Writes a stage's record soon after it changes, and once a minute in any case."""

    def __init__(self, store: RecordSink, stage: str, tally: Tally) -> None:
        self._store = store
        self._stage = stage
        self._tally = tally
        self._written: Record = {}
        self._written_ns = 0

    def renew(self, now_ns: int, *, running: bool = True, **facts: Any) -> None:
        record = {
            "running": running,
            "counters": dict(self._tally.counts),
            "warnings": list(self._tally.warnings.values()),
            **facts,
        }
        wait_ns = RENEW_NS if record == self._written else _CHANGED_RENEW_NS
        if not running or not 0 <= now_ns - self._written_ns < wait_ns:
            self._store.put_record(
                STATUS_RECORDS, self._stage, record | {"updated_at_unix_ms": now_ns // NS_PER_MS}
            )
            self._written, self._written_ns = record, now_ns

"""Status records. An unchanged graph emits no events, so each stage reports that it is alive."""

from typing import Any, Protocol

from kgraph_platform.durations import NS_PER_MS, NS_PER_SECOND
from kgraph_platform.model.tally import Tally
from kgraph_platform.store.base import STATUS_RECORDS, Record

RENEW_NS = 60 * NS_PER_SECOND
_CHANGED_RENEW_NS = 2 * NS_PER_SECOND


class RecordSink(Protocol):
    """A store, or something that forwards records to one."""

    def put_record(self, kind: str, name: str, record: Record | None) -> None: ...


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

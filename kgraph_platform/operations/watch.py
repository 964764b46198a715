"""What a sensor remembers between polls, so that it records and announces each thing once."""

from dataclasses import replace
from typing import Literal

import msgspec

from kgraph_platform.durations import format_duration
from kgraph_platform.errors import check_format_version
from kgraph_platform.operations.recovery import Recovery
from kgraph_platform.operations.verdict import Verdict

VERSION = 1

News = Literal["failure", "recovery"]


class _Recorded(msgspec.Struct, frozen=True):
    signature: str
    at_ms: int


class Watch(msgspec.Struct, kw_only=True):
    version: int = VERSION
    recorded: dict[str, _Recorded] = {}
    failing: set[str] = set()
    """The checks whose failure has been announced, and whose recovery has not."""
    recovery: Recovery = Recovery()
    unanswered_since_ms: dict[str, int] = {}

    @classmethod
    def parse(cls, cursor: str | None) -> "Watch":
        fields = msgspec.json.decode(cursor or "{}")
        check_format_version("The sensor's cursor", fields.get("version", VERSION), VERSION)
        return msgspec.convert(fields, cls)

    def to_cursor(self) -> str:
        return msgspec.json.encode(self, order="sorted").decode()

    def should_record(self, name: str, signature: str, now_ms: int, heartbeat_seconds: float) -> bool:
        """Return whether to record now, which is on a change and otherwise at the heartbeat."""
        last = self.recorded.get(name)
        if last and last.signature == signature and 0 <= now_ms - last.at_ms < heartbeat_seconds * 1000:
            return False
        self.recorded[name] = _Recorded(signature, now_ms)
        return True

    def with_deadline(self, name: str, verdict: Verdict, now_ms: int, seconds: float) -> Verdict:
        """Count a check as failed once it has gone unanswered for so long."""
        if not verdict.is_unanswered:
            self.unanswered_since_ms.pop(name, None)
            return verdict
        waited = (now_ms - self.unanswered_since_ms.setdefault(name, now_ms)) / 1000
        if waited < seconds:
            return verdict
        return replace(
            verdict, state="failed", detail=f"No answer for {format_duration(waited)}. {verdict.detail}"
        )

    def news(self, name: str, verdict: Verdict) -> News | None:
        """Return what to announce. An unknown state neither begins a failure nor ends one."""
        if name in self.failing:
            return "recovery" if verdict.state == "ok" else None
        return "failure" if verdict.state == "failed" else None

    def announced(self, name: str) -> None:
        self.failing ^= {name}

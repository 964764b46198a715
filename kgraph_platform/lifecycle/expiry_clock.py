"""Decides how far expiry may go.

An outage says nothing about any one service, and must not empty the graph.
"""

from kgraph_platform.durations import NS_PER_MS
from kgraph_platform.lifecycle.policy import Policy
from kgraph_platform.lifecycle.state import Deadlines


class ExpiryClock:
    def __init__(self, policy: Policy, started_ns: int) -> None:
        self._policy = policy
        self._watermark_ns = 0
        self._watermark_moved_ns = 0
        self.last_evidence_ns: int | None = None
        self.grace_until_ns = started_ns + policy.grace_ns

    def note(self, watermark_ns: int, now_ns: int) -> None:
        """Record that evidence has just arrived."""
        if self._is_silent(now_ns):
            self.grace_until_ns = now_ns + self._policy.grace_ns
        self.last_evidence_ns = now_ns
        # If the clock was ahead and has been set back, the grace period would otherwise last too long.
        self.grace_until_ns = min(self.grace_until_ns, now_ns + self._policy.grace_ns)
        self.advance(watermark_ns, now_ns)

    def advance(self, watermark_ns: int, now_ns: int) -> None:
        if watermark_ns > self._watermark_ns or self._watermark_ns > now_ns:
            self._watermark_ns, self._watermark_moved_ns = watermark_ns, now_ns

    def is_stale(self, now_ns: int) -> bool:
        return self._is_silent(now_ns) or (self._policy.holds_in_outage and now_ns < self.grace_until_ns)

    def horizon(self, now_ns: int) -> Deadlines | None:
        """Return the times up to which deadlines have passed, or `None` while nothing may expire."""
        processing_ns = now_ns
        if self._policy.holds_in_outage:
            if self.last_evidence_ns is None or self.is_stale(now_ns):
                return None
            # An outage is only recognised some time after it began, so the clock stops with the evidence.
            processing_ns = min(now_ns, self.last_evidence_ns)
        if self._is_catching_up(now_ns):
            processing_ns = min(processing_ns, self._watermark_ns)
        return Deadlines(min(now_ns, self._watermark_ns), processing_ns)

    def _is_silent(self, now_ns: int) -> bool:
        return self.last_evidence_ns is None or now_ns - self.last_evidence_ns > self._policy.outage_after_ns

    def _is_catching_up(self, now_ns: int) -> bool:
        """Return whether the watermark is far behind but moving.

        A stuck one must not stop expiry for ever.
        """
        policy = self._policy
        is_behind = now_ns - self._watermark_ns > policy.out_of_orderness_ns + policy.outage_after_ns
        return is_behind and now_ns - self._watermark_moved_ns <= policy.outage_after_ns

    def facts(self) -> dict[str, int | None]:
        """Return the fields of the status record from which `status` tells whether the graph is stale."""
        return {
            "last_evidence_at_unix_ms": self.last_evidence_ns and self.last_evidence_ns // NS_PER_MS,
            "grace_until_unix_ms": self.grace_until_ns // NS_PER_MS if self._policy.holds_in_outage else None,
            "outage_after_ms": self._policy.outage_after_ns // NS_PER_MS,
        }

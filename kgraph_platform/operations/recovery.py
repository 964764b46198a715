"""Decides when to try again to recover a job that has ended. Nothing here has effects."""

from dataclasses import replace

import msgspec

from kgraph_platform.operations.settings import DagsterSettings
from kgraph_platform.operations.verdict import Verdict

# If a job ends again sooner than this, its recovery attempts keep counting.
SETTLED_MS = 10 * 60_000


class Recovery(msgspec.Struct, frozen=True):
    attempts: int = 0
    last_attempt_ms: int = 0
    last_failure_ms: int = 0

    def is_due(self, job: Verdict, options: DagsterSettings, now_ms: int) -> bool:
        if not job.facts.get("needs_recovery") or self.attempts >= options.recovery_attempts:
            return False
        wait_ms = options.recovery_backoff * 1000 * 2 ** (self.attempts - 1) if self.attempts else 0
        return bool(now_ms - self.last_attempt_ms >= wait_ms)

    def attempted(self, now_ms: int) -> "Recovery":
        return Recovery(self.attempts + 1, now_ms, now_ms)

    def after(self, job: Verdict, now_ms: int) -> "Recovery":
        """Reset the count once the job has run for long enough, or was stopped through kgraph."""
        if job.state == "failed":
            return Recovery(self.attempts, self.last_attempt_ms, now_ms)
        has_settled = job.state == "ok" and now_ms - self.last_failure_ms >= SETTLED_MS
        return Recovery() if has_settled or job.state == "warning" else self

    def annotate(self, job: Verdict, options: DagsterSettings) -> Verdict:
        if not job.facts.get("needs_recovery"):
            return job
        limit = options.recovery_attempts
        outlook, step = (
            (f"has used {self.attempts} of {limit} attempts", "Wait for the run of `recover`, under Runs.")
            if self.attempts < limit
            else (
                "has no attempt left",
                "Read the last run of `recover`, mend the cause, and launch `recover`.",
            )
        )
        marker = f"{job.marker} {self.attempts}"
        return replace(job, detail=f"{job.detail} Recovery {outlook}.", marker=marker, step=step)

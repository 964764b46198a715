"""Finds recent restarts. A part that is back before the next poll would otherwise always look well."""

import psutil

from kgraph_platform.durations import format_duration
from kgraph_platform.flink.cluster import JOBMANAGER
from kgraph_platform.flink.observe import flink_in_use
from kgraph_platform.flink.rest import FlinkRest
from kgraph_platform.gremlin.settings import GremlinSettings
from kgraph_platform.operations.probes import has_local_kafka
from kgraph_platform.operations.verdict import POLL_SECONDS, Verdict, cannot_tell
from kgraph_platform.processes.running import Process, Running
from kgraph_platform.settings import Settings
from kgraph_platform.stack.job import JobControl
from kgraph_platform.store.base import now_ms

RECENT_MS = 10 * 60_000

_NONE = f"There was no restart in the last {format_duration(RECENT_MS / 1000)}."


def is_started_by_up(part: str, settings: Settings) -> bool:
    """Elsewhere, it is Compose or Kubernetes that restarts a part and counts."""
    if part == "gremlin" and settings.section(GremlinSettings).url:
        return False
    return has_local_kafka(settings) or local_process(settings, part) is not None


def local_process(settings: Settings, part: str) -> Process | None:
    """Return the part's newest process, alive or not, if `kgraph up` started it."""
    running = Running.read(settings.home)
    return running.parts.get(part) if running else None


def started_ms(process: Process) -> int:
    return round((psutil.boot_time() + process.started_after_boot) * 1000)


def part_has_not_restarted(part: str, settings: Settings) -> Verdict:
    if (process := local_process(settings, part)) is None:
        return cannot_tell(f"`kgraph up` has started no {part}.")
    facts, age_ms = {"restarts": process.restarts}, max(0, now_ms() - started_ms(process))
    if not process.restarts or age_ms > RECENT_MS:
        return Verdict("ok", _NONE, facts)
    detail = (
        f"The {part} process ended, and was restarted {format_duration(age_ms / 1000)} ago. "
        f"Restarts since `kgraph up`: {process.restarts:,}."
    )
    step = f"`kgraph logs {part}` shows why."
    return Verdict("warning", detail, facts, f"{part} {process.restarts}", step)


def job_has_not_restarted(settings: Settings) -> Verdict:
    # A new JobManager runs a new job, which knows nothing of the old one's end.
    if (manager := part_has_not_restarted(JOBMANAGER, settings)).state == "warning":
        return manager
    status = JobControl(settings).status()
    if not status.job_id or status.health == "ended":
        return cannot_tell("no job is seen running.")
    with FlinkRest(flink_in_use(settings), POLL_SECONDS) as rest:
        recent = [at_ms for at_ms in rest.failure_times(status.job_id) if now_ms() - at_ms <= RECENT_MS]
        if not recent:
            return Verdict("ok", _NONE)
        cause = rest.failures(status.job_id)[0]
    age = format_duration(max(0, now_ms() - recent[0]) / 1000)
    detail = f"Flink restarted the job {age} ago, after: {cause}"
    return Verdict("warning", detail, {"recent_restarts": len(recent)}, str(recent[0]))

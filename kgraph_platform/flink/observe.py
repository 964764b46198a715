"""What the cluster and the state folder show of the job. Nothing here changes anything."""

import time
from typing import Literal, NamedTuple

from kgraph_platform.durations import format_duration
from kgraph_platform.errors import KgraphError
from kgraph_platform.flink.deployment import Deployment
from kgraph_platform.flink.rest import FlinkRest, Job
from kgraph_platform.flink.settings import FlinkSettings
from kgraph_platform.flink.spec import FINGERPRINT_PREFIX, hash_of, job_name
from kgraph_platform.flink.state_folder import StateFolder
from kgraph_platform.kafka.settings import KafkaSettings
from kgraph_platform.processes.running import port_in_use
from kgraph_platform.settings import Settings

Health = Literal["running", "starting", "sick", "ended", "absent", "unknown"]

_PATIENCE_SECONDS = 120
_PATIENCE_INTERVALS = 5


class JobStatus(NamedTuple):
    health: Health
    """`unknown` means that Flink did not answer, which says nothing against the job."""
    detail: str
    job_id: str | None = None
    flink_state: str | None = None
    fingerprint: dict[str, str] | None = None
    checkpoint_age_seconds: float | None = None
    checkpoint_bytes: int | None = None
    restarts: int | None = None

    @property
    def hash(self) -> str | None:
        """Equal to `JobSpec.hash` when the job is as the settings want it."""
        return hash_of(self.fingerprint) if self.fingerprint else None

    def differs_in(self, wanted: dict[str, str]) -> list[str]:
        """The names of what has changed, by another fingerprint."""
        return [name for name, digest in wanted.items() if (self.fingerprint or {}).get(name) != digest]


class Observed(NamedTuple):
    status: JobStatus
    """Of the newest job."""
    active: list[str]
    """The ids of the jobs that have not ended, oldest first."""
    snapshot: str | None
    """The newest state to resume from."""
    is_state_lost: bool
    taskmanagers: dict[str, str | None]
    """Each with the hash of the code that it has loaded, if known."""


def flink_in_use(settings: Settings) -> FlinkSettings:
    """With the port of this data folder's own cluster, so that no command can reach another's job."""
    flink = settings.section(FlinkSettings)
    return flink.model_copy(update={"port": port_in_use(settings.home, "flink.port") or flink.port})


def job_status(settings: Settings, seconds: float = 3) -> JobStatus:
    flink = flink_in_use(settings)
    try:
        with FlinkRest(flink, seconds) as rest:
            name = job_name(settings.section(KafkaSettings))
            return _status(rest, flink, [job for job in rest.jobs() if job.name == name])
    except KgraphError as error:
        return JobStatus("unknown", str(error))


def observe(
    rest: FlinkRest, flink: FlinkSettings, name: str, deployment: Deployment, folder: StateFolder
) -> Observed:
    jobs = [job for job in rest.jobs() if job.name == name or job.id == deployment.job_id]
    snapshot = folder.newest_snapshot(deployment.job_id) or deployment.final_snapshot
    for job in reversed(jobs):
        if snapshot is None and job.id >= deployment.job_id and (taken := rest.newest_snapshot(job.id)):
            snapshot = taken.path
    # Older state would bring back elements that have been deleted since, so it is never chosen unasked.
    is_lost = snapshot is None and deployment.has_checkpointed
    return Observed(
        status=_status(rest, flink, jobs),
        active=[job.id for job in jobs if not job.has_ended],
        snapshot=None if is_lost else snapshot or deployment.restored_from,
        is_state_lost=is_lost,
        taskmanagers={each: deployment.loaded_code.get(each) for each in rest.taskmanagers()},
    )


def _status(rest: FlinkRest, flink: FlinkSettings, jobs: list[Job]) -> JobStatus:
    if not jobs:
        return JobStatus("absent", "not on the cluster")
    job = ([each for each in jobs if not each.has_ended] or jobs)[-1]
    if job.state == "INITIALIZING":
        return JobStatus("starting", "starting", job.id, job.state)
    fingerprint = {
        key.removeprefix(FINGERPRINT_PREFIX): value
        for key, value in rest.parameters(job.id).items()
        if key.startswith(FINGERPRINT_PREFIX)
    }
    snapshot = rest.newest_snapshot(job.id)
    age = max(0, time.time() - (snapshot.at_ms if snapshot else job.started_ms) / 1000)
    is_overdue = age > max(_PATIENCE_SECONDS, _PATIENCE_INTERVALS * flink.checkpoint_interval)
    is_working = job.state == "RUNNING" and job.has_all_tasks
    failures = [] if is_working and snapshot and not is_overdue else rest.failures(job.id)
    cause = f": {failures[0]}" if failures else ""

    health: Health
    if job.has_ended:
        health, detail = "ended", job.state.lower() + (cause if job.state == "FAILED" else "")
    elif is_overdue:
        health, detail = "sick", f"no checkpoint for {format_duration(age)}{cause}"
    elif failures:
        health, detail = "sick", f"restarting{cause}"
    elif is_working and snapshot:
        health, detail = "running", f"checkpoint {format_duration(age)} ago"
    else:
        health, detail = "starting", "starting"
    return JobStatus(
        health,
        detail,
        job.id,
        job.state,
        fingerprint,
        checkpoint_age_seconds=round(age, 1) if snapshot else None,
        checkpoint_bytes=snapshot.size if snapshot else None,
        restarts=None if job.has_ended else rest.restarts(job.id),
    )

"""Reads the job's state from the cluster and the state folder. Nothing here changes anything."""

import time
from typing import Literal, NamedTuple

from kgraph_platform.durations import format_duration
from kgraph_platform.errors import KgraphError
from kgraph_platform.flink.deployment import Deployment, Resumable
from kgraph_platform.flink.rest import FlinkRest, Job
from kgraph_platform.flink.settings import FlinkSettings
from kgraph_platform.flink.spec import FINGERPRINT_PREFIX, hash_of, job_name
from kgraph_platform.flink.state_folder import StateFolder
from kgraph_platform.kafka.settings import KafkaSettings
from kgraph_platform.processes.running import recorded_port
from kgraph_platform.settings import Settings

Health = Literal["running", "starting", "sick", "ended", "absent", "unknown"]

_OVERDUE_SECONDS = 120
_OVERDUE_INTERVALS = 5


class JobStatus(NamedTuple):
    health: Health
    """`unknown` means that Flink did not answer, and not that the job has failed."""
    detail: str
    job_id: str | None = None
    flink_state: str | None = None
    fingerprint: dict[str, str] | None = None
    checkpoint_age_seconds: float | None = None
    checkpoint_bytes: int | None = None
    restarts: int | None = None

    @property
    def hash(self) -> str | None:
        """Return the hash that equals `JobSpec.hash` when the job is up to date."""
        return hash_of(self.fingerprint) if self.fingerprint else None

    def differs_in(self, wanted: dict[str, str]) -> list[str]:
        """Return the names of the entries in which the job's fingerprint differs from `wanted`."""
        return [name for name, digest in wanted.items() if (self.fingerprint or {}).get(name) != digest]


class Observed(NamedTuple):
    status: JobStatus
    """The status of the newest job."""
    active: list[str]
    """The ids of the jobs that have not ended, oldest first."""
    resumable: Resumable
    taskmanagers: dict[str, str | None]
    """Each TaskManager's id, with the hash of the code that it has loaded, if known."""


def flink_in_use(settings: Settings) -> FlinkSettings:
    """Return the settings with the port of this data folder's cluster, so that no command reaches another."""
    flink = settings.section(FlinkSettings)
    return flink.model_copy(update={"port": recorded_port(settings.home, "flink.port") or flink.port})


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
    return Observed(
        status=_status(rest, flink, jobs),
        active=[job.id for job in jobs if not job.has_ended],
        resumable=_resumable(deployment, snapshot),
        taskmanagers={name: deployment.loaded_code.get(name) for name in rest.taskmanagers()},
    )


def _resumable(deployment: Deployment, own_snapshot: str | None) -> Resumable:
    if own_snapshot or deployment.has_checkpointed:
        # Older state would bring back elements that have been deleted since, so it is never chosen unasked.
        return Resumable(own_snapshot, own_snapshot is None, deployment.settings)
    # The newest job has yet to work, so the snapshot or the settings that it was given may be faulty.
    return deployment.earlier or Resumable(deployment.restored_from, False, deployment.settings)


def _status(rest: FlinkRest, flink: FlinkSettings, jobs: list[Job]) -> JobStatus:
    if not jobs:
        return JobStatus("absent", "not on the cluster")
    job = ([job for job in jobs if not job.has_ended] or jobs)[-1]
    if job.state == "INITIALIZING":
        return JobStatus("starting", "starting", job.id, job.state)
    fingerprint = {
        key.removeprefix(FINGERPRINT_PREFIX): value
        for key, value in rest.parameters(job.id).items()
        if key.startswith(FINGERPRINT_PREFIX)
    }
    snapshot = rest.newest_snapshot(job.id)
    age = max(0, time.time() - (snapshot.at_ms if snapshot else job.started_ms) / 1000)
    is_overdue = age > max(_OVERDUE_SECONDS, _OVERDUE_INTERVALS * flink.checkpoint_interval)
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

"""Submits programs to the cluster, and finds out whether they run."""

import secrets
from contextlib import suppress

from kgraph_platform.flink.rest import FlinkRefusedError, FlinkRest, Job, Snapshot
from kgraph_platform.flink.spec import JOB_MODULE, JobSpec

_CHECK_MODULE = "flink_jobs.snapshot_check"
_MOST_FAILURES = 3


def submit(rest: FlinkRest, job_id: str, spec: JobSpec, snapshot: str | None) -> None:
    arguments = [*_python(spec, JOB_MODULE), spec.to_argument()]
    rest.run_python(job_id, arguments, spec.flink_options, snapshot)


def await_checkpoint(rest: FlinkRest, job_id: str) -> None:
    """Wait for a checkpoint, which alone shows that every operator has opened and restored its state."""
    is_asked = False

    def checkpoint() -> Snapshot | None:
        nonlocal is_asked
        job = rest.job(job_id)
        if job is None or job.state == "INITIALIZING":
            return None
        if not job.has_ended and (snapshot := rest.newest_snapshot(job_id)):
            return snapshot
        failures = rest.failures(job_id)
        if job.has_ended or len(failures) >= _MOST_FAILURES:
            raise FlinkRefusedError(f"The job does not run: {(failures or [job.state])[0]}")
        if job.has_all_tasks and not is_asked:
            is_asked = True
            with suppress(FlinkRefusedError):
                rest.checkpoint(job_id)
        return None

    rest.wait("the job's first checkpoint", checkpoint)


def why_unreadable(rest: FlinkRest, spec: JobSpec, snapshot: str) -> str | None:
    """Ask the cluster to read a snapshot, since it may lie where only the cluster can see it."""
    job_id = secrets.token_hex(16)
    rest.run_python(job_id, _python(spec, _CHECK_MODULE), {"restart-strategy.type": "none"}, snapshot)

    def initialised() -> Job | None:
        job = rest.job(job_id)
        return job if job and job.state != "INITIALIZING" else None

    job = rest.wait("the check of the snapshot", initialised)
    # A job that could not read its snapshot has no tasks, unlike one that only found no free slot.
    if job.state == "FAILED" and not job.tasks:
        return rest.failures(job_id)[0]
    rest.cancel(job_id)
    return None


def _python(spec: JobSpec, module: str) -> list[str]:
    return ["-pyclientexec", spec.python, "-pyexec", spec.python, "-pym", module]

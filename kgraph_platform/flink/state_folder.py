"""Checkpoints and savepoints, when they are in a folder that this machine can see."""

import shutil
from pathlib import Path

_JOB_ID = "[0-9a-f]" * 32
# Keep the state of the running job, and of the one that it was restored from.
_KEPT_JOBS = 2


class StateFolder:
    """The folder of snapshots. It looks empty if the state is elsewhere, such as in an object store."""

    def __init__(self, url: str) -> None:
        self._path = Path(url.removeprefix("file://")) if url.startswith("file://") else None

    def _jobs(self) -> list[Path]:
        return sorted(self._path.glob(_JOB_ID)) if self._path else []

    def newest_snapshot(self, since_job_id: str) -> str | None:
        for job in reversed(self._jobs()):
            if job.name >= since_job_id and (complete := _snapshots(job)):
                return f"file://{complete[-1]}"
        return None

    def prune(self) -> None:
        """Delete old jobs' state. Call this only once the newest job has a checkpoint of its own."""
        jobs = self._jobs()
        kept = [job for job in jobs if _snapshots(job)][-_KEPT_JOBS:]
        for job in jobs[:-1]:
            if job not in kept:
                shutil.rmtree(job, ignore_errors=True)

    def clear(self) -> None:
        """Leave nothing to resume from. A later `prune` deletes any stray file."""
        for job in self._jobs():
            for snapshot in _snapshots(job):
                (snapshot / "_metadata").unlink(missing_ok=True)
            # Flink goes on deleting and writing files here for a moment after the job has ended.
            shutil.rmtree(job, ignore_errors=True)


def _snapshots(job: Path) -> list[Path]:
    """List complete snapshots, oldest first.

    Flink writes `_metadata` last, and a stop's savepoint is final.
    """
    checkpoints = [file.parent for file in job.glob("chk-*/_metadata")]
    savepoints = [file.parent for file in job.glob("savepoint-*/_metadata")]
    return [*sorted(checkpoints, key=lambda folder: int(folder.name.removeprefix("chk-"))), *savepoints]

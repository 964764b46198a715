"""Checkpoints and savepoints, when they are in a folder that this machine can see."""

import shutil
from pathlib import Path

_JOB_ID = "[0-9a-f]" * 32
# Keep the state of the running job, and of the one that it was restored from.
_KEPT_JOBS = 2


class StateFolder:
    """The folder of snapshots. It looks empty if the state is elsewhere, such as in an object store.

    While a change of `flink.state_dir` waits for a deploy, it spans the old folder and the new one.
    """

    def __init__(self, *urls: str) -> None:
        self._paths = [path for url in dict.fromkeys(urls) if (path := _local_path(url))]

    def _jobs(self) -> list[Path]:
        return sorted((job for path in self._paths for job in path.glob(_JOB_ID)), key=lambda job: job.name)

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


def as_url(place: str) -> str:
    """Make a path absolute, since Flink has a working directory of its own."""
    return place if ":/" in place else f"file://{Path(place).expanduser().absolute()}"


def is_no_snapshot(url: str) -> bool:
    """Return whether the URL names a place on this machine that is neither a savepoint nor a checkpoint."""
    path = _local_path(url)
    return path is not None and not (path.is_file() or (path / "_metadata").is_file())


def _local_path(url: str) -> Path | None:
    # Flink itself writes one slash after the scheme.
    return Path("/", url.removeprefix("file:").lstrip("/")) if url.startswith("file:/") else None


def _snapshots(job: Path) -> list[Path]:
    """List complete snapshots, oldest first.

    Flink writes `_metadata` last, and a stop's savepoint is final.
    """
    checkpoints = [file.parent for file in job.glob("chk-*/_metadata")]
    savepoints = [file.parent for file in job.glob("savepoint-*/_metadata")]
    return [*sorted(checkpoints, key=lambda folder: int(folder.name.removeprefix("chk-"))), *savepoints]

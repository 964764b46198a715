"""The part of Flink's REST API that kgraph uses."""

import io
import re
import time
import zipfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

import httpx
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_fixed

from kgraph_platform.closing import Closing
from kgraph_platform.durations import format_duration
from kgraph_platform.errors import KgraphError
from kgraph_platform.flink.settings import FlinkSettings

_T = TypeVar("_T")
_ENDED = ("FINISHED", "CANCELED", "FAILED")
_PYTHON_DRIVER = "org.apache.flink.client.python.PythonDriver"


class FlinkUnavailableError(KgraphError):
    """Flink does not answer, so the job's state is unknown."""


class FlinkRefusedError(KgraphError):
    pass


class DriverBusyError(FlinkRefusedError):
    """The JobManager is running another Python program, and runs only one at a time."""


class Snapshot(NamedTuple):
    """A checkpoint or a savepoint."""

    path: str
    at_ms: int
    size: int


class Job(NamedTuple):
    id: str
    name: str
    state: str
    started_ms: int
    tasks: int
    running_tasks: int

    @property
    def has_all_tasks(self) -> bool:
        return 0 < self.running_tasks == self.tasks

    @property
    def has_ended(self) -> bool:
        return self.state in _ENDED


class FlinkRest(Closing):
    def __init__(self, flink: FlinkSettings, seconds: float = 15) -> None:
        self._flink = flink
        self._http = httpx.Client(base_url=flink.rest_url, timeout=seconds, trust_env=not flink.is_local)

    def close(self) -> None:
        self._http.close()

    def _call(self, method: str, path: str, **options: Any) -> Any:
        try:
            response = self._http.request(method, path, **options)
            answer = response.json()
        except (httpx.HTTPError, ValueError) as error:
            advice = "Start it with `kgraph up`." if self._flink.is_local else "Check flink.url."
            cause = "it does not answer as Flink does" if isinstance(error, ValueError) else error
            raise FlinkUnavailableError(f"Flink at {self._flink.rest_url}: {cause}. {advice}") from error
        if response.is_error:
            kind = FlinkUnavailableError if response.status_code == 503 else FlinkRefusedError
            trace = "\n".join(answer.get("errors", [response.reason_phrase]))
            if "PythonEnvUtils.setGatewayServer" in trace:
                raise DriverBusyError("The JobManager is busy with another Python job's submission.")
            raise kind(f"Flink refused {method} {path}: {root_cause(trace)}")
        return answer

    def wait(self, what: str, condition: Callable[[], _T | None]) -> _T:
        deadline = time.monotonic() + self._flink.timeout
        while not (value := condition()):
            if time.monotonic() > deadline:
                raise FlinkRefusedError(f"Waited {format_duration(self._flink.timeout)} in vain for {what}.")
            time.sleep(0.2)
        return value

    def overview(self) -> dict[str, Any]:
        return dict(self._call("GET", "/overview"))

    def taskmanagers(self) -> dict[str, int]:
        """Return the number of free slots of each TaskManager."""
        return {
            manager["id"]: manager["freeSlots"]
            for manager in self._call("GET", "/taskmanagers")["taskmanagers"]
        }

    def jobs(self) -> list[Job]:
        """Return the cluster's jobs, oldest first."""
        jobs = (
            Job(
                job["jid"],
                job["name"],
                job["state"],
                job["start-time"],
                job["tasks"]["total"],
                job["tasks"]["running"],
            )
            for job in self._call("GET", "/jobs/overview")["jobs"]
        )
        return sorted(jobs, key=lambda job: job.started_ms)

    def job(self, job_id: str) -> Job | None:
        return next((job for job in self.jobs() if job.id == job_id), None)

    def parameters(self, job_id: str) -> dict[str, str]:
        config = self._call("GET", f"/jobs/{job_id}/config")
        return dict((config.get("execution-config") or {}).get("user-config", {}))

    def newest_snapshot(self, job_id: str) -> Snapshot | None:
        """Return the newest snapshot that the job took itself."""
        try:
            latest = self._call("GET", f"/jobs/{job_id}/checkpoints")["latest"]
        except FlinkRefusedError:
            # A job has no checkpoint statistics until it has been initialised.
            return None
        taken = [snapshot for snapshot in (latest["completed"], latest["savepoint"]) if snapshot]
        newest = max(taken, key=lambda snapshot: snapshot["id"], default=None)
        return newest and Snapshot(
            newest["external_path"], newest["latest_ack_timestamp"], newest["state_size"]
        )

    def failures(self, job_id: str) -> list[str]:
        """Return the root cause of each recent failure, newest first."""
        return [root_cause(entry["stacktrace"]) for entry in self._exceptions(job_id)]

    def failure_times(self, job_id: str) -> list[int]:
        """Return when each recent failure happened, newest first."""
        return [entry["timestamp"] for entry in self._exceptions(job_id)]

    def _exceptions(self, job_id: str) -> list[dict[str, Any]]:
        return list(self._call("GET", f"/jobs/{job_id}/exceptions")["exceptionHistory"]["entries"])

    def restarts(self, job_id: str) -> int | None:
        """Return the restart count. Flink collects metrics when asked, so the first answer may lack it."""
        metrics = self._call("GET", f"/jobs/{job_id}/metrics", params={"get": "numRestarts"})
        return int(metrics[0]["value"]) if metrics else None

    def run_python(
        self, job_id: str, arguments: Sequence[str], options: Mapping[str, str], restore_from: str | None
    ) -> None:
        """Run the program on the JobManager, and raise only if its job does not reach the cluster.

        The cluster's lib/ has all the Java, so the uploaded jar is empty.
        """
        jar = io.BytesIO()
        with zipfile.ZipFile(jar, "w") as archive:
            archive.writestr("META-INF/MANIFEST.MF", "Manifest-Version: 1.0\n")
        uploaded = self._call("POST", "/jars/upload", files={"jarfile": ("kgraph.jar", jar.getvalue())})
        path = f"/jars/{uploaded['filename'].rpartition('/')[2]}"
        request = {
            "entryClass": _PYTHON_DRIVER,
            "programArgsList": list(arguments),
            "jobId": job_id,
            "savepointPath": restore_from and snapshot_pointer(restore_from),
            "flinkConfiguration": dict(options),
        }
        retrying = Retrying(
            retry=retry_if_exception_type(DriverBusyError),
            stop=stop_after_delay(self._flink.timeout),
            wait=wait_fixed(3),
            reraise=True,
        )
        try:
            for attempt in retrying:
                with attempt:
                    # A deploy that was killed may have submitted this same job already.
                    if self.job(job_id) is None:
                        self._call("POST", f"{path}/run", json=request, timeout=self._flink.timeout)
        except FlinkRefusedError as error:
            if self.job(job_id) is None:
                log = "`kgraph logs jobmanager`" if self._flink.is_local else "the JobManager's log"
                raise FlinkRefusedError(f"{error}\nThe reason is in {log}.") from error
        finally:
            with suppress(KgraphError):
                self._call("DELETE", path)

    def checkpoint(self, job_id: str) -> None:
        """Trigger a checkpoint, without waiting for it."""
        self._call("POST", f"/jobs/{job_id}/checkpoints", json={})

    def savepoint(self, job_id: str, folder: str) -> str:
        request = {"target-directory": folder, "cancel-job": False}
        return self._saved(job_id, self._call("POST", f"/jobs/{job_id}/savepoints", json=request))

    def stop(self, job_id: str, folder: str) -> str:
        # Draining would move the watermark to its maximum, and fire every event-time timer.
        request = {"targetDirectory": folder, "drain": False}
        path = self._saved(job_id, self._call("POST", f"/jobs/{job_id}/stop", json=request))
        self._await_end(job_id)
        return path

    def _saved(self, job_id: str, trigger: dict[str, str]) -> str:
        path = f"/jobs/{job_id}/savepoints/{trigger['request-id']}"
        operation = self.wait("the savepoint", lambda: self._call("GET", path).get("operation"))
        if "location" not in operation:
            cause = root_cause(operation["failure-cause"]["stack-trace"])
            raise FlinkRefusedError(f"The savepoint failed: {cause}")
        return str(operation["location"])

    def cancel(self, job_id: str) -> None:
        # Flink refuses to cancel a job that has just ended by itself.
        with suppress(FlinkRefusedError):
            self._call("PATCH", f"/jobs/{job_id}", params={"mode": "cancel"})
        self._await_end(job_id)

    def _await_end(self, job_id: str) -> None:
        self.wait("the job to end", lambda: (job := self.job(job_id)) is None or job.has_ended)


def snapshot_pointer(path: str) -> str:
    """Point at the `_metadata` file in S3, since some servers answer for a folder as if it were a file."""
    if not path.startswith("s3://"):
        return path
    return f"{path.removesuffix('/_metadata').rstrip('/')}/_metadata"


def root_cause(stack_trace: str) -> str:
    causes = re.findall(r"^Caused by: (.*)$", stack_trace, re.MULTILINE)
    return str((causes[-1:] or stack_trace.strip().splitlines()[:1] or ["no reason given"])[0])[:500]

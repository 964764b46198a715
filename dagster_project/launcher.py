"""Dagster's default run launcher, which here can also tell that a run's process has gone."""

import dagster as dg
import psutil
from dagster._core.launcher import CheckRunHealthResult, WorkerStatus

# The start time of a process is known only to about a second.
_START_TOLERANCE_SECONDS = 2


class MonitoredRunLauncher(dg.DefaultRunLauncher):
    """Only its code server notices that a run has died. If both die, the run would keep its pool.

    Runs execute beside the daemon, which is what asks about their health.
    """

    @property
    def supports_check_run_worker_health(self) -> bool:
        return True

    def check_run_worker_health(self, run: dg.DagsterRun) -> CheckRunHealthResult:
        for entry in self._instance.all_logs(run.run_id, of_type=dg.DagsterEventType.ENGINE_EVENT):
            pid = entry.get_dagster_event().engine_event_data.metadata.get("pid")
            if pid and not _is_alive(int(str(pid.value)), entry.timestamp):
                advice = f"Its process has gone. It is safe to launch `{run.job_name}` again"
                return CheckRunHealthResult(WorkerStatus.NOT_FOUND, advice)
            if pid:
                # The first process to report is the run's own.
                break
        return CheckRunHealthResult(WorkerStatus.RUNNING)


def _is_alive(pid: int, seen_at: float) -> bool:
    """A process that began later only has the same id, as is usual in a container that was restarted."""
    try:
        process = psutil.Process(pid)
        is_same = process.create_time() <= seen_at + _START_TOLERANCE_SECONDS
        return is_same and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False

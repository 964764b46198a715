"""Bringing the streaming profile up on this machine, and down again."""

import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from kgraph_platform.durations import format_duration
from kgraph_platform.engines.profile import EMBEDDED, claim_streaming, migrate_store, profile_of
from kgraph_platform.errors import KgraphError, require_extra
from kgraph_platform.explorer.settings import ExplorerSettings
from kgraph_platform.flink.cluster import JOBMANAGER, TASKMANAGER
from kgraph_platform.flink.rest import FlinkRest
from kgraph_platform.flink.settings import FlinkSettings
from kgraph_platform.kafka.settings import KafkaSettings
from kgraph_platform.processes.logs import last_lines
from kgraph_platform.processes.running import Part, Running, log_file, supervised
from kgraph_platform.processes.supervisor import NAME as SUPERVISOR
from kgraph_platform.processes.supervisor import Supervisor, stop_all, supervising
from kgraph_platform.settings import Settings
from kgraph_platform.stack.job import JobControl
from kgraph_platform.store.lease import LeaseHeldError
from kgraph_platform.traces.receiver.settings import ReceiverSettings

Progress = Callable[[str], None]

_LOCK = "up.lock"
# `is_at_work` takes the lock for a moment, which must not turn anyone away.
_LOCK_SECONDS = 1

# A supervisor that was started before an upgrade runs this too, so the module must keep its name.
_REVIVE = (sys.executable, "-P", "-m", "kgraph_platform.stack.revive")
_SHOWN_LOG_LINES = 20
_STACK_FRAME = re.compile(r"\t+(at|\.\.\.) ")


def up(settings: Settings, progress: Progress, *, with_job: bool = True, with_gremlin: bool = True) -> None:
    """Start the stack, and wait until it is healthy. If a process fails to start, none is left running."""
    for module in ("pyflink", "confluent_kafka"):
        require_extra("streaming", module)
    from kgraph_platform.kafka.admin import KafkaAdmin
    from kgraph_platform.stack import parts

    control, flink = JobControl(settings, progress), settings.section(FlinkSettings)
    # Report faults in the settings or the registry now, and not a minute into the start.
    control.spec()
    for table in (ReceiverSettings, ExplorerSettings):
        settings.section(table).check_exposure()
    with _locked(settings):
        if supervised(settings.home):
            raise KgraphError(
                f"kgraph is already up for {settings.home}. `kgraph status` shows its parts. To apply new "
                "settings, run `kgraph job deploy`, or `kgraph down` and then `kgraph up`."
            )
        if profile_of(settings) == EMBEDDED:
            claim_streaming(settings)
        if left := stop_all(settings.home):
            progress(f"Stop what lost its supervisor: {', '.join(left)}")
        servers, workers = parts.servers(settings), parts.workers(settings, with_gremlin)
        if with_job:
            servers = [
                replace(part, after_restart=_REVIVE) if part.name == JOBMANAGER else part for part in servers
            ]
        parts.check_ports(servers + workers)
        claim_streaming(settings)
        with supervising(settings.home) as supervisor:
            _start(settings, supervisor, servers, progress)
            progress("Check the topics and the store")
            with KafkaAdmin(KafkaSettings.of(settings)) as admin, FlinkRest(flink) as rest:
                admin.ensure_topics()
                rest.overview()
            migrate_store(settings)
            _start(settings, supervisor, workers, progress)
        if with_job:
            _deploy(settings, control)


def down(settings: Settings, progress: Progress) -> list[str]:
    """Stop what `up` started, and return the names. The data folder keeps the state."""
    # A job on an existing cluster outlives a reboot of this machine.
    if Running.read(settings.home) is None and not _job_marker(settings).exists():
        return []
    with _locked(settings):
        stopped = []
        started_job = _job_marker(settings).exists()
        if JOBMANAGER in supervised(settings.home) or started_job:
            try:
                control = JobControl(settings, progress)
                was_active = control.status().health in ("running", "starting", "sick")
                control.stop()
                stopped += ["job"] if was_active else []
            except LeaseHeldError:
                raise
            except KgraphError as error:
                progress(f"The job could not be stopped, so its newest checkpoint will do ({error})")
        progress("Stop the processes")
        stopped += reversed(stop_all(settings.home))
        _job_marker(settings).unlink(missing_ok=True)
        return stopped


def _job_marker(settings: Settings) -> Path:
    """Return the file that marks a job as submitted by `up`.

    `down` leaves any other job on a cluster alone.
    """
    return settings.home / "job-started"


def is_at_work(settings: Settings) -> bool:
    """Return whether `up` or `down` is starting or stopping the parts just now."""
    if (file := settings.home / _LOCK).exists():
        try:
            with FileLock(file, timeout=_LOCK_SECONDS / 4):
                pass
        except Timeout:
            return True
    return False


@contextmanager
def _locked(settings: Settings) -> Iterator[None]:
    settings.home.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(settings.home / _LOCK).acquire(_LOCK_SECONDS)
    except Timeout:
        raise KgraphError(
            f"Another `kgraph up` or `kgraph down` is at work on {settings.home}. Wait for it to finish."
        ) from None
    with lock:
        yield


def _start(settings: Settings, supervisor: Supervisor, parts: Sequence[Part], progress: Progress) -> None:
    if parts:
        progress(f"Start {', '.join(part.name for part in parts)}")
    for part in parts:
        # Move the last run's log aside, so that a failure does not quote it.
        if (log := log_file(settings.home, part.name)).exists():
            log.replace(log.with_suffix(".log.1"))
        supervisor.start(replace(part, env={"KGRAPH_HOME": str(settings.home), **part.env}))
    seconds = settings.section(FlinkSettings).timeout
    deadline, waiting = time.monotonic() + seconds, list(parts)
    while waiting:
        if not supervisor.is_alive():
            raise _failure(settings, SUPERVISOR, "ended")
        started = supervised(settings.home)
        for name, process in started.items():
            if not process.is_alive():
                raise _failure(settings, name, "failed to start")
        if waiting[0].name in started and waiting[0].is_healthy():
            del waiting[0]
        elif time.monotonic() > deadline:
            raise _failure(settings, waiting[0].name, f"is not healthy after {format_duration(seconds)}")
        else:
            time.sleep(0.3)


def _failure(settings: Settings, name: str, what: str) -> KgraphError:
    return KgraphError(f"The part '{name}' {what}, so nothing is left running. {_log_end(settings, name)}")


def _log_end(settings: Settings, name: str) -> str:
    lines = last_lines(settings.home, name, 20 * _SHOWN_LOG_LINES)
    # Leave out the frames of Java stack traces, which would push the message out of view.
    shown = [f"  {line.strip()[:400]}" for line in lines if not _STACK_FRAME.match(line)]
    return "\n".join([f"The end of {log_file(settings.home, name)}:", *shown[-_SHOWN_LOG_LINES:]])


def _deploy(settings: Settings, control: JobControl) -> None:
    if control.status().health in ("absent", "ended"):
        _job_marker(settings).touch()
    try:
        control.deploy()
    except KgraphError as error:
        log = f"\n{_log_end(settings, JOBMANAGER)}" if TASKMANAGER in supervised(settings.home) else ""
        raise KgraphError(
            f"The job failed to start. {error}{log}\n"
            "The other parts are up. Try again with `kgraph job deploy`, or stop them with `kgraph down`."
        ) from error

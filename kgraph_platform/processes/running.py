"""The processes that `kgraph up` starts: how each is described, and how it is found again."""

import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import msgspec
import psutil

from kgraph_platform.errors import check_format_version

VERSION = 1
STOP_SECONDS = 30
_ROOM_BYTES = 100 * 2**20
# -P keeps the current folder, which may be any repository, off the import path.
KGRAPH = (sys.executable, "-P", "-m", "kgraph_platform")
SUPERVISOR_MODULE = "kgraph_platform.processes.supervisor"
# A supervisor that was started before an upgrade may run under the module's earlier name.
_SUPERVISOR_MODULES = (SUPERVISOR_MODULE, "kgraph_platform.services.supervisor")


@dataclass(frozen=True)
class Part:
    name: str
    argv: Sequence[str]
    """The command must run in the foreground, log to standard output or error, and end on SIGTERM."""
    is_healthy: Callable[[], bool]
    """This must answer within a few seconds, and must not raise when the part is down."""
    env: Mapping[str, str] = field(default_factory=dict)
    """These variables are added to the environment of `kgraph up`."""
    ports: Mapping[str, int] = field(default_factory=dict)
    """Each port that the part listens on, under the name of its setting, such as `kafka.port`."""
    after_restart: Sequence[str] = ()
    """A command that restores what a restart loses. It shares the part's environment and log."""
    needs_room_in: str | None = None
    """The part is not started while this folder's disk is nearly full."""


def lack_of_room(name: str, folder: str | None) -> str | None:
    """Say why a part that needs room in the folder must not start, or return `None`."""
    if folder and (free := shutil.disk_usage(folder).free) < _ROOM_BYTES:
        return (
            f"The part '{name}' is not started, since it could lose its data: the disk of {folder} "
            f"has {free // 2**20} MiB free, and it needs {_ROOM_BYTES // 2**20}. Make room."
        )
    return None


class Process(msgspec.Struct, frozen=True):
    """A process, identified by its id and its start time, because process ids are reused."""

    pid: int
    started_after_boot: float
    restarts: int = 0

    @classmethod
    def of(cls, pid: int, restarts: int = 0) -> "Process":
        return cls(pid, psutil.Process(pid).create_time() - psutil.boot_time(), restarts)

    def is_alive(self) -> bool:
        try:
            is_same = abs(Process.of(self.pid).started_after_boot - self.started_after_boot) < 1.5
            return is_same and psutil.Process(self.pid).status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False

    def stop(self, seconds: float = STOP_SECONDS) -> None:
        """Ask the process to end. If it does not, kill it with the process group that it leads."""
        for send, number in ((os.kill, signal.SIGTERM), (os.killpg, signal.SIGKILL)):
            if self.is_alive():
                with suppress(ProcessLookupError):
                    send(self.pid, number)
            deadline = time.monotonic() + seconds
            while self.is_alive() and time.monotonic() < deadline:
                time.sleep(0.05)


class Running(msgspec.Struct, kw_only=True):
    """The processes that the supervisor of a data folder has started, in order of their start."""

    version: int = VERSION
    supervisor: Process
    ports: dict[str, int] = {}
    parts: dict[str, Process] = {}
    origin: str | None = None
    """The boot and the data folder that the file was written for. `write` fills this in."""

    @classmethod
    def read(cls, home: Path) -> "Running | None":
        """Read the file.

        Ignore one from another boot, machine or data folder, whose ids mean nothing here.
        """
        try:
            fields = msgspec.json.decode(_file(home).read_bytes())
        except (FileNotFoundError, msgspec.DecodeError):
            # Only a crash of the machine leaves the file damaged, and then nothing is running.
            return None
        check_format_version(str(_file(home)), fields["version"], VERSION)
        running = msgspec.convert(fields, cls)
        return running if running._belongs_to(home) else None

    def _belongs_to(self, home: Path) -> bool:
        if self.origin:
            return self.origin == _origin(home)
        # Trust a file without an origin only while the process that it names is this folder's supervisor.
        try:
            *_, flag, module, folder = psutil.Process(self.supervisor.pid).cmdline()
            return flag == "-m" and module in _SUPERVISOR_MODULES and home.samefile(folder)
        except (OSError, ValueError, psutil.Error):
            return False

    def write(self, home: Path) -> None:
        draft = _file(home).with_suffix(".draft")
        draft.write_bytes(msgspec.json.encode(msgspec.structs.replace(self, origin=_origin(home))))
        draft.replace(_file(home))

    @staticmethod
    def erase(home: Path) -> None:
        _file(home).unlink(missing_ok=True)


def _file(home: Path) -> Path:
    return home / "processes.json"


def _origin(home: Path) -> str:
    return f"{_pid_scope()} {home.resolve().as_uri()}"


@cache
def _pid_scope() -> str:
    """Identify this boot of this machine, and on Linux this container, whatever the clock says."""
    if sys.platform == "darwin":
        return subprocess.check_output(["/usr/sbin/sysctl", "-n", "kern.bootsessionuuid"], text=True).strip()
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return f"{boot} {Path('/proc/self/ns/pid').readlink()}"


def supervised(home: Path) -> dict[str, Process]:
    """Return the parts that a live supervisor runs for this data folder."""
    running = Running.read(home)
    return running.parts if running and running.supervisor.is_alive() else {}


def recorded_port(home: Path, setting: str) -> int | None:
    """Return the port that the setting had at `kgraph up`, which may have run with other variables."""
    running = Running.read(home)
    return running.ports.get(setting) if running and running.supervisor.is_alive() else None


def log_file(home: Path, name: str) -> Path:
    return home / "logs" / f"{name}.log"

"""The process that outlives `kgraph up`: it restarts parts that end, and keeps their logs short.

Parts arrive on its standard input, so that their secrets touch no file.
"""

import json
import logging
import os
import queue
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from kgraph_platform.errors import KgraphError
from kgraph_platform.processes.running import (
    STOP_SECONDS,
    SUPERVISOR_MODULE,
    Part,
    Process,
    Running,
    lack_of_room,
    log_file,
)

NAME = "supervisor"

_KEEP_RUNNING = "keep running"
_MAX_LOG_BYTES = 20 * 2**20
_LONGEST_PAUSE_SECONDS = 30
_STABLE_AFTER_SECONDS = 60
# Whatever filled a disk may take new room again at once.
_ROOM_LASTS_SECONDS = 3

logger = logging.getLogger(__name__)


class Supervisor:
    """The handle through which `kgraph up` talks to the supervisor."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self._process = process

    def start(self, part: Part) -> None:
        if lack := lack_of_room(part.name, part.needs_room_in):
            raise KgraphError(lack)
        fields = (
            part.name,
            part.argv,
            dict(part.env),
            dict(part.ports),
            part.after_restart,
            part.needs_room_in,
        )
        self.send(fields)

    def send(self, message: object) -> None:
        print(json.dumps(message), file=self._process.stdin, flush=True)

    def is_alive(self) -> bool:
        return self._process.poll() is None


@contextmanager
def supervising(home: Path) -> Iterator[Supervisor]:
    """Start a supervisor. Its parts stay up only if the block succeeds, and stop even if it is killed."""
    log_file(home, NAME).parent.mkdir(parents=True, exist_ok=True)
    with log_file(home, NAME).open("ab") as log:
        command = [sys.executable, "-P", "-m", SUPERVISOR_MODULE, str(home)]
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=log, stderr=log, text=True, start_new_session=True
        )
    assert process.stdin
    try:
        with process.stdin:
            yield (supervisor := Supervisor(process))
            supervisor.send(_KEEP_RUNNING)
    except BaseException:
        process.wait()
        raise


def stop_all(home: Path) -> list[str]:
    """Stop this data folder's parts, even if the supervisor has died, and return their names."""
    running = Running.read(home)
    if running is None:
        return []
    alive = [name for name, process in running.parts.items() if process.is_alive()]
    running.supervisor.stop(STOP_SECONDS * (len(running.parts) + 1))
    for process in reversed((Running.read(home) or running).parts.values()):
        process.stop()
    Running.erase(home)
    return alive


class _Child:
    def __init__(
        self,
        home: Path,
        name: str,
        argv: list[str],
        env: dict[str, str],
        ports: dict[str, int],
        after_restart: list[str],
        needs_room_in: str | None,
    ) -> None:
        self._needs_room_in, self._lacks_room = needs_room_in, False
        self.ports = ports
        self._after_restart = after_restart
        self._restore_process: subprocess.Popen[bytes] | None = None
        self.name, self._argv, self._env, self._log = name, argv, env, log_file(home, name)
        self._pause = 0.0
        self._restart_at: float | None = None
        self._start(restarts=0)

    def _spawn(self, argv: list[str]) -> "subprocess.Popen[bytes]":
        with self._log.open("ab") as log:
            return subprocess.Popen(
                argv,
                env=os.environ | self._env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def _start(self, restarts: int) -> None:
        self._popen = self._spawn(self._argv)
        self.process = Process.of(self._popen.pid, restarts)
        self._started_at, self._restart_at = time.monotonic(), None
        logger.info("Started %s as process %d.", self.name, self._popen.pid)
        if restarts and self._after_restart:
            self._restore_process = self._spawn(self._after_restart)

    def poll(self) -> None:
        now = time.monotonic()
        if self._restore_process and self._restore_process.poll() is not None:
            self._restore_process = None
        if self._restart_at is None and self._popen.poll() is not None:
            self._kill_leftovers()
            was_stable = now - self._started_at > _STABLE_AFTER_SECONDS
            self._pause = 0.5 if was_stable else min(2 * self._pause + 0.5, _LONGEST_PAUSE_SECONDS)
            self._restart_at = now + self._pause
            logger.warning("%s ended with status %d.", self.name, self._popen.returncode)
        if self._restart_at is not None and self._has_room(now) and now >= self._restart_at:
            self._restart_at = now + _LONGEST_PAUSE_SECONDS
            self._start(self.process.restarts + 1)
        if self._log.exists() and self._log.stat().st_size > _MAX_LOG_BYTES:
            # The part keeps the file open, so it is emptied in place.
            shutil.copyfile(self._log, self._log.with_suffix(".log.1"))
            os.truncate(self._log, 0)

    def _has_room(self, now: float) -> bool:
        """Put the restart off while the disk is full."""
        if lack := lack_of_room(self.name, self._needs_room_in):
            self._restart_at = now + _ROOM_LASTS_SECONDS
            if not self._lacks_room:
                logger.warning("%s", lack)
        self._lacks_room = bool(lack)
        return not lack

    def stop(self) -> None:
        if self._restart_at is None:
            self.process.stop()
            self._kill_leftovers()
            self._popen.wait()
            logger.info("Stopped %s.", self.name)

    def _kill_leftovers(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._popen.pid, signal.SIGKILL)
        if self._restore_process:
            self._restore_process.kill()
            self._restore_process.wait()


def _supervise(home: Path) -> None:
    stop, is_up = threading.Event(), threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    requests: queue.SimpleQueue[list[Any]] = queue.SimpleQueue()

    def listen() -> None:
        for message in map(json.loads, sys.stdin):
            if message == _KEEP_RUNNING:
                is_up.set()
                return
            requests.put(message)
        stop.set()

    threading.Thread(target=listen, daemon=True).start()
    supervisor, written = Process.of(os.getpid()), None
    children: list[_Child] = []
    try:
        # Stop if the data folder is gone, since nothing could find these processes again.
        while not stop.is_set() and home.is_dir():
            while not requests.empty():
                children.append(_Child(home, *requests.get()))
            try:
                # Restart nothing until `up` is done, or a restart would bury the log lines of a failed start.
                for child in children if is_up.is_set() else ():
                    child.poll()
                running = Running(
                    supervisor=supervisor,
                    ports={setting: port for child in children for setting, port in child.ports.items()},
                    parts={child.name: child.process for child in children},
                )
                if running != written:
                    running.write(home)
                    written = running
            except OSError as error:
                logger.error("%s", error)
            time.sleep(0.2)
    finally:
        for child in reversed(children):
            child.stop()
        Running.erase(home)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    _supervise(Path(sys.argv[1]))

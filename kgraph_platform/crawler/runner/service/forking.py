"""A worker as a fork of this process. A new interpreter would spend most of a small crawl on imports."""

import gc
import math
import os
import resource
import signal
import socket
import subprocess
import threading
import time
from pathlib import Path

from kgraph_platform.crawler.formats import formats
from kgraph_platform.crawler.runner.service import worker

_SELF = Path("/proc/self")


def can_fork() -> bool:
    """Only on Linux, and with one thread. The system libraries of macOS are not safe to use in a fork."""
    # A process may inherit the order to ignore its children's ends, and then cannot wait for them.
    return len(list(_SELF.glob("task/*"))) == 1 and signal.getsignal(signal.SIGCHLD) == signal.SIG_DFL


class ForkedWorker:
    """It has those methods of `subprocess.Popen` that the pool uses."""

    def __init__(self, channel: socket.socket, memory: int, seconds: float) -> None:
        # Both processes need the formats, so they are imported once.
        formats()
        self._code: int | None = None
        self._lock = threading.RLock()
        self._pid = os.fork()
        if not self._pid:
            code = 1
            try:
                _detach(channel)
                code = worker.serve(memory + _inherited_memory(), seconds)
            finally:
                # The rest of the stack, and the exit handlers, belong to the parent.
                os._exit(code)

    def poll(self) -> int | None:
        with self._lock:
            if self._code is None:
                ended, status = os.waitpid(self._pid, os.WNOHANG)
                self._code = os.waitstatus_to_exitcode(status) if ended else None
            return self._code

    def wait(self, timeout: float = math.inf) -> int:
        deadline = time.monotonic() + timeout
        while (code := self.poll()) is None:
            if time.monotonic() > deadline:
                raise subprocess.TimeoutExpired(worker.__name__, timeout)
            time.sleep(0.002)
        return code

    def kill(self) -> None:
        with self._lock:
            if self.poll() is None:
                os.kill(self._pid, signal.SIGKILL)


def _detach(channel: socket.socket) -> None:
    """Leaves open what a new worker has: the channel as standard input, and nowhere to write."""
    # Collecting one of the parent's file objects would close a descriptor that has been reused since.
    gc.freeze()
    os.dup2(channel.fileno(), 0)
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.dup2(nowhere, 2)
    os.closerange(3, max(int(entry.name) for entry in (_SELF / "fd").iterdir()) + 1)


def _inherited_memory() -> int:
    """The parent's data counts towards the fork's limit, though no parser has asked for it."""
    data_pages = (_SELF / "statm").read_text().split()[5]
    return int(data_pages) * resource.getpagesize()

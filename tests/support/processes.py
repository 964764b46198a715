"""Processes and folders that do not outlive the test process, however it ends."""

import atexit
import json
import os
import subprocess
import sys
import tempfile
import uuid
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import psutil

from tests.support import reaper

_MARK_PREFIX = "KGRAPH_TEST_OWNER_"
_MARK = _MARK_PREFIX + uuid.uuid4().hex.upper()
_EXIT_SECONDS = 120

_of_this_test = []


@cache
def _reaper():
    # Without the marks, the reaper of a worker is not killed by that of the whole run.
    unmarked = {name: value for name, value in os.environ.items() if not name.startswith(_MARK_PREFIX)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    command = [sys.executable, "-P", reaper.__file__, _MARK]
    process = subprocess.Popen(command, env=unmarked, text=True, start_new_session=True, **pipes)
    assert process.stdout.readline() == "ready\n", f"{reaper.__file__} did not start"
    process.wait()
    atexit.register(process.communicate)
    return process


def _tell_reaper(**entry):
    _reaper().stdin.write(json.dumps(entry) + "\n")
    _reaper().stdin.flush()


def own_descendants():
    """From now on, all that inherits the environment ends with this process, such as the parts of a stack."""
    _reaper()
    os.environ[_MARK] = "1"


def temporary_folder(prefix):
    folder = tempfile.mkdtemp(prefix=prefix)
    _tell_reaper(folder=folder)
    return Path(folder)


class Child(subprocess.Popen):
    """A `Popen` that is killed with its descendants when its `with` block fails, or else when its test ends.

    One that `is_shared` between tests may live as long as the test process.
    """

    def __init__(self, command, *, env=None, is_shared=False, **options):
        _reaper()
        super().__init__(command, env={**(os.environ if env is None else env), _MARK: "1"}, **options)
        # Some servers, such as nginx, overwrite their environment and so lose the mark.
        _tell_reaper(pid=self.pid, created=psutil.Process(self.pid).create_time())
        if not is_shared:
            _of_this_test.append(self)

    def __exit__(self, failure, *details):
        try:
            if failure is None:
                for pipe in filter(None, (self.stdin, self.stdout, self.stderr)):
                    pipe.close()
                self.wait(_EXIT_SECONDS)
        finally:
            self.kill_tree()
            super().__exit__(failure, *details)

    def kill_tree(self):
        if self.poll() is None:
            reaper.kill_trees([psutil.Process(self.pid)])
            self.wait()


@contextmanager
def ending_children():
    """Kills the children that were started inside the block and still run."""
    _of_this_test.clear()
    try:
        yield
    finally:
        while _of_this_test:
            _of_this_test.pop().kill_tree()

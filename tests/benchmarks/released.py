"""An earlier release's command, taken from git, to measure against."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from subprocess import DEVNULL, PIPE

import pytest

RELEASE = "0f7341f"
CHECKOUT = Path(__file__).parents[2]


def run_kgraph(code, home, *arguments):
    """Runs the command of the folder `code`, and gives what it prints."""
    variables = os.environ | {"KGRAPH_HOME": str(home), "PYTHONPATH": str(code)}
    command = [sys.executable, "-m", "kgraph_platform", *map(str, arguments)]
    done = subprocess.run(command, cwd=code, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def cpu_seconds(code, home, *arguments, **variables):
    """The CPU time of that command and of the processes that it starts, and of no other of this process's."""
    variables = os.environ | variables | {"KGRAPH_HOME": str(home), "PYTHONPATH": str(code)}
    # An installed package has its bytecode, so compiling is no part of a command's cost.
    variables |= {"PYTHONPYCACHEPREFIX": str(home.with_name("bytecode")), "PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, "-m", "kgraph_platform", *map(str, arguments)]
    with subprocess.Popen(command, cwd=code, env=variables, stdout=DEVNULL, stderr=PIPE, text=True) as child:
        errors = child.stderr.read()
        _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, errors
    return usage.ru_utime + usage.ru_stime


class Released:
    def __init__(self, folder, commit=RELEASE):
        self.code = folder / commit
        self.code.mkdir()
        archive = subprocess.run(["git", "archive", commit], cwd=CHECKOUT, capture_output=True)
        if archive.returncode:
            pytest.skip(f"The commit {commit} is not in this checkout. Fetch its history.")
        subprocess.run(["tar", "-x"], cwd=self.code, input=archive.stdout, check=True)

    def __call__(self, home, *arguments):
        return run_kgraph(self.code, home, *arguments)

    def copy_graph(self, home):
        """A data folder that the release can open, with the same elements."""
        copy = home.with_name(f"{home.name}-{RELEASE}")
        copy.mkdir()
        with (
            closing(sqlite3.connect(home / "graph.db")) as own,
            closing(sqlite3.connect(copy / "graph.db")) as new,
        ):
            own.backup(new)
            new.executescript("DELETE FROM registry")
        self(copy, "migrate")
        return copy

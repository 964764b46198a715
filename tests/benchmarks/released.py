"""The last release's command, taken from git, to measure against."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

RELEASE = "0f7341f"


class Released:
    def __init__(self, folder):
        self._code = folder / RELEASE
        self._code.mkdir()
        archive = subprocess.run(
            ["git", "archive", RELEASE], cwd=Path(__file__).parents[2], capture_output=True
        )
        if archive.returncode:
            pytest.skip(f"The commit {RELEASE} is not in this checkout. Fetch its history.")
        subprocess.run(["tar", "-x"], cwd=self._code, input=archive.stdout, check=True)

    def __call__(self, home, *arguments):
        variables = os.environ | {"KGRAPH_HOME": str(home), "PYTHONPATH": str(self._code)}
        command = [sys.executable, "-m", "kgraph_platform", *map(str, arguments)]
        subprocess.run(command, cwd=self._code, env=variables, stdout=subprocess.DEVNULL, check=True)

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

"""What a run of pytest leaves behind and says at its end, seen on small suites of their own."""

import os
import sys
from pathlib import Path
from subprocess import PIPE, STDOUT

import psutil
import pytest

from tests.support.command import wait_for
from tests.support.processes import Child
from tests.support.reaper import has_ended

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
HEAD = """
import os, sys, time
from pathlib import Path
import pytest
from kgraph_platform.processes.running import Part, Running, supervised
from kgraph_platform.processes.supervisor import supervising
from tests.support.command import wait_for
from tests.support.needs import need_program, needs
from tests.support.processes import Child, temporary_folder
SLEEPER = ["sleep", "600"]
"""


def start_suite(folder, text, *options):
    (folder / "tests").mkdir()
    (folder / "tests/test_it.py").write_text(HEAD + text)
    (folder / "pyproject.toml").write_text((ROOT / "pyproject.toml").read_text())
    own = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    command = [sys.executable, "-P", "-m", "pytest", "-p", "tests.conftest", "--basetemp=temp", *options]
    # The suite's own folder has no package `tests`, only a file in such a folder.
    command += ["-o", f"pythonpath={ROOT}"]
    return Child(command, cwd=folder, env=own | {"CI": ""}, stdout=PIPE, stderr=STDOUT, text=True)


STACK = """
def test_it(tmp_path):
    with supervising(tmp_path) as supervisor:
        supervisor.start(Part("part", SLEEPER, bool))
    part = wait_for(lambda: supervised(tmp_path))["part"]
    unmarked = Child(["env", "-i", *SLEEPER], is_shared=True, start_new_session=True)
    pids = [os.getpid(), Running.read(tmp_path).supervisor.pid, part.pid, unmarked.pid]
    Path("draft").write_text(" ".join(map(str, [*pids, temporary_folder("kgraph-test-")])))
    Path("draft").rename("started")
    time.sleep(600)
"""


@pytest.mark.parametrize("workers", ["0", "1"])
def test_a_stack_and_a_server_die_with_a_killed_pytest(tmp_path, workers):
    with start_suite(tmp_path, STACK, "-n", workers) as suite:
        wait_for(lambda: (tmp_path / "started").exists() or suite.poll() is not None, 120)
        assert suite.poll() is None, suite.stdout.read()
        *pids, folder = (tmp_path / "started").read_text().split(maxsplit=4)
        started = [psutil.Process(int(pid)) for pid in pids]
        suite.kill()
    wait_for(lambda: all(map(has_ended, started)) and not Path(folder).exists())


WAYS_OUT = """
started = []

def test_skips_beside_a_process():
    with Child(SLEEPER) as child:
        started.append(child)
        need_program("no-such-program", "the one")

def test_fails_beside_a_process():
    started.append(Child(SLEEPER))
    assert False

@pytest.fixture(scope="module")
def server():
    Path("server was started").touch()

@needs(need_program, "no-such-program", "the one")
@pytest.mark.parametrize("case", range(2))
def test_asks_first(server, case):
    pass

def test_lacks_something_else():
    need_program("no-such-program", "the other")

def test_nothing_is_left():
    assert [child.poll() for child in started] == [-9, -9]
"""


def test_processes_end_with_their_test_and_skips_are_grouped_by_remedy(tmp_path):
    with start_suite(tmp_path, WAYS_OUT) as suite:
        output = suite.communicate()[0]
    assert "1 failed, 1 passed, 4 skipped" in output
    assert [line.split() for line in output.splitlines() if "install" in line] == [
        ["3", "install", "the", "one"],
        ["1", "install", "the", "other"],
    ]
    assert not (tmp_path / "server was started").exists()

import json
import os
import shutil
import signal
import sys
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from kgraph_platform.errors import KgraphError
from kgraph_platform.processes import logs
from kgraph_platform.processes.running import Part, Process, Running, log_file, recorded_port, supervised
from kgraph_platform.processes.supervisor import _Child, stop_all, supervising
from tests.support.command import wait_for
from tests.support.processes import Child

SLEEPER = [sys.executable, "-c", "import os, time; print(os.environ['WORD'], flush=True); time.sleep(600)"]


def start(supervisor, home, *names):
    for name in names:
        supervisor.start(Part(name, SLEEPER, lambda: True, {"WORD": f"{name} is here"}))
    wait_for(lambda: tuple(supervised(home)) == names)
    return supervised(home)


@pytest.fixture
def home(tmp_path):
    yield tmp_path
    stop_all(tmp_path)


@pytest.mark.slow
def test_a_part_that_dies_is_started_again(home):
    with supervising(home) as supervisor:
        first = start(supervisor, home, "one", "two")
    wait_for(lambda: logs.last_lines(home, "one", 9))
    os.kill(first["one"].pid, signal.SIGKILL)
    wait_for(
        lambda: logs.last_lines(home, "one", 9) == ["one is here"] * 2 and supervised(home)["one"].restarts
    )
    again = supervised(home)
    assert again["two"] == first["two"]
    assert "is here" not in (home / "processes.json").read_text()
    assert stop_all(home) == ["one", "two"]
    assert not any(process.is_alive() for process in again.values())


@pytest.mark.slow
def test_what_a_restart_loses_is_put_back_only_then(home):
    with supervising(home) as supervisor:
        mend = ["sh", "-c", 'echo "mended, $WORD"']
        supervisor.start(Part("one", SLEEPER, lambda: True, {"WORD": "here"}, after_restart=mend))
    assert wait_for(lambda: logs.last_lines(home, "one", 9)) == ["here"]
    os.kill(wait_for(lambda: supervised(home))["one"].pid, signal.SIGKILL)
    wait_for(lambda: sorted(logs.last_lines(home, "one", 9)) == ["here", "here", "mended, here"])


@pytest.fixture
def free_bytes(monkeypatch):
    usage = SimpleNamespace(free=2**30)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    return usage


def test_a_part_that_needs_room_is_refused_on_a_full_disk(home, free_bytes):
    free_bytes.free = 5 * 2**20
    with (
        pytest.raises(KgraphError, match=r"'one' is not started.* has 5 MiB free"),
        supervising(home) as supervisor,
    ):
        supervisor.start(Part("one", SLEEPER, lambda: True, needs_room_in=str(home)))
    assert not log_file(home, "one").exists()


def test_it_is_started_again_only_once_the_room_has_lasted(home, free_bytes, caplog):
    log_file(home, "one").parent.mkdir()
    child = _Child(home, "one", ["true"], {}, {}, [], str(home))
    wait_for(lambda: not child.process.is_alive())

    def restarts_at(second, free):
        free_bytes.free = free
        with patch("time.monotonic", return_value=second):
            child.poll()
        return child.process.restarts

    moments = [(0, 0), (100, 0), (101, 2**30), (102, 0), (104, 2**30), (105, 2**30)]
    assert [restarts_at(*moment) for moment in moments] == [0, 0, 0, 0, 0, 1]
    assert caplog.text.count("Make room.") == 2
    child.stop()


@pytest.mark.slow
def test_a_start_that_fails_leaves_nothing_running(home):
    with pytest.raises(KeyboardInterrupt), supervising(home) as supervisor:
        started = start(supervisor, home, "one")
        raise KeyboardInterrupt
    assert not started["one"].is_alive()
    assert Running.read(home) is None


@pytest.mark.slow
def test_parts_are_stopped_after_their_supervisor_was_killed(home):
    with supervising(home) as supervisor:
        started = start(supervisor, home, "one")
    os.kill(Running.read(home).supervisor.pid, signal.SIGKILL)
    wait_for(lambda: not supervised(home))
    assert stop_all(home) == ["one"]
    assert not started["one"].is_alive()


def test_a_process_that_only_has_a_recorded_id_is_left_alone(home):
    stranger = Child(["sleep", "600"])
    earlier = Process(stranger.pid, Process.of(stranger.pid).started_after_boot - 60)
    Running(supervisor=earlier, parts={"kafka": earlier}).write(home)
    assert (stop_all(home), stranger.poll()) == ([], None)


def drop_origin(home):
    fields = json.loads((home / "processes.json").read_text())
    del fields["origin"]
    (home / "processes.json").write_text(json.dumps(fields))


@pytest.mark.parametrize("written", ["in another boot", "in another folder", "without its origin"])
def test_a_stranger_with_the_same_id_and_seconds_since_boot_is_left_alone(kgraph, tmp_path, written):
    stranger, home = Child(["sleep", "600"]), kgraph.home
    home.mkdir(exist_ok=True)
    same = Process.of(stranger.pid)
    running = Running(supervisor=same, parts={"kafka": same}, ports={"kafka.port": 1})
    if written == "in another boot":
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("kgraph_platform.processes.running._pid_scope", lambda: "the boot before")
            running.write(home)
    elif written == "in another folder":
        running.write(tmp_path)
        shutil.move(tmp_path / "processes.json", home)
    else:
        running.write(home)
        drop_origin(home)

    kgraph("down")

    assert (supervised(home), recorded_port(home, "kafka.port")) == ({}, None)
    assert (stop_all(home), stranger.poll()) == ([], None)


@pytest.mark.slow
@pytest.mark.parametrize("has_origin", [True, False])
def test_a_running_stack_is_stopped_also_through_a_link_to_its_folder(home, tmp_path_factory, has_origin):
    link = tmp_path_factory.mktemp("links") / "home"
    link.symlink_to(home)
    with supervising(home) as supervisor:
        started = start(supervisor, home, "one")
    if not has_origin:
        drop_origin(home)
    assert stop_all(link) == ["one"]
    assert not started["one"].is_alive()


@pytest.mark.parametrize(
    ("module", "is_ours"), [("kgraph_platform.services.supervisor", True), ("other", False)]
)
def test_a_supervisor_of_an_earlier_release_is_known_by_its_earlier_module(home, module, is_ours):
    earlier = Child([sys.executable, "-c", "import time; time.sleep(600)", "-m", module, str(home)])
    process = Process.of(earlier.pid)
    Running(supervisor=process, parts={"kafka": process}).write(home)
    drop_origin(home)
    assert stop_all(home) == (["kafka"] if is_ours else [])


def test_logs_shows_the_end_of_one_part_or_of_all(kgraph):
    assert "no logs" in kgraph("logs", exit_code=1).stderr
    log_file(kgraph.home, "kafka").parent.mkdir(parents=True)
    log_file(kgraph.home, "kafka").write_bytes(b"first\nsecond \xff\x1b[2J\n")
    log_file(kgraph.home, "jobmanager").write_text("only\n")
    assert kgraph("logs", "kafka", "-n", 1).stdout == "second \ufffd\\x1b[2J\n"
    assert kgraph("logs", "job").stdout == "only\n"
    assert kgraph("logs").stdout.splitlines()[:2] == ["jobmanager | only", "kafka      | first"]
    assert "jobmanager, kafka" in kgraph("logs", "kafak", exit_code=2).stderr

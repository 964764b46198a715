"""A disk that is full or read-only, a cap that is reached, and a restore that is killed."""

import os
import shutil
import signal
import subprocess
import sys

import pytest
from filelock import FileLock

from kgraph_platform.crawler.settings import packages_folder
from kgraph_platform.engines.profile import open_engine
from kgraph_platform.operations.backup import archive
from kgraph_platform.settings import Settings
from tests.e2e.profiles import calls
from tests.support.command import wait_for
from tests.support.needs import need
from tests.support.spans import call, ingest, request

OWN_MOUNTS = ["unshare", "--map-root-user", "--mount"]
SPOIL = {
    "full": "cat /dev/zero > disk/filler 2> /dev/null || true",
    "read-only": "mount -o remount,ro disk",
}


def on_spoilt_disk(state, home, *arguments):
    """Runs kgraph on a copy of the data folder, on a small disk that only this command sees."""
    can_mount = shutil.which("unshare") and not subprocess.run([*OWN_MOUNTS, "true"]).returncode
    need(can_mount, "use Linux with user namespaces")
    (home.parent / "disk").mkdir(exist_ok=True)
    script = f'mount -t tmpfs -o size=8m none disk; cp -r "$0" disk/home; {SPOIL[state]}; exec "$@"'
    command = [sys.executable, "-m", "kgraph_platform", "--home", "disk/home", *arguments]
    return subprocess.run(
        [*OWN_MOUNTS, "sh", "-ec", script, home, *command], cwd=home.parent, capture_output=True, text=True
    )


@pytest.mark.slow
@pytest.mark.parametrize("state", SPOIL)
@pytest.mark.parametrize("left", ["closed", "with its log", "not yet cleared"])
def test_questions_answer_on_a_disk_that_takes_no_writes(kgraph, tmp_path, state, left):
    with open_engine(Settings(kgraph.home)) as engine:
        engine.submit(calls(("web", "cart")))
        killed = shutil.copytree(kgraph.home, tmp_path / "killed", ignore=shutil.ignore_patterns("*-shm"))
    if left == "not yet cleared":
        (kgraph.home / "secrets-cleared").unlink()
    for question in (["deps"], ["impact", "cart"]):
        result = on_spoilt_disk(state, killed if left == "with its log" else kgraph.home, *question)
        assert (result.returncode, "web" in result.stdout) == (0, True), result.stderr
        assert ("could not be cleared" in result.stderr) == (left == "not yet cleared")


@pytest.mark.slow
@pytest.mark.parametrize("state", SPOIL)
def test_a_write_names_the_disk_as_the_cause(kgraph, tmp_path, state):
    ingest(kgraph, *call("web", "cart"))
    (tmp_path / "spans").write_bytes(request(*call("web", "till")))
    result = on_spoilt_disk(state, kgraph.home, "ingest", "spans")
    assert result.returncode == 1
    assert f"graph.db: its disk is {state}" in result.stderr


@pytest.mark.parametrize("is_live", [False, True])
def test_status_shows_a_cap_that_was_reached(kgraph, is_live):
    pairs = [("web", f"cart-{number}") for number in range(5)]
    if is_live:
        with open_engine(Settings(kgraph.home, tables={"lifecycle": {"max_elements_per_type": 3}})) as engine:
            engine.submit(calls(*pairs))
    else:
        kgraph.variables["KGRAPH_LIFECYCLE_MAX_ELEMENTS_PER_TYPE"] = "3"
        ingest(kgraph, *(span for pair in pairs for span in call(*pair)))
    output = kgraph("status").output
    assert "3 elements over cap" in output
    assert "the most allowed, because service.name has so many values" in output


def test_status_forgets_the_cap_once_the_import_is_whole(kgraph):
    kgraph.variables["KGRAPH_LIFECYCLE_MAX_ELEMENTS_PER_TYPE"] = "1"
    ingest(kgraph, *call("web", "cart"))
    assert kgraph.json("status")["incomplete_sources"]["spans"]["counters"]["elements_over_cap"] == 1
    del kgraph.variables["KGRAPH_LIFECYCLE_MAX_ELEMENTS_PER_TYPE"]
    ingest(kgraph, *call("web", "cart"))
    assert kgraph.json("status")["incomplete_sources"] == {}


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_restore_leaves_no_folder(kgraph, tmp_path, number):
    ingest(kgraph, *call("web", "cart"))
    kgraph("backup", "backup.zip")
    (temporary := tmp_path / "tmp").mkdir()
    kgraph.variables["TMPDIR"] = str(temporary)
    # The restore waits for this lock, with the backup unpacked.
    with (
        FileLock(packages_folder(Settings(kgraph.home)) / ".lock"),
        kgraph.spawn("restore", "backup.zip", "--replace") as process,
    ):
        wait_for(lambda: list(temporary.glob("*/graph.db")))
        os.kill(process.pid, number)
        process.wait()
        wait_for(lambda: not list(temporary.iterdir()))
    assert kgraph.deps() == {"web -> cart"}


def test_a_restore_removes_what_a_power_cut_left_but_not_what_is_in_use(kgraph, tmp_path, monkeypatch):
    ingest(kgraph, *call("web", "cart"))
    kgraph("backup", "backup.zip")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with archive.unpacked(tmp_path / "backup.zip") as (_, in_use):
        shutil.copytree(in_use, tmp_path / "kgraph-restore-abandoned")
        kgraph("restore", "backup.zip", "--replace")
        assert list(tmp_path.glob("kgraph-restore-*")) == [in_use]

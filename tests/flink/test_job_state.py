"""Which state a deploy resumes from, and what it knows of the job."""

import os
import subprocess
import sys

import pytest

from kgraph_platform.errors import FormatTooNewError, KgraphError
from kgraph_platform.flink.deployment import Deployment
from kgraph_platform.flink.observe import job_status, observe
from kgraph_platform.flink.rest import root_cause, snapshot_pointer
from kgraph_platform.flink.settings import FlinkSettings
from kgraph_platform.flink.spec import JOB_MODULE, JOB_SOURCES, SOURCE_ROOT, JobSpec
from kgraph_platform.flink.state_folder import StateFolder, as_url, is_no_snapshot
from kgraph_platform.settings import Settings
from kgraph_platform.store.sqlite import SqliteStore
from tests.support.command import free_port
from tests.support.needs import need_module

FIRST, SECOND, THIRD, FOURTH = (digit * 32 for digit in "1234")


class EmptyCluster:
    def jobs(self):
        return []

    def taskmanagers(self):
        return {}


def state_folder(path, *snapshots):
    for snapshot in snapshots:
        (path / snapshot).mkdir(parents=True)
        (path / snapshot / "_metadata").touch()
    return StateFolder(f"file://{path}")


def resumed_from(folder, **record):
    seen = observe(EmptyCluster(), FlinkSettings(), "name", Deployment(**record), folder).resumable
    return "lost" if seen.is_state_lost else seen.snapshot


def test_the_newest_complete_snapshot_is_found_without_any_record(tmp_path):
    folder = state_folder(tmp_path, f"{FIRST}/savepoint-a", f"{SECOND}/chk-9", f"{SECOND}/chk-10")
    (tmp_path / SECOND / "chk-11").mkdir()
    (tmp_path / THIRD / "shared").mkdir(parents=True)
    assert resumed_from(folder) == f"file://{tmp_path}/{SECOND}/chk-10"


def test_older_state_is_never_taken_for_lost_state(tmp_path):
    folder = state_folder(tmp_path, f"{FIRST}/savepoint-a")
    assert resumed_from(folder, job_id=SECOND, restored_from="a", has_checkpointed=True) == "lost"
    assert resumed_from(folder, job_id=SECOND, restored_from="a") == "a"


def test_state_in_an_object_store_is_known_from_the_record():
    folder = StateFolder("s3://bucket/state")
    assert resumed_from(folder) is None
    assert resumed_from(folder, job_id=FIRST, has_checkpointed=True, final_snapshot="s3://b/s") == "s3://b/s"


def test_pruning_keeps_the_state_before_an_upgrade_and_the_users_savepoints(tmp_path):
    snapshots = (f"{FIRST}/savepoint-a", f"{SECOND}/savepoint-b", f"{FOURTH}/chk-1", "savepoints/savepoint-c")
    folder = state_folder(tmp_path, *snapshots)
    (tmp_path / THIRD).mkdir()
    folder.prune()
    assert {each.name for each in tmp_path.iterdir()} == {SECOND, FOURTH, "savepoints"}
    folder.clear()
    assert [each.name for each in tmp_path.iterdir()] == ["savepoints"]


@pytest.mark.parametrize("meanwhile", ["discards", "uploads"])
def test_clearing_succeeds_while_flink_still_works_in_the_folder(tmp_path, monkeypatch, meanwhile):
    folder = state_folder(tmp_path, f"{FIRST}/chk-1", f"{FIRST}/savepoint-a")
    shared = tmp_path / FIRST / "shared"
    shared.mkdir()
    (shared / "table").touch()
    unlink = os.unlink

    def unlink_after_flink(path, **where):
        if path == "table":
            unlink(shared / "table") if meanwhile == "discards" else (shared / "late").touch()
        unlink(path, **where)

    monkeypatch.setattr(os, "unlink", unlink_after_flink)
    folder.clear()
    assert resumed_from(folder) is None


def test_a_snapshot_that_cannot_be_deleted_is_an_error(tmp_path):
    (tmp_path / FIRST / "chk-1" / "_metadata").mkdir(parents=True)
    with pytest.raises(OSError, match="_metadata"):
        state_folder(tmp_path).clear()


def test_snapshots_are_found_in_both_folders_while_the_state_moves(tmp_path):
    state_folder(tmp_path, f"old/{FIRST}/chk-1", f"new/{SECOND}/chk-1", f"old/{THIRD}/chk-1")
    folder = StateFolder(f"file://{tmp_path}/old", f"file://{tmp_path}/new")
    assert resumed_from(folder) == f"file://{tmp_path}/old/{THIRD}/chk-1"


def test_a_local_path_is_no_snapshot_without_its_metadata(tmp_path):
    state_folder(tmp_path, "saved")
    for place in (
        f"{tmp_path}/saved",
        f"file:{tmp_path}/saved/",
        f"{tmp_path}/saved/_metadata",
        "s3://unseen",
    ):
        assert not is_no_snapshot(as_url(place))
    assert is_no_snapshot(as_url(str(tmp_path))) and is_no_snapshot(as_url("svaed"))


def test_job_ids_ascend_even_if_the_clock_goes_back():
    from_the_future = Deployment(job_id="7" + "0" * 31)
    assert from_the_future.next_job_id() > from_the_future.job_id


def test_a_newer_record_is_refused(tmp_path):
    with SqliteStore(tmp_path / "graph.db") as store:
        Deployment(version=2).write(store)
        with pytest.raises(FormatTooNewError, match="deployment record"):
            Deployment.read(store)


def test_a_cluster_that_does_not_answer_says_nothing_against_the_job(tmp_path):
    assert job_status(Settings(tmp_path, tables={"flink": {"port": free_port()}})).health == "unknown"


def test_the_root_cause_is_the_last_one():
    assert root_cause("Outer: a\n\tat x\nCaused by: Middle: b\nCaused by: Inner: c\n\tat y") == "Inner: c"


def test_each_kind_of_setting_changes_its_own_part_of_the_fingerprint(tmp_path, registry):
    def changed_by(**tables):
        fingerprint = JobSpec.of(Settings(tmp_path, tables=tables), registry).fingerprint
        return [name for name, digest in fingerprint.items() if digest != plain.fingerprint[name]]

    plain = JobSpec.of(Settings(tmp_path), registry)
    assert JobSpec.from_argument(plain.to_argument()).hash == plain.hash
    assert changed_by(lifecycle={"ttl": "24h"}, flink={"timeout": 9}) == []
    assert changed_by(lifecycle={"ttl": "2h"}) == ["lifecycle settings"]
    assert changed_by(flink={"options": {"a.b": True}}) == ["Flink settings"]
    assert changed_by(kafka={"port": 1}) == ["Kafka settings"]


def test_the_spec_holds_no_password_and_keeps_the_execution_mode(tmp_path, registry):
    kafka = {"bootstrap_servers": "k:1", "sasl_mechanism": "plain", "username": "me", "password": "hunter2"}
    flink = {"options": {"python.execution-mode": "process"}}
    spec = JobSpec.of(Settings(tmp_path, tables={"kafka": kafka, "flink": flink}), registry)
    assert "hunter2" not in repr(spec)
    assert spec.flink_options["python.execution-mode"] == "thread"


def test_an_existing_cluster_needs_a_place_for_state(tmp_path):
    with pytest.raises(KgraphError, match="needs state_dir"):
        Settings(tmp_path, tables={"flink": {"url": "http://flink:8081"}}).section(FlinkSettings)


@pytest.mark.slow
def test_the_code_hash_covers_what_the_operators_import():
    need_module("pyflink", "streaming")
    package = JOB_MODULE.partition(".")[0]
    script = (
        f"import sys, {package}.elements, {package}.readers, {package}.status\n"
        "for name, module in list(sys.modules.items()):\n"
        f"    if name.startswith(('kgraph_platform.', '{package}.')): print(module.__file__)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    hashed = {str(file) for pattern in JOB_SOURCES for file in SOURCE_ROOT.glob(pattern)}
    assert {file for file in loaded.splitlines() if not file.endswith("__init__.py")} - hashed == set()


def test_a_snapshot_in_s3_is_named_by_its_metadata_file():
    for ending in ("", "/", "/_metadata"):
        assert snapshot_pointer(f"s3://state/savepoint-1{ending}") == "s3://state/savepoint-1/_metadata"
    assert snapshot_pointer("file:///state/savepoint-1") == "file:///state/savepoint-1"

"""Backups of the embedded profile, and the archive."""

import json
import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

import pytest

from kgraph_platform.engines.embedded.engine import EmbeddedEngine
from kgraph_platform.errors import KgraphError
from kgraph_platform.lifecycle.policy import LifecycleSettings
from kgraph_platform.model.elements import Node
from kgraph_platform.operations.backup import archive
from kgraph_platform.registry.resolve import load_registry
from kgraph_platform.store.base import StoreSettings
from kgraph_platform.store.sqlite import SqliteStore
from tests.e2e.profiles import calls
from tests.support.command import Kgraph
from tests.support.dagster import TENANTS
from tests.support.stores import upsert


def engine_of(kgraph, registry, clock=time.time_ns):
    kgraph.home.mkdir(exist_ok=True)
    (kgraph.home / "profile").write_text("embedded")
    lifecycle = LifecycleSettings(expiry="plain")
    return EmbeddedEngine(kgraph.home / "graph.db", registry, lifecycle, StoreSettings(), clock)


def files_in(folder):
    return {
        each.relative_to(folder): each.read_bytes()
        for each in folder.rglob("*")
        if each.is_file() and each.suffix != ".lock" and each.name != ".lock"
    }


def rewrite(file, changes):
    with ZipFile(file) as old:
        members = {name: old.read(name) for name in old.namelist()} | changes
    with ZipFile(file, "w") as new:
        for name, content in members.items():
            if content is not None:
                new.writestr(name, content)


def with_manifest(file, **fields):
    with ZipFile(file) as old:
        return {archive.MANIFEST: json.dumps(json.loads(old.read(archive.MANIFEST)) | fields)}


@pytest.fixture
def file(kgraph, registry, tmp_path):
    with engine_of(kgraph, registry) as engine:
        engine.submit(calls(("web", "cart")))
    kgraph("backup", tmp_path / "a backup.zip")
    return tmp_path / "a backup.zip"


@pytest.fixture
def fresh(tmp_path):
    return Kgraph(tmp_path / "fresh")


def test_a_restored_graph_has_its_history_and_still_expires(kgraph, fresh, file, registry):
    told = fresh.json("restore", file)
    assert (told["profile"], told["elements"], told["bytes"]) == ("embedded", 3, file.stat().st_size)
    assert fresh.export() == kgraph.export()
    with SqliteStore(kgraph.home / "graph.db") as old, SqliteStore(fresh.home / "graph.db") as new:
        assert list(new.changes_since(0)) == list(old.changes_since(0)) != []
        assert new.log_position().epoch != old.log_position().epoch
    with engine_of(fresh, registry, lambda: time.time_ns() + 2 * 86_400 * 10**9) as later:
        later.submit([])
    assert fresh.export() == []
    assert file.stat().st_mode & 0o077 == 0


def test_both_work_beside_a_writer_and_a_graph_is_replaced_only_when_told(kgraph, file, registry):
    with engine_of(kgraph, registry) as engine:
        engine.submit(calls(("web", "db")))
        kgraph("backup", file)
        engine.submit(calls(("web", "later")))
        assert "--replace" in kgraph("restore", file, exit_code=1).stderr
        assert "web -> later" in kgraph.deps()
        kgraph("restore", file, "--replace")
        engine.submit(calls(("cart", "db")))
        assert kgraph.deps() == {"web -> cart", "web -> db", "cart -> db"}
        assert kgraph.json("status")["stages"]["lifecycle"]["running"]


def test_backups_pass_between_stores_with_other_page_sizes(kgraph, fresh, file, registry, monkeypatch):
    monkeypatch.setattr("kgraph_platform.store.database._PAGE_BYTES", 4_096)
    with engine_of(fresh, registry) as engine:
        fresh("restore", file, "--replace")
        engine.submit(calls(("cart", "db")))
        assert engine.store.database.page_bytes == 4_096
    fresh("backup", file)
    kgraph("restore", file, "--replace")
    assert kgraph.deps() == {"web -> cart", "cart -> db"}
    with SqliteStore(kgraph.home / "graph.db") as store:
        assert store.database.page_bytes > 4_096


def test_a_writer_in_the_backup_is_not_taken_for_a_running_one(kgraph, fresh, file, registry):
    with engine_of(kgraph, registry) as engine:
        engine.submit([])
        kgraph("backup", file)
    fresh("restore", file)
    assert fresh.json("status")["stale_because"] == "nothing is taking in live traces"


@pytest.mark.slow
def test_crawls_come_along_and_belong_to_the_new_folder(kgraph, fresh, file, tmp_path):
    for name, text in (
        ("shop", "services:\n  api: {image: api}\n"),
        ("other", "services:\n  x: {image: x}\n"),
    ):
        (tmp_path / name).mkdir()
        (tmp_path / name / "compose.yaml").write_text(text)
    (tmp_path / "other" / "schema.sql").write_text("CREATE TABLE orders (id int);")
    live = kgraph.export()
    kgraph("crawl", "shop", "--name", "shop")
    kgraph("backup", file)
    packages = files_in(kgraph.home / ".robos")

    fresh("crawl", "other", "--name", "other")
    (fresh.home / ".robos" / "notes.txt").write_text("mine")
    fresh("restore", file, "--replace")
    (fresh.home / ".robos" / "notes.txt").unlink()
    assert files_in(fresh.home / ".robos") == packages
    assert fresh.json("ledger") == kgraph.json("ledger")
    assert "0 files parsed, 1 unchanged" in fresh("crawl", "shop", "--name", "shop").stdout
    fresh("forget", "shop")
    assert fresh.export() == live
    assert files_in(kgraph.home / ".robos") == packages != files_in(fresh.home / ".robos")


@pytest.mark.slow
def test_damage_anywhere_is_refused_or_harmless(file, tmp_path):
    whole, damaged = file.read_bytes(), tmp_path / "damaged.zip"
    with archive.unpacked(file) as (_, folder):
        intact = files_in(folder)
    places = [
        *range(0, 400, 7),
        *range(400, len(whole), len(whole) // 20),
        *range(len(whole) - 150, len(whole)),
    ]
    for place in places:
        damaged.write_bytes(whole[:place] + bytes([whole[place] ^ 0x5A]) + whole[place + 1 :])
        try:
            with archive.unpacked(damaged) as (_, folder):
                assert files_in(folder) == intact
        except KgraphError as error:
            assert "Nothing was changed" in str(error)
        damaged.write_bytes(whole[:place])
        with pytest.raises(archive.DamagedBackupError), archive.unpacked(damaged):
            pass


def newer_store(file):
    with ZipFile(file) as opened, closing(sqlite3.connect(path := opened.extract("graph.db"))) as database:
        database.executescript("UPDATE formats SET version = 99 WHERE name = 'lifecycle state'")
    return {"graph.db": Path(path).read_bytes()}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda file: with_manifest(file, version=99, profile=7), "has format version 99"),
        (newer_store, "lifecycle state in graph.db has format version 99"),
        (lambda file: with_manifest(file, members=["../graph.db"]), "a member named '../graph.db'"),
        (lambda file: with_manifest(file, members=[]), "is damaged"),
        (lambda _: {"graph.db": None}, "no item named 'graph.db'"),
        (lambda _: {"graph.db": "text " * 1000}, "graph.db: file is not a database"),
        (lambda _: {archive.MANIFEST: None}, "no backup of kgraph"),
    ],
)
def test_a_bad_archive_changes_nothing(kgraph, fresh, file, change, message):
    rewrite(file, change(file))
    before = files_in(kgraph.home)
    assert message in kgraph("restore", file, "--replace", exit_code=1).stderr
    assert message in fresh("restore", file, "--verify", exit_code=1).stderr
    assert files_in(kgraph.home) == before
    assert not fresh.home.exists()


def test_a_backup_needs_its_profile_and_its_registry(kgraph, fresh, file, tmp_path):

    streaming = Kgraph(fresh.home, KGRAPH_KAFKA_BOOTSTRAP_SERVERS="127.0.0.1:1")
    assert "holds an embedded graph" in streaming("restore", file, exit_code=1).stderr

    (tmp_path / "registry").mkdir()
    (tmp_path / "registry" / "tenants.yaml").write_text(TENANTS)
    with engine_of(kgraph, load_registry(tmp_path / "registry")) as engine:
        engine.store.apply([upsert(Node("tenant:a", "tenant", {}))])
    kgraph("backup", file)
    assert "tenant (1 saved): it was removed" in fresh("restore", file, exit_code=1).stderr
    assert not fresh.home.exists()
    Kgraph(fresh.home, KGRAPH_REGISTRY="registry")("restore", file)


def test_a_backup_that_fails_leaves_the_file_as_it_was(kgraph, fresh, file, tmp_path):
    before = files_in(tmp_path).keys(), file.read_bytes()
    assert "There is no graph" in fresh("backup", file, exit_code=1).stderr
    assert "is no backup" in kgraph("backup", kgraph.home / "graph.db", exit_code=1).stderr
    assert "set backup.folder" in kgraph("backup", exit_code=1).stderr
    with (kgraph.home / "graph.db").open("r+b") as database:
        database.seek(-4096, os.SEEK_END)
        database.write(b"\xff" * 4096)
    assert "graph.db" in kgraph("backup", file, exit_code=1).stderr
    assert (files_in(tmp_path).keys(), file.read_bytes()) == before


def test_a_folder_keeps_the_newest_and_whatever_is_not_kgraphs(kgraph, file, tmp_path):
    folder = tmp_path / "backups"
    (abandoned := folder / f"{archive.SCRATCH_PREFIX}killed").mkdir(parents=True)
    os.utime(abandoned, (0, 0))
    for name in ("kgraph-20200101T000000Z.zip", "kgraph-20210101T000000Z.zip", "kgraph-before-upgrade.zip"):
        (folder / name).touch()
    (tmp_path / "kgraph.toml").write_text('[backup]\nfolder = "backups"\nkeep = 2\n')
    written = Path(kgraph.json("backup")["file"]).name
    assert {each.name for each in folder.iterdir()} == {
        "kgraph-20210101T000000Z.zip",
        written,
        "kgraph-before-upgrade.zip",
    }
    assert "is whole: 3 elements" in kgraph("restore", "--verify", folder / written).stdout

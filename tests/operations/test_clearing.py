"""The first use of a data folder in which 0f7341f kept secrets from spans.

That release wrote the fixture: the imports `recording` (service shop) and `late`, a forgotten import, live
evidence (service worker), waiting spans, a write-ahead log, and a backup. Each secret holds "canary".
"""

import time
from pathlib import Path
from zipfile import ZipFile

import pytest

from kgraph_platform.engines.embedded.erasing import erase, erase_history
from kgraph_platform.engines.profile import open_engine
from kgraph_platform.settings import Settings
from kgraph_platform.store.base import SOURCE_RECORDS
from kgraph_platform.store.sqlite import SqliteStore
from tests.compatibility import sample
from tests.support.leaks import leaks
from tests.support.spans import Span, call, ingest, request

FIXTURE = Path(__file__).with_name("fixtures") / "secrets-kept-by-0f7341f.zip"
# The user canary19 was stored as a host, and only the imported file shows that it is none.
RECOGNISABLE = r"canary(?!19)\d\d"
KEPT = {
    "address::cart:443",
    "database::db::app",
    "topic:aws_sqs:https%3A%2F%2Fsqs.example%2F1%2Forders",
    "transaction::late:AUTH",
    *(
        f"transaction::{service}:{name}"
        for service in ("shop", "worker")
        for name in ("AUTH", "send%20mail%20to", "nightly%20report")
    ),
}


@pytest.fixture
def old(kgraph, tmp_path):
    with ZipFile(FIXTURE) as archive:
        archive.extractall(tmp_path)
    assert leaks(RECOGNISABLE, kgraph.home).keys() == {"graph.db", "graph.db-wal", "waiting-spans.cbor"}
    return kgraph


def ids(kgraph):
    return {element["id"] for element in kgraph.export()}


@pytest.mark.parametrize("command", ["status", "deps", "sources"])
def test_any_command_leaves_no_secret_in_any_file(old, command):
    old(command)
    assert not leaks(RECOGNISABLE, old.home)


def test_damaged_waiting_spans_are_deleted_with_a_warning(old, caplog):
    file = old.home / "waiting-spans.cbor"
    file.write_bytes(file.read_bytes()[:-1])
    old("status")
    assert not file.exists()
    assert f"Deleted {file}, which may hold secrets" in caplog.text


def test_what_held_a_secret_stays_under_its_cut_name_with_its_edges(old):
    assert ids(old) >= KEPT
    targets = ("db", "https://sqs.example/1/orders")
    assert old.deps() >= {f"{service} -> {target}" for service in ("shop", "worker") for target in targets}
    assert "shop" in {change["name"] for change in old.json("changes", "--since", "2000-01-01")["changes"]}


def test_it_still_goes_with_its_source_or_expires(old):
    ingest(old, *call("shop", "till"), source="recording")
    old("forget", "late")
    with open_engine(Settings(old.home, tables={"lifecycle": {"expiry": "plain"}})) as engine:
        engine._clock = lambda: time.time_ns() + 100 * 365 * 86_400 * 10**9
        engine.submit([])
    assert {source for _, source in sample.claims(old.export())} == {"recording"}
    assert not ids(old) & KEPT


def test_a_login_that_was_taken_for_an_address_goes_if_its_file_is_still_there(old, tmp_path):
    true_address = {"server.address": "cart", "url.full": "http://cart:80/a@b.example"}
    spans = [Span("shop", "client", {"url.full": "https://canary19:1234/x@tax.example/p"})]
    (file := tmp_path / "spans.bin").write_bytes(request(*spans, Span("shop", "client", true_address)))
    with SqliteStore(old.home / "graph.db") as store:
        record = store.record(SOURCE_RECORDS, "recording")
        store.put_record(SOURCE_RECORDS, "recording", record | {"locations": [str(file)]})
    assert ids(old) >= KEPT
    assert not leaks("canary", old.home)


def test_an_old_backup_is_cleared_as_it_is_restored(old, tmp_path):
    assert leaks(RECOGNISABLE, tmp_path / "backup.zip")
    old("restore", tmp_path / "backup.zip", "--replace")
    old("backup", tmp_path / "new.zip")
    assert not leaks(RECOGNISABLE, old.home, tmp_path / "new.zip")
    assert ids(old) >= KEPT


def test_clearing_again_changes_nothing(old):
    def state():
        export = old.export()
        with SqliteStore(old.home / "graph.db") as store:
            return export, store.log_position(), list(store.changes_since(0))

    before = state()
    (old.home / "secrets-cleared").unlink()
    assert state() == before


def test_erasing_leaves_no_trace_of_an_element_or_of_an_earlier_version(kgraph):
    for peer in ("canary-old", "cart-api"):
        cart = Span("web", "client", {"server.address": "cart", "peer.service": peer})
        ingest(kgraph, cart, *call("web", "canary"))
    with SqliteStore(kgraph.home / "graph.db") as store:
        erase(store, ["service::canary"])
        erase_history(store, ["address::cart:", "service.peer::canary-old"])
        store.database.compact()
        assert not leaks("canary", kgraph.home)
        assert "address::cart:" in {change.element_id for change in store.changes_since(0)}
    assert kgraph.deps() == {"web -> cart"}
    ingest(kgraph, *call("web", "canary"))
    assert kgraph.deps() == {"web -> canary"}

import pytest

from kgraph_platform.errors import FormatTooNewError, KgraphError
from kgraph_platform.store.base import StoreUnavailableError
from kgraph_platform.store.sqlite import SqliteStore
from tests.support.stores import service, upsert


@pytest.fixture
def connect(tmp_path):
    return lambda: SqliteStore(tmp_path / "graph.db")


def test_a_newer_format_is_refused_by_name(store, connect):
    store.database.execute("UPDATE formats SET version = 99")
    with pytest.raises(FormatTooNewError, match=r"graph store in .*graph\.db has format version 99"):
        connect()


def test_a_file_that_is_no_database_is_named_and_left_alone(tmp_path, connect):
    (tmp_path / "graph.db").write_text("notes " * 100)
    with pytest.raises(KgraphError, match=r"graph\.db: file is not a database"):
        connect()
    assert (tmp_path / "graph.db").read_text() == "notes " * 100


def test_a_reader_sees_one_moment_while_another_writes(store, connect):
    with connect() as reader:
        with reader.reading():
            assert reader.counts() == {}
            store.apply([upsert(service("web"))])
            assert reader.counts() == {}
        assert reader.counts() == {"service": 1}


def test_a_full_disk_loses_the_whole_batch_and_may_be_retried(store):
    events = [upsert(service(str(number))) for number in range(2_000)]
    store.database.execute("PRAGMA max_page_count = 30")
    with pytest.raises(StoreUnavailableError, match="full"):
        store.apply(events)
    assert (store.counts(), store.log_position().head) == ({}, 0)
    store.database.execute("PRAGMA max_page_count = 100000")
    assert store.apply(events) == 2_000

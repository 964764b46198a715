"""Evidence through the whole embedded core, on a clock that the test moves."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgraph_platform.engines.embedded.engine import EmbeddedEngine
from kgraph_platform.errors import FormatTooNewError
from kgraph_platform.estate.filter import Filter
from kgraph_platform.estate.snapshot import Snapshot
from kgraph_platform.extraction.evidence import Series, encode_evidence, encode_labels
from kgraph_platform.lifecycle.policy import LifecycleSettings
from kgraph_platform.model.wire import MetricsView
from kgraph_platform.questions.health import health
from kgraph_platform.questions.windows import trace_windows
from kgraph_platform.store.base import StoreSettings, StoreUnavailableError

SECOND = 10**9
TTL, INTERVAL, GRACE = 100, 25, 30


class Estate:
    def __init__(self, folder, registry, **options):
        self.now = 1_750_000_000
        self._path, self._registry = folder / "graph.db", registry
        self._settings = LifecycleSettings(**{"ttl": TTL, "grace": GRACE, "out_of_orderness": 10} | options)
        self.engine = self._start()

    def _start(self):
        return EmbeddedEngine(
            self._path, self._registry, self._settings, StoreSettings(), lambda: self.now * SECOND
        )

    def restart(self):
        self.engine.store.close()
        self.engine = self._start()

    def evidence(self, *calls, age=0):
        """A call is `"a>b"`, or all of its labels."""
        labels = [
            dict(zip(("client", "server"), each.split(">"), strict=True)) if isinstance(each, str) else each
            for each in calls
        ]
        series = [Series("service_graph", encode_labels(each)) for each in labels]
        return list(encode_evidence(self._registry, series, (self.now - age) * SECOND))

    def see(self, *calls, age=0):
        self.engine.submit(self.evidence(*calls, age=age))

    def run(self, seconds, *calls, age=0):
        for _ in range(seconds // 5):
            self.now += 5
            self.see(*calls, age=age)

    def names(self, node_type="service"):
        return {node.id.rpartition(":")[2] for node in self.engine.store.nodes([node_type])}

    @property
    def is_stale(self):
        return health(self.engine.store, self.now * 1000)["stale"]


@pytest.fixture
def estate(tmp_path, registry):
    return Estate(tmp_path, registry)


def test_a_service_that_stops_goes_with_its_edges_and_steady_traffic_emits_nothing(estate):
    estate.run(50, "a>b", "a>c")
    head = estate.engine.store.log_position().head
    estate.run(TTL, "a>b")
    assert (estate.names(), estate.engine.store.log_position().head) == ({"a", "b", "c"}, head)

    estate.run(INTERVAL, "a>b")
    assert estate.engine.store.counts() == {"service": 2, "calls": 1}
    assert estate.engine.store.log_position().head == head + 2


STEP = st.tuples(
    st.integers(1, 40),
    st.sets(st.sampled_from("bcd")),
    st.integers(0, 10),
    st.sampled_from([False] * 9 + [True]),
)


@settings(max_examples=25)
@given(st.lists(STEP, min_size=10, max_size=30))
def test_an_element_lives_its_ttl_and_at_most_one_interval_more(registry, steps):
    with tempfile.TemporaryDirectory() as folder:
        estate, observed, arrived = Estate(Path(folder), registry, expiry="plain"), {}, {}
        for wait, servers, age, restarts in steps:
            estate.now += wait
            if restarts:
                estate.restart()
            estate.engine.submit(2 * estate.evidence(*(f"a>{each}" for each in servers), age=age))
            for name in servers:
                observed[name], arrived[name] = max(observed.get(name, 0), estate.now - age), estate.now

            must = {name for name, seen in observed.items() if estate.now <= seen + TTL}
            may = {name for name, seen in arrived.items() if estate.now < seen + TTL + INTERVAL}
            assert must <= estate.names() - {"a"} <= may
        estate.engine.close()


@pytest.mark.parametrize("is_restarted", [False, True])
def test_an_outage_does_not_empty_the_graph(estate, is_restarted):
    estate.run(50, "a>b", "a>c", "a>d")
    assert not estate.is_stale
    estate.run(5 * TTL)
    assert (len(estate.names()), estate.is_stale) == (4, True)

    if is_restarted:
        estate.restart()
    estate.run(GRACE - 5, "a>b")
    assert (len(estate.names()), estate.is_stale) == (4, False)
    estate.run(15, "a>b", "a>c")
    assert (estate.names(), estate.is_stale) == ({"a", "b", "c"}, False)


def test_a_start_does_not_make_the_graph_stale_while_evidence_arrives(estate):
    estate.see("a>b")
    assert not estate.is_stale

    estate.restart()
    estate.run(5)
    assert not estate.is_stale
    estate.run(TTL)
    assert estate.is_stale


def test_the_period_of_live_traces_outlasts_a_restart_and_leaves_out_the_time_away(tmp_path, registry):
    estate = Estate(tmp_path, registry, ttl=3_600)
    start = estate.now

    def periods(at=None):
        snapshot = Snapshot(estate.engine.store, at and (start + at) * 1000)
        return [
            (window["from_unix_ms"] // 1000 - start, window["until_unix_ms"] // 1000 - start)
            for window in trace_windows(snapshot, Filter(), 3_600_000)
        ]

    estate.run(60, "a>b")
    estate.restart()
    estate.run(10)
    assert periods() == [(5, 60)]
    estate.run(30, "a>b")
    assert periods() == [(5, 100)]

    estate.now += 900
    estate.restart()
    estate.run(10)
    assert periods() == [(5, 100)]
    estate.run(10, "a>b")
    assert (periods(), periods(at=50)) == ([(5, 100), (1005, 1020)], [(5, 50)])
    estate.run(3_000, "a>b")
    assert periods() == [(1005, 4020)]


def test_plain_expiry_runs_on_the_clock_alone(tmp_path, registry):
    estate = Estate(tmp_path, registry, expiry="plain")
    estate.see("a>b")
    estate.run(TTL + INTERVAL)
    assert estate.engine.store.counts() == {}


def test_while_a_backlog_is_worked_off_the_watermark_decides(estate):
    estate.see("a>b", "a>c", age=1_000)
    for step in range(1, 40):
        estate.now += 10
        estate.see("a>b", age=1_000 + 9 * step)
    assert "c" in estate.names()

    estate.now += 10
    estate.see("a>b", age=1_000)
    assert "c" not in estate.names()


def test_a_stuck_watermark_does_not_stop_expiry(estate):
    estate.see("a>b", "a>c")
    for step in range(1, 20):
        estate.now += 10
        estate.see("a>b", age=10 * step)
    assert estate.names() == {"a", "b"}


def test_a_timestamp_from_the_future_neither_expires_others_nor_wins_for_ever(estate):
    estate.run(50, "a>b")
    estate.see({"client": "x", "server": "y", "client_service.criticality": "future"}, age=-(10**8))
    assert estate.names() == {"a", "b", "x", "y"}
    assert estate.engine.tally.counts["clamped_timestamps"] == 1

    estate.run(5, {"client": "x", "server": "y", "client_service.criticality": "present"})
    assert (
        estate.engine.store.get(["service::x"])["service::x"].attributes["service.criticality"] == "present"
    )


def test_a_clock_that_was_ahead_for_a_moment_neither_empties_nor_freezes_the_graph(estate):
    estate.run(50, "a>b")
    estate.now += 10**6
    estate.see("a>b")
    estate.now -= 10**6
    estate.see("a>c")
    estate.run(TTL - 10, "a>b")
    assert (estate.names(), estate.is_stale) == ({"a", "b", "c"}, False)
    estate.run(2 * INTERVAL, "a>b")
    assert estate.names() == {"a", "b"}


def test_ip_addresses_and_their_edges_lapse_sooner(tmp_path, registry):
    estate = Estate(tmp_path, registry, ttl="24h", expiry="plain")
    estate.see(
        *({"client": "a", "server": "b", "client_server.address": host} for host in ("192.0.2.1", "b"))
    )
    estate.now += 4_000
    estate.see()
    assert [each.id for each in estate.engine.store.nodes(["address"])] == ["address::b:"]
    assert len(list(estate.engine.store.elements(with_waiting_edges=True))) == 6


def test_state_grows_with_the_graph_and_not_with_the_series(estate):
    pods = [
        {"client_k8s.pod.name": f"a{i}", "server_k8s.pod.name": f"b{j}"} for i in range(9) for j in range(9)
    ]
    estate.see(*({"client": "a", "server": "b"} | each for each in pods))
    contributors = estate.engine.store.database.value("SELECT count(*) FROM contributors")
    assert contributors == sum(estate.engine.store.counts().values())


def test_the_server_label_of_a_database_connection_names_a_database(estate):
    estate.see(
        {"client": "a", "server": "shop", "connection_type": "database", "client_server.address": "db"}
    )
    assert (estate.names(), estate.names("database")) == ({"a"}, {"shop"})


def test_only_positive_deltas_are_evidence(estate):
    def changed(change):
        message = MetricsView.FromString(estate.evidence("a>b")[0])
        change(message.resource_metrics[0].scope_metrics[0].metrics[0].sum)
        return message.SerializeToString()

    cumulative = changed(lambda total: setattr(total, "temporality", 2))
    zero = changed(lambda total: setattr(total.data_points[0], "as_int", 0))
    estate.engine.submit([cumulative, zero, b"\xff\xff"])

    assert estate.names() == set()
    assert {"rejected_metrics", "empty_points", "unreadable_messages"} <= estate.engine.tally.counts.keys()


def test_a_type_past_its_cap_names_the_attribute_also_after_a_restart(tmp_path, registry):
    estate = Estate(tmp_path, registry, max_elements_per_type=5)
    for first in (0, 10):
        estate.restart()
        estate.see(*({"client": "a", "server": "b", "server_http.route": f"/{first + n}"} for n in range(10)))

    assert len(estate.names("endpoint")) == len(estate.engine.store.edges(["exposes"])) == 5
    assert "because http.route has" in "".join(estate.engine.tally.warnings.values())


def test_state_and_graph_commit_together_and_a_failed_write_loses_nothing(estate, monkeypatch):
    def disk_is_full(_):
        raise sqlite3.OperationalError("database or disk is full")

    with monkeypatch.context() as patch:
        patch.setattr(estate.engine.store, "apply", disk_is_full)
        with pytest.raises(StoreUnavailableError):
            estate.see("a>b")
    assert estate.engine.store.database.value("SELECT count(*) FROM heads") == 0

    estate.see("a>b")
    assert estate.names() == {"a", "b"}


def test_state_from_a_newer_kgraph_is_refused_by_name(estate, tmp_path):
    with closing(sqlite3.connect(tmp_path / "graph.db")) as database, database:
        database.execute("UPDATE formats SET version = 99 WHERE name = 'lifecycle state'")
    with pytest.raises(FormatTooNewError, match=r"lifecycle state .* version 99"):
        estate.restart()

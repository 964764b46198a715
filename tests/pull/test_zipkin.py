"""Pulls from a real Zipkin. Each test has a day of its own in it."""

import time
from contextlib import closing

import pytest

from tests.support.back_ends import Zipkin, haystack, need_zipkin, trace
from tests.support.needs import needs

pytestmark = [pytest.mark.slow, needs(need_zipkin)]

DAY = 86_400


@pytest.fixture(scope="module")
def zipkin():
    with closing(Zipkin().start()) as server:
        server.add([*haystack(4_000), trace("web", "retired", 4_000)])
        yield server


def test_one_trace_among_thousands_is_found(kgraph, zipkin):
    (report,) = kgraph.json("pull", "zipkin", zipkin.url, "--since", "1h")
    assert (report["complete"], report["traces"], report["spans"]) == (True, 4_000, 8_000)
    assert kgraph.deps() == {"web -> cart", "cart -> fraud"}


def test_the_limit_is_named_and_a_quiet_service_is_read_before_it(kgraph, zipkin, caplog):
    result = kgraph("pull", "zipkin", f"{zipkin.url}/zipkin/", "--limit", 400, "--page-size", 50)
    assert "Read 400 traces" in result.stdout and "is incomplete" in result.stderr
    assert "The limit of 400 traces was reached" in caplog.text
    assert kgraph.deps() == {"web -> cart", "cart -> fraud"}


def test_a_limit_that_all_traces_fit_is_not_reached(kgraph, zipkin):
    zipkin.add([trace("web", "cart", 1.5 * DAY + second) for second in range(10)])
    window = ("--since", "2d", "--until", "1d", "--page-size", 4)
    assert kgraph.json("pull", "zipkin", zipkin.url, *window, "--limit", 10)[0]["complete"]
    assert not kgraph.json("pull", "zipkin", zipkin.url, *window, "--limit", 9)[0]["complete"]


def test_an_instant_with_more_traces_than_a_page_is_read_whole(kgraph, zipkin):
    now_ns = time.time_ns()
    zipkin.add([trace("batch", f"shard-{number}", 2.5 * DAY, now_ns=now_ns) for number in range(70)])
    (report,) = kgraph.json("pull", "zipkin", zipkin.url, "--since", "3d", "--until", "2d", "--page-size", 10)
    assert (report["complete"], report["spans"], len(kgraph.deps())) == (True, 140, 70)


def test_a_reply_that_is_too_large_is_asked_for_in_smaller_pages(kgraph, zipkin, monkeypatch):
    zipkin.add([trace("web", "cart", 3.5 * DAY + second) for second in range(200)])
    monkeypatch.setattr("kgraph_platform.traces.pull.server.MAX_REPLY_BYTES", 20_000)
    (report,) = kgraph.json("pull", "zipkin", zipkin.url, "--since", "4d", "--until", "3d")
    assert (report["complete"], report["traces"]) == (True, 200)


def test_an_empty_window_and_the_wrong_kind_are_errors(kgraph, zipkin):
    empty = kgraph("pull", "zipkin", zipkin.url, "--since", "9d", "--until", "8d", exit_code=1)
    assert "has no trace between" in empty.stderr
    for kind in ("Jaeger", "Tempo", "Prometheus"):
        assert f"is not {kind}'s" in kgraph("pull", kind, zipkin.url, exit_code=1).stderr
    assert kgraph.json("sources") == []

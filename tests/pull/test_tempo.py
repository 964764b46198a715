"""Pulls from the double of Tempo, and how paging meets a server that misbehaves."""

import time

import pytest

from tests.support.back_ends import haystack, trace

pytestmark = pytest.mark.slow


def pull(kgraph, tempo, *options):
    return kgraph.json("pull", "tempo", tempo.url, *options)[0]


def test_one_trace_among_many_is_found_and_each_is_fetched_once(kgraph, tempo):
    tempo.add([*haystack(1_000), trace("web", "retired", 4_000)])
    report = pull(kgraph, tempo, "--page-size", 50)
    assert (report["complete"], report["traces"], report["spans"]) == (True, 1_000, 2_000)
    assert kgraph.deps() == {"web -> cart", "cart -> fraud"}
    assert sum(path.startswith("/api/v2/traces/") for path, _, _ in tempo.requests) == 1_000


def test_a_window_longer_than_tempo_allows_is_searched_in_parts(kgraph, tempo):
    tempo.add([trace("web", "cart", 60), trace("web", "monthly", 20 * 86_400)])
    pull(kgraph, tempo, "--since", "30d")
    assert kgraph.deps() == {"web -> cart", "web -> monthly"}


def test_a_quiet_service_of_any_name_is_read_before_the_limit(kgraph, tempo):
    tempo.add([*haystack(2_000), trace("web", 'a "quiet" \\ one', 100)])
    assert not pull(kgraph, tempo, "--limit", 100, "--page-size", 10)["complete"]
    assert kgraph.deps() == {"web -> cart", "cart -> fraud", 'web -> a "quiet" \\ one'}


def test_an_instant_with_more_traces_than_the_server_gives_is_reported(kgraph, tempo):
    now_ns, tempo.max_limit = time.time_ns(), 50
    tempo.add([trace("web", "cart", 60, now_ns=now_ns) for _ in range(200)] + [trace("web", "later", 10)])
    report = pull(kgraph, tempo, "--page-size", 10)
    assert not report["complete"] and "of 40 traces. Any others" in report["warnings"][0]
    assert kgraph.deps() == {"web -> cart", "web -> later"}
    assert list(kgraph.json("status")["incomplete_sources"]) == [report["source"]]


def test_a_server_that_ignores_the_window_is_not_searched_for_ever(kgraph, tempo):
    tempo.max_limit = 10
    tempo.add(haystack(30))
    whole = {"start": int(time.time()) - 3_600, "end": int(time.time())}
    tempo.intercept = lambda path, query, headers: tempo.answer(path, query | whole, headers)
    assert not pull(kgraph, tempo, "--page-size", 10, "--since", "7d")["complete"]
    assert len(tempo.requests) < 1_000


@pytest.mark.parametrize("fault", ["partial", "gone"])
def test_a_trace_that_is_not_given_whole_makes_the_pull_incomplete(kgraph, tempo, fault):
    tempo.add([trace("web", "cart", 60), large := trace("web", "batch", 60)])
    trace_id = large[0][1][0]["trace_id"].hex()
    if fault == "partial":
        tempo.partial.add(trace_id.lstrip("0"))
    else:
        tempo.intercept = lambda path, *_: (404, b"") if path.endswith(trace_id) else None
    report = pull(kgraph, tempo)
    assert not report["complete"] and "only in part or not at all" in report["warnings"][0]
    assert ("web -> batch" in kgraph.deps()) == (fault == "partial")


def test_progress_is_printed_where_there_is_no_terminal(kgraph, tempo, monkeypatch):
    monkeypatch.setattr("kgraph_platform.cli.progress._LOG_EVERY_SECONDS", 0)
    tempo.add(haystack(20))
    assert "Pulling shop: 20 traces" in kgraph("pull", "tempo", tempo.url, "--source", "shop").stderr

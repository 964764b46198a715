"""Pulls from a real Jaeger. `make jaeger` builds it and runs these, which `make test` does not collect."""

import time
from contextlib import closing

import pytest

from tests.support.back_ends import Jaeger, haystack, need_jaeger, trace
from tests.support.command import Kgraph
from tests.support.needs import need_data, needs

pytestmark = [pytest.mark.slow, needs(need_jaeger)]


@pytest.fixture
def jaeger():
    with closing(Jaeger().start()) as server:
        yield server


@needs(need_data, "traces/otel-demo-2.0-checkout")
def test_the_checkout_recording_gives_the_same_graph_as_its_files(kgraph, jaeger, tmp_path):
    recording, from_files = need_data("traces/otel-demo-2.0-checkout"), Kgraph(tmp_path / "files")
    ingested = from_files.json("ingest", recording)
    kgraph("send", recording, "--to", jaeger.otlp_url)
    (report,) = kgraph.json("pull", "jaeger", jaeger.url, "--since", "2020-01-01", "--page-size", 200)
    assert (report["complete"], report["spans"]) == (True, ingested["spans"])
    assert kgraph.json("deps") == from_files.json("deps") != []
    assert {element["id"] for element in kgraph.export()} == {
        element["id"] for element in from_files.export()
    }


def test_one_trace_among_thousands_is_found(kgraph, jaeger):
    jaeger.add([*haystack(4_000), trace("web", "retired", 4_000)])
    (report,) = kgraph.json("pull", "jaeger", jaeger.url, "--since", "1h")
    assert (report["complete"], report["traces"], report["spans"]) == (True, 4_000, 8_000)
    assert kgraph.deps() == {"web -> cart", "cart -> fraud"}


def test_a_quiet_service_is_read_before_the_limit(kgraph, jaeger):
    jaeger.add(haystack(3_000))
    (report,) = kgraph.json("pull", "jaeger", jaeger.url, "--limit", 300, "--page-size", 50)
    assert (report["complete"], report["traces"]) == (False, 300)
    assert kgraph.deps() == {"web -> cart", "cart -> fraud"}


def test_an_instant_that_no_page_may_hold_is_reported(kgraph):
    with closing(Jaeger(max_traces=100).start()) as jaeger:
        now_ns = time.time_ns()
        jaeger.add([trace("web", "cart", 60, now_ns=now_ns) for _ in range(90)])
        (report,) = kgraph.json("pull", "jaeger", jaeger.url, "--page-size", 50)
    assert not report["complete"] and "of 50 traces. Any others" in report["warnings"][0]


def test_an_empty_window_and_the_wrong_kind_are_errors(kgraph, jaeger):
    assert "has no trace between" in kgraph("pull", "jaeger", jaeger.url, exit_code=1).stderr
    jaeger.add([trace("web", "cart", 7_200)])
    assert "has no trace between" in kgraph("pull", "jaeger", jaeger.url, exit_code=1).stderr
    for kind in ("Tempo", "Zipkin", "Prometheus"):
        assert f"is not {kind}'s" in kgraph("pull", kind, jaeger.url, exit_code=1).stderr
    assert "is not Jaeger's" in kgraph("pull", "jaeger", f"{jaeger.url}/search", exit_code=1).stderr

"""Rates and failures from a real Prometheus, and example traces."""

import re
import threading
from contextlib import closing

import pytest

from tests.support.back_ends import HttpDouble, PrometheusHistory
from tests.support.command import Kgraph
from tests.support.explorer import box, link
from tests.support.needs import need_module

need_module("playwright", "dev")

from playwright.sync_api import expect  # noqa: E402

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def prometheus():
    def counter(metric, server, each_minute):
        values = {minutes: (120 - minutes) * each_minute for minutes in range(100)}
        return f"traces_service_graph_request_{metric}", {"client": "checkout", "server": server}, values

    series = [
        counter("total", "basket", 600),
        counter("total", "payments", 120),
        counter("failed_total", "payments", 60),
        counter("total", "fraud", 10),
        counter("failed_total", "fraud", 10),
    ]
    with closing(PrometheusHistory(series).start()) as server:
        yield server


def test_traffic_is_what_the_command_gives_and_is_never_kept(shop_home, explore, http, prometheus):
    url = explore(shop_home, {"prometheus": {"url": prometheus.url}})
    command = Kgraph(shop_home, KGRAPH_PROMETHEUS_URL=prometheus.url).json(
        "deps", "checkout", "--traffic", "15m"
    )

    rows = http.get(f"{url}/api/deps?name=checkout&traffic=15m").json()
    ends = [http.get(f"{url}/api/traffic").json()["until_unix_ms"] for _ in range(2)]

    assert [(row["to"], bool(row["traffic"])) for row in rows] == [
        (row["to"], bool(row["traffic"])) for row in command
    ]
    assert (rows[0]["to"], rows[0]["traffic"]["failed_share"]) == ("payments", pytest.approx(0.5))
    assert ends[0] < ends[1]
    assert "traffic" not in http.get(f"{url}/api/deps?name=checkout").json()[0]


@pytest.mark.parametrize("max_nodes", [120, 10])
def test_a_failing_dependency_comes_first_and_is_marked_on_the_map(
    page, shop_home, explore, prometheus, max_nodes
):
    page.goto(
        explore(shop_home, {"prometheus": {"url": prometheus.url}}, max_nodes=max_nodes) + "/?name=checkout"
    )
    panel = page.locator("#panel")

    expect(panel.locator(".neighbour").first).to_contain_text(re.compile(r"payments.*/s, 50% of .* failed"))
    expect(panel.locator(".neighbour", has_text="catalog")).to_contain_text("no counts")
    expect(panel).to_contain_text("That is no all-clear")
    expect(panel).to_contain_text("checkout → fraud")
    expect(page.locator(".dependency.failing title")).to_contain_text("checkout calls payments")
    expect(page.locator(".note.failing")).to_have_text("50%")
    expect(page.locator("#scope")).to_contain_text("1 failing, on no arrow")
    link(page, "1 failing in 15m").click()
    expect(panel.locator("h2")).to_have_text("checkout calls payments")
    link(page, "1 hour").click()
    expect(link(page, "1 failing in 1h")).to_be_visible()


def test_a_prometheus_that_hangs_or_fails_costs_only_the_traffic(page, shop_home, explore):
    may_answer = threading.Event()
    with HttpDouble() as broken:
        broken.intercept = lambda *_: may_answer.wait(60) and (400, b"out of order")
        page.goto(explore(shop_home, {"prometheus": {"url": broken.url}}) + "/?name=checkout")

        expect(page.locator("#panel")).to_contain_text("Asking Prometheus")
        expect(box(page, "checkout")).to_have_attribute("aria-pressed", "true")
        may_answer.set()
        for place in ("#panel", "#scope"):
            expect(page.locator(place)).to_contain_text("cannot be asked for traffic")
    expect(page.locator(".neighbour")).to_have_count(6)
    expect(page.locator("#banner")).to_be_hidden()


def test_the_evidence_links_to_an_example_trace_and_no_prometheus_means_no_traffic(page, shop_home, explore):
    example = Kgraph(shop_home).json("why", "checkout", "payments")["example_trace"]["id"]
    page.goto(
        explore(shop_home, {"traces": {"ui_url": "https://traces.example"}}) + "/?name=checkout&to=payments"
    )

    expect(link(page, example)).to_have_attribute("href", f"https://traces.example/trace/{example}")
    expect(link(page, example)).to_have_attribute("target", "_blank")
    expect(page.locator("main")).not_to_contain_text("Traffic")

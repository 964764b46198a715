"""Traffic from a real Prometheus: of other generators as made-up history, and of the receiver as it runs."""

from contextlib import closing

import pytest

from kgraph_platform.model.calls import SERVICE, Call
from kgraph_platform.model.wording import percent
from kgraph_platform.monitoring.service_graph import service_graph_metrics
from kgraph_platform.traces.pull.metrics.service_graph import FAMILY
from kgraph_platform.traces.receiver.counting import Count
from tests.monitoring.test_parts import running
from tests.pull.test_prometheus import graph, istio, linkerd
from tests.support.back_ends import HttpDouble, PrometheusHistory, need_prometheus_with_promtool
from tests.support.command import Kgraph, free_port, wait_for
from tests.support.declared import Declared
from tests.support.monitoring import Prometheus, need_prometheus
from tests.support.needs import need_data, needs
from tests.support.spans import Span, call, ingest

FAILED = "traces_service_graph_request_failed_total"
ORDERS = {"messaging.system": "kafka", "messaging.destination.name": "orders"}


def steady(each_minute):
    return {minutes: 1_000 + each_minute * (60 - minutes) for minutes in range(60)}


def counted(series, values, metric=None):
    return metric or series[0], series[1], values


def tempo(client, server, connection="", calls=60, failed=0, **labels):
    series = graph(client, server, connection, steady(calls), **labels)
    return [series, counted(series, steady(failed), FAILED)]


def in_namespace(name, namespace, environment=None):
    resource = {"service.name": name, "k8s.namespace.name": namespace}
    return resource | ({"deployment.environment.name": environment} if environment else {})


NEW = graph("web", "search", "virtual_node", {3: 40, 2: 40, 1: 45}, job="watched", instance="a")
OLD = graph("web", "ads", "", {3: 9_000, 2: 9_000, 1: 9_000}, job="just added", instance="a")
RESTARTED = graph("till", "tax", "", {minutes: 10 * ((9 - minutes) % 8) for minutes in range(10)})
SERIES = [
    RESTARTED,
    *tempo("till", "bank"),
    # The Collector's connector writes this for a server that is down, unless it is told how to name one.
    *tempo("till", "unknown", "virtual_node", calls=30, failed=30),
    *tempo("stranger", "tax", failed=15),
    *tempo("web", "cart", calls=600, failed=300),
    *tempo("web", "stock", calls=0),
    *tempo("cart", "sales", "database", calls=120, failed=6),
    *tempo("cart", "mail", "messaging_system", calls=30),
    *tempo("web", "pay.example", "virtual_node", failed=60),
    *tempo("api", "auth", calls=6, client_k8s_namespace_name="blue"),
    *tempo("api", "auth", calls=12, client_k8s_namespace_name="green"),
    *tempo("job", "auth", calls=6, deployment_environment="prod"),
    *tempo("job", "auth", calls=60, failed=60, deployment_environment="staging"),
    *(NEW, counted(NEW, NEW[2], FAILED), ("up", {"job": "watched", "instance": "a"}, steady(0))),
    *(OLD, ("up", {"job": "just added", "instance": "a"}, {3: 1, 2: 1, 1: 1})),
    counted(istio("page", "reviews", "reviews.shop.svc", response_code="200"), steady(45)),
    counted(istio("page", "reviews", "reviews.shop.svc", reporter="destination"), steady(45)),
    counted(istio("page", "unknown", "reviews.shop.svc.cluster.local", response_code="503"), steady(15)),
    counted(linkerd(deployment="vote", dst_deployment="tally", classification="success"), steady(54)),
    counted(linkerd(deployment="vote", dst_deployment="tally", classification="failure"), steady(6)),
]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with closing(PrometheusHistory(SERIES)) as server:
        server.start()
        kgraph = Kgraph(tmp_path_factory.mktemp("traffic") / "home", KGRAPH_PROMETHEUS_URL=server.url)
        pairs = [("web", name) for name in ("cart", "stock", "ads", "help")]
        pairs += [("page", "reviews"), ("vote", "tally"), ("till", "tax"), ("till", "bank")]
        pairs += [(in_namespace("api", namespace), "auth") for namespace in ("blue", "green")]
        pairs += [
            (in_namespace("job", "jobs", env), in_namespace("auth", "", env)) for env in ("prod", "staging")
        ]
        query = {"db.system": "postgresql", "server.address": "db", "db.name": "sales"}
        messages = Span("cart", "producer", ORDERS), Span("mail", "consumer", ORDERS)
        ingest(
            kgraph,
            *(span for pair in pairs for span in call(*pair)),
            Span("cart", "client", query),
            *messages,
        )
        with Declared(kgraph) as declared:
            declared.compose("shop", "web", uses=["search:80"], owners=["@shop/front"])
            declared.compose("shop", "search")
        yield kgraph


def traffic(kgraph, *arguments):
    """Calls a minute, and the percentage that failed."""
    return {
        f"{row['from']} -> {row['to']}": row["traffic"]
        and (round(row["traffic"]["rate"] * 60), round(row["traffic"]["failed_share"] * 100))
        for row in kgraph.json("deps", *arguments, "--traffic", "15m")
    }


@pytest.mark.slow
@pytest.mark.xdist_group("traffic")
@needs(need_prometheus_with_promtool)
class TestOtherGenerators:
    def test_failing_dependencies_come_first_and_no_counts_are_no_all_clear(self, shop):
        assert list(traffic(shop, "web").items()) == [
            ("web -> search", (3, 100)),
            ("web -> cart", (600, 50)),
            ("web -> ads", (0, 0)),
            ("web -> stock", (0, 0)),
            ("web -> help", None),
        ]
        printed = shop("deps", "--team", "front", "--traffic", "15m")
        assert "10.0/s     50% of 9,000" in printed.stdout
        assert "no counts for 1 of these" in printed.stderr
        assert "web -> pay.example (100% of 900)" in printed.stderr

    def test_databases_and_topics_get_their_counts(self, shop):
        assert traffic(shop, "cart")["cart -> db"] == (120, 5)
        assert traffic(shop, "mail") == {"mail -> orders": (30, 0)}

    def test_both_proxies_of_a_mesh_count_a_request_once(self, shop):
        assert traffic(shop, "page") == {"page -> reviews": (60, 25)}
        assert traffic(shop, "vote") == {"vote -> tally": (60, 10)}

    def test_a_new_counter_that_has_restarted_keeps_its_earlier_calls(self, shop):
        (row,) = shop.json("deps", "tax", "--traffic", "15m")
        assert row["traffic"]["calls"] in range(80, 100)

    def test_failures_at_an_unnamed_server_are_noted_for_the_caller_and_for_what_it_calls(self, shop):
        for name in ("till", "bank"):
            noted = shop("deps", name, "--traffic", "15m").stderr
            assert "till -> an unnamed server (100% of 450)" in noted
            assert "add server.address" in noted
        assert "unnamed" not in shop("deps", "cart", "--traffic", "15m").stderr

    def test_failing_calls_from_a_service_that_the_graph_lacks_are_noted(self, shop):
        assert "stranger -> tax (25% of 900)" in shop("deps", "tax", "--traffic", "15m").stderr
        assert "stranger" not in shop("deps", "bank", "--traffic", "15m").stderr

    def test_a_time_with_one_scrape_is_said_to_be_short(self, shop):
        assert "two scrapes" in shop("deps", "stock", "--traffic", "30s").stderr

    def test_namespaces_and_environments_are_kept_apart(self, shop):
        found = traffic(shop, "auth")
        assert (found["blue/api -> auth"], found["green/api -> auth"]) == ((6, 0), (12, 0))
        assert traffic(shop, "job", "--env", "production") == {"job -> auth": (6, 0)}


@pytest.mark.slow
@needs(need_prometheus)
def test_in_the_cart_outage_the_receivers_own_counts_point_at_the_cart(kgraph):
    recording, port = need_data("traces/otel-demo-1.11-cart-outage"), free_port()
    kgraph("crawl", need_data("repos/otel-demo-1.11.0"))
    serving = running(kgraph, "serve", "--no-ui", "--grpc-port", 0, "--http-port", port)
    with serving as url, closing(Prometheus({"receiver": url})) as prometheus:
        prometheus.start()
        wait_for(lambda: prometheus.query("up"))
        kgraph.variables["KGRAPH_PROMETHEUS_URL"] = prometheus.url
        kgraph("send", recording, "--to", f"127.0.0.1:{port}")

        def first():
            return kgraph.json("deps", "frontend", "--traffic", "15m")[0]

        wait_for(lambda: (first()["traffic"] or {}).get("failed") == 1_237)
        assert (first()["to"], first()["traffic"]["failed_share"]) == ("cartservice", 1)
        assert kgraph.json("why", "frontend", "cartservice")["example_trace"]["failed"]

        pulled = Kgraph(kgraph.home.with_name("pulled"))
        pulled("pull", "prometheus", prometheus.url)
        assert "frontend -> cartservice:7070" in pulled.deps("frontend")


@pytest.mark.slow
def test_a_prometheus_that_is_missing_refuses_or_answers_in_part_is_named(kgraph):
    ingest(kgraph, *call("web", "cart"))
    assert "Set KGRAPH_PROMETHEUS_URL" in kgraph("deps", "--traffic", "15m", exit_code=1).stderr
    kgraph("deps", "--traffic", "soon", exit_code=2)
    with HttpDouble() as server:
        pull = f'[[pull.sources]]\nkind = "prometheus"\nurl = "{server.url}"\n'
        pull += 'credential = "urn:robos:pass:metrics"'
        (config := kgraph.home.with_name("kgraph.toml")).write_text(pull)
        kgraph.variables |= {"KGRAPH_CONFIG": str(config), "KGRAPH_SECRET_METRICS": "open sesame"}
        server.intercept = lambda path, query, headers: (401, headers["Authorization"].encode())
        refusal = kgraph("deps", "--traffic", "15m", exit_code=1).stderr
        assert "401 Unauthorized" in refusal
        assert "sesame" not in refusal
        partial = {"status": "success", "data": {"result": []}, "warnings": ["store 2 is down"]}
        server.intercept = lambda *_: (200, partial)
        assert "may be partial: store 2 is down" in kgraph("deps", "--traffic", "15m").stderr


def test_each_start_of_the_receiver_has_series_of_its_own():
    counts = {Call(((SERVICE, "web"),), ((SERVICE, "cart"),)): Count(40, 0, 0)}
    first, second = (next(service_graph_metrics(counts, started_ms)).samples[0] for started_ms in (1, 2))
    assert first.labels != second.labels
    assert first.labels.keys() - FAMILY.labels == {"receiver_started"}


def test_a_share_is_none_or_all_only_if_it_is():
    assert list(map(percent, (0, 0.0001, 0.125, 0.9999, 1))) == ["0%", "<0.1%", "12.5%", ">99.9%", "100%"]

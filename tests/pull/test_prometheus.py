"""Pulls from a real Prometheus, whose series are made up after each product's docs and source."""

from contextlib import closing

import pytest

from tests.support.back_ends import HttpDouble, PrometheusHistory, need_prometheus_with_promtool
from tests.support.needs import needs

pytestmark = [pytest.mark.slow, needs(need_prometheus_with_promtool)]

GRAPH = "traces_service_graph_request_total"
BUSY = {50: 10, 30: 20, 10: 30}


def graph(client, server, connection="", values=BUSY, **labels):
    return GRAPH, {"client": client, "server": server, "connection_type": connection, **labels}, values


def istio(source, workload, host, metric="istio_requests_total", reporter="source", **more):
    labels = {
        "reporter": reporter,
        "source_workload": source,
        "source_workload_namespace": "unknown" if source == "unknown" else "shop",
        "source_cluster": "Kubernetes",
        "destination_workload": workload,
        "destination_workload_namespace": "unknown" if workload == "unknown" else "shop",
        "destination_cluster": "unknown" if workload == "unknown" else "Kubernetes",
        "destination_service": host,
        "destination_service_name": host.split(".")[0],
    }
    return metric, labels | more, BUSY


def linkerd(metric="response_total", **labels):
    return (
        metric,
        {"direction": "outbound", "namespace": "shop", "target_addr": "10.0.0.1:80", **labels},
        BUSY,
    )


def flow(source, target, direction, metric="beyla_network_flow_bytes_total"):
    labels = {"direction": direction, "k8s_cluster_name": "east"}
    for end, owner in (("src", source), ("dst", target)):
        kind, _, name = owner.rpartition("/")
        labels[f"k8s_{end}_owner_name"] = name
        labels[f"k8s_{end}_owner_type"] = name and (kind or "Deployment")
        labels[f"k8s_{end}_namespace"] = "shop" if name and kind != "Node" else ""
    return metric, labels, BUSY


def both_ways(source, target, directions=("request", "response")):
    return [flow(source, target, directions[0]), flow(target, source, directions[1])]


# Each case has its series, the rows that they should give, and the kinds that they should be reported as.
CASES = {
    "tempo": (
        [
            graph("web", "cart"),
            graph("user", "accounts"),
            graph("user", "web", "virtual_node"),
            graph("cart", "mailer", "messaging_system"),
            graph("cart", "carts-db", "database"),
            graph("web", "carts-db", "database"),
            graph("web", "10.1.2.3:5432", "database"),
            graph("cart", "api.pay.example", "virtual_node"),
            graph("mailer", "cart", "virtual_node"),
            graph("partner", "web", "virtual_node", virtual_node="client"),
            graph("cart", "cart"),
        ],
        {
            "web -> cart (service)",
            "user -> accounts (service)",
            "cart -> mailer (service)",
            "cart -> carts-db (database)",
            "web -> carts-db (database)",
            "web -> 10.1.2.3 (database)",
            "cart -> api.pay.example (unresolved)",
            "mailer -> cart (service)",
            "partner -> web (service)",
        },
        ["Tempo's service graph"],
    ),
    "collector": (
        [
            graph("web", "cart", failed="false"),
            graph("web", "cart", failed="true"),
            graph("user", "web", "virtual_node", failed="false", virtual_node="client"),
            graph("cart", "unknown", "virtual_node", failed="false"),
            graph("cart", "/health", "virtual_node", failed="false"),
            graph("cart", "https://tax.example/rates?key=1", "virtual_node", failed="false"),
            graph("cart", "redis", "virtual_node", failed="false"),
            graph("cart", "carts", "database", failed="false"),
        ],
        {
            "web -> cart (service)",
            "cart -> tax.example:443 (unresolved)",
            "cart -> redis (database)",
            "cart -> carts (database)",
        },
        ["the Collector's service graph"],
    ),
    "beyla's service graph": (
        [
            graph("web", "cart", source="beyla"),
            graph("incoming", "web", source="beyla"),
            graph("10.0.0.7", "web", source="beyla"),
            graph("cart", "outgoing", "virtual_node", source="beyla"),
            graph("cart", "broker", "messaging_system", source="beyla"),
        ],
        {"web -> cart (service)", "cart -> broker (unresolved)"},
        ["Beyla's service graph"],
    ),
    "istio": (
        [
            istio("web", "cart", "cart.shop.svc.cluster.local"),
            istio("web", "cart", "shop.example", reporter="destination"),
            istio("web", "unknown", "cart.shop.svc.cluster.local", response_flags="UH"),
            istio("unknown", "web", "web.shop.svc.cluster.local", reporter="destination"),
            istio("cart", "carts-db", "carts-db.shop.svc.cluster.local", "istio_tcp_sent_bytes_total"),
            istio("cart", "unknown", "api.pay.example", destination_service_name="PassthroughCluster"),
            istio("cart", "unknown", "PassthroughCluster", "istio_tcp_connections_opened_total"),
            istio("cart", "unknown", "blocked.example", destination_service_name="BlackHoleCluster"),
            istio("cart", "unknown", "unknown"),
            *(
                istio("web", name, "reviews", destination_canonical_service="reviews")
                for name in ("reviews-v1", "reviews-v2")
            ),
            istio("cart", "waypoint", "tax.shop.svc.cluster.local", "istio_tcp_connections_opened_total"),
            istio("cart", "tax", "tax.shop.svc.cluster.local", reporter="waypoint"),
            istio("waypoint", "tax", "unknown", "istio_tcp_connections_opened_total", "destination"),
        ],
        {
            "web -> cart (service)",
            "web -> reviews (service)",
            "cart -> carts-db (service)",
            "cart -> api.pay.example (unresolved)",
            "cart -> tax (service)",
        },
        ["Istio"],
    ),
    "linkerd": (
        [
            linkerd(deployment="web", dst_deployment="cart", dst_service="cart-svc", dst_namespace="shop"),
            linkerd(deployment="cart", direction="inbound", authority="cart-svc.shop.svc.cluster.local:80"),
            linkerd(
                "tcp_open_total", peer="dst", deployment="cart", dst_statefulset="db", dst_namespace="shop"
            ),
            linkerd("tcp_open_total", peer="dst", deployment="cart"),
            linkerd(cronjob="report", k8s_job="report-291", dst_service="web", dst_namespace="shop"),
            linkerd(deployment="cart", authority="api.pay.example:8080"),
            linkerd(deployment="prometheus", dst_deployment="web", target_addr="10.0.0.1:4191"),
            ("response_total", {"job": "another program"}, BUSY),
        ],
        {
            "web -> cart (service)",
            "cart -> db (service)",
            "report -> web (service)",
            "cart -> api.pay.example:8080 (unresolved)",
        },
        ["Linkerd"],
    ),
    "beyla": (
        [
            *both_ways("web", "cart"),
            *both_ways("web", "Service/cart"),
            *both_ways("web", "cart", ("unknown", "unknown")),
            *both_ways("cart", "StatefulSet/db"),
            *both_ways("Node/worker-1", "web"),
            *both_ways("cart", ""),
            *both_ways("left", "right", ("", "")),
            flow("web", "DaemonSet/statsd", "unknown", "obi_network_flow_bytes_total"),
        ],
        {"web -> cart (service)", "cart -> db (service)", "web -> statsd (service)"},
        ["Beyla"],
    ),
    "counters": (
        [
            graph("web", "idle", values={70: 5, 50: 5, 10: 5}),
            graph("web", "ended", values={90: 1, 70: 9}),
            graph("web", "never", values={50: 0, 10: 0}),
            graph("web", "restarted-idle", values={70: 5, 50: 5, 10: 0}),
            graph("web", "restarted-busy", values={70: 5, 50: 5, 30: 0, 10: 5}),
            graph("web", "once", values={30: 1, 10: 1}),
            graph("web", "at-the-start", values={65: 5, 55: 6, 10: 6}),
        ],
        {"web -> restarted-busy (service)", "web -> once (service)", "web -> at-the-start (service)"},
        ["Tempo's service graph"],
    ),
    "environments": (
        [
            graph("web", "cart", client_deployment_environment="prod"),
            graph("web", "beta", deployment_environment="test"),
        ],
        {"web -> cart (service)", "web -> beta (service)"},
        ["Tempo's service graph"],
    ),
}
# The cases share one server, and each lies this many minutes before the one above it.
APART = 240


@pytest.fixture(scope="module")
def prometheus():
    series = [
        (metric, labels | {"case": str(number)}, {ago + number * APART: n for ago, n in values.items()})
        for number, (listed, _, _) in enumerate(CASES.values())
        for metric, labels, values in listed
    ]
    with closing(PrometheusHistory(series).start()) as server:
        yield server


def pull(kgraph, prometheus, case, *options):
    minutes = list(CASES).index(case) * APART
    window = ("--since", f"{minutes + 60}m", "--until", f"{minutes}m")
    return kgraph.json("pull", "prometheus", prometheus.url, *window, *options)[0]


@pytest.mark.parametrize("case", CASES)
def test_each_kind_of_metric_gives_its_dependencies_and_no_other_node(kgraph, prometheus, case):
    _, expected, kinds = CASES[case]
    report, rows = pull(kgraph, prometheus, case), kgraph.json("deps")
    assert {f"{row['from']} -> {row['to']} ({row['to_kind']})" for row in rows} == expected
    assert (list(report["metrics"]), report["complete"]) == (kinds, True)
    services = {node["attributes"]["service.name"] for node in kgraph.export() if node["type"] == "service"}
    assert services == {row["from"] for row in rows} | {
        row["to"] for row in rows if row["to_kind"] == "service"
    }


def test_flows_without_a_direction_are_reported(kgraph, prometheus):
    (warning,) = pull(kgraph, prometheus, "beyla")["warnings"]
    assert "left" in warning and "right" in warning and "`direction`" in warning


def test_namesakes_in_two_namespaces_of_a_mesh_stay_apart(kgraph):
    series = [
        linkerd(namespace=namespace, deployment=caller, dst_deployment="api", dst_namespace=namespace)
        for namespace, caller in (("shop", "web"), ("staff", "portal"))
    ]
    with closing(PrometheusHistory(series).start()) as server:
        kgraph("pull", "prometheus", server.url)
    called = {row["from"]: row["to"] for row in kgraph.json("deps")}
    assert called.keys() == {"web", "portal"} and called["web"] != called["portal"]


def test_a_dimension_gives_the_environment(kgraph, prometheus):
    pull(kgraph, prometheus, "environments")
    assert (kgraph.deps("--env", "prod"), kgraph.deps("--env", "test")) == ({"web -> cart"}, {"web -> beta"})


def test_a_long_window_finds_every_kind_and_says_so(kgraph, prometheus):
    said = kgraph("pull", "prometheus", prometheus.url, "--since", "2d").stdout
    assert all(f"from {kind}" in said for _, _, kinds in CASES.values() for kind in kinds)


def test_the_limit_counts_edges(kgraph, prometheus):
    report = pull(kgraph, prometheus, "counters", "--limit", 2)
    assert not report["complete"] and "limit of 2 edges" in report["warnings"][0] and len(kgraph.deps()) == 2


def test_an_empty_window_and_the_wrong_kind_are_errors(kgraph, prometheus):
    empty = kgraph("pull", "prometheus", prometheus.url, "--since", "5m", exit_code=1)
    assert "has no traffic between services" in empty.stderr
    for kind in ("Jaeger", "Tempo", "Zipkin"):
        assert f"is not {kind}'s" in kgraph("pull", kind, prometheus.url, exit_code=1).stderr


@pytest.mark.parametrize("sign", [{"warnings": ["a store is down"]}, {"isPartial": True}])
def test_a_partial_answer_is_incomplete(kgraph, sign):
    data = {"resultType": "vector", "result": [{"metric": {"client": "web", "server": "cart"}}]}
    with HttpDouble() as thanos:
        thanos.intercept = lambda *_: (
            200,
            {"status": "success", "data": data, **sign},
        )
        (report,) = kgraph.json("pull", "prometheus", thanos.url)
    assert not report["complete"] and "may be partial: a store is" in report["warnings"][0]

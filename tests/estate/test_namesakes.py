"""Services of one name in several Kubernetes namespaces, beside manifests, filters and earlier evidence."""

import pytest

from kgraph_platform.estate.hosts import is_named_after
from tests.situations.model import chain, http, pod
from tests.situations.services import arriving, leaving, query
from tests.support.spans import Span, call, ingest

TEAMS = ("billing", "search")
MANIFEST = """
apiVersion: apps/v1
kind: Deployment
metadata: {{name: api, namespace: {team}}}
spec:
  template:
    spec:
      containers:
        - name: api
          image: example/{team}:1
          env: [{{name: DB_URL, value: "postgres://{team}.example:5432/app"}}{more}]
"""


def both(**more):
    return [
        query(pod("api", team, k8s_node_name=f"{team}-node", **more), f"{team}.example") for team in TEAMS
    ]


@pytest.mark.parametrize("more", ["", ", {name: OTEL_SERVICE_NAME, value: api}"], ids=["by name", "stated"])
def test_each_manifest_meets_the_service_of_its_namespace(kgraph, tmp_path, more):
    (repository := tmp_path / "repository").mkdir()
    for team in TEAMS:
        (repository / f"{team}.yaml").write_text(MANIFEST.format(team=team, more=more))
    ingest(kgraph, *both())
    kgraph("crawl", repository)

    rows = {(row["from"], row["to"], row["observed"], row["declared"]) for row in kgraph.json("deps")}
    assert rows == {(f"{team}/api", f"{team}.example", True, True) for team in TEAMS}
    assert [owned["name"] for owned in kgraph.json("owners")] == ["billing/api", "search/api"]


def test_each_has_its_own_places_and_the_store_keeps_one_id(kgraph):
    ingest(kgraph, *both())
    shown = kgraph.json("show", "billing/api")

    assert [hurt["name"] for hurt in kgraph.json("impact", "search-node")] == ["search/api"]
    assert [group["names"] for group in shown["neighbours"] if group["type"] == "k8s.node"] == [
        ["billing-node"]
    ]
    assert shown["element_ids"] == ["service::api"]
    assert kgraph.json("show", shown["id"])["name"] == "billing/api"
    assert [element["id"] for element in kgraph.export() if element["type"] == "service"] == ["service::api"]


def test_evidence_without_a_namespace_is_neither_lost_nor_given_to_one(kgraph):
    ingest(kgraph, query("api", "old.example"), source="old")
    ingest(kgraph, *both())
    assert kgraph.deps() == {"api -> old.example", *(f"{team}/api -> {team}.example" for team in TEAMS)}


def test_a_second_namespace_changes_only_what_it_adds(kgraph):
    ingest(kgraph, both(service_version="1")[0], source="first")
    ingest(kgraph, both(service_version="2")[1], source="second")
    changes = kgraph.json("changes", "--since", "1h")["changes"]

    assert {change["change"] for change in changes} == {"added"}
    assert {change["value"] for change in changes if change["name"] == "search/api"} == {
        "2",
        "search.example",
    }


def test_an_alias_joins_them_again(kgraph, tmp_path):
    (tmp_path / "kgraph.toml").write_text(
        '[[identity.aliases]]\nname = "search/api"\nto = "billing/api"\nreason = "One."'
    )
    ingest(kgraph, *both())
    assert kgraph.deps() == {"api -> billing.example", "api -> search.example"}


def test_a_sidecar_is_in_the_environment_of_its_service(kgraph):
    web, stock = (pod(name, "shop", deployment_environment="production") for name in ("web", "stock"))
    ingest(
        kgraph,
        *chain(
            (web, "client", http("http://stock/")),
            leaving("web", "stock"),
            arriving("stock"),
            (stock, "server"),
        ),
    )
    assert [(row["from"], row["to"]) for row in kgraph.json("deps", "--env", "prod")] == [("web", "stock")]


def test_a_workload_that_a_mesh_names_is_the_service_that_it_runs(kgraph):
    def reported(name, namespace):
        return {"service.name": name, "k8s.namespace.name": namespace, "service.reporter": "sidecar"}

    ingest(kgraph, *call(reported("web", "shop"), reported("stock", "shop")), source="mesh")
    ingest(
        kgraph,
        Span(pod("web", "shop", "storefront"), "server"),
        Span(pod("stock", "other", "shares"), "server"),
    )
    assert kgraph.deps() == {"storefront -> stock"}


def test_a_service_that_only_its_peer_names_sends_no_traces(kgraph, tmp_path):
    (repository := tmp_path / "repository").mkdir()
    (repository / "compose.yaml").write_text(
        "services:\n  till: {image: a, environment: {DB_URL: 'postgres://db.example/x'}}\n"
    )
    kgraph("crawl", repository)
    ingest(kgraph, *call({"service.name": "till", "service.reporter": "peer"}, "stock"))
    assert [finding["caller_sends_traces"] for finding in kgraph.json("drift")["unresolved"]] == [False]
    ingest(kgraph, Span("till", "server"), source="own")
    assert [finding["caller_sends_traces"] for finding in kgraph.json("drift")["unresolved"]] == [True]


def test_ignoring_a_cloud_s_hosts_also_ignores_its_resources(kgraph, tmp_path):
    (tmp_path / "kgraph.toml").write_text('[drift]\nalso_ignore = ["*.amazonaws.com"]')
    sent = {"messaging.system": "aws_sqs", "messaging.destination.name": "thumbs"}
    ingest(
        kgraph,
        Span("web", "producer", sent | {"server.address": "sqs.eu-west-1.amazonaws.com", "server.port": 443}),
    )
    assert [finding["to"] for finding in kgraph.json("drift")["ignored"]] == ["thumbs"]


@pytest.mark.parametrize(
    ("host", "service", "expected"),
    [
        ("orders", "orders", True),
        ("prod-orders-svc.shop.svc.cluster.local", "Orders", True),
        ("orders.corp.example", "acme.orders-service", True),
        ("cartservice", "cart", True),
        ("api-gateway", "api-gateway", True),
        ("api.corp.example", "orders-api", False),
        ("service.corp.example", "orders-service", False),
        ("gw.orders.example", "orders", False),
        ("orders-ingress", "orders", False),
        ("reorders", "orders", False),
        ("lambda.eu-west-1.amazonaws.com", "resize", False),
    ],
)
def test_which_hosts_are_named_after_a_service(host, service, expected):
    assert is_named_after(host, service) == expected


def test_a_declared_gateway_is_not_its_only_traced_back_end(kgraph, tmp_path):
    (tmp_path / "compose.yaml").write_text("services:\n  api-gateway: {image: nginx}\n")
    kgraph("crawl", tmp_path / "compose.yaml")
    url = http("http://api-gateway/")
    ingest(kgraph, *call("web", "orders", url), Span("batch", "client", url))
    assert kgraph.deps() == {"web -> orders", "batch -> api-gateway"}


def test_a_declared_endpoint_of_a_cloud_counts_for_the_queue_that_is_used_there(kgraph, tmp_path):
    host = "sqs.eu-west-1.amazonaws.com"
    (tmp_path / "compose.yaml").write_text(
        f"services:\n  web: {{image: a, environment: {{Q_URL: 'https://{host}/1'}}}}\n"
    )
    kgraph("crawl", tmp_path / "compose.yaml")
    sent = {"messaging.system": "aws_sqs", "messaging.destination.name": "thumbs"}
    ingest(kgraph, Span("web", "producer", sent | http(f"https://{host}/")))
    assert [(row["to"], row["observed"], row["declared"]) for row in kgraph.json("deps")] == [
        ("thumbs", True, True)
    ]

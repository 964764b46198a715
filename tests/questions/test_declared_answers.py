"""Bases, telemetry, entries, programs, declared topics and blind spots, as the answers show them."""

import pytest

from kgraph_platform.crawler.claims import Thing
from kgraph_platform.model.provenance import Place
from tests.support.crawling import write_files
from tests.support.declarations import HERE, declaring
from tests.support.spans import Span, call, ingest


def client(service, host, port=80):
    return Span(service, "client", {"server.address": host, "server.port": port})


def test_the_surest_basis_wins_and_its_place_comes_first(kgraph):
    with declaring(kgraph) as source:
        web, _ = source.workload("web"), source.workload("db")
        source.connect(web, "db", place=Place("shared.env", 2), basis="shared")
        source.connect(web, "db", place=Place("main.py", 7), basis="address")

    assert [row["basis"] for row in kgraph.json("deps")] == ["address"]
    assert "main.py:7, shared.env:2, basis: address" in kgraph("why", "web", "db").stdout


def test_a_weak_dependency_counts_for_impact_and_explains_traces_but_fails_no_check(kgraph):
    with declaring(kgraph) as source:
        web, api, job, db = map(source.workload, ("web", "api", "job", "db"))
        source.edge(web, "depends_on", api, HERE, basis="allowed")
        source.edge(web, "depends_on", db, HERE, basis="start order")
        source.edge(job, "depends_on", db, HERE, basis="start order")
        source.connect(api, "db")
    ingest(kgraph, *call("web", "api"), client("api", "db"))

    hurt = {
        found["name"]: (found["distance"], found.get("weak_basis")) for found in kgraph.json("impact", "db")
    }
    assert hurt == {"api": (1, None), "job": (1, "start order"), "web": (2, None)}
    assert "weak: start order" in kgraph("impact", "db").stdout
    assert "job -> db (weak: start order)" in kgraph("drift", "--check").stdout
    assert "|weak: start order|" in kgraph("export", "--format", "mermaid").stdout
    assert kgraph("export", "--format", "backstage").stdout.count("component:db") == 1


def test_telemetry_belongs_to_the_edge(kgraph):
    with declaring(kgraph) as source:
        web, api, scraper, tracer = map(source.workload, ("web", "api", "scraper", "tracer"))
        source.connect(scraper, "api", is_telemetry=True)
        source.edge(scraper, "depends_on", api, HERE, basis="allowed")
        source.connect(web, "api")
        source.connect(api, "tracer", is_telemetry=True)
        source.edge(web, "depends_on", tracer, HERE, basis="start order")
        source.edge(web, "depends_on", tracer, HERE, basis="reference", is_telemetry=True)
        source.connect(source.workload("proxy"), "tracer", basis="reference")
    ingest(kgraph, client("api", "tracer"), client("web", "api"))

    assert kgraph.deps() == {"web -> api", "proxy -> tracer"}
    assert kgraph.deps("--telemetry") - kgraph.deps() == {"scraper -> api", "api -> tracer", "web -> tracer"}


def test_only_an_address_that_serves_nothing_else_is_marked_as_telemetry(kgraph):
    with declaring(kgraph) as source:
        scraper, _, _ = source.program("scraper"), source.program("api"), source.workload("sink")
        source.connect(scraper, "api", is_telemetry=True)
        source.connect(scraper, "sink", is_telemetry=True)
    addresses = source.nodes("address").values()
    assert [address["server.address"] for address in addresses if "server.telemetry" in address] == ["sink"]


def test_an_entry_is_one_node_over_namespaces_and_is_not_its_back_end(kgraph):
    with declaring(kgraph) as source:
        for namespace in ("dev", "prod"):
            web, _ = source.workload("web", namespace), source.workload("db", namespace)
            source.connect(web, "db")
            source.connect(
                source.entry("web", f"{namespace}.shop.example", namespace), "web", basis="reference"
            )
    ingest(kgraph, client("web", "db"))

    rows = [(row["from"], row["from_kind"], row["to"], row["basis"]) for row in kgraph.json("deps")]
    assert rows == [("ingress/web", "entry", "web", "reference"), ("web", "service", "db", "address")]
    assert "entry for dev.shop.example, prod.shop.example" in kgraph("impact", "db").stdout
    assert kgraph.json("show", "prod.shop.example")["name"] == "ingress/web"
    assert [owned["name"] for owned in kgraph.json("owners", "--missing")] == ["db", "web"]
    assert kgraph.json("drift", "--check")["unseen"] == []


def test_an_entry_loses_the_prefix_of_its_variant(kgraph):
    with declaring(kgraph) as source:
        for stage in ("dev", "prod"):
            source.workload("web", stage, prefix=f"{stage}-")
            source.connect(source.entry(f"{stage}-shop", "shop.example", stage), "web")
    assert kgraph.deps() == {"ingress/shop -> web"}
    assert kgraph.json("show", "ingress/prod-shop")["name"] == "ingress/shop"


def test_impact_names_only_the_public_hosts_that_lead_to_what_is_hurt(kgraph):
    with declaring(kgraph) as source:
        for name in ("blog", "web"):
            source.workload(name)
            source.connect(source.entry("main", f"{name}.example"), name)
            public, own = source.address(None, f"{name}.example"), source.address("k8s//shop", name, 80)
            source.edge(public, "resolves_to", own, HERE)
    assert [found["hosts"] for found in kgraph.json("impact", "blog")] == [["blog.example"]]


def test_entries_of_one_name_with_other_back_ends_stay_apart(kgraph):
    with declaring(kgraph) as source:
        for name in ("blog", "shop"):
            source.workload(name, name)
            source.connect(source.entry("main", f"{name}.example", name), name)
    assert kgraph.deps() == {"blog/ingress/main -> blog", "shop/ingress/main -> shop"}


def test_a_program_meets_its_traces_and_what_another_source_defines(kgraph):
    with declaring(kgraph) as source:
        source.workload("db")
    with declaring(kgraph, "app") as source:
        web, _ = source.program("web"), source.program("api")
        for host in ("api", "db", "mail"):
            source.connect(web, host)
    ingest(kgraph, *call("web", "api"), client("web", "mail"))

    rows = {row["to"]: (row["from"], row["observed"], row["declared"]) for row in kgraph.json("deps")}
    assert rows == {"api": ("web", True, True), "db": ("web", False, True), "mail:80": ("web", True, True)}


def test_a_declared_topic_leaves_its_broker_a_row_until_traces_show_the_use(kgraph):
    with declaring(kgraph) as source:
        web, _ = source.workload("web"), source.workload("kafka")
        source.connect(web, "kafka", 9092)
        source.relate(
            web, "publishes_to", Thing("topic", {"messaging.destination.name": "orders"}), HERE, None
        )
    assert kgraph.deps() == {"web -> kafka", "web -> orders"}

    ingest(
        kgraph, Span("web", "producer", {"messaging.system": "kafka", "messaging.destination.name": "orders"})
    )
    assert [(row["to"], row["observed"], row["declared"]) for row in kgraph.json("deps")] == [
        ("orders", True, True)
    ]


def test_answers_name_the_blind_spots_that_bear_on_them(kgraph):
    with declaring(kgraph) as source:
        web, api, job, db = map(source.workload, ("web", "api", "job", "db"))
        source.connect(api, "db")
        for workload in (web, api, job, db):
            source.blind_spot(workload, "secret", "DATABASE_URL", HERE)
        source.blind_spot(None, "not rendered", "charts/mail", Place("charts/mail/Chart.yaml"))
        source.blind_spot(None, "not rendered", "tests/chart", HERE, purpose="test")
    ingest(kgraph, client("web", "elsewhere.example"))

    hiding = [(spot["service"], spot["name"]) for spot in kgraph.json("blind-spots", "db", "--impact")]
    assert hiding == [(None, "charts/mail"), ("job", "DATABASE_URL")]
    assert "1 setting held in a Secret: job (DATABASE_URL)" in kgraph("impact", "db").stderr
    assert "no all-clear" in kgraph("impact", "job").stderr
    assert "1 setting held in a Secret: web (DATABASE_URL)" in kgraph("deps", "web", "--json").stderr
    assert [spot["places"] for spot in kgraph.json("show", "job")["blind_spots"]] == [["manifest.yaml:1"]]


def test_with_several_sources_a_blind_spot_says_in_which_it_is(kgraph):
    for name in ("shop", "app"):
        with declaring(kgraph, name) as source:
            source.blind_spot(None, "unreadable", "manifest.yaml", HERE)
        assert ("shop: manifest.yaml:1" in kgraph("blind-spots").stdout) == (name == "app")


@pytest.mark.parametrize("images", [["acme/orders"], None])
def test_missing_code_is_no_blind_spot_once_another_source_has_it(kgraph, images):
    with declaring(kgraph) as source:
        source.blind_spot(source.workload("orders", images=["acme/orders"]), "no source", "", HERE)
    assert [spot["service"] for spot in kgraph.json("blind-spots")] == ["orders"]

    with declaring(kgraph, "app") as source:
        source.program("orders", images)
    assert kgraph.json("blind-spots") == []
    assert [owned["name"] for owned in kgraph.json("owners")] == ["orders"]


def test_drift_with_one_side_missing_has_nothing_to_compare(kgraph):
    with declaring(kgraph) as source:
        source.connect(source.workload("web"), "db")
    assert "nothing to compare. There are no traces" in kgraph("drift").stdout
    assert "nothing to compare" in kgraph("drift", "--check", exit_code=1).stderr

    ingest(kgraph, *call("web", "api"))
    assert kgraph.json("drift")["nothing_to_compare"] is None
    kgraph("forget", "deploy")
    assert "No service is declared" in kgraph("drift", "--check", exit_code=1).stderr


@pytest.mark.slow
def test_a_crawl_ends_with_what_it_found_and_could_not_read(kgraph, tmp_path):
    files = {
        "compose.yaml": "services: {web: {build: ., environment: [DB=postgres://db]}, db: {image: postgres}}",
        "CODEOWNERS": "* @acme/web",
        "chart/Chart.yaml": "apiVersion: v2\nname: mail\nversion: 1.0.0",
        "chart/templates/mail.yaml": "{{ end }}",
        "other/compose.yaml": "services:\n  web: [",
    }
    root = write_files(tmp_path / "shop", files)
    for _ in ("changed", "unchanged"):
        printed = kgraph("crawl", root).stdout
        assert "Found 2 services, 1 dependency and 1 owner." in printed
        assert "1 chart, overlay or module not rendered: chart" in printed
        assert "1 file that could not be read: other/compose.yaml" in printed

    (root / "other/compose.yaml").unlink()
    (report,) = kgraph.json("crawl", root)
    assert "unreadable" not in {spot["gap"] for spot in report["blind_spots"]}
    assert report["blind_spots"] == kgraph.json("blind-spots")

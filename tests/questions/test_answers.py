"""Impact, owners, drift, why and changes."""

import time
from dataclasses import replace

import pytest

from kgraph_platform.api import UnknownNameError, open_graph
from kgraph_platform.operations.doctor import names
from kgraph_platform.settings import Settings
from tests.support.declared import Declared
from tests.support.spans import START_NS, Span, call, ingest

ORDERS = {"messaging.system": "kafka", "messaging.destination.name": "orders"}


def on(name, node, **more):
    return {
        "service.name": name,
        "k8s.node.name": node,
        "host.name": node,
        "cloud.availability_zone": "z1",
    } | more


def query(service, database):
    return Span(service, "client", {"db.system": "postgresql", "server.address": "db", "db.name": database})


@pytest.fixture
def shop(kgraph):
    ingest(
        kgraph,
        *call("web", on("api", "n1")),
        *call("api", "web"),
        query("api", "sales"),
        query(on("stock", "n2"), "goods"),
        Span("api", "producer", ORDERS),
        Span("mail", "consumer", ORDERS),
        *(Span("api", "client", {"server.address": host}) for host in ("cards.example", "169.254.169.254")),
    )
    with Declared(kgraph) as declared:
        declared.compose("shop", "web", uses=["api:80", "stock:80"], owners=["@shop/web"])
        declared.compose("shop", "api", uses=["db:5432"], owners=["@shop/sales", "@shop/core"])
        declared.compose("shop", "report", uses=["db:5432"])
        declared.edge(
            declared.compose("shop", "stock"), "built_from", declared.folder(".", ["@shop/all"], True)
        )
        declared.compose("shop", "db")
        declared.own(declared.node("service", {"service.name": "web"}), "design")
        declared.own(declared.node("service", {"service.name": "api"}), "sales")
        table = declared.node(
            "db.table", {"db.table.scope": "repository/api/sql", "db.table.name": "purchase"}
        )
        declared.edge(declared.folder("api/sql", ["@shop/data"]), "contains", table)
    return kgraph


def distances(kgraph, *arguments):
    return {each["name"]: each["distance"] for each in kgraph.json("impact", *arguments)}


def pairs(findings):
    return {f"{each['from']} -> {each['to']}" for each in findings}


def test_impact_follows_calls_backwards_and_messages_forwards(shop):
    hurt = {each["name"]: each for each in shop.json("impact", "db")}

    assert distances(shop, "db") == {"api": 1, "stock": 1, "report": 1, "web": 2, "mail": 2}
    assert hurt["mail"] == {
        "name": "mail",
        "distance": 2,
        "path": ["db", "api", "orders", "mail"],
        "owners": [],
        "synchronous": False,
        "observed": True,
    }
    assert (hurt["web"]["path"], hurt["report"]["observed"]) == (["db", "api", "web"], False)
    assert "report" not in distances(shop, "db", "--observed")
    assert distances(shop, "mail") == {}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("orders", {"api": 1, "mail": 1, "web": 2}),
        ("goods", {"stock": 1, "report": 1, "web": 2, "api": 3, "mail": 4}),
        ("purchase", {"api": 1, "web": 2, "mail": 2}),
        ("n1", {"api": 1, "web": 2, "mail": 2}),
        ("z1", {"api": 1, "stock": 1, "web": 2, "mail": 2}),
        ("cards.example", {"api": 1, "web": 2, "mail": 2}),
    ],
)
def test_impact_of_a_topic_database_table_node_zone_or_host(shop, name, expected):
    assert distances(shop, name) == expected


def test_owners_show_conflicts_and_defaults(shop):
    owners = {
        each["name"]: (each["owners"], each["conflict"], each["default"]) for each in shop.json("owners")
    }

    assert owners["web"] == (["@shop/web", "design"], True, False)
    assert owners["api"][1:] == (False, False)
    assert len(owners["api"][0]) == 2
    assert owners["stock"] == (["@shop/all"], False, True)
    assert [each["name"] for each in shop.json("owners", "--missing")] == ["db", "mail", "report"]
    assert shop.json("owners", "purchase")[0]["owners"] == ["@shop/data"]
    assert "manifest.yaml:1  conflict" in shop("owners", "web").stdout


def test_drift_sorts_each_disagreement_and_says_where_to_look(shop):
    report = shop.json("drift", "--check", exit_code=3)
    unseen = {each["from"]: each for each in report["unseen"]}

    assert pairs(report["undeclared"]) == {"api -> web", "api -> orders", "mail -> orders", "stock -> db"}
    assert pairs(report["unseen"]) == {"web -> stock", "report -> db"}
    assert (pairs(report["unresolved"]), pairs(report["ignored"])) == (
        {"api -> cards.example"},
        {"api -> 169.254.169.254"},
    )
    assert report["undeclared"][0]["declare_in"] == [
        {"source": "repository", "file": "manifest.yaml", "line": 1}
    ]
    assert unseen["web"]["declared_in"][0]["line"] == 11
    assert (unseen["web"]["caller_sends_traces"], unseen["report"]["caller_sends_traces"]) == (True, False)
    assert unseen["web"]["looked_at"][0]["from_unix_ms"] == START_NS // 10**6
    traced, untraced = shop("drift").stdout.split("the caller sends no traces")
    assert "web -> stock" in traced
    assert "report -> db" in untraced


def test_waivers_and_the_ignore_list_are_the_users(shop, tmp_path):
    waiver = '[[drift.waivers]]\nfrom = "*"\nto = "{}"\nreason = "known"\n'
    text = '[drift]\nignore = ["*.EXAMPLE"]\n' + "".join(map(waiver.format, ("web", "orders", "db", "stock")))
    (tmp_path / "kgraph.toml").write_text(text)
    assert pairs(shop.json("drift", "--check", exit_code=3)["unresolved"]) == {"api -> 169.254.169.254"}

    (tmp_path / "kgraph.toml").write_text(text + waiver.format("169.*"))
    assert {each["reason"] for each in shop.json("drift", "--check")["waived"]} == {"known"}


def test_live_leaves_recordings_out(shop):
    report = shop.json("drift", "--live")
    assert (report["undeclared"], len(report["unseen"]), report["unseen"][0]["looked_at"]) == ([], 4, [])


def test_an_edge_declared_for_production_and_seen_in_staging_reads_as_that(kgraph):
    ingest(
        kgraph, *call(*({"service.name": name, "deployment.environment.name": "staging"} for name in "ab"))
    )
    with Declared(kgraph, environment="production") as declared:
        declared.compose("shop", "a", uses=["b:80"])
        declared.compose("shop", "b")

    assert pairs(kgraph.json("drift", "--env", "production")["unseen"]) == {"a -> b"}
    assert pairs(kgraph.json("drift", "--env", "staging")["undeclared"]) == {"a -> b"}
    assert "production, staging" in kgraph("deps", "--env", "live").stderr
    assert kgraph.json("drift", "--env", "PROD") == kgraph.json("drift", "--env", "production")


def test_why_gives_sources_places_times_and_reasons(shop):
    seen, declared = shop.json("why", "web", "api")["evidence"]

    assert (seen["statement"], seen["sources"][0]["until_unix_ms"]) == ("web calls api", START_NS // 10**6)
    assert seen["first_seen_unix_ms"]
    assert declared["sources"][0]["places"] == ["manifest.yaml:10"]
    assert f"api is defined in {declared['sources'][0]['source']}, at manifest.yaml:1" in declared["reasons"]
    assert "db.server db" in shop("why", "db").stdout
    assert "Nothing shows" in shop("why", "mail", "web").stderr


def test_changes_name_what_came_and_went_and_fold_pods_away(kgraph):
    def moment():
        time.sleep(0.005)
        marker = time.time_ns() // 10**6
        time.sleep(0.005)
        return marker

    def release(version, *servers):
        api = {"service.name": "api", "service.version": version, "k8s.pod.name": f"api-{version}"}
        ingest(kgraph, *(span for server in servers for span in call(api, server)))

    def changes(*window):
        report = graph.changes(*window)
        return {(each["change"], each["subject"], each["name"], each["value"]) for each in report["changes"]}

    release("1", "old", "kept")
    start = moment()
    release("2", "kept", "brief")
    middle = moment()
    release("2", "kept")
    with Declared(kgraph) as declared:
        declared.compose("shop", "api", uses=["kept:80"], owners=["core"])
        declared.compose("shop", "kept")

    with open_graph(kgraph.home) as graph:
        assert changes(start) == {
            ("added", "version", "api", "2"),
            ("removed", "version", "api", "1"),
            ("removed", "dependency", "api", "old"),
            ("removed", "service", "old", ""),
            *((change, "dependency", "api", "brief") for change in ("added", "removed")),
            *((change, "service", "brief", "") for change in ("added", "removed")),
            ("changed", "dependency", "api", "kept"),
            ("added", "owner", "api", "core"),
        }
        assert ("added", "dependency", "api", "brief") in changes(start, middle)
        assert (graph.changes(start)["folded"], changes(moment())) == (6, set())
    result = kgraph("changes", "--since", "2h")
    assert "api -> kept" in result.stdout
    assert "only reaches back" in result.stderr
    assert "neither a duration" in kgraph("changes", "--since", "lately", exit_code=2).stderr


def test_the_python_api_answers_as_the_commands_do(shop):
    with open_graph(shop.home) as graph:
        assert (graph.impact("db"), graph.show("api")) == (
            shop.json("impact", "db"),
            shop.json("show", "api"),
        )
        with pytest.raises(UnknownNameError) as raised:
            graph.owners("stok")
    assert raised.value.suggestions == ["stock"]


def test_an_alias_or_waiver_that_matches_nothing_is_reported(shop, tmp_path):
    aliases = {"cards.example": "api", "fronted": "web", "report": "stok"}
    waivers = {"api": "web", "web": "gone"}
    entries = [
        *(f'[[identity.aliases]]\nname = "{name}"\nto = "{to}"' for name, to in aliases.items()),
        *(f'[[drift.waivers]]\nfrom = "{name}"\nto = "{to}"' for name, to in waivers.items()),
    ]
    (tmp_path / "kgraph.toml").write_text("".join(f'{entry}\nreason = "known"\n' for entry in entries))
    told = [
        "The alias from fronted to web: nothing is named fronted.",
        "The alias from report to stok: nothing is named stok.",
        "The waiver from web to gone: no finding matches it.",
    ]

    assert [line.strip() for line in shop("drift").stdout.splitlines() if " from " in line] == told
    findings = list(names.CHECKS[0].run(replace(Settings.load(), home=shop.home)))
    assert [(finding.state, finding.detail) for finding in findings] == [("warning", line) for line in told]

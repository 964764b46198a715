"""Questions about one team."""

import json

import pytest

from kgraph_platform.questions.teams import Teams
from kgraph_platform.questions.view import AmbiguousNameError, UnknownNameError
from tests.support.declared import Declared
from tests.support.spans import Span, call, ingest

ORDERS = {"messaging.system": "kafka", "messaging.destination.name": "orders"}


def declare(kgraph, mail_owner="@shop/growth", has_ledger=True):
    with Declared(kgraph) as declared:
        declared.compose("shop", "web", uses=["api:80", "search:80"], owners=["@shop/front"])
        declared.compose("shop", "api", uses=["db:5432", *["ledger:80"] * has_ledger], owners=["@shop/sales"])
        if has_ledger:
            declared.own(declared.compose("shop", "ledger", service="ledger"), "Sales")
        declared.compose("shop", "search", uses=["db:5432"], owners=["@shop/search"])
        declared.compose("shop", "mail", owners=[mail_owner])
        declared.compose("shop", "db")
        declared.folder("docs", ["@shop/writers"])


@pytest.fixture
def shop(kgraph):
    messages = Span("api", "producer", ORDERS), Span("mail", "consumer", ORDERS)
    ingest(kgraph, *call("web", "api"), *call("cron", "api"), *call("web", "mail"), *messages)
    declare(kgraph)
    return kgraph


def arrows(rows):
    return {f"{row['from']} -> {row['to']}" for row in rows}


SALES = {"web -> api", "cron -> api", "api -> db", "api -> ledger", "api -> orders"}


def test_dependencies_of_a_team_are_those_from_and_to_what_it_owns(shop):
    assert shop.deps("--team", "sales") == shop.deps("--team", "@SHOP/sales") == SALES
    assert shop.deps("@shop/sales") == SALES
    assert (
        shop.deps("web", "--team", "sales") == shop.deps("@shop/front", "--team", "sales") == {"web -> api"}
    )
    assert shop.deps("--team", "search") == {"web -> search", "search -> db"}
    assert "Nothing that writers owns" in shop("deps", "--team", "writers").stderr
    for command in ("deps", "drift", "changes", "export"):
        failure = shop(command, "--team", "sails", exit_code=1).stderr
        assert "No team is named 'sails'. Did you mean @shop/sales?" in failure


def test_show_gives_a_teams_services_and_the_teams_on_either_side(shop):
    shown = shop.json("show", "sales")
    assert (shown["name"], shown["kind"]) == ("@shop/sales", "team")
    assert shown["team"] == {
        "spellings": ["@shop/sales", "Sales"],
        "services": ["api", "ledger"],
        "depends_on": [{"team": None, "names": ["db", "orders"]}],
        "used_by": [
            {"team": "@shop/front", "names": ["web"]},
            {"team": "@shop/growth", "names": ["mail"]},
            {"team": None, "names": ["cron"]},
        ],
    }
    assert arrows(shown["depends_on"]) == {"api -> db", "api -> orders"}
    assert arrows(shown["used_by"]) == {"web -> api", "cron -> api"}
    assert {"team": "@shop/sales", "names": ["api"]} in shop.json("show", "growth")["team"]["depends_on"]
    assert "Teams that depend on it\n  @shop/front   web\n" in shop("show", "sales").stdout


def test_owners_of_a_team_lists_what_it_owns(shop):
    assert [owned["name"] for owned in shop.json("owners", "@shop/sales")] == ["api", "ledger"]
    assert "nobody" not in shop("owners", "sales").stdout
    assert "owns no service" in shop("owners", "writers").stderr


def test_a_service_keeps_its_name_beside_a_team(shop):
    assert shop.json("show", "search")["kind"] == "service"
    assert "`kgraph show @shop/search`" in shop("show", "search").stderr
    for name in ("team/shop/search", "team/search", "@search"):
        assert shop.json("show", name)["team"]["services"] == ["search"]


def test_drift_of_a_team(shop):
    report = shop.json("drift", "--team", "front")
    assert arrows(report["undeclared"]) == {"web -> mail"}
    assert arrows(report["unseen"]) == {"web -> search"}
    assert "owns no service" in shop("drift", "--team", "writers", "--check", exit_code=1).stderr


def test_a_team_of_which_nothing_was_seen_does_not_pass_a_check(shop):
    with Declared(shop, "tools") as declared:
        declared.compose("tools", "backup", owners=["@shop/ops"])
    assert "sends traces or has" in shop("drift", "--team", "ops", "--check", exit_code=1).stderr


def test_with_several_repositories_a_file_comes_with_its_source(shop):
    assert "repository" not in shop("owners").stdout + shop("drift").stdout
    with Declared(shop, "tools") as declared:
        declared.compose("tools", "backup", uses=["nas:22"], owners=["@shop/ops"])
    assert "repository: manifest.yaml:1" in shop("owners", "web").stdout
    assert "tools: manifest.yaml:1" in shop("owners", "backup").stdout
    assert "declare it at repository: manifest.yaml:1" in shop("drift").stdout
    assert "tools: manifest.yaml:1" in shop("drift", "--team", "ops").stdout


def test_impact_of_a_team_leads_to_show(shop):
    assert "is a team. `kgraph show`" in shop("impact", "@shop/sales", exit_code=1).stderr


def test_exports_of_a_team(shop):
    for form in (["--json"], ["--format", "jsonl"]):
        assert shop("export", "@shop/sales", *form).stdout == shop("export", "--team", "sales", *form).stdout
    assert arrows(shop.json("export", "--team", "sales")["dependencies"]) == SALES
    assert "search" not in shop("export", "--team", "sales", "--format", "mermaid").stdout
    elements = map(json.loads, shop("export", "--team", "sales").stdout.splitlines())
    workloads = {element["id"] for element in elements if element["type"] == "compose.service"}
    assert workloads == {"compose.service:shop:api", "compose.service:shop:ledger"}
    shop("export", "web", "--team", "sales", exit_code=2)


def test_changes_of_a_team_include_what_it_no_longer_owns(shop):
    declare(shop, mail_owner="@shop/front", has_ledger=False)

    def changes(team, change):
        found = shop.json("changes", "--team", team)["changes"]
        return {(one["subject"], one["name"], one["value"]) for one in found if one["change"] == change}

    assert changes("sales", "removed") == {
        ("service", "ledger", ""),
        ("owner", "ledger", "Sales"),
        ("dependency", "api", "ledger"),
    }
    assert changes("growth", "removed") == {("owner", "mail", "@shop/growth")}
    assert ("owner", "mail", "@shop/front") in changes("growth", "added")
    assert changes("search", "removed") == set()


def test_a_team_is_found_as_catalogs_and_tags_write_it():
    teams = Teams(["@acme/Front-End", "Front End", "front_end", "@ana", "retail/tills"])
    assert teams.names() == ["@acme/Front-End", "@ana", "retail/tills"]
    for name in ("group:default/front-end", "Group:front-end", "default/front-end", "FRONT END"):
        assert teams.find(name).spellings == {"@acme/Front-End", "Front End", "front_end"}
    assert teams.find("user:ana").name == "@ana"
    assert teams.find("group:retail/tills").name == "retail/tills"


def test_owners_are_one_team_or_two_as_teams_are(kgraph):
    with Declared(kgraph) as declared:
        declared.compose("shop", "edge", owners=["@acme/platform", "@globex/platform"])
        declared.compose("shop", "web", service="web", owners=["@acme/front-end"])
        declared.own(declared.node("service", {"service.name": "web"}), "Front End")
    found = [(len(owned["owners"]), owned["conflict"]) for owned in kgraph.json("owners")]
    assert found == [(2, False), (1, False)]


def test_namesakes_in_two_groups_are_two_teams():
    teams = Teams(["@acme/pay/backend", "@acme/search/backend", "@acme/web", "web", "ops"])
    assert teams.names() == ["@acme/pay/backend", "@acme/search/backend", "@acme/web", "ops"]
    assert teams.find("pay/backend").spellings == {"@acme/pay/backend"}
    assert teams.find("@acme/ops").name == "ops"
    with pytest.raises(AmbiguousNameError):
        teams.find("backend")
    with pytest.raises(UnknownNameError):
        teams.find("@other/web")

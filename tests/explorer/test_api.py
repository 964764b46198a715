import re
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi.openapi.models import OpenAPI

from tests.support.command import Kgraph
from tests.support.explorer import earlier_and_later
from tests.support.spans import Span, call, ingest

pytestmark = pytest.mark.slow


def names(drawing):
    return {node["name"] for node in drawing["nodes"]}


def pairs(rows):
    return {(row["from"], row["to"]) for row in rows}


@pytest.mark.parametrize(
    ("route", "command"),
    [
        ("deps", "deps"),
        ("deps?name=checkout&env=staging", "deps checkout --env staging"),
        ("deps?live=true", "deps --live"),
        ("show?name=checkout", "show checkout"),
        ("impact?name=reviews", "impact reviews"),
        ("impact?name=reviews&observed=true", "impact reviews --observed"),
        ("owners?missing=true", "owners --missing"),
        ("drift", "drift"),
        ("deps?team=ordering", "deps --team ordering"),
        ("drift?team=ordering", "drift --team ordering"),
        ("show?name=team/ordering", "show team/ordering"),
        (
            "changes?since=2020-01-01&until=2100-01-01&team=web",
            "changes --since 2020-01-01 --until 2100-01-01 --team web",
        ),
        ("blind_spots?name=checkout&impact=true", "blind-spots checkout --impact"),
        ("why?name=checkout&to=catalog", "why checkout catalog"),
        ("changes?since=2020-01-01&until=2100-01-01", "changes --since 2020-01-01 --until 2100-01-01"),
    ],
)
def test_a_route_answers_as_its_command_does(shop, shop_home, http, route, command):
    assert http.get(f"{shop}/api/{route}").json() == Kgraph(shop_home).json(*command.split())


@pytest.mark.parametrize(
    ("route", "status", "words"),
    [
        ("show?name=chekout", 404, "Did you mean checkout"),
        ("drift?team=ordring", 404, "No team is named"),
        ("changes?since=1s&at=1h", 422, "before `at`"),
        ("deps?traffic=15m", 502, "traffic needs a Prometheus"),
        ("traffic?window=soon", 422, "not a duration"),
        ("traffic?window=0s", 422, "between a second and a year"),
        ("show", 422, "name: Field required"),
        ("changes?since=soon", 422, "'soon' is neither a duration"),
        ("changes?since=1h&until=2h", 422, "must come before"),
        ("layout?around=checkout&depth=99", 422, "depth"),
        (f"show?name={'x' * 5000}", 422, "at most 4096"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_is_told_why(shop, http, route, status, words):
    response = http.get(f"{shop}/api/{route}")

    assert response.status_code == status
    assert words in response.json()["detail"]


def test_an_ambiguous_name_comes_with_choices(kgraph, explore, http):
    ingest(kgraph, *call(*({"service.name": "api", "service.namespace": each} for each in ("a", "b"))))
    url = explore(kgraph.home)

    response = http.get(f"{url}/api/show?name=api")

    assert (response.status_code, response.json()["choices"]) == (409, ["a/api", "b/api"])
    assert [each["ask_as"] for each in http.get(f"{url}/api/search?text=API").json()] == ["a/api", "b/api"]


def test_the_description_has_every_route_and_all_only_read(shop, http):
    response = http.get(f"{shop}/api/openapi.json")
    description = response.json()

    OpenAPI.model_validate(description)
    questions = "status search deps show impact owners drift why changes blind_spots layout traffic"
    assert {path: list(item) for path, item in description["paths"].items()} == {
        f"/api/{each}": ["get"] for each in questions.split()
    }
    schemas = description["components"]["schemas"]
    assert set(re.findall(r'"#/components/schemas/([^"]+)"', response.text)) <= schemas.keys()
    assert {"from", "to", "observed", "declared"} <= set(schemas["Row"]["required"])
    assert http.post(f"{shop}/api/deps").status_code == 405
    assert [http.get(f"{shop}/{page}").status_code for page in ("docs", "redoc")] == [404, 404]


def test_search_lists_each_thing_once_and_the_best_first(shop, http):
    matches = http.get(f"{shop}/api/search?text=Orders").json()

    assert [(each["name"], each["kind"]) for each in matches] == [
        ("orders", "topic"),
        ("orders", "database"),
        ("orders-db", "database"),
    ]
    assert (
        len({http.get(f"{shop}/api/show", params={"name": each["ask_as"]}).json()["id"] for each in matches})
        == 3
    )


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("green/api", "green/api"),
        ("pg:5433", "pg:5433"),
        ("cafe", "cafe"),
        ("CAFÉ", "café"),
        ("cafe\u0301", "café"),
        ("smorrebrod", "smørrebrød"),
        ("Mail", "Mail"),
        ("mail", "mail"),
        # It is displayed without its namespace, and another name holds the whole text.
        ("red/cart", "cart"),
        ("web-7f9", "web-7f9"),
    ],
)
def test_search_puts_first_what_a_command_takes_the_text_for(namesakes, http, text, first):
    assert http.get(f"{namesakes}/api/search", params={"text": text}).json()[0]["name"] == first


@pytest.mark.parametrize(
    ("text", "exact"),
    [("pg", ["pg:5432", "pg:5433"]), ("cafe", ["cafe"]), ("MAIL", ["Mail", "mail"]), ("work", [])],
)
def test_search_says_which_matches_have_the_text_as_their_name(namesakes, http, text, exact):
    matches = http.get(f"{namesakes}/api/search", params={"text": text}).json()

    assert sorted(match["name"] for match in matches if match["exact"]) == exact


def test_an_unknown_environment_is_said_beside_the_answer(shop, http):
    def ask(route, env):
        return http.get(f"{shop}/api/{route}", params={"name": "orders-db", "env": env})

    assert (
        ask("impact", "prdo").headers["Kgraph-Warning"]
        == "No environment is named 'prdo'. There are: production."
    )
    assert "%0A" in ask("impact", "é\n").headers["Kgraph-Warning"]
    assert "Kgraph-Warning" not in ask("impact", "PROD").headers
    assert [ask("status", env).json()["environment"] for env in ("prdo", "PROD")] == [None, "production"]


@pytest.mark.parametrize("name", ["broker", "checkout", "orders", "warehouse", "orders-db"])
@pytest.mark.parametrize("depth", [1, 2])
def test_a_neighbourhood_is_the_export_and_has_all_that_the_panel_lists(shop, shop_home, http, name, depth):
    drawing = http.get(f"{shop}/api/layout", params={"around": name, "depth": depth}).json()
    exported = Kgraph(shop_home).json("export", name, "--depth", depth)
    details = http.get(f"{shop}/api/show", params={"name": name}).json()

    assert (names(drawing), pairs(drawing["dependencies"])) == (
        names(exported),
        pairs(exported["dependencies"]),
    )
    assert pairs(drawing["dependencies"]) >= pairs(details["depends_on"] + details["used_by"]) != set()
    assert [(on["topic"], on["broker"]) for on in drawing["hostings"]] == [("orders", name)] * (
        name == "broker"
    )


def test_a_team_is_drawn_as_it_is_exported(shop, shop_home, http):
    drawing = http.get(f"{shop}/api/layout?team=ordering").json()
    exported = Kgraph(shop_home).json("export", "--team", "ordering")

    assert (names(drawing), pairs(drawing["dependencies"])) == (
        names(exported),
        pairs(exported["dependencies"]),
    )


def test_an_overview_divides_by_whatever_the_estate_has(large, kgraph, explore, http):
    def overview(url, **query):
        found = http.get(f"{url}/api/layout", params=query).json()["overview"]
        return found["by"], {group["name"]: group["services"] for group in found["groups"]}, found

    by, groups, found = overview(large)
    assert (by, groups) == ("team", {f"team-{number}": 10 for number in range(5)} | {"(none)": 1})
    assert {link["from"]: link["count"] for link in found["links"] if link["to"] == "(none)"}["team-3"] == 10
    assert overview(large, by="namespace")[:2] == ("namespace", {"even": 31, "odd": 20})
    assert overview(large, namespace="even")[1].keys() == {"team-0", "team-2", "team-4", "(none)"}

    ingest(kgraph, *call("web", "db"), *call("job", "db"))
    by, _, found = overview(explore(kgraph.home, max_nodes=2))
    assert (by, [member["name"] for member in found["most_used"]]) == (None, ["db", "job", "web"])


def test_too_large_an_estate_is_drawn_in_parts(shop_home, explore, http):
    url = explore(shop_home, max_nodes=5)

    def layout(**query):
        return http.get(f"{url}/api/layout", params=query).json()

    assert layout()["too_large"] and not layout()["nodes"]
    assert names(layout(around="basket")) == {"basket", "basket-cache", "checkout", "storefront"}
    assert names(layout(around="reviews", only="observed")) == {"reviews"}
    cut = layout(around="checkout")
    assert "checkout" in names(cut) and (len(cut["nodes"]), cut["left_out"]) == (5, 4)
    assert names(layout(impact="reviews")) == {"reviews", "storefront", "gateway"}
    assert names(layout(impact="gateway")) == {"gateway"}
    on_node = layout(around="node-1")
    assert len(on_node["nodes"]) == 5 and "node-1" not in names(on_node)


def test_answers_follow_a_graph_that_appears_changes_and_is_replaced(kgraph, explore, http):
    url = explore(kgraph.home)

    def callees():
        return [row["to"] for row in http.get(f"{url}/api/deps").json()]

    assert http.get(f"{url}/healthz").status_code == 200
    assert http.get(f"{url}/api/deps").status_code == 503 and not kgraph.home.exists()
    ingest(kgraph, *call("web", "cart"))
    assert callees() == ["cart"]
    ingest(kgraph, *call("web", "mail"), source="more")
    assert callees() == ["cart", "mail"]
    shutil.rmtree(kgraph.home)
    ingest(kgraph, *call("web", "other"))
    assert callees() == ["other"]


def test_requests_at_the_same_time_get_their_own_answers(shop, http):
    asked = ["checkout", "basket", "catalog", "orders"] * 6
    with ThreadPoolExecutor(12) as pool:
        answers = pool.map(lambda name: http.get(f"{shop}/api/show?name={name}").json(), asked)

    assert [answer["name"] for answer in answers] == asked


def test_without_a_token_only_local_and_listed_host_names_are_served(shop_home, explore, http):
    url = explore(shop_home, allowed_hosts=["Graph.example"])
    expected = {
        "localhost:1": 200,
        "[::1]:8470": 200,
        "graph.example": 200,
        "other.example": 403,
        "localhost.other.example": 403,
        "127.0.0.1.other.example:8470": 403,
    }

    assert {
        host: http.get(f"{url}/api/deps", headers={"Host": host}).status_code for host in expected
    } == expected


def test_a_token_guards_all_data_but_not_the_page_or_the_probe(shop_home, explore, http):
    url = explore(shop_home, token="sésame")

    def status(path, token=None):
        headers = {"Authorization": f"Bearer {token}".encode()} if token else {}
        return http.get(url + path, headers=headers).status_code

    paths = http.get(f"{url}/api/openapi.json", headers={"Authorization": "Bearer sésame".encode()}).json()[
        "paths"
    ]
    assert {status(path, token) for path in paths for token in (None, "wrong")} == {401}
    assert [status("/api/deps", "sésame"), status("/"), status("/healthz")] == [200] * 3


def test_the_page_may_load_only_its_own_files(shop, http):
    policy = http.get(shop).headers["Content-Security-Policy"]

    assert policy.startswith("default-src 'none'") and "unsafe" not in policy and "*" not in policy


def test_ui_serves_until_stopped_and_names_a_taken_port(kgraph, http):
    with kgraph.spawn("ui", "--port", 0, stderr=subprocess.PIPE, text=True) as ui:
        try:
            url = ui.stderr.readline().split()[-1]
            assert "<title>kgraph</title>" in http.get(url).text
            with kgraph.spawn(
                "ui", "--port", url.rpartition(":")[2], stderr=subprocess.PIPE, text=True
            ) as second:
                assert "KGRAPH_EXPLORER_PORT" in second.stderr.read()
        finally:
            ui.send_signal(signal.SIGTERM)

    assert (ui.returncode, second.returncode) == (0, 1)


def test_ui_opens_on_the_past_if_the_log_reaches_it(kgraph, http):
    before = earlier_and_later(kgraph)
    assert (
        "only reaches back"
        in kgraph.spawn("ui", "--port", 0, "--at", "7d", stderr=subprocess.PIPE, text=True).communicate()[1]
    )

    with kgraph.spawn("ui", "--port", 0, "--at", before, stderr=subprocess.PIPE, text=True) as ui:
        try:
            url = ui.stderr.readline().split()[-1]
            assert http.get(f"{url}/api/deps").json() == kgraph.json("deps", "--at", before)
            assert (
                http.get(f"{url}/api/deps?at=now").json()
                == kgraph.json("deps")
                != kgraph.json("deps", "--at", before)
            )
            assert http.get(f"{url}/api/status").json()["at_unix_ms"]
        finally:
            ui.send_signal(signal.SIGTERM)


def test_a_changed_alias_or_waiver_counts_without_a_restart(kgraph, explore, http, tmp_path):
    ingest(kgraph, Span("web", "client", {"server.address": "gateway.example"}), Span("api", "server"))
    url, file = explore(kgraph.home), tmp_path / "kgraph.toml"
    revision = http.get(f"{url}/api/status").json()["revision"]
    assert [row["to"] for row in http.get(f"{url}/api/drift").json()["unresolved"]] == ["gateway.example"]

    alias = '[[identity.aliases]]\nname = "gateway.example"\nto = "api"\nreason = "ours"\n'
    file.write_text(f'{alias}[[drift.waivers]]\nfrom = "web"\nto = "api"\nreason = "known"')
    assert [row["to"] for row in http.get(f"{url}/api/drift").json()["waived"]] == ["api"]
    assert http.get(f"{url}/api/status").json()["revision"] != revision

    file.write_text("[[drift")
    assert "kgraph.toml" in http.get(f"{url}/api/drift").json()["detail"]
    file.unlink()
    assert [row["to"] for row in http.get(f"{url}/api/deps").json()] == ["gateway.example"]

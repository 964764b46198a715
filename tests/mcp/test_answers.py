"""What a cut answer keeps, and the notes that only some graphs need."""

import os
from unittest.mock import patch

import pytest

from kgraph_platform.api import Questions
from kgraph_platform.engines.profile import open_store
from kgraph_platform.mcp.bounds import MAX_BYTES, as_text
from kgraph_platform.mcp.calls import call
from kgraph_platform.mcp.tools import TOOLS
from kgraph_platform.settings import Settings
from kgraph_platform.store.base import STATUS_RECORDS
from tests.support import spans
from tests.support.command import Kgraph
from tests.support.declared import Declared

pytestmark = pytest.mark.slow

USERS = 400


def ask(kgraph, tool, is_error=False, **arguments):
    with patch.dict(os.environ, kgraph.variables):
        outcome = call(TOOLS[tool], arguments)
    assert outcome.is_error == is_error, outcome.body
    assert len(as_text(outcome.body).encode()) <= MAX_BYTES
    return outcome.body


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Many declare that they use `hub`. What traces show comes last in the alphabet, and last in time."""
    kgraph = Kgraph(tmp_path_factory.mktemp("large"))
    with Declared(kgraph, is_linked=True) as declared:
        declared.kubernetes("shop", "hub")
        declared.kubernetes("shop", "web", uses=["store:80"])
        declared.kubernetes("shop", "store")
        for number in range(USERS):
            declared.kubernetes("shop", f"app-{number}", uses=["hub:80"], owners=[f"team-{number % 2}"])
    namesakes = (
        spans.Span({"service.name": "api", "k8s.namespace.name": f"tenant-{number}"}, "server")
        for number in range(60)
    )
    spans.ingest(kgraph, *spans.call("web", "hub"), *spans.call("hub", "store"), *namesakes)
    return kgraph


def test_a_hub_s_own_dependency_and_its_observed_user_are_kept(large):
    answer = ask(large, "deps", name="HUB")

    assert [(row["from"], row["to"]) for row in answer["result"][:2]] == [("hub", "store"), ("web", "hub")]
    assert f"It shows 100 of {USERS + 2} in result" in answer["notes"][0]
    assert ask(large, "show", name="hub")["result"]["used_by"][0]["from"] == "web"


def test_a_cut_impact_starts_with_the_nearest_and_counts_the_whole(large):
    answer = ask(large, "impact", name="store", limit=3)

    assert [hurt["name"] for hurt in answer["result"]] == ["hub", "web", "app-0"]
    assert answer["notes"][1:] == [
        "All that are affected, by distance: 2 at 1, 400 at 2.",
        "By owner: team-0 (200), team-1 (200), nobody (2).",
    ]


def test_a_cut_drift_starts_with_callers_that_send_traces(large):
    assert ask(large, "drift")["result"]["unseen"][0]["from"] == "web"


def test_cut_changes_start_with_the_newest_and_spell_out_their_times(large):
    newest_ms = large.json("changes")["changes"][-1]["at_unix_ms"]
    answer = ask(large, "changes")

    assert answer["result"]["changes"][0]["at_unix_ms"] == newest_ms
    assert answer["times"][str(newest_ms)] in large("changes").stdout


@pytest.mark.parametrize(("centre", "first"), [({}, "hub"), ({"name": "store", "depth": 2}, "store")])
def test_a_cut_map_starts_at_its_centre(large, centre, first):
    drawn = ask(large, "export", limit=20, **centre)["result"]
    names = [node["name"] for node in drawn["nodes"]]

    assert names[0] == first
    assert {row[end] for row in drawn["dependencies"][:19] for end in ("from", "to")} <= set(names)


def test_the_pages_of_a_list_hold_each_row_once(large):
    rows, page = [], {"part": "/used_by"}
    while page:
        answer = ask(large, "show", name="hub", limit=10**9, **page)
        rows, page = rows + answer["part"], answer["cut"][0]["next"]

    assert sorted(rows, key=lambda row: row["from"]) == large.json("show", "hub")["used_by"]


def test_an_ambiguous_name_returns_choices_that_work(large):
    failure = ask(large, "impact", is_error=True, name="api")

    assert "50 of 60 choices" in failure["notes"][0]
    assert ask(large, "show", name=failure["choices"][0])["result"]["name"] == "tenant-0/api"


def test_a_long_argument_does_not_come_back_whole(large):
    failure = ask(large, "show", is_error=True, name="é" * 40_000, env="é" * 40_000)
    assert all(text.endswith("more characters)") for text in (failure["error"], *failure["notes"]))


@pytest.mark.parametrize(
    ("tool", "arguments", "error"),
    [
        ("blind-spots", {"impact": True}, "impact needs a name"),
        ("changes", {"since_unix_ms": "1h", "until_unix_ms": "2h"}, "until_unix_ms is before"),
        ("changes", {"since_unix_ms": "1h", "at_unix_ms": "2h"}, "at_unix_ms is before"),
        ("deps", {"traffic_ms": "15m"}, "Set KGRAPH_PROMETHEUS_URL"),
        ("deps", {"traffic_ms": "9" * 400 + "d"}, "between a second and a year"),
        ("deps", {"at_unix_ms": "7d"}, "reaches back"),
    ],
)
def test_a_question_without_an_answer_is_an_error(large, tool, arguments, error):
    assert error in ask(large, tool, is_error=True, **arguments)["error"]


def test_an_unexpected_failure_is_logged_and_not_quoted(large, monkeypatch, caplog):
    monkeypatch.setattr(Questions, "environments", lambda _: int("hunter2"))
    assert "hunter2" not in as_text(ask(large, "environments", is_error=True))
    assert "ValueError" in caplog.text


def test_a_stale_graph_with_blind_spots_gives_no_all_clear(kgraph, tmp_path):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop" / "compose.yaml").write_text(
        "services:\n  api: {image: shop/api}\n  web: {image: shop/web, environment: [API_URL=$API_URL]}\n"
    )
    kgraph("crawl", "shop")
    with open_store(Settings(kgraph.home), "writer") as store:
        store.put_record(STATUS_RECORDS, "lifecycle", {"running": False, "updated_at_unix_ms": 1})
    notes = ask(kgraph, "impact", name="api")["notes"]

    assert sorted(notes) == sorted(kgraph("impact", "api").stderr.splitlines())
    assert all(words in " ".join(notes) for words in ("is stale", "no all-clear", "blind spots", "API_URL"))
    assert ask(kgraph, "blind-spots", name="web")["result"] == kgraph.json("blind-spots", "web") != []
    assert "nothing to compare" in ask(kgraph, "drift")["notes"][-1]

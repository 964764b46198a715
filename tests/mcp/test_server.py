"""The server over real standard input and output."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime

import pytest

from kgraph_platform.demo.tour import build_demo
from kgraph_platform.store.base import now_ms
from tests.support.assistant import assistant_of
from tests.support.back_ends import PrometheusHistory, need_prometheus_with_promtool
from tests.support.command import Kgraph
from tests.support.needs import need_module, needs
from tests.support.spans import Span, call, ingest

need_module("mcp", "mcp")
pytestmark = pytest.mark.slow

LATER = "2100-01-01T00:00"
# Each tool's arguments, and the command that asks the same.
QUESTIONS = [
    ("deps", {}, "deps"),
    ("deps", {"name": "Checkout"}, "deps Checkout"),
    ("deps", {"env": "prod", "telemetry": True}, "deps --env prod --telemetry"),
    ("deps", {"env": "qa", "all_variants": True}, "deps --env qa --all-variants"),
    ("deps", {"live": True}, "deps --live"),
    ("deps", {"at_unix_ms": LATER}, f"deps --at {LATER}"),
    ("deps", {"team": "ordering"}, "deps --team ordering"),
    ("deps", {"name": "web"}, "deps web"),
    ("deps", {"name": "mailer", "team": "web"}, "deps mailer --team web"),
    ("show", {"name": "@shop/ordering"}, "show @shop/ordering"),
    ("show", {"name": "payments"}, "show payments"),
    ("owners", {"name": "payments"}, "owners payments"),
    ("owners", {"name": "ordering"}, "owners ordering"),
    ("drift", {"team": "web"}, "drift --team web"),
    ("export", {"team": "web"}, "export --team web"),
    (
        "changes",
        {"since_unix_ms": "2020-01-01", "until_unix_ms": LATER, "team": "web"},
        f"changes --since 2020-01-01 --until {LATER} --team web",
    ),
    ("show", {"name": "checkout"}, "show checkout"),
    ("show", {"name": "node-1"}, "show node-1"),
    ("impact", {"name": "orders-db"}, "impact orders-db"),
    ("impact", {"name": "reviews", "observed": True}, "impact reviews --observed"),
    ("owners", {}, "owners"),
    ("owners", {"name": "basket"}, "owners basket"),
    ("owners", {"missing": True}, "owners --missing"),
    ("drift", {}, "drift"),
    ("drift", {"live": True}, "drift --live"),
    ("why", {"name": "checkout"}, "why checkout"),
    ("why", {"name": "checkout", "target": "orders-db"}, "why checkout orders-db"),
    ("why", {"name": "gateway", "target": "orders-db"}, "why gateway orders-db"),
    ("changes", {"since_unix_ms": 0, "until_unix_ms": LATER}, f"changes --since 1970-01-01 --until {LATER}"),
    ("blind-spots", {}, "blind-spots"),
    ("blind-spots", {"name": "basket", "impact": True}, "blind-spots basket --impact"),
    ("export", {}, "export"),
    ("export", {"name": "basket", "depth": 2}, "export basket --depth 2"),
]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return Kgraph(build_demo(tmp_path_factory.mktemp("shop"))[0].home)


@pytest.fixture(scope="module")
def ask(shop):
    with assistant_of(shop, shop.home) as assistant:
        yield assistant


@pytest.mark.parametrize(("tool", "arguments", "command"), QUESTIONS, ids=[case[2] for case in QUESTIONS])
def test_a_tool_gives_what_its_command_prints(ask, shop, tool, arguments, command):
    printed, answer = shop(*command.split(), "--json"), ask(tool, **arguments)

    assert answer["result"] == json.loads(printed.stdout)
    assert sorted(answer["notes"]) == sorted(printed.stderr.splitlines())
    assert answer["cut"] == []


def test_the_other_tools_say_what_the_graph_holds(ask, shop):
    assert ask.tools.keys() - {tool for tool, *_ in QUESTIONS} == {"status", "environments", "teams"}
    assert ask("status")["result"].items() <= shop.json("status").items()
    assert ask("status")["result"]["sources"] == ["shop-repository", "shop-traces"]
    assert ask("environments")["result"] == ["production"]
    assert ask("teams", name="web")["result"] == ["@shop/web"]
    assert ask.failure("deps", team="orderng")["suggestions"] == ["@shop/ordering"]


def test_each_tool_is_described_typed_and_marked_as_read_only(ask):
    from jsonschema import Draft202012Validator

    assert "never an all-clear" in ask.client.instructions
    for tool in ask.tools.values():
        Draft202012Validator.check_schema(tool.input_schema)
        Draft202012Validator.check_schema(tool.output_schema)
        assert tool.description and tool.annotations.read_only_hint
        assert all(argument["description"] for argument in tool.input_schema["properties"].values())
        assert not Draft202012Validator(tool.output_schema).is_valid({"notes": [], "cut": [], "result": [1]})
    assert ask.tools["impact"].input_schema["required"] == ["name"]


def test_an_unknown_name_returns_suggestions_and_the_notes(ask):
    assert ask.failure("impact", name="chekout", env="qa") == {
        "error": "Nothing is named 'chekout'. Did you mean checkout?",
        "suggestions": ["checkout"],
        "notes": ["No environment is named 'qa'. There are: production."],
    }


def test_an_unknown_tool_lists_the_others(ask):
    from mcp import MCPError

    with pytest.raises(MCPError, match="There are: deps, show"):
        ask("forget", name="shop-traces")


def test_answers_that_are_cut_still_fit_their_schemas(ask):
    for tool, arguments, _ in QUESTIONS:
        for cut in ask(tool, **arguments, limit=1)["cut"][:1]:
            assert ask(tool, **arguments, **cut["next"])["cut"][0]["offset"] == 1


def test_calls_at_once_each_get_their_own_answer_and_write_nothing(ask, shop):
    def answer(question):
        return ask(question[0], **question[1])

    with closing(sqlite3.connect(shop.home / "graph.db")) as watcher:
        # This number changes with each commit of another connection.
        before = watcher.execute("PRAGMA data_version").fetchone()
        with ThreadPoolExecutor(len(QUESTIONS)) as pool:
            assert list(pool.map(answer, QUESTIONS)) == list(map(answer, QUESTIONS))
        assert watcher.execute("PRAGMA data_version").fetchone() == before


def test_it_follows_the_graph_and_the_settings_while_it_runs(kgraph, tmp_path):
    def pairs():
        return {(row["from"], row["to"]) for row in ask("deps")["result"]}

    with assistant_of(kgraph, tmp_path) as ask:
        assert "There is no graph" in ask("drift")["notes"][0]
        assert "There is no graph" in ask.failure("impact", name="api")["notes"][0]
        assert "Everything has an owner." not in ask("owners", missing=True)["notes"]
        assert not kgraph.home.exists()

        ingest(kgraph, *call("web", "api"))
        assert pairs() == {("web", "api")}
        ingest(kgraph, Span("job", "client", {"server.address": "old.example"}), source="more")
        assert pairs() == {("web", "api"), ("job", "old.example")}

        (tmp_path / "kgraph.toml").write_text("[[identity.aliases]")
        assert "kgraph.toml" in ask.failure("deps")["error"]
        alias = '[[identity.aliases]]\nname = "old.example"\nto = "api"\nreason = "Renamed."'
        (tmp_path / "kgraph.toml").write_text(alias)
        assert pairs() == {("web", "api"), ("job", "api")}

        shutil.rmtree(kgraph.home)
        ingest(kgraph, *call("shop", "stock"))
        assert pairs() == {("shop", "stock")}


@needs(need_prometheus_with_promtool)
def test_traffic_points_at_the_dependency_that_fails(shop):
    def counter(metric, server, each_minute):
        values = {minutes: (60 - minutes) * each_minute for minutes in range(60)}
        return f"traces_service_graph_request_{metric}", {"client": "checkout", "server": server}, values

    series = [counter("total", "basket", 60), counter("total", "payments", 10)]
    with closing(PrometheusHistory([*series, counter("failed_total", "payments", 5)]).start()) as prometheus:
        kgraph, at_ms = Kgraph(shop.home, KGRAPH_PROMETHEUS_URL=prometheus.url), now_ms()
        at = datetime.fromtimestamp(at_ms / 1000, UTC).isoformat()
        printed = kgraph("deps", "checkout", "--traffic", "15m", "--at", at, "--json")
        with assistant_of(kgraph, shop.home) as ask:
            whole = ask("deps", name="checkout", traffic_ms="15m", at_unix_ms=at_ms)
            (first,) = ask("deps", name="checkout", traffic_ms=900_000, limit=1)["result"]

    assert (whole["result"], whole["notes"]) == (json.loads(printed.stdout), printed.stderr.splitlines())
    assert "no all-clear" in whole["notes"][0]
    assert (first["to"], first["traffic"]["failed_share"]) == ("payments", pytest.approx(0.5))


def greeted(kgraph):
    """A server that a client of an earlier version of the protocol has greeted."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    server = kgraph.spawn("mcp", text=True, bufsize=1, **pipes)
    client = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "x", "version": "1"},
    }
    send(server, id=1, method="initialize", params=client)
    assert json.loads(server.stdout.readline())["result"]["serverInfo"]["name"] == "kgraph"
    send(server, method="notifications/initialized")
    return server


def send(server, **message):
    print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin)


def test_it_prints_only_the_protocol_and_ends_with_its_input(kgraph, tmp_path):
    server = greeted(kgraph)
    print("not JSON", file=server.stdin)
    send(server, id=2, method="tools/call", params={"name": "deps"})
    reply = next(message for message in map(json.loads, server.stdout) if message["id"] == 2)
    assert reply["result"]["structuredContent"]["result"] == []

    # This call never ends, since it waits for its settings.
    os.mkfifo(tmp_path / "kgraph.toml")
    send(server, id=3, method="tools/call", params={"name": "drift"})
    with (tmp_path / "kgraph.toml").open("w"):
        send(server, id=4, method="ping")
        assert json.loads(server.stdout.readline())["id"] == 4
        rest, errors = server.communicate()
    assert all(json.loads(line)["jsonrpc"] == "2.0" for line in rest.splitlines())
    assert (server.returncode, "Traceback" in errors) == (0, False)


def test_an_interrupt_ends_it(kgraph):
    server = greeted(kgraph)
    server.send_signal(signal.SIGINT)
    assert server.wait() == -signal.SIGINT

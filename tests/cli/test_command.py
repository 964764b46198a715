import subprocess
import sys

import pytest

from kgraph_platform.settings import Settings
from tests.support.spans import Span, call, ingest


def test_help_loads_no_heavy_library():
    script = (
        "import sys; from kgraph_platform.cli.main import main; "
        "main(['--help'], standalone_mode=False); print(*sys.modules)"
    )
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "ingest" in output
    assert not {"pydantic", "grpc", "google.protobuf", "rich", "yaml", "msgspec"} & set(
        output.splitlines()[-1].split()
    )


def test_a_question_before_any_graph_says_what_to_do_and_creates_nothing(kgraph):
    for command in ("deps", "status", "export"):
        assert "kgraph ingest" in kgraph(command).stderr
    assert kgraph.json("deps") == kgraph.json("sources") == []
    assert "prove nothing" in kgraph("drift", "--check", exit_code=1).stderr
    assert not kgraph.home.exists()


def test_an_empty_answer_says_which_stage_is_silent(kgraph):
    ingest(kgraph, Span("alone", "server"))
    result = kgraph("deps", "--json")
    assert result.stdout == "[]\n"
    assert "no span names a peer" in result.stderr

    kgraph("forget", "spans")
    assert "no receiver is running" in kgraph("status").stderr


def test_an_empty_graph_names_every_way_to_fill_it(kgraph):
    advice = kgraph("deps").stderr
    assert all(f"`kgraph {command}" in advice for command in ("crawl", "ingest", "pull", "serve"))


def test_an_environment_is_unknown_in_a_graph_that_has_none(kgraph):
    ingest(kgraph, *call("frontend", "checkout"))
    assert "Nothing in the graph states an environment." in kgraph("deps", "--env", "prod").stderr


def test_an_unknown_name_gets_suggestions(kgraph):
    ingest(kgraph, *call("frontend", "checkout"))
    assert "Did you mean checkout?" in kgraph("deps", "chekout", exit_code=1).stderr
    assert kgraph.deps("CHECKOUT") == {"frontend -> checkout"}


def test_names_cannot_steer_the_terminal(kgraph):
    name = "[bold]a\x1b[2J\nb"
    ingest(kgraph, *call(name, "名前"))
    assert "[bold]a\\x1b[2J\\nb  calls  名前" in kgraph("deps").stdout
    assert "\x1b" not in kgraph("show", name).stdout
    assert kgraph.deps() == {f"{name} -> 名前"}


def test_export_is_sorted_by_id(kgraph):
    ingest(kgraph, *call("b", "a", {"server.address": "a"}))
    ids = [element["id"] for element in kgraph.export()]
    assert ids == sorted(ids)
    assert len(ids) == 6


@pytest.mark.parametrize(
    ("text", "variables", "message"),
    [
        ("[lifecycle\n", {}, "line 1"),
        ("[lifecyle]\n", {}, "did you mean 'lifecycle'"),
        ("[lifecycle]\nttl = 'soon'", {}, "lifecycle.ttl: 'soon' is not a duration"),
        ("[lifecycle]\ntll = '1h'", {}, "lifecycle.tll: unknown setting; did you mean 'ttl'?"),
        ("[lifecycle]\nregistry = 'model'", {}, "write it at the top of the file"),
        ("[lifecycle.ttl_by_type]\npod = '1h'", {}, "no type pod"),
        ("\ufeff[lifecycle]\r\nttl = '1h'\r\n", {"KGRAPH_LIFECYCLE_TTL": "0"}, "KGRAPH_LIFECYCLE_TTL: "),
    ],
)
def test_a_bad_setting_is_named_with_its_place(kgraph, tmp_path, text, variables, message):
    (tmp_path / "kgraph.toml").write_text(text)
    kgraph.variables |= variables
    assert message in ingest(kgraph, *call("a", "b"), exit_code=1).stderr


def test_a_data_folder_that_holds_something_else_is_an_error(kgraph):
    kgraph.home.mkdir()
    (kgraph.home / "graph.db").write_text("not a database" * 100)
    assert "graph.db: file is not a database" in kgraph("deps", exit_code=1).stderr


@pytest.mark.parametrize(("folder", "is_ignored"), [(".kgraph", True), ("my-files", False)])
def test_only_a_default_data_folder_keeps_itself_out_of_git(kgraph, tmp_path, folder, is_ignored):
    kgraph("--home", folder, "migrate")
    assert (tmp_path / folder / ".gitignore").exists() == is_ignored


def test_a_command_reads_the_settings_once(kgraph, monkeypatch):
    load, loads = Settings.load, []
    monkeypatch.setattr(Settings, "load", lambda: loads.append(load()) or loads[-1])
    kgraph("migrate")
    assert [settings.home for settings in loads] == [kgraph.home]

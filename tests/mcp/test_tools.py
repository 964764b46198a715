"""The tools' arguments, and that they keep up with the Python API."""

import inspect

import pytest

from kgraph_platform.api import Questions, open_graph
from kgraph_platform.cli.main import main
from kgraph_platform.mcp import arguments
from kgraph_platform.mcp.arguments import Filters
from kgraph_platform.mcp.calls import call
from kgraph_platform.mcp.tools import TOOLS

# Where a command's name differs from its method's.
COMMANDS = {
    "map": "export",
    "traffic": "deps",
    "health": "status",
    "blind_spots": "blind-spots",
    "impact_blind_spots": "blind-spots",
}
NO_QUESTIONS = {"snapshot", "viewing", "close", "has_prometheus"}
METHODS = {
    name: method
    for name, method in inspect.getmembers(Questions, inspect.isfunction)
    if not name.startswith("_") and name not in NO_QUESTIONS
}
NOW_MS = 1_800_000_000_000


@pytest.mark.parametrize("name", METHODS)
def test_each_question_has_a_tool_with_its_arguments(name):
    fields = TOOLS[COMMANDS.get(name, name)].model_fields
    _, *parameters = inspect.signature(METHODS[name]).parameters.values()
    for parameter in parameters:
        if (name, parameter.name) == ("traffic", "window_ms"):
            assert "traffic_ms" in fields
        else:
            assert parameter.default in (parameter.empty, fields[parameter.name].default)


def test_the_filters_are_those_of_the_python_api():
    assert Filters.model_fields.keys() == inspect.signature(open_graph).parameters.keys() - {"home"}


def test_tools_have_the_names_of_commands():
    assert TOOLS.keys() - main.commands.keys() == {"environments", "teams"}


@pytest.mark.parametrize(
    ("written", "unix_ms"),
    [
        ("2h", NOW_MS - 7_200_000),
        ("now", NOW_MS),
        ("2026-01-31", 1_769_817_600_000),
        ("20260131", 1_769_817_600_000),
        ("2026-01-31T01:00:00+01:00", 1_769_817_600_000),
        ("2026-01-31 00:00:00 UTC", 1_769_817_600_000),
        ("1769817600000", 1_769_817_600_000),
        (1_769_817_600_000, 1_769_817_600_000),
        ("", None),
        (None, None),
    ],
)
def test_a_time_is_read_as_an_assistant_may_write_it(monkeypatch, written, unix_ms):
    monkeypatch.setattr(arguments, "now_ms", lambda: NOW_MS)
    assert Filters(at_unix_ms=written).at_unix_ms == unix_ms


@pytest.mark.parametrize(
    ("tool", "given", "error"),
    [
        ("impact", {}, "name: Field required"),
        ("impact", {"name": ["a"]}, "name: Input should be a valid string"),
        ("deps", {"environment": "prod"}, "It has no environment"),
        ("status", {"env": "prod"}, "status takes limit, offset, part"),
        ("deps", {"limit": 0}, "limit: Input should be greater"),
        ("deps", {"traffic_ms": "lately"}, "traffic_ms: 'lately' is not a duration"),
        ("export", {"depth": 101}, "depth: Input should be less"),
        ("changes", {"since_unix_ms": "last week"}, "since_unix_ms: 'last week' is neither a duration"),
        ("changes", {"since_unix_ms": 1_769_817_600}, "looks like seconds"),
        ("changes", {"until_unix_ms": 10**30}, "until_unix_ms: Input should be less"),
    ],
)
def test_a_wrong_argument_is_named(tool, given, error):
    body, is_error = call(TOOLS[tool], given)
    assert is_error and error in body["error"]

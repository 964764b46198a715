import os
from collections import Counter

import pytest
from hypothesis import HealthCheck, settings

from kgraph_platform.registry.resolve import load_registry
from tests.support.command import Kgraph
from tests.support.processes import ending_children, own_descendants

pytest.register_assert_rewrite("tests.situations.model")

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

for variable in list(os.environ):
    if variable.startswith("KGRAPH_") and not variable.startswith("KGRAPH_TEST_"):
        del os.environ[variable]

_WITH_FLINK = (
    "tests/e2e/",
    "tests/deploy/",
    "tests/dagster_project/test_end_to_end.py",
    "tests/flink/test_node.py",
)


def pytest_configure():
    own_descendants()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker takes all that starts Flink, first. The rest goes by folder, which shares servers."""
    items.sort(key=lambda item: not item.nodeid.startswith(_WITH_FLINK))
    for item in items:
        group = "flink" if item.nodeid.startswith(_WITH_FLINK) else item.nodeid.split("/")[1].split(".")[0]
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        ask, *arguments = marker.args
        ask(*arguments)


def pytest_terminal_summary(terminalreporter):
    """One line for each remedy, where pytest would print one for each place that skips."""
    skips = Counter(
        report.longrepr[2].removeprefix("Skipped: ") for report in terminalreporter.stats.get("skipped", ())
    )
    if skips:
        terminalreporter.section("skipped, and how to run them")
        for remedy, count in skips.most_common():
            terminalreporter.line(f"{count:>5}  {remedy}")


@pytest.fixture(autouse=True)
def _children_end_with_their_test():
    with ending_children():
        yield


@pytest.fixture(scope="session")
def registry():
    return load_registry()


@pytest.fixture
def kgraph(tmp_path, monkeypatch):
    """The command, run in an empty folder with a data folder of its own."""
    monkeypatch.chdir(tmp_path)
    return Kgraph(tmp_path / "home")

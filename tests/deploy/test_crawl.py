"""kgraph's crawl of its own deployment files."""

import os
from pathlib import Path

import pytest

from tests.deploy.manifests import DEPLOY
from tests.support.servers import find_program

pytestmark = pytest.mark.slow

DAGSTER = {"arangodb", "gremlin", "jobmanager", "kafka", "postgres"}
COMMON = {
    "collector": {"kafka"},
    "jobmanager": {"kafka"},
    "taskmanager": {"jobmanager", "kafka"},
    "migrate": {"arangodb"},
    "indexer": {"arangodb", "jobmanager", "kafka"},
    "gremlin": {"arangodb"},
    "explorer": {"arangodb"},
}


def rows(needs, name_of=str):
    return {f"{name_of(part)} -> {name_of(each)}" for part, others in needs.items() for each in others}


@pytest.fixture(autouse=True)
def helm_on_the_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{Path(find_program('helm', 'Helm')).parent}")


def test_it_gives_the_architecture_of_the_compose_stack_and_of_the_chart(kgraph):
    kgraph("crawl", DEPLOY, "--check")

    in_compose = COMMON | {
        "dagster-daemon": DAGSTER,
        "dagster-webserver": DAGSTER,
        "receiver": {"arangodb", "kafka"},
        "login": {"dagster-webserver", "jobmanager"},
    }
    # The chart's parts are those of the Compose stack, but for its one pod that holds both of Dagster's.
    # The chart brings no servers, so that pod's addresses for them lead to nothing that it declares.
    outside = {"arangodb": "arangodb:8529", "kafka": "kafka:9092", "postgres": "postgres:5432"}
    only_in_chart = rows({"dagster": DAGSTER}, lambda name: outside.get(name, name))
    assert kgraph.deps() == rows(in_compose) | only_in_chart

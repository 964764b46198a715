"""An organisation in kgraph.toml, as one partition."""

import pytest

from tests.dagster_project.test_definitions import evaluations, versions
from tests.support.command import Kgraph
from tests.support.dagster import execute, tick_of
from tests.support.git_hosts import Answer, GitHost, service, with_token


@pytest.mark.slow
def test_a_repository_that_fails_turns_the_check_yellow(load, instance, tmp_path, monkeypatch):
    with GitHost(tmp_path / "hosted") as host:
        with_token(monkeypatch, host)
        host.add("acme/web", service("web", API="http://api.example.internal"), private=True)
        definitions = load(f'[[crawl.sources]]\nurl = "github+http://{host.address}/acme"\n')
        [request] = tick_of(definitions, "crawl_schedule", instance).run_requests
        first = execute(definitions, "crawl_sources", partition_key=request.partition_key)
        host.intercept("web.git", *[Answer(503)] * 2)
        failed = execute(definitions, "crawl_sources", partition_key=request.partition_key)

    assert evaluations(first)["has_no_dead_letters"].passed
    assert "/acme: web: " in evaluations(failed)["has_no_dead_letters"].description
    assert versions(failed)["packages"] == versions(first)["packages"]
    kgraph = Kgraph(tmp_path / ".kgraph")
    assert len(kgraph.deps()) == 1
    assert "/acme/web: 0 new" in kgraph("publish", request.partition_key).stdout

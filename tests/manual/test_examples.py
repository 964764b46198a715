"""The manual's examples. What needs no server is run, and the rest is parsed by what would run it.

The cookbook and the client of gremlin.md run in tests/gremlin, and collector.md's YAML in tests/collector.
"""

import gzip
import json
import os
import shutil
import subprocess
from unittest.mock import patch

import click
import pytest
import yaml

from kgraph_platform.cli.main import main
from kgraph_platform.demo.tour import build_demo
from kgraph_platform.settings import Settings
from tests.support.command import Kgraph
from tests.support.manual import PAGES, ROOT, sections
from tests.support.needs import need_module, need_program
from tests.support.spans import Span, call, ingest, request

# The other commands keep running, or need a server.
OFFLINE = {"demo", "ingest", "crawl", "forget", "sources", "ledger", "dead-letters", "migrate", "registry"}
OFFLINE |= {
    "deps",
    "show",
    "impact",
    "owners",
    "drift",
    "why",
    "changes",
    "export",
    "status",
    "backup",
    "restore",
}


def pages_with(*languages):
    chosen = {name: page for name, page in PAGES.items() if page.blocks(*languages)}
    return pytest.mark.parametrize("page", chosen.values(), ids=chosen)


def parse(words, command=main, parent=None):
    """Returns the name of the command below `kgraph`. The files that it names need not exist."""
    with patch.object(click.Path, "convert", lambda _, path, *__: path):
        context = command.make_context(command.name, list(words), parent)
    if not isinstance(command, click.Group):
        return None
    # Click keeps a subcommand's name to itself, so it is found as the word before its arguments.
    name, subcommand, rest = command.resolve_command(context, words[-len(context.args) - 1 :])
    parse(rest, subcommand, context)
    return name


def kgraph_calls(page, home):
    return [each for each in page.calls(home) if each.words[0] == "kgraph"]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return build_demo(tmp_path_factory.mktemp("demo"))[0].home


@pytest.fixture
def reader(tmp_path, monkeypatch, demo):
    """A folder with the files that the examples name. The repositories and traces are the demo shop's."""
    work = tmp_path / "src" / "work"
    for repository in ("shop", "platform"):
        shutil.copytree(demo / "shop", work.parent / repository)
    for folder in ("traces", "recordings"):
        (work / folder).mkdir(parents=True)
        shutil.copy(demo / "shop-traces.binpb", work / folder)
    lone_span = {"traceId": "1" * 32, "id": "1" * 16, "localEndpoint": {"serviceName": "extra"}}
    (work / "extra.json.gz").write_bytes(gzip.compress(json.dumps([lone_span]).encode()))
    monkeypatch.chdir(work)
    with patch.dict(os.environ):
        yield work


@pages_with("sh", "bash", "console")
def test_each_command_line_parses_and_its_variables_are_valid(page, tmp_path):
    need_module("confluent_kafka", "streaming")
    calls = kgraph_calls(page, tmp_path)
    typed = [line for line in page.script.splitlines() if line.lstrip().startswith("kgraph ")]
    assert len(calls) >= len(typed)
    for variables, words in calls:
        parse(words[1:])
        with patch.dict(os.environ, variables):
            for model in sections().values() if variables else ():
                Settings(tmp_path).section(model)


@pytest.mark.slow
@pages_with("sh", "bash", "console")
def test_each_command_that_needs_no_server_runs(page, reader, demo, tmp_path):
    if page.path.name != "README.md":
        shutil.copytree(demo, reader / ".kgraph")
    for variables, words in kgraph_calls(page, tmp_path):
        name = parse(words[1:])
        # What follows builds on a server.
        if name == "up" or "://" in " ".join(words):
            break
        if name in OFFLINE and variables.keys() <= {"KGRAPH_HOME"}:
            findings = 3 if name == "drift" and "--check" in words else 0
            kgraph = Kgraph(reader / ".kgraph", **variables)
            result = kgraph(*words[1:], exit_code=findings, input=request(*call("web", "api")))
            assert result.output.strip(), words


@pytest.mark.slow
@pages_with("python")
def test_python_runs(page, reader, demo):
    shutil.copytree(demo, reader / ".kgraph-demo")
    for block in page.blocks("python"):
        code = compile(block, page.path.name, "exec")
        if "gremlin" not in block:
            exec(code, {})


@pages_with("toml")
def test_toml_is_valid_settings(page, kgraph, tmp_path):
    need_module("confluent_kafka", "streaming")
    for block in page.blocks("toml"):
        (tmp_path / "kgraph.toml").write_text(block, encoding="utf-8")
        settings = Settings.load()
        # The page says to put it in a variable.
        with patch.dict(os.environ, KGRAPH_KAFKA_PASSWORD="secret" * ("sasl_mechanism" in block)):
            loaded = [settings.section(sections()[table]) for table in settings.tables.keys() & sections()]
        assert loaded or settings.registry


@pages_with("yaml", "json")
def test_yaml_and_json_are_well_formed(page):
    assert all([*map(yaml.safe_load, page.blocks("yaml")), *map(json.loads, page.blocks("json"))])


def test_the_registry_example_finds_tenants(kgraph, tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "tenants.yaml").write_text(PAGES["registry.md"].blocks("yaml")[0])
    (tmp_path / "kgraph.toml").write_text('registry = "model"')
    kgraph("registry", "check")
    ingest(kgraph, Span("api", "server", {"customer.id": "acme", "tenant.seats": 3}))
    assert {"tenant", "serves"} <= {element["type"] for element in kgraph.export()}


def test_prometheus_accepts_the_scrape_configuration(tmp_path):
    (tmp_path / "prometheus.yml").write_text(PAGES["monitoring.md"].blocks("yaml")[0])
    shutil.copytree(ROOT / "deploy" / "prometheus", tmp_path / "deploy" / "prometheus")
    promtool = need_program("promtool", "Prometheus")
    subprocess.run([promtool, "check", "config", tmp_path / "prometheus.yml"], check=True)


def test_the_rewrite_example_joins_the_tenants_queues(kgraph, tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "tenant-queues.yaml").write_text(PAGES["registry.md"].blocks("yaml")[-1])
    (tmp_path / "kgraph.toml").write_text('registry = "model"')
    sent = {"messaging.system": "kafka", "messaging.destination.name": "orders-tenant-17"}
    ingest(kgraph, Span("api", "producer", sent))
    assert kgraph.deps() == {"api -> orders"}

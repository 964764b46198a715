import json
import os
import subprocess
from textwrap import dedent

import pytest

from kgraph_platform.crawler.claims import Context, Workload
from kgraph_platform.crawler.formats import Document, formats
from kgraph_platform.crawler.formats.common.references import interpolate, variable_key
from kgraph_platform.crawler.formats.common.withheld import Disclosures, withholding
from kgraph_platform.crawler.formats.facts import claims_of
from kgraph_platform.crawler.settings import CrawlSource
from kgraph_platform.model.provenance import provenance_of
from tests.support.crawling import parsed_in_place, write_files
from tests.support.needs import need_program

PROJECT = {
    ".env": """
        export DB_HOST=db # the primary
        DB_ADDR="${DB_HOST}:${DB_PORT:-5432}"
        EMPTY=
        LITERAL='$DB_HOST'
    """,
    "conf/api.vars": "CACHE=cache:6379\nQUEUE=old:1234\n",
    "conf/base.yml": """
        services:
          base:
            build: ../api
            env_file: api.vars
            environment: {MAIL_ADDR: "mail:25", SEARCH: "old:9200"}
    """,
    "billing/compose.yaml": "services:\n  billing: {image: billing, environment: [DB_ADDR, TAX]}\n",
    "billing/.env": "DB_ADDR=hidden:1234\nTAX=tax:8000\n",
    "compose.yaml": """
        include: [billing/compose.yaml]
        x-shared: &shared
          OTEL_EXPORTER_OTLP_ENDPOINT: http://collector:4317
          NESTED_ADDR: ${MISSING:-${EMPTY:-fallback:7000}}
        services:
          api:
            extends: {file: conf/base.yml, service: base}
            depends_on: [db]
            environment:
              <<: *shared
              DB_ADDR:
              SEARCH: search:9200
              QUEUE: queue:5672
              SELF: http://api:8080
              LOCAL: localhost:9000
              LITERAL:
              OTEL_RESOURCE_ATTRIBUTES: service.name=api,service.namespace=shop,deployment.environment=dev
          db:
            image: registry.example.org:5000/postgres:17
            container_name: shop-db
            environment: {REPLICA: "replica:5432"}
            networks: {default: {aliases: [primary]}}
    """,
    "compose.override.yaml": """
        services:
          api:
            environment: [MAIL_ADDR=fake-mail:1025]
          db:
            environment: !reset {}
    """,
}


def test_a_project_is_put_together_with_the_place_of_each_variable(declared):
    graph = declared(PROJECT)
    assert graph.places("connects_to") == {
        "api -> cache:6379": ["conf/api.vars:1"],
        "api -> collector:4317": ["compose.yaml:3"],
        "api -> fallback:7000": ["compose.yaml:4"],
        "api -> db:5432": ["compose.yaml:11"],
        "api -> search:9200": ["compose.yaml:12"],
        "api -> queue:5672": ["compose.yaml:13"],
        "api -> fake-mail:1025": ["compose.override.yaml:3"],
        "billing -> db:5432": ["billing/compose.yaml:2"],
        "billing -> tax:8000": ["billing/compose.yaml:2"],
    }
    assert graph.ids("compose.service") == {
        f"compose.service:shop:{name}" for name in ("api", "db", "billing")
    }
    assert graph.edges("resolves_to") == {
        "api -> api",
        "billing -> billing",
        "db -> db",
        "db:5432 -> db",
        "shop-db -> db",
        "primary -> db",
    }
    assert graph.edges("starts_after") == {"api -> db"}
    assert graph.edges("built_from") == {"api -> api"}
    assert graph.ids("service") == {"service:shop:api"}
    assert provenance_of(graph.elements["service:shop:api"].attributes)[0].environment == "dev"
    assert (
        graph.nodes("compose.service")["db"]["container.image.name"] == "registry.example.org:5000/postgres"
    )
    assert [name for name, each in graph.nodes("address").items() if each.get("server.telemetry")] == [
        "collector:4317"
    ]
    assert "address:compose/shop:cache:6379" in graph.ids("address")


@pytest.mark.slow
def test_compose_itself_agrees(tmp_path, registry):
    program, root = need_program("docker-compose", "Docker Compose"), write_files(tmp_path / "shop", PROJECT)
    variables = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    theirs = json.loads(
        subprocess.check_output([program, "config", "--format", "json"], cwd=root, env=variables)
    )
    (ledger, _), withheld = parsed_in_place(root, tmp_path / "ledger.db", registry), {}
    context = Context(CrawlSource(name="repo", path=root), registry, disclosed=ledger.disclosed())
    workloads = claims_of(ledger.documents(), context).of(Workload)
    for entry in filter(lambda entry: entry.media_type, ledger.entries()):
        with withholding(entry.key) as texts:
            formats()[entry.media_type].parse(Document(entry.key, (root / entry.key).read_bytes()))
        withheld |= texts
    plain = Disclosures(withheld).plain
    assert {workload.identity["compose.project"] for workload in workloads} == {theirs["name"]}
    # What is neither an address nor one word is not kept.
    theirs["services"]["api"]["environment"]["LITERAL"] = ""
    assert {
        workload.name: {setting.key: plain(setting.value) for setting in workload.settings}
        for workload in workloads
    } == {name: service.get("environment", {}) for name, service in theirs["services"].items()}


def test_files_as_windows_saves_them_read_alike(declared):
    saved = {
        key: dedent(text).lstrip("\n").replace("\n", "\r\n").encode("utf-8-sig")
        for key, text in PROJECT.items()
    }
    windows, unix = declared(saved), declared(PROJECT)
    for relationship in ("connects_to", "resolves_to", "starts_after", "built_from", "runs", "deploys"):
        assert windows.places(relationship) == unix.places(relationship)
    assert windows.nodes("compose.service") == unix.nodes("compose.service")


@pytest.mark.parametrize(
    ("text", "filled"),
    [
        ("$A/${A}b/$$A", "1/1b/$A"),
        ("${E:-d}|${E-d}|${U-d}", "d||d"),
        ("${A:+r}|${E:+r}|${E+r}|${U+r}", "r||r|"),
        ("${A:?needed}|${U:?needed}", "1|"),
        ("${U:-${V:-${A}}}x", "1x"),
    ],
)
def test_interpolation(text, filled):
    assert interpolate(text, {variable_key("A"): "1", variable_key("E"): ""}) == filled


def test_variants_share_a_project_and_namesakes_do_not(declared):
    app = "services:\n  app: {image: app, environment: [DB_HOST=db]}\n  db: {image: postgres}\n"
    graph = declared(
        {
            "a/deploy/docker-compose.yml": app,
            "a/deploy/docker-compose.prod.yml": "services:\n  app: {environment: ['MAIL=mail:25']}\n",
            "b/deploy/stack.yml": app.replace("{image: postgres}", "\n    image: postgres"),
        }
    )
    assert {each for each in graph.ids("compose.service") if each.endswith(":db")} == {
        "compose.service:deploy:db",
        "compose.service:repo/b/deploy:db",
    }
    assert graph.edges("connects_to") == {"app -> db", "app -> mail:25"}


def test_cycles_and_references_out_of_the_root_cost_a_warning(declared):
    doubling = "A0=xx\n" + "".join(f"A{n + 1}=$A{n}$A{n}\n" for n in range(80))
    graph = declared(
        {
            ".env": doubling,
            "compose.yaml": """
                include: [../outside.yaml, other/compose.yaml]
                services:
                  a: {extends: b, environment: [X=$A80]}
                  b: {extends: a}
            """,
            "other/compose.yaml": "include: [../compose.yaml]\nservices: {c: {image: c}}\n",
        }
    )
    assert set(graph.nodes("compose.service")) == {"a", "b", "c"}
    assert {
        "compose.yaml:1: an included file is not among those crawled",
        "compose.yaml:4: b extends itself",
    } <= set(graph.warnings)

"""Compose projects as they are committed: without their env files, with jobs, as templates."""

import pytest

from tests.support.crawling import Declared, parsed_in_place, write_files
from tests.support.dependencies import blind_spots, rows


@pytest.fixture
def crawl(tmp_path, registry):
    return lambda files: Declared(
        parsed_in_place(write_files(tmp_path / "shop", files), tmp_path / "ledger", registry)
    )


def project(web):
    return f"services:\n  db: {{image: postgres}}\n  cache: {{image: redis}}\n  web: {{build: web, {web}}}\n"


WEB = {"web/Dockerfile": "FROM python\nENV STORE_HOST=cache\n"}


@pytest.mark.parametrize(
    "example", [".env.example", ".env-sample", "env.dist", "env_template", "example.env"]
)
def test_an_example_stands_for_the_missing_variables(crawl, example):
    graph = crawl(
        {
            "compose.yaml": project('environment: {DB_URL: "postgres://${PG}:5432/x", MAIL_URL: "${MAIL}"}'),
            example: "PG=db\nMAIL=smtp://mail.acme.io:25\nCOMPOSE_PROJECT_NAME=yours\n",
        }
    )
    assert rows(graph) == {"web -> db"}
    assert graph.nodes("compose.service")["web"]["compose.project"] == "shop"


@pytest.mark.parametrize(
    ("real", "example"),
    [(".env.prod", ".env.prod-sample"), ("a/web.env", "a/web.example.env"), ("v", "v.dist")],
)
def test_an_example_of_an_env_file_overrides_the_image(crawl, real, example):
    files = {
        "compose.yaml": project(f"env_file: {real}"),
        example: "STORE_HOST=db\nPAY_URL=https://pay.acme.io",
    }
    graph = crawl(WEB | files)
    assert rows(graph) == {"web -> db"}
    assert not blind_spots(graph)


def test_the_real_env_file_hides_its_example(crawl):
    files = {".env": "DB_HOST=db", ".env.example": "CACHE_HOST=cache"}
    assert rows(crawl({"compose.yaml": project("env_file: .env"), **files})) == {"web -> db"}


@pytest.mark.parametrize(
    ("value", "host"), [("", "db"), ("localhost", "db"), ("yours.acme.io", "db"), ("cache", "cache")]
)
def test_an_example_replaces_a_default_only_with_a_service(crawl, value, host):
    files = {"compose.yaml": project('environment: ["DB_HOST=${H:-db}"]'), ".env.example": f"H={value}"}
    assert rows(crawl(files)) == {f"web -> {host}"}


def test_an_env_file_that_nothing_stands_for_is_a_blind_spot(crawl):
    graph = crawl(WEB | {"compose.yaml": project("env_file: [../db.txt, {path: own.env, required: false}]")})
    assert blind_spots(graph) == {("web", "unset", "db.txt")}


def test_an_unset_variable_that_is_passed_through_leaves_the_default(crawl):
    graph = crawl(WEB | {"compose.yaml": project("environment: [STORE_HOST, PAY_URL]")})
    assert rows(graph) == {"web -> cache"}
    assert ("web", "unset", "PAY_URL") in blind_spots(graph)


def test_a_service_whose_end_is_awaited_is_in_no_start_order(crawl):
    compose = """
        services:
          db: {image: postgres}
          prepare: {image: acme/prepare}
          web:
            image: acme/web
            depends_on: {db: {}, prepare: {condition: service_completed_successfully}}
          worker: {image: acme/worker, depends_on: [prepare]}
    """
    assert rows(crawl({"compose.yaml": compose})) == {"web -> db (start order)"}


def test_an_external_link_gives_a_container_another_name(crawl):
    web = 'external_links: ["pg_1:store"], environment: {DB_URL: "postgres://store:5432"}'
    files = {
        "shop/compose.yaml": project(web),
        "data/compose.yaml": "services:\n  pg: {image: postgres:16, container_name: pg_1}",
    }
    assert {"store:5432 -> pg_1", "pg_1 -> pg"} <= crawl(files).edges("resolves_to")


@pytest.mark.parametrize("name", ["docker-compose.yml", "docker-compose.yml.j2", "compose.tmpl.yaml"])
def test_a_template_is_read_with_all_its_branches(crawl, name):
    compose = """
        services:
          db:
            image: {{ db_image }}
        {% if with_web %}
          web:
            image: acme/web:{{ .Env.TAG }}
            environment:
              DB_URL: postgres://{{ db_host | default('db') }}:5432
        {% endif %}
          {{ other }}: {image: other}
    """
    graph = crawl({name: compose})
    assert set(graph.nodes("compose.service")) == {"db", "web"}
    assert graph.places("connects_to") == {"web -> db:5432": [f"{name}:8"]}


def test_a_template_gives_way_to_the_file_that_is_made_from_it(crawl):
    graph = crawl({"compose.yaml": project(""), "compose.yaml.dist": "services:\n  old: {image: old}"})
    assert set(graph.nodes("compose.service")) == {"db", "cache", "web"}


def test_an_override_in_a_folder_of_its_own_belongs_to_the_project_above(crawl):
    override = "services:\n  web: {environment: [DB_HOST=db]}"
    graph = crawl({"compose.yaml": project(""), "extras/db/compose.override.yaml": override})
    assert len(graph.ids("compose.service")) == 3
    assert rows(graph) == {"web -> db"}


@pytest.mark.parametrize(
    ("mount", "key", "text"),
    [
        ("./paths:/etc/nginx/conf.d/paths", "paths", "location / { proxy_pass http://web:80; }"),
        (
            "./a.conf:/etc/nginx/a.conf",
            "a.conf",
            '{{ $to := .Env.TO | default "http://web:80" -}}\nlocation / { proxy_pass {{ $to }}/a; }',
        ),
    ],
)
def test_a_proxy_reads_what_is_mounted_into_its_folder(crawl, mount, key, text):
    compose = project("") + f"  proxy: {{image: nginx, volumes: ['{mount}']}}"
    assert rows(crawl({"compose.yaml": compose, key: text})) == {"proxy -> web (reference)"}


REALM = '{\n "realm": "shop",\n "sslRequired": "none",\n "adminUrl": "http://db:80"\n}'


@pytest.mark.parametrize(
    ("key", "text", "expected"),
    [
        ("scan.conf", 'scanner {\n  servers = "db:3310";\n}', {"web -> db"}),
        ("tiles.yaml", "- Data:\n  - {url: 'http://db:80'}\n  - {url: 'https://api.acme.io'}", {"web -> db"}),
        ("realm-config.json", REALM, set()),
        ("generator.properties", "jdbc.url=jdbc:mysql://db:3306/a", set()),
    ],
)
def test_what_counts_in_a_mounted_folder(crawl, key, text, expected):
    files = {"compose.yaml": project("volumes: ['./config:/config']"), f"config/{key}": text}
    assert rows(crawl(files)) == expected


@pytest.mark.parametrize(("target", "host"), [("", "cache"), ("release", "cache"), ("Plain", "db")])
def test_an_image_has_the_variables_of_its_target(crawl, target, host):
    dockerfile = "FROM python AS plain\nENV STORE_HOST=db\nFROM plain AS release\nENV STORE_HOST=cache"
    compose = project("").replace("build: web", f"build: {{context: web, target: '{target}'}}")
    assert rows(crawl({"compose.yaml": compose, "web/Dockerfile": dockerfile})) == {f"web -> {host}"}


def test_a_fixed_ip_address_leads_to_its_service(crawl):
    compose = project('environment: {PAY_URL: "http://10.1.0.4:80"}')
    compose += "  pay: {image: pay, networks: {back: {ipv4_address: 10.1.0.4}}}"
    assert rows(crawl({"compose.yaml": compose})) == {"web -> pay"}


@pytest.mark.parametrize(("awaited", "folder"), [("db", "probe/"), ("store", "")])
def test_a_default_file_that_needs_the_project_above_has_its_paths_from_there(crawl, awaited, folder):
    probe = f"image: acme/probe, depends_on: [{awaited}], volumes: ['./{folder}config.yaml:/config.yaml']"
    files = {
        "compose.yaml": "services:\n  db: {image: postgres}",
        "probe/compose.yaml": f"services:\n  store: {{image: redis}}\n  probe: {{{probe}}}",
        "probe/config.yaml": "cache:\n  url: redis://store:6379",
    }
    assert "probe -> store" in rows(crawl(files))

import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from textwrap import dedent

import msgspec
import pytest

from kgraph_platform.crawler.formats import Document
from kgraph_platform.crawler.formats.kubernetes.bundle import HELM, KUSTOMIZE, Bundle
from kgraph_platform.crawler.runner.service.worker import parse
from tests.support.crawling import write_files
from tests.support.needs import need_program


def pod(name, database):
    return dedent(f"""\
        apiVersion: v1
        kind: Pod
        metadata:
          name: "{name}"
        spec:
          containers:
            - name: app
              env: [{{name: DB_URL, value: "postgres://app:hunter2@{database}:5432"}}]
    """)


CHART = {
    "chart/Chart.yaml": """
        apiVersion: v2
        name: shop
        version: 1.0.0
        dependencies:
          - {name: common, version: 1.0.0, repository: "file://../common"}
          - {name: redis, version: 1.0.0, repository: "@absent"}
    """,
    "chart/values.yaml": "database: chart-db",
    "chart/templates/pod.yaml": pod("{{ include `name` . }}", "{{ .Values.database }}"),
    "common/Chart.yaml": "{apiVersion: v2, name: common, version: 1.0.0, type: library}",
    "common/templates/_name.tpl": "{{ define `name` }}{{ .Release.Name }}-api{{ end }}",
}
OVERLAY = {
    "base/kustomization.yaml": "resources: [web.yaml, jobs.yaml]",
    "base/web.yaml": pod("web", "base-db") + "  hostname: web",
    "base/jobs.yaml": pod("jobs", "base-db"),
    "live/kustomization.yaml": """
        resources: [../base]
        patches: [{path: web.yaml}]
        secretGenerator: [{name: keys, envs: [absent.env]}]
    """,
    "live/web.yaml": pod("web", "live-db"),
}


def rendered(media_type, key, files):
    bundle = Bundle({name: dedent(text).encode() for name, text in files.items()})
    return parse(media_type, Document(key, msgspec.msgpack.encode(bundle)))


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("crds: ['https://example.invalid/a.yaml']", "remote or outside"),
        ("patches: [{Path: /outside.yaml}]", "remote or outside"),
        ("configMapGenerator: [{name: a, files: ['k=https://example.invalid/a']}]", "remote or outside"),
        ("openapi: {path: 'https://example.invalid/a'}", "remote or outside"),
        ("helmChartInflationGenerator: [{chartName: a}]", "plug-in or fetch a chart"),
        ("transformers: [a.yaml]", "plug-in or fetch a chart"),
    ],
)
def test_an_overlay_that_leaves_the_source_never_reaches_the_program(content, reason, monkeypatch):
    monkeypatch.setenv("PATH", "")
    files = {"kustomization.yaml": "resources: [base]", "base/kustomization.yaml": content}
    result = rendered(KUSTOMIZE, "kustomization.yaml", files)
    assert (result.status, result.facts) == ("OK", None)
    assert result.note.startswith("not rendered, since base/kustomization.yaml")
    assert reason in result.note


@pytest.mark.parametrize(
    "content",
    [
        "resources: ['https://example.invalid/a.yaml']",
        "RESOURCES: [github.com/example.invalid]",
        "bases: ['example.invalid/a/b?ref=v1']",
        "components: ['git@example.invalid:a/b']",
        "resources: [../../outside.invalid]",
    ],
)
def test_a_remote_resource_never_reaches_the_program(content, monkeypatch):
    given = []

    def build(argv, root, shown):
        given.append((root / "base/kustomization.yaml").read_text())
        return ""

    monkeypatch.setattr("kgraph_platform.crawler.formats.kustomize.program", str)
    monkeypatch.setattr("kgraph_platform.crawler.formats.kustomize.run", build)
    files = {"kustomization.yaml": "resources: [base]", "base/kustomization.yaml": content}
    result = rendered(KUSTOMIZE, "kustomization.yaml", files)
    assert result.note.startswith("rendered in part, since base/kustomization.yaml")
    assert "invalid" not in given[0]


def test_without_the_programs_the_ledger_says_so(monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert rendered(HELM, "chart/Chart.yaml", CHART).note == "not rendered, since helm is not installed"
    assert "kustomize is not installed" in rendered(KUSTOMIZE, "live/kustomization.yaml", OVERLAY).note


@pytest.mark.slow
def test_helm_fetches_neither_a_dependency_nor_a_schema():
    need_program("helm", "Helm")
    requests = []

    class Recorder(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Recorder) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        files = CHART | {
            "chart/Chart.yaml": CHART["chart/Chart.yaml"].replace("@absent", url),
            "chart/values.schema.json": json.dumps({"$ref": f"{url}/schema.json"}),
        }
        result = rendered(HELM, "chart/Chart.yaml", files)
        server.shutdown()
    assert (requests, result.note) == ([], "rendered without the charts that it would fetch: redis")
    assert b"chart-db" in result.facts
    assert b"hunter2" not in result.facts


@pytest.mark.slow
def test_charts_and_overlays_are_rendered_and_kept_when_they_break(kgraph, tmp_path):
    need_program("helm", "Helm")
    need_program("kustomize", "kustomize")
    root = write_files(tmp_path / "shop", CHART | OVERLAY)
    kgraph("crawl", root, "--check")
    assert kgraph.deps() == {"api -> chart-db:5432", "web -> live-db:5432", "jobs -> base-db:5432"}
    places = [
        place
        for each in kgraph.export()
        if each["type"] == "connects_to"
        for evidence in each["attributes"].values()
        for place in evidence["places"]
    ]
    assert {(place["file"], place["line"]) for place in places} == {
        ("chart/templates/pod.yaml", 8),
        ("live/web.yaml", 8),
        ("base/jobs.yaml", 8),
    }
    assert kgraph.json("crawl", root)[0]["parsed"] == 0

    write_files(root, {"common/templates/_name.tpl": "{{ define `name` }}renamed{{ end }}"})
    kgraph("crawl", root, "--check")
    assert "renamed -> chart-db:5432" in (known := kgraph.deps())

    write_files(root, {"chart/templates/pod.yaml": "{{ fail `hunter2` }}"})
    shutil.move(root / "base/jobs.yaml", tmp_path)
    (root / "base/jobs.yaml").symlink_to(tmp_path / "jobs.yaml")
    (report,) = kgraph.json("crawl", root)
    assert {each["file"]: each["reason"] for each in report["dead_letters"]} == {
        "chart/Chart.yaml": "it could not be rendered at shop/templates/pod.yaml:1; "
        ""
        "`helm template --dependency-update chart` says why",
        "live/kustomization.yaml": "base/kustomization.yaml: it needs base/jobs.yaml, "
        "which is absent, ignored or excluded",
    }
    assert kgraph.deps() == known


@pytest.mark.slow
def test_values_files_and_overlays_are_environments_of_one_service(kgraph, tmp_path):
    need_program("helm", "Helm")
    need_program("kustomize", "kustomize")
    files = CHART | {
        "chart/values-prod.yaml": "database: prod-db",
        "chart/values-large.yaml": "database: large-db",
        "base/kustomization.yaml": "{resources: [web.yaml], namePrefix: shop-}",
        "base/web.yaml": pod("web", "base-db"),
        "overlays/prod/kustomization.yaml": "{resources: [../../base], namePrefix: live-}",
        "overlays/staging/kustomization.yaml": "{resources: [../../base], nameSuffix: -next}",
    }
    root = write_files(tmp_path / "shop", files)
    kgraph("crawl", root, "--check")
    in_production = {"api -> prod-db:5432", "web -> base-db:5432"}
    assert kgraph.deps("--env", "production") == in_production
    assert kgraph.deps() == in_production | {"api -> chart-db:5432"}

    write_files(root, {"chart/values-prod.yaml": "database: [prod-db"})
    assert kgraph.json("crawl", root)[0]["dead_letters"][0]["reason"].startswith("values-prod.yaml: line")
    assert kgraph.deps("--env", "production") == in_production


@pytest.mark.slow
def test_what_is_local_of_an_overlay_is_rendered_and_the_rest_is_a_blind_spot(kgraph, tmp_path):
    need_program("kustomize", "kustomize")
    files = OVERLAY | {
        "live/kustomization.yaml": """
            resources: [../base, ../../outside]
            patches: [{path: web.yaml}, {path: theirs.yaml}]
            configMapGenerator: [{name: their-settings, behavior: merge, literals: [a=b]}]
        """,
        "live/theirs.yaml": pod("theirs", "their-db"),
        "only/kustomization.yaml": "resources: [../../outside]",
    }
    said = kgraph("crawl", write_files(tmp_path / "repo", files), "--check").output
    assert kgraph.deps() == {"web -> live-db:5432", "jobs -> base-db:5432", "theirs -> their-db:5432"}
    assert all(f"remote resources of {name}/kustomization.yaml" in said for name in ("live", "only"))


def chart_using(template, **files):
    dependencies = "[{name: postgresql, alias: db}, {name: common}]"
    described = f"{{apiVersion: v2, name: shop, version: 1.0.0, dependencies: {dependencies}}}"
    return {"Chart.yaml": described, "templates/pod.yaml": pod("api", template), **files}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("template", "host"),
    [
        ("{{ template `postgresql.v1.primary.fullname` .Subcharts.db }}", "shop-db"),
        ("{{ include `common.names.fullname` . }}-cache{{ include `redis.port` . }}", "shop-cache"),
        ("{{ template `common.labels.standard` . }}", None),
        ("{{ include `common.names.dependency.fullname` (dict `context` .) }}", None),
    ],
)
def test_the_helpers_of_an_absent_dependency_do_not_fail_a_chart(template, host):
    need_program("helm", "Helm")
    result = rendered(HELM, "Chart.yaml", chart_using(template))
    assert result.note.startswith("rendered without" if host else "read by its values alone")
    assert not host or f"postgres://{host}:5432".encode() in result.facts


@pytest.mark.slow
def test_a_chart_without_usable_defaults_is_rendered_with_a_values_file():
    need_program("helm", "Helm")
    files = chart_using("{{ .Values.store.host }}")
    assert "`helm template --dependency-update .` says why" in rendered(HELM, "Chart.yaml", files).note
    result = rendered(HELM, "Chart.yaml", files | {"values-arm.yaml": "store: {host: arm-db}"})
    assert result.note.startswith("rendered with values-arm.yaml")
    assert b"postgres://arm-db:5432" in result.facts


@pytest.mark.slow
def test_charts_are_given_the_values_files_beside_them_that_they_need(kgraph, tmp_path):
    need_program("helm", "Helm")
    files = {
        "helm/api/Chart.yaml": "{apiVersion: v2, name: api, version: 1.0.0}",
        "helm/api/values.yaml": "port: own",
        "helm/api/templates/pod.yaml": pod(
            "{{ .Values.names.api }}", "{{ .Values.db.host }}-{{ .Values.port }}"
        ),
        "helm/broken.yaml": "a: b: c",
        "helm/other.yaml": "port: other",
        "helm/names.yaml": "names: {api: api}",
        "helm/values/stores.yaml": "db: {host: books}",
    }
    repository = write_files(tmp_path / "repo", files)
    kgraph("crawl", repository)
    assert kgraph.deps() == {"api -> books-own:5432"}
    write_files(repository, {"helm/values/stores.yaml": "db: {host: loans}"})
    kgraph("crawl", repository)
    assert kgraph.deps() == {"api -> loans-own:5432"}


@pytest.mark.slow
def test_a_name_that_a_template_spells_out_keeps_the_releases_name(kgraph, tmp_path):
    need_program("helm", "Helm")
    files = {
        "Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0}",
        "templates/api.yaml": pod("{{ .Release.Name }}-api", "books"),
        "templates/ui.yaml": pod("ui-shop", "loans"),
    }
    kgraph("crawl", write_files(tmp_path / "repo", files), "--check")
    assert kgraph.deps() == {"api -> books:5432", "ui-shop -> loans:5432"}


@pytest.mark.slow
def test_the_ledger_says_which_files_were_read_with_a_chart(kgraph, tmp_path):
    need_program("helm", "Helm")

    def read_with_chart():
        kgraph("crawl", root, "--force")
        return {
            row["file"]
            for row in kgraph.json("ledger")
            if row["reason"] == "read as part of chart/Chart.yaml"
        }

    more = dict.fromkeys(("chart/values-prod.yaml", "chart/values-arm.yaml", "values.yaml"), "size: 2")
    root = write_files(tmp_path / "shop", CHART | more)
    assert read_with_chart() == {
        *("chart/templates/pod.yaml", "common/templates/_name.tpl"),
        *("chart/values.yaml", "chart/values-prod.yaml"),
    }
    write_files(root, {"chart/Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0, type: library}"})
    assert not read_with_chart()

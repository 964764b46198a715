"""A source's facts go only when the source no longer says them."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from kgraph_platform.crawler.runner.ledger import ledger_path
from tests.support.command import Kgraph
from tests.support.crawling import write_files
from tests.support.needs import need_program
from tests.support.spans import call, ingest

pytestmark = pytest.mark.slow

POD = """
    apiVersion: v1
    kind: Pod
    metadata: {name: front}
    spec: {containers: [{name: front, env: [{name: PAY, value: "http://pay:8080"}]}]}
"""
FILES = {
    "compose.yaml": "services:\n  web: {environment: ['DB=postgres://${DB_NAME}']}\n  db: {}\n",
    ".env": "DB_NAME=db",
    "k8s/pod [1].yaml": POD,
}
ALL = {"web -> db", "front -> pay:8080"}


@pytest.fixture
def folder(tmp_path):
    return write_files(tmp_path / "shop", FILES)


@pytest.fixture
def shop(kgraph, folder):
    kgraph("crawl", folder, "--name", "store")
    assert kgraph.deps() == ALL
    return folder


def test_an_import_and_a_crawl_never_take_each_others_name(kgraph, shop, tmp_path):
    (tmp_path / "none.json").write_text("{}")
    refusal = kgraph("ingest", tmp_path / "none.json", "--source", "store", exit_code=1).stderr
    assert "'store' belongs to a crawl" in refusal
    assert kgraph.deps() == ALL

    other = Kgraph(tmp_path / "other")
    ingest(other, *call("a", "b"), source="store")
    for command in (("crawl", shop, "--name", "store"), ("publish", "--out", kgraph.home / ".robos")):
        assert "belongs to imported traces" in other(*command, exit_code=1).stderr
    assert other.deps() == {"a -> b"}


@pytest.mark.parametrize("name", ["{{ .Release.Name }}", "'{{ .Release.Name }}'"])
def test_a_file_that_was_read_and_now_looks_like_a_template_is_a_dead_letter(kgraph, shop, name):
    write_files(shop, {"k8s/pod [1].yaml": POD.replace("{name: front}", f"{{name: {name}}}")})
    kgraph("crawl", "store", "--check", exit_code=3)
    assert kgraph.deps() == ALL


def test_a_crawl_names_the_renderer_that_it_lacks(kgraph, tmp_path):
    overlay = write_files(tmp_path / "live", {"kustomization.yaml": "resources: [pod.yaml]", "pod.yaml": POD})
    for _ in range(2):
        (report,) = Kgraph(kgraph.home, PATH="").json("crawl", overlay)
        assert [warning.partition(",")[0] for warning in report["warnings"]] == ["kustomize is not installed"]


def test_a_chart_keeps_its_facts_when_helm_is_gone(kgraph, tmp_path):
    need_program("helm", "Helm")
    files = {"Chart.yaml": "apiVersion: v2\nname: a\nversion: 1.0.0", "templates/pod.yaml": POD}
    chart = write_files(tmp_path / "chart", files)
    kgraph("crawl", chart)
    assert "--force" in kgraph("crawl", chart, "--include", "Chart.yaml", exit_code=1).stderr
    (chart / "values.yaml").write_text("a: 1")
    (report,) = Kgraph(kgraph.home, PATH="").json("crawl", chart)
    assert [each["reason"] for each in report["dead_letters"]] == [
        "not rendered, since helm is not installed"
    ]
    assert kgraph.deps() == {"front -> pay:8080"}


@pytest.mark.parametrize("narrower", [("--include", "/*.yaml", "--include", ".env"), ("--exclude", "k8s/")])
def test_narrower_patterns_need_force(kgraph, shop, narrower):
    refusal = kgraph("crawl", "store", *narrower, exit_code=1).stderr
    assert "k8s/pod [1].yaml" in refusal
    assert "--force" in refusal
    kgraph("crawl", "store")
    assert kgraph.deps() == ALL
    kgraph("crawl", "store", *narrower, "--force")
    assert kgraph.deps() == {"web -> db"}


def test_patterns_that_leave_out_no_facts_need_no_force(kgraph, shop):
    kgraph("crawl", "store", "--exclude", "docs/")
    assert kgraph.deps() == ALL


def test_a_file_of_a_known_source_is_crawled_with_the_rest(kgraph, shop):
    write_files(shop, {"k8s/pod [1].yaml": POD.replace("pay:", "bank:")})
    assert kgraph.json("crawl", shop / "k8s/pod [1].yaml")[0]["source"] == "store"
    assert kgraph.deps() == {"web -> db", "front -> bank:8080"}


def test_files_are_crawled_one_by_one(kgraph, folder):
    (folder / "k8s/pod [1].yaml").rename(folder / "pod [1].yaml")
    kgraph("crawl", folder / "compose.yaml")
    assert kgraph.deps() == {"web -> db"}
    assert {row["file"] for row in kgraph.json("ledger") if row["fate"] == "skipped"} == {
        "k8s/",
        "pod [1].yaml",
    }
    for target in (folder / "pod [1].yaml", folder / "compose.yaml", folder):
        kgraph("crawl", target)
        assert kgraph.deps() == ALL
    assert len(kgraph.json("sources")) == 1


@pytest.mark.parametrize("facts", [b'{"workloads": [{"kind": 1}]}', b"{"])
def test_facts_that_no_longer_fit_are_parsed_again(kgraph, shop, facts):
    def spoil():
        with closing(sqlite3.connect(ledger_path(kgraph.home, "store"))) as ledger, ledger:
            ledger.execute("UPDATE documents SET facts = ? WHERE key LIKE 'k8s/%'", (facts,))
        (shop / ".env").write_text((shop / ".env").read_text() + "\n")

    spoil()
    assert kgraph.json("crawl", "store")[0]["parsed"] == 2
    assert kgraph.deps() == ALL

    spoil()
    write_files(shop, {"k8s/pod [1].yaml": POD + "    a: b: c"})
    for _ in range(2):
        assert "k8s/pod [1].yaml had to be read again" in kgraph("crawl", "store", exit_code=1).stderr
    assert kgraph.deps() == ALL
    kgraph("crawl", "store", "--force")
    assert kgraph.deps() == {"web -> db"}


def test_a_broken_file_keeps_the_ingress_and_mounted_lines_that_an_earlier_release_stored(kgraph, shop):
    def named(kind, name, **fields):
        return {"kind": kind, "name": name, "namespace": "", "line": 1, **fields}

    def pod(name, **container):
        containers = [{"name": name, "line": 1, **container}]
        return named("Pod", name, labels={"app": name}, default_container="", containers=containers)

    variables, lines = [["PAY_URL", "https://pay.example.org", 2]], [["argument", "postgres://books:5432", 3]]
    earlier = {
        "workloads": [pod("front", variables=variables, mounted=["links"]), pod("till")],
        "services": [named("Service", "till", selector={"app": "till"}, ports=[], external_name="")],
        "ingresses": [named("Ingress", "pay", routes=[["pay.example.org", "till", "80", 4]])],
        "config_maps": [named("ConfigMap", "links", values=[], file_lines=lines)],
    }
    with closing(sqlite3.connect(ledger_path(kgraph.home, "store"))) as ledger, ledger:
        ledger.execute(
            "UPDATE documents SET facts = ? WHERE key LIKE 'k8s/%'", (json.dumps(earlier).encode(),)
        )
    write_files(shop, {"k8s/pod [1].yaml": POD + "    a: b: c", ".env": "DB_NAME=db\n"})
    kgraph("crawl", "store", "--check", exit_code=3)
    assert kgraph.deps() == {"web -> db", "front -> till", "front -> books:5432", "ingress/pay -> till"}


@pytest.mark.parametrize("out", [None, "home/own", "elsewhere"])
def test_a_copy_of_a_data_folder_leaves_the_original_alone(folder, tmp_path, out):
    original = Kgraph(tmp_path / "home")
    options = ("--out", tmp_path / out) if out else ()
    original("crawl", folder, "--name", "store", *options)
    for name, command in {"a": ("forget", "store"), "b": ("crawl", "--stale", "0s")}.items():
        (folder / "k8s/pod [1].yaml").unlink(missing_ok=True)
        Kgraph(shutil.copytree(original.home, tmp_path / name))(*command)
    original("publish", "store", *options)
    assert original.deps() == ALL
    original("forget", "store")
    original("publish", "store", *options, exit_code=1)


def test_a_folder_that_is_gone_is_named(kgraph, shop, tmp_path):
    moved = shop.rename(tmp_path / "moved")
    (tmp_path / "other").mkdir()
    message = f"The folder {shop} is gone, and what store declared stays"
    assert message in kgraph("crawl", "store", exit_code=1).stderr
    assert message in kgraph("crawl", tmp_path / "other").stderr
    assert message in kgraph("status").stderr
    assert kgraph.json("status")["gone_folders"] == {"store": str(shop)}
    assert message in kgraph("doctor", "--json").stdout
    assert kgraph.deps() == ALL
    kgraph("crawl", moved, "--name", "store")
    assert kgraph.json("status")["gone_folders"] == {}

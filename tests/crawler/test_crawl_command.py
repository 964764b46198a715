import json
import os
import shutil
import subprocess
from collections import defaultdict

import pytest

from kgraph_platform.crawler.crawl import crawl
from kgraph_platform.crawler.packages import Packages
from kgraph_platform.crawler.settings import CrawlSource
from kgraph_platform.crawler.sources import forget_source
from kgraph_platform.settings import Settings
from tests.support.command import Kgraph
from tests.support.crawling import contents, write_files
from tests.support.manifests import compose, controller
from tests.support.needs import need_data, need_program

pytestmark = pytest.mark.slow

COMPOSE = """
    services:
      web: {build: web, env_file: web/settings, environment: ["DB=postgres://app:${PASSWORD}@db:5432/shop"]}
      db: {image: postgres, command: [postgres, --password, hunter2]}
      cache: {image: valkey, environment: [CACHE_PASSWORD=hunter2]}
"""


@pytest.fixture
def shop(tmp_path):
    files = {
        "compose.yaml": COMPOSE,
        ".env": "PASSWORD=hunter2",
        "web/settings": "CACHE=redis://:hunter2@cache:6379",
        "web/api.proto": "service Shop {}",
        "secret.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: {a: hunter2}",
        "README": "",
    }
    return write_files(tmp_path / "shop", files)


def run(kgraph, *arguments):
    (report,) = kgraph.json("crawl", *arguments)
    return report


def ids(kgraph):
    return {element["id"] for element in kgraph.export()}


def test_a_crawl_fills_the_graph_keeps_no_secret_and_repeats_itself(kgraph, shop, tmp_path):
    before = contents(shop)
    assert run(kgraph, shop)["parsed"] == 4
    assert kgraph.deps() == {"web -> db", "web -> cache"}
    assert not any(b"hunter2" in content for content in contents(kgraph.home).values())
    assert contents(shop) == before
    assert {row["file"]: row["fate"] for row in kgraph.json("ledger") if row["reason"]} == {
        "README": "skipped",
        "secret.yaml": "skipped",
    }

    packages = contents(kgraph.home / ".robos")
    os.utime(shop / "compose.yaml")
    again = run(kgraph, shop)
    assert (again["parsed"], again["unchanged"], again["changed"]) == (0, 4, 0)
    run(Kgraph(tmp_path / "afresh"), shop)
    assert contents(kgraph.home / ".robos") == packages == contents(tmp_path / "afresh/.robos")

    shutil.rmtree(shop)
    rebuilt = Kgraph(tmp_path / "rebuilt")
    rebuilt("publish", "--out", kgraph.home / ".robos")
    assert rebuilt.export() == kgraph.export()


def test_files_that_move_fail_and_go(kgraph, shop):
    run(kgraph, shop)
    first = ids(kgraph)
    (shop / "compose.yaml").rename(shop / "docker-compose.yml")
    run(kgraph, shop)
    assert ids(kgraph) == first

    (shop / "web/api.proto").write_text("service Other {")
    kgraph("crawl", shop, "--check", exit_code=3)
    assert ids(kgraph) == first
    (letter,) = kgraph.json("dead-letters", "list")
    assert (letter["file"], letter["reason"]) == ("web/api.proto", "line 1: this brace is never closed")
    kgraph("dead-letters", "retry", exit_code=1)
    (shop / "web/api.proto").write_text("service Other {}")
    kgraph("dead-letters", "retry")
    assert kgraph.json("dead-letters", "list") == []
    assert {"rpc.service:Shop", "rpc.service:Other"} & ids(kgraph) == {"rpc.service:Other"}

    (shop / "web/api.proto").unlink()
    assert run(kgraph, shop)["retracted"] == 2
    (shop / "docker-compose.yml").unlink()
    for _ in range(2):
        assert "--force" in kgraph("crawl", shop, exit_code=1).stderr
    assert kgraph.deps()
    run(kgraph, shop, "--force")
    assert ids(kgraph) == set()


def test_a_tuple_passes_through_the_states(kgraph, shop):
    (shop / "bad.proto").write_text("}")
    states = defaultdict(list)
    crawl(Settings(kgraph.home), CrawlSource(path=shop), watch=lambda key, state: states[key].append(state))
    assert states["compose.yaml"] == [
        "ENQUEUED",
        "FETCHING",
        "PARSING",
        "CLASSIFYING",
        "EMITTING",
        "COMPLETED",
    ]
    assert states["bad.proto"] == ["ENQUEUED", "FETCHING", "PARSING", "DEAD_LETTER"]


def test_hostile_files_cost_a_dead_letter_each(kgraph, shop):
    aliases = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))
    files = {
        "bomb/compose.yaml": f"a0: &a0 [x]\n{aliases}",
        "deep/compose.yaml": "[" * 5000 + "]" * 5000,
        "openapi.yaml": "openapi: 3.0.0\npaths: {/a: {$ref: '#/paths/~1a'}}",
        "dump.sql": "CREATE TABLE (((",
    }
    write_files(shop, files)
    os.truncate(shop / "dump.sql", 500_000_000)
    (shop / "loop.yaml").symlink_to("loop.yaml")
    statuses = {letter["file"]: letter["status"] for letter in run(kgraph, shop)["dead_letters"]}
    assert statuses == dict.fromkeys(files, "INVALID_ARGUMENT") | {"dump.sql": "RESOURCE_EXHAUSTED"}
    assert kgraph.deps() == {"web -> db", "web -> cache"}


def test_configured_sources_with_one_folder_name_stay_apart_and_can_be_forgotten(kgraph, tmp_path, registry):
    write_files(
        tmp_path,
        dict.fromkeys(["a/deploy/compose.yaml", "b/deploy/compose.yaml"], "services: {db: {image: db}}"),
    )
    (tmp_path / "kgraph.toml").write_text(
        "".join(f'[[crawl.sources]]\nname = "{n}"\npath = "{n}"\n' for n in "ab")
    )
    assert [report["source"] for report in kgraph.json("crawl")] == ["a", "b"]
    assert {"compose.service:deploy:db", "compose.service:b%2Fdeploy:db"} <= ids(kgraph)
    forget_source(Settings(kgraph.home), "a")
    assert "compose.service:deploy:db" not in ids(kgraph)
    assert list(Packages(kgraph.home / ".robos", registry).sources) == ["b"]
    assert run(kgraph, "b")["source"] == "b"
    assert "compose.service:b%2Fdeploy:db" in ids(kgraph)


def test_commits_go_to_the_output_folders_own_repository(kgraph, shop):
    git = need_program("git", "git")
    subprocess.run([git, "init", "--quiet", shop], check=True)
    assert [run(kgraph, shop, "--out", shop / "out", "--commit")["committed"] for _ in range(2)] == [
        True,
        False,
    ]
    assert b"kgraph.yaml" in subprocess.check_output([git, "ls-files"], cwd=shop / "out")
    assert subprocess.check_output([git, "ls-files"], cwd=shop) == b""


def test_a_crawl_that_ends_between_any_two_writes_leaves_packages_that_load(
    kgraph, shop, registry, monkeypatch
):
    settings, source = Settings(kgraph.home), CrawlSource(path=shop)
    crawl(settings, source)
    write_files(shop, {"more/compose.yaml": "services: {more: {build: .}}", "CODEOWNERS": "* @all"})
    survived = 0

    def one_write_only(descriptor):
        if writes.pop():
            raise KeyboardInterrupt

    monkeypatch.setattr(os, "fsync", one_write_only)
    while True:
        writes = [True, False]
        try:
            crawl(settings, source)
            break
        except KeyboardInterrupt:
            survived += len(Packages(kgraph.home / ".robos", registry).sources)
    assert survived >= 4
    assert "team:%40all" in ids(kgraph)
    assert not list(kgraph.home.rglob("*.tmp"))


def test_the_demos_declared_dependencies(kgraph):
    edges = json.loads(need_data("traces/otel-demo-2.0-checkout/edges.json").read_text())
    run(kgraph, need_data("repos/otel-demo-2.0.2"))
    expected = set(edges["reference_env_addresses"])
    assert expected <= kgraph.deps()
    assert kgraph.deps() - expected <= {"frontend-proxy -> jaeger", "jaeger -> prometheus"}
    assert all(row["declared"] and not row["observed"] for row in kgraph.json("deps"))


def test_a_host_that_no_variant_defines_is_one_row(kgraph, tmp_path):
    files = {
        "compose.yaml": compose(web={"image": "acme/web", "environment": {"PAY_URL": "http://pay"}}),
        "k8s/web.yaml": controller("web", PAY_URL="http://pay"),
    }
    kgraph("crawl", write_files(tmp_path / "shop", files))
    assert kgraph.deps() == {"web -> pay:80"}

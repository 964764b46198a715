"""Which source a crawl without `--name` means."""

import pytest

from kgraph_platform.crawler import run
from tests.support.crawling import write_files


@pytest.fixture
def shop(tmp_path):
    files = {
        f"{name}/compose.yaml": f"services: {{{name}: {{image: acme/{name}}}}}" for name in ("till", "bank")
    }
    return write_files(tmp_path / "shop", files)


def test_a_location_with_one_source_is_crawled_as_that_source(kgraph, shop):
    kgraph("crawl", shop, "--name", "live-shop", "--env", "production", "--include", "till/")
    (report,) = kgraph.json("crawl", shop)
    assert (report["source"], report["changed"], report["retracted"]) == ("live-shop", 0, 0)


def test_another_environment_of_one_folder_is_another_source(kgraph, shop):
    kgraph("crawl", shop, "--name", "live-shop", "--env", "production")
    (report,) = kgraph.json("crawl", shop, "--env", "staging")
    assert report["source"].startswith("shop-")


def test_of_several_sources_the_options_must_choose_one(kgraph, shop):
    for name in ("till", "bank"):
        kgraph("crawl", shop, "--name", name, "--include", f"{name}/")
    assert kgraph.json("crawl", shop, "--include", "bank/")[0]["source"] == "bank"
    assert "several sources: bank, till" in kgraph("crawl", shop, exit_code=1).stderr


def test_a_folder_widens_the_source_that_was_made_for_one_of_its_files(kgraph, shop):
    write_files(shop, {"a.sql": "CREATE TABLE a (id int);"})
    kgraph("crawl", shop / "a.sql", "--name", "all")
    (report,) = kgraph.json("crawl", shop)
    assert (report["source"], report["parsed"]) == ("all", 2)


def test_unchanged_files_are_linked_again_by_new_rules(kgraph, shop, monkeypatch):
    kgraph("crawl", shop)
    runs, link_ledger = [], run.link_ledger
    monkeypatch.setattr(run, "link_ledger", lambda *given: runs.append(given) or link_ledger(*given))
    kgraph("crawl", shop)
    assert not runs
    monkeypatch.setattr(run, "LINK_VERSION", run.LINK_VERSION + 1)
    assert kgraph.json("crawl", shop)[0]["parsed"] == 0
    assert len(runs) == 1

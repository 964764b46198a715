"""Sources that one command writes together end as they would one by one."""

import os
import shutil
from contextlib import closing
from itertools import count

import pytest

from kgraph_platform.crawler import group
from kgraph_platform.crawler.packages import Packages
from kgraph_platform.crawler.runner import ledger_index
from kgraph_platform.crawler.runner.ledger import Ledger, ledger_path
from kgraph_platform.crawler.runner.service import pool
from kgraph_platform.crawler.sources import dead_letters
from kgraph_platform.settings import Settings
from tests.support.command import Kgraph
from tests.support.crawling import contents, write_files
from tests.support.git_hosts import service

pytestmark = pytest.mark.slow

DEPENDENCIES = {"web -> stock", "stock -> bank"}


@pytest.fixture
def folders(tmp_path):
    calls = {"web": {"STOCK_HOST": "stock"}, "stock": {"BANK_HOST": "bank"}, "bank": {}}
    return [
        write_files(tmp_path / name, service(name, **variables) | {"CODEOWNERS": "* @all"})
        for name, variables in calls.items()
    ]


def outcome(kgraph):
    return contents(kgraph.home / ".robos"), kgraph.export()


def spy(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(given) or original(*given))
    return calls


def test_neither_order_nor_grouping_matters(kgraph, folders, tmp_path, monkeypatch):
    for folder in reversed(folders):
        kgraph("crawl", folder)
    assert kgraph.deps() == DEPENDENCIES
    monkeypatch.setattr(group, "_GROUP_SOURCES", 2)
    together = Kgraph(tmp_path / "together")
    together("crawl", *folders, folders[-1])
    assert outcome(together) == outcome(kgraph)


def test_the_parsers_start_once_and_the_packages_are_written_once(kgraph, folders, monkeypatch):
    monkeypatch.setattr(pool, "can_fork", lambda: False)
    starts, writes = spy(monkeypatch, pool, "_spawn"), spy(monkeypatch, Packages, "write")
    assert len(kgraph.json("crawl", *reversed(folders))) == 3
    kgraph("crawl", *folders)
    assert (len(starts), len(writes)) == (1, 1)


def test_a_refused_source_costs_only_itself(kgraph, folders):
    web, stock, bank = folders
    kgraph("crawl", bank)
    for path in bank.iterdir():
        path.unlink()
    assert "would retract" in kgraph("crawl", stock, bank, web, exit_code=1).stderr
    assert kgraph.deps() == DEPENDENCIES
    assert "| bank |" in (kgraph.home / ".robos/docs/applications.md").read_text()


def test_a_host_that_an_earlier_source_has_dropped_is_not_known(kgraph, folders):
    web, stock, bank = folders
    kgraph("crawl", bank)
    write_files(bank, service("vault"))
    kgraph("crawl", web, bank, stock, "--force")
    assert kgraph.deps() == {"web -> stock"}


def test_a_kill_before_the_second_link_is_made_up_for(kgraph, folders, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr("kgraph_platform.crawler.batch.Batch.link_again", lambda batch: None)
        kgraph("crawl", *folders)
    kgraph("crawl", folders[0])
    assert kgraph.deps() == {"web -> stock"}


def test_after_a_kill_at_any_write_the_graph_has_nothing_that_the_packages_lack(
    kgraph, folders, tmp_path, registry, monkeypatch
):
    kgraph("crawl", *folders[1:])
    killed = Kgraph(tmp_path / "killed")
    for survived in count():
        writes = iter([False] * survived + [True])

        def fsync(descriptor, writes=writes):
            if next(writes):
                raise KeyboardInterrupt

        with monkeypatch.context() as patched:
            patched.setattr(os, "fsync", fsync)
            try:
                killed("crawl", *folders[1:])
                break
            except AssertionError:
                pass
        packages = Packages(killed.home / ".robos", registry, killed.home)
        packaged = {element.id for element in packages.elements_of_sources(packages.sources.keys())}
        assert not (killed.home / "graph.db").exists() or {each["id"] for each in killed.export()} <= packaged
    assert survived >= 4
    assert outcome(killed) == outcome(kgraph)


def test_a_new_source_opens_no_other_ledger_and_a_moved_one_is_found(kgraph, folders, tmp_path, monkeypatch):
    web, stock, bank = folders
    kgraph("crawl", web, "--name", "web")
    kgraph("crawl", stock)
    opened = spy(monkeypatch, ledger_index, "_read")
    kgraph("crawl", bank)
    # Only the ledger that was written since the last look is read.
    assert len(opened) == 1
    moved = shutil.move(web, tmp_path / "moved")
    kgraph("crawl", moved, "--name", "web")
    assert kgraph.json("crawl", moved)[0]["source"] == "web"


def test_listing_dead_letters_opens_only_the_ledgers_that_have_some(kgraph, folders, monkeypatch):
    faulty = write_files(folders[0], {"more/compose.yaml": "services: ["}) / "more/compose.yaml"
    kgraph("crawl", *folders)
    settings = Settings(kgraph.home)
    assert [letter.key for letter in dead_letters(settings)] == ["more/compose.yaml"]
    opened = spy(monkeypatch, Ledger, "__init__")
    assert len(dead_letters(settings)) == len(opened) == 1
    faulty.unlink()
    kgraph("crawl", folders[0])
    assert dead_letters(settings) == []


def test_a_path_that_is_not_text_costs_only_itself(kgraph, folders, tmp_path):
    faulty = tmp_path / os.fsdecode(b"caf\xe9")
    # Earlier releases failed on it only after they had made its ledger.
    with closing(Ledger(ledger_path(kgraph.home, "earlier"))) as ledger:
        ledger.set_note("source", {"name": "earlier", "path": str(faulty)})
        ledger.save()
    assert "is not UTF-8" in kgraph("crawl", folders[0], faulty, *folders[1:], exit_code=1).stderr
    assert kgraph.deps() == DEPENDENCIES

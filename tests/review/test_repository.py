"""Revisions, and which files of each are read."""

import os
import shutil
from collections import Counter

import pytest

from kgraph_platform.crawler.runner.service.client import ParserClient
from tests.support.command import Kgraph
from tests.support.git import GitRepository, arrows, compose, contents_of

pytestmark = pytest.mark.slow

BEFORE, AFTER = compose(web=[], cart=[]), compose(web=["cart"], cart=[])


def test_three_dots_leave_out_what_the_base_did_since(kgraph, git):
    git.commit({"compose.yaml": BEFORE})
    git("branch", "feature")
    git.commit({"mail/compose.yaml": compose(mail=["smtp"], smtp=[])})
    git("switch", "feature")
    git.commit({"compose.yaml": AFTER})

    parted, direct = kgraph.json("diff", "main...HEAD"), kgraph.json("diff", "main")

    assert (arrows(parted["added"]), parted["removed"], parted["notes"]) == (["web -> cart"], [], [])
    assert arrows(direct["removed"]) == ["mail -> smtp"]
    assert "Compare main... to leave them out." in direct["notes"][0]


def test_a_first_commit_is_compared_with_the_empty_tree(kgraph, git):
    git.commit({"compose.yaml": AFTER})

    review = kgraph.json("diff", git("hash-object", "-t", "tree", os.devnull), "HEAD")

    assert (arrows(review["added"]), review["notes"]) == (["web -> cart"], [])


def test_bad_revisions_get_a_clear_error(kgraph, git, tmp_path, monkeypatch):
    def error(*arguments):
        return kgraph("diff", "--", *arguments, exit_code=1).stderr

    assert "has no commit 'HEAD'" in error("HEAD")
    git.commit({"compose.yaml": BEFORE})
    git("branch", "feature")
    git.commit({"compose.yaml": AFTER})
    for revision in ("nope", "--output=written", "--all", "^HEAD", "HEAD:compose.yaml", ""):
        assert f"has no commit '{revision}'" in error("HEAD", revision)
    assert not (git.root / "written").exists()
    assert "is a range already" in error("main...HEAD", "HEAD")

    git("clone", "--depth=1", "--no-single-branch", git.root.as_uri(), tmp_path / "shallow")
    monkeypatch.chdir(tmp_path / "shallow")
    assert "This clone is shallow" in error("HEAD~1")
    assert "no commit in common. This clone is shallow" in error("origin/feature...HEAD")
    assert "Did you mean origin/feature?" in error("feature")
    monkeypatch.chdir(tmp_path)
    assert "in the working tree of a git repository" in error("HEAD")


def test_nothing_is_written_and_nothing_of_the_repository_is_run(git, tmp_path):
    git.commit({"compose.yaml": BEFORE, ".gitattributes": "*.yaml export-ignore filter=own\n"})
    for setting in ("filter.own.clean", "filter.own.smudge", "core.fsmonitor"):
        git("config", setting, f"touch {tmp_path}/ran")
    git.write({"compose.yaml": AFTER})
    os.utime(git.root / ".gitattributes")
    before = contents_of(tmp_path)

    review = Kgraph(git.root / ".kgraph").json("diff", "HEAD")

    assert (arrows(review["added"]), review["services"]) == (["web -> cart"], [])
    assert contents_of(tmp_path) == before


def test_an_unchanged_file_is_parsed_once(kgraph, git, monkeypatch):
    git.commit({"compose.yaml": BEFORE, "a.proto": "service A {}", "b.proto": "service B {}"})
    git.write({"compose.yaml": AFTER, "b.proto": "service B {}"})
    parsed, parse_many = Counter(), ParserClient.parse_many

    def counting(client, documents):
        parsed.update(document.key for document in documents if not document.tickets)
        return parse_many(client, documents)

    monkeypatch.setattr(ParserClient, "parse_many", counting)
    kgraph("diff", "HEAD")

    assert parsed == {"compose.yaml": 2, "a.proto": 1, "b.proto": 1}


def test_untracked_files_count_and_ignored_ones_only_if_tracked(kgraph, git, tmp_path, monkeypatch):
    git.commit({"kept/compose.yaml": AFTER})
    git.commit({".gitignore": "kept/\nprivate/\n"})
    # A linked working tree keeps its index elsewhere.
    git("worktree", "add", "--detach", tmp_path / "linked")
    git.root = tmp_path / "linked"
    git.write({"new/compose.yaml": compose(fresh=[]), "private/compose.yaml": compose(hidden=[])})
    monkeypatch.chdir(git.root / "new")

    review = kgraph.json("diff", "HEAD")

    assert [(service["name"], service["file"]) for service in review["services"]] == [
        ("fresh", "new/compose.yaml")
    ]


def test_the_settings_at_the_root_hold_in_a_subfolder(kgraph, git, monkeypatch):
    settings = """
        [[crawl.sources]]
        path = "deploy"
        exclude = ["old/"]
        [[crawl.sources]]
        path = "gone"
        [[identity.aliases]]
        name = "pay.example.net"
        to = "pay"
        reason = "Our gateway."
    """
    web = {"image": "acme/web", "environment": {"PAY_URL": "https://pay.example.net"}}
    git.commit(
        {
            "kgraph.toml": settings,
            "deploy/compose.yaml": compose(web=[], pay=[]),
            "gone/compose.yaml": compose(mail=[]),
        }
    )
    git.write({"deploy/compose.yaml": compose(web=web, pay=[]), "deploy/old/compose.yaml": compose(relic=[])})
    shutil.rmtree(git.root / "gone")
    monkeypatch.chdir(git.root / "deploy")

    review = kgraph.json("diff", "HEAD")

    assert [(row["from"], row["to"], row["file"]) for row in review["added"]] == [
        ("web", "pay", "deploy/compose.yaml")
    ]
    assert [(service["change"], service["name"]) for service in review["services"]] == [("removed", "mail")]


def test_links_are_followed_within_the_repository_only(kgraph, tmp_path, monkeypatch):
    git = GitRepository(tmp_path / "shop", "--object-format=sha256")
    monkeypatch.chdir(git.root)
    (tmp_path / "outside.txt").write_text(compose(outsider=[]))
    git.write({"store/real.txt": BEFORE})
    links = {
        "alias": "store",
        "compose.yaml": "alias/real.txt",
        "compose.prod.yaml": "../outside.txt",
        "loop.yaml": "loop.yaml",
    }
    for name, target in links.items():
        (git.root / name).symlink_to(target)
    git.commit()
    git.write({"store/real.txt": AFTER})

    review = kgraph.json("diff", "HEAD")

    assert (arrows(review["added"]), review["services"], review["unread"]) == (["web -> cart"], [], [])


def test_a_submodule_is_not_read_and_a_new_commit_of_it_is_no_all_clear(kgraph, git):
    inner = GitRepository(git.root / "inner")
    inner.commit({"compose.yaml": BEFORE})
    git.commit()
    kgraph("diff", "HEAD", "--check")
    inner.commit({"compose.yaml": AFTER})
    git.commit()

    review = kgraph.json("diff", "HEAD~1", "--check", exit_code=3)

    assert (review["added"], [unread["file"] for unread in review["unread"]]) == ([], ["inner/"])


def test_what_a_partial_or_sparse_clone_lacks_is_not_fetched_or_taken_for_removed(
    kgraph, git, tmp_path, monkeypatch
):
    git.commit({"deploy/compose.yaml": BEFORE})
    git.commit({"deploy/compose.yaml": AFTER})
    git("config", "uploadpack.allowFilter", "true")
    git("clone", "--filter=blob:none", git.root.as_uri(), tmp_path / "partial")
    monkeypatch.chdir(tmp_path / "partial")
    before = contents_of(tmp_path / "partial")

    review = kgraph.json("diff", "HEAD~1", "HEAD", "--check", exit_code=3)

    assert (review["added"], [unread["side"] for unread in review["unread"]]) == ([], ["base"])
    assert contents_of(tmp_path / "partial") == before
    monkeypatch.chdir(git.root)
    git("sparse-checkout", "set", "other")
    assert "sparse checkout" in kgraph("diff", "HEAD", exit_code=1).stderr

import os
import random
import subprocess

import pytest

from kgraph_platform.crawler.connectors import Item
from kgraph_platform.crawler.connectors.workspace import Workspace
from kgraph_platform.crawler.settings import CrawlSource
from kgraph_platform.errors import KgraphError
from kgraph_platform.programs import git_variables
from kgraph_platform.settings import Settings
from tests.support.crawling import write_files
from tests.support.needs import need_program


def workspace(root, **source):
    return Workspace(CrawlSource(path=root, **source), Settings(root / ".kgraph"))


def fates(root, **source):
    return {
        each.key: "read" if isinstance(each, Item) else each.reason
        for each in workspace(root, **source).items()
    }


def test_the_nearest_gitignore_decides(tmp_path):
    files = dict.fromkeys(["a.sql", "build/b", "db/c.sql", "db/d.sql", "db/top", "top", ".kgraph/e"], "")
    write_files(tmp_path, {".gitignore": "*.sql\nbuild/\n/top\nfaulty\\", "db/.gitignore": "!c.sql", **files})
    found = fates(tmp_path)
    assert {key for key, fate in found.items() if fate == "read"} == {
        ".gitignore",
        "db/.gitignore",
        "db/c.sql",
        "db/top",
    }
    assert found["build/"] == found["db/d.sql"] == "ignored by .gitignore"


@pytest.mark.parametrize("where", [".gitignore", "shop/.gitignore"])
def test_a_folder_that_is_brought_back_leaves_its_private_files_ignored(tmp_path, where):
    files = {".gitignore": ".env\nconfig/\n", "shop/config/.env": "", "shop/config/a.sql": ""}
    write_files(tmp_path, files | {where: files.get(where, "") + "!config/\n"})
    found = fates(tmp_path)
    assert (found["shop/config/a.sql"], found["shop/config/.env"]) == ("read", "ignored by .gitignore")


def test_random_gitignores_leave_out_what_git_leaves_out(tmp_path):
    git = [need_program("git", "git"), "-C", tmp_path]
    subprocess.run([*git, "init", "--quiet"], check=True)
    folders = ["", "a/", "b/", "a/b/", "a/a/", "b/é/", "a/b/a/"]
    write_files(tmp_path, {folder + name: "" for folder in folders for name in ("x.sql", ".env", "c d")})
    parts = ["a", "b", "*", "**", "*.sql", "x.*", "[ab]", ".env", "é", "c d"]
    dice = random.Random(1)

    def line():
        path = "/".join(dice.choices(parts, k=dice.choice([1, 1, 2, 3])))
        return dice.choice(["", "", "!", "/", "!/"]) + path + dice.choice(["", "", "/", " ", "/ "])

    for _ in range(200):
        texts = {f"{folder}.gitignore": "\n".join(line() for _ in range(4)) for folder in ("", "a/")}
        write_files(tmp_path, texts)
        listing = [*git, "ls-files", "-z", "--others", "--exclude-per-directory=.gitignore"]
        listed = set(subprocess.check_output(listing, encoding="utf-8").split("\0")[:-1])
        assert {key for key, fate in fates(tmp_path).items() if fate == "read"} == listed, texts


@pytest.mark.parametrize(
    "line", ["[z-a]", "*" * 80 + " Logs", "*?" * 20 + "!"], ids=["backwards range", "banner", "wildcards"]
)
def test_an_odd_line_of_gitignore_leaves_the_others_in_force(tmp_path, line):
    name = "a" * 60
    write_files(tmp_path, {".gitignore": f"{line}\n*.log", name: "", "b.log": ""})
    assert fates(tmp_path) == {".gitignore": "read", name: "read", "b.log": "ignored by .gitignore"}


def test_the_last_line_decides_in_a_very_long_gitignore(tmp_path):
    generated = [f"*{number}*.built-{number}" for number in range(2_000)]
    files = dict.fromkeys(["a.sql", "b.sql", "7.built-7", "1999.built-1999"], "")
    write_files(tmp_path, {".gitignore": "\n".join(["*.sql", *generated, "!b.sql"]), **files})
    assert {key for key, fate in fates(tmp_path).items() if fate == "read"} == {".gitignore", "b.sql"}


def test_a_faulty_pattern_to_exclude_is_named(tmp_path):
    with pytest.raises(KgraphError, match="bad character range z-a"):
        workspace(tmp_path, exclude=["[z-a]"])


def test_include_and_exclude(tmp_path):
    write_files(tmp_path, dict.fromkeys(["a.sql", "deploy/b.yaml", "deploy/test/c.yaml"], ""))
    assert fates(tmp_path, include=["./deploy"], exclude=["test"]) == {
        "a.sql": "not included",
        "deploy/b.yaml": "read",
        "deploy/test/": "excluded",
    }


def test_links_lead_neither_out_nor_round(tmp_path):
    root = write_files(tmp_path, {"repo/a.sql": "", "repo-private/b.sql": ""}) / "repo"
    for name, target in {
        "in": "a.sql",
        "out": "../repo-private/b.sql",
        "up": "..",
        "here": ".",
        "loop": "loop",
    }.items():
        (root / name).symlink_to(target)
    os.mkfifo(root / "pipe.sql")
    found = fates(root)
    assert {key for key, fate in found.items() if fate == "read"} == {"a.sql", "in"}
    assert found["out"] == found["up"] == "a link out of the root"
    assert found["loop"].startswith("a broken link")


def test_the_remote_is_named_without_its_password(tmp_path):
    write_files(
        tmp_path,
        {".git/config": '[remote "origin"]\n\turl = https://me:hunter2@git.example.org/shop/api.git\n'},
    )
    assert workspace(tmp_path).repository() == "git.example.org/shop/api"


@pytest.mark.parametrize("version", ["2", "3", "4"])
def test_a_tracked_file_is_never_ignored(tmp_path, version):
    need_program("git", "git")
    tracked = [f"conf/{'a' * 200}.conf", "conf/site.conf", "data/deep/défaut.sql"]
    private = [".env", "conf/own.conf", "data/deep/.env", "data/other/a.sql"]
    ignores = {".gitignore": ".env\n*.conf\ndata/\n", "data/deep/.gitignore": "!.env"}
    write_files(tmp_path, dict.fromkeys([*tracked, *private], "") | ignores)
    for command in (
        ["init", "-q"],
        ["add", "-f", *tracked],
        ["update-index", "--skip-worktree" if version == "3" else "--no-skip-worktree", tracked[1]],
        ["update-index", "--index-version", version],
    ):
        subprocess.run(["git", *command], cwd=tmp_path, env=git_variables(), check=True)
    assert {key for key, fate in fates(tmp_path).items() if fate == "read"} == {".gitignore", *tracked}

    index = tmp_path / ".git/index"
    index.write_bytes(index.read_bytes()[:100])
    assert {key for key, fate in fates(tmp_path).items() if fate == "read"} == {".gitignore"}

"""Whatever the manual names exists, and the manual names whatever a user can type."""

import re
import tomllib
from functools import cache
from urllib.parse import unquote, urlsplit

import click
import pytest

from kgraph_platform.cli.main import main
from tests.support.manual import PAGES, ROOT, sections
from tests.support.needs import need_module

each_page = pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)
MANUAL = "\n".join(page.text for page in PAGES.values())


@pytest.fixture(autouse=True)
def _every_table():
    need_module("confluent_kafka", "streaming")


def settings():
    return {(table, key) for table, model in sections().items() for key in model.model_fields}


@cache
def other_variables():
    """Those that are read by their whole name, not through a table."""
    folders = ("kgraph_platform/**/*.py", "tests/support/*.py", "deploy/**/*.yaml", "deploy/**/*.sh")
    files = (file for pattern in folders for file in ROOT.glob(pattern))
    return {name for file in files for name in re.findall(r"KGRAPH_\w+", file.read_text(encoding="utf-8"))}


def commands(group=main, path=()):
    for name, command in group.commands.items():
        yield (*path, name), command
        if isinstance(command, click.Group):
            yield from commands(command, (*path, name))


def flags(command):
    return {"--help"} | {flag for each in command.params for flag in each.opts + each.secondary_opts}


@each_page
def test_links_and_anchors_resolve(page):
    for link in (each for each in map(urlsplit, page.links) if not each.scheme):
        target = (page.path.parent / unquote(link.path)).resolve() if link.path else page.path
        assert target.exists(), link.geturl()
        assert not link.fragment or link.fragment in PAGES[target.name].anchors, link.geturl()


def test_the_readme_leads_to_every_page():
    linked = {link.removeprefix("docs/") for link in PAGES["README.md"].links}
    assert PAGES.keys() - linked == {"README.md"}


@each_page
def test_commands_in_the_text_exist_with_their_flags(page):
    for mention in (each for each in page.code if each.startswith("kgraph ")):
        command = main
        for word in re.findall(r"(?<![^\s\[])-*[a-z][\w-]*(?![^\s\]])", mention)[1:]:
            if word.startswith("-"):
                assert word in flags(command), mention
            elif isinstance(command, click.Group):
                assert word in command.commands, mention
                command = command.commands[word]


@each_page
def test_variables_exist(page):
    variables = {f"KGRAPH_{table}_{key}".upper() for table, key in settings()} | other_variables()
    named = "\n".join([page.script, *page.code, *page.blocks("yaml")])
    assert set(re.findall(r"\bKGRAPH_(?!SECRET_)\w*[A-Z]\b", named)) <= variables | {"KGRAPH_REGISTRY"}


@each_page
def test_settings_exist(page):
    dotted = (re.match(r"([a-z]+)\.([a-z_]+)(?: =|$)", each) for each in page.code)
    named = {each.groups() for each in dotted if each and each[1] in sections() and each[2] != "yaml"}
    # Attributes, two topics and a value of the chart have such names too.
    others = {*PAGES["model.md"].code, "crawl.tuples", "crawl.outcomes", "receiver.enabled"}
    assert {".".join(each) for each in named - settings()} <= others


@each_page
def test_make_targets_and_extras_exist(page):
    typed = "\n".join([page.script, *page.code])
    targets = re.findall(r"^(\w+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    assert set(re.findall(r"^make (\w+)", typed, re.MULTILINE)) <= set(targets)
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    asked = re.findall(r"(?:'\.|\bkgraph)\[([\w,-]+)\]", typed)
    assert {name for each in asked for name in each.split(",")} <= extras.keys()


def test_every_command_is_in_the_manual():
    unnamed = [" ".join(path) for path, _ in commands() if not re.search(rf"{'.*'.join(path)}\b", MANUAL)]
    assert unnamed == []


def test_the_table_of_formats_has_the_current_versions():
    from tests.compatibility.making import kinds

    titles = {
        "store": "Graph store (SQLite)",
        "state": "Lifecycle state",
        "arango": "Graph store (ArangoDB)",
        "registry": "Resolved registry",
        "frame": "State frame",
        "event": "Event",
        "records": "[Declarations",
        "packages": "Packages",
        "ledger": "Crawl ledger",
        "backup": "Backup",
    }
    for name, version in (pair for kind in kinds() for pair in kind.versions.items()):
        row = rf"^\| {re.escape(titles[name])}[^|]*\| {version} \|"
        assert re.search(row, PAGES["guarantees.md"].text, re.MULTILINE), f"{titles[name]} is at {version}."

"""The cache spares the parsing of other sources' nodes, and never changes what is written."""

import json

import pytest
import yaml

from kgraph_platform.crawler.packages import INDEX, NODES, Packages
from kgraph_platform.crawler.packages.cache import cache_path
from kgraph_platform.crawler.packages.emitters import emit
from kgraph_platform.errors import KgraphError
from kgraph_platform.model.elements import Node
from tests.support.crawling import contents

FILES = {
    "compose.yaml": "services: {web: {image: a, environment: ['DB=db:5432']}, 'd\u202eé': {image: b}}",
    "schema.sql": "CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (a_id int REFERENCES a);",
    "CODEOWNERS": "* @all",
}
TEAMS = "kgraphs/organization/package.jsonld"


def team(name):
    return {f"team:{name}": Node(f"team:{name}", "team", {"team.name": name})}


@pytest.fixture
def folders(tmp_path):
    return tmp_path / "cached", tmp_path / "plain"


@pytest.fixture
def replace(folders, tmp_path, registry, declared):
    def in_both(name, elements):
        for folder, home in zip(folders, (tmp_path, None), strict=True):
            packages = Packages(folder, registry, home)
            packages.replace(name, elements, {"location": name} if elements else None)
            emit(packages)
        assert contents(folders[0]) == contents(folders[1])

    in_both("shop", declared(FILES).elements)
    return in_both


def test_sources_come_share_nodes_and_go(replace, folders, declared):
    first = contents(folders[0])
    replace("a", team("%40all") | team("other"))
    replace("z", declared({"schema.sql": "CREATE TABLE a (id text);"}).elements)
    assert contents(folders[0]) != first
    replace("a", {})
    replace("z", {})
    assert contents(folders[0]) == first


def test_the_files_are_plain_indented_json_and_yaml(replace, folders):
    replace("a", team("other"))
    for path in folders[0].rglob("*.jsonld"):
        plain = json.dumps(json.loads(text := path.read_text()), indent=2, sort_keys=True, ensure_ascii=False)
        assert text == plain.replace("\u202e", "\\u202e") + "\n"
    index = (folders[0] / INDEX).read_text()
    assert index == yaml.safe_dump(yaml.safe_load(index), sort_keys=False)


def test_only_the_sources_own_nodes_are_parsed(replace, folders, tmp_path, registry):
    packages = Packages(folders[0], registry, tmp_path)
    packages.replace("a", team("other"), {"location": "a"})
    emit(packages)
    assert [node.outline.element_id for node in packages.nodes() if node._parsed] == ["team:other"]


def test_an_edit_of_the_same_length_is_seen(replace, folders):
    for folder in folders:
        (folder / TEAMS).write_text((folder / TEAMS).read_text().replace('title": "@all', 'title": "@own'))
    replace("a", team("other"))
    assert "| @own |" in (folders[0] / "docs/organization.md").read_text()


@pytest.mark.parametrize("added", ["note: plain", "since: 2020-01-02", "a: &x [1]\nb: *x", "tags: !!set {a}"])
def test_what_people_add_to_the_index_is_kept(replace, folders, added):
    for folder in folders:
        (folder / INDEX).write_text(f"{(folder / INDEX).read_text()}{added}\n")
    for name in "ab":
        replace(name, team(name))
    index = yaml.safe_load((folders[0] / INDEX).read_text())
    assert all(index[key] == value for key, value in yaml.safe_load(added).items())


def test_a_damaged_package_is_refused_though_it_is_cached(replace, folders, tmp_path, registry):
    (folders[0] / TEAMS).write_text(json.dumps({NODES: [1]}))
    with pytest.raises(KgraphError, match="cannot be read"):
        Packages(folders[0], registry, tmp_path)


@pytest.mark.parametrize("kept", [0, 5, 500])
def test_a_damaged_cache_is_made_again(replace, folders, tmp_path, kept):
    path = cache_path(tmp_path, folders[0])
    path.write_bytes(path.read_bytes()[:kept])
    replace("a", team("other"))
    assert path.stat().st_size > 500

import re

import pytest

from kgraph_platform.crawler.packages import Packages
from kgraph_platform.crawler.packages.emitters import emit


@pytest.fixture
def pages(declared, registry, tmp_path):
    def write(files):
        packages = Packages(tmp_path, registry)
        packages.replace("repo", declared(files).elements, {"location": "shop"})
        emit(packages)
        written = {path.stem: path.read_text() for path in tmp_path.glob("docs/*.md")}
        assert written.keys() == packages.documents.keys()
        return written

    return write


def test_each_package_has_a_page_with_its_dependencies_and_tables(pages):
    written = pages(
        {
            "compose.yaml": "services: {web: {image: a, environment: ['DB=db:5432']}, db: {image: b}}",
            "schema.sql": "CREATE TABLE a (id int PRIMARY KEY);"
            "CREATE TABLE b (a_id numeric(4, 0) REFERENCES a);",
        }
    )
    assert 'flowchart LR\n  n0["web"]\n  n1["db"]\n  n0 -->|connects to| n1\n' in written["applications"]
    assert "| web | shop, a | repo: compose.yaml:1 |" in written["applications"]
    assert 't0["a"] {\n    int id PK\n  }' in written["core-platform"]
    assert "t1 }o--|| t0 : references" in written["core-platform"]


def test_names_stay_text(pages):
    page = pages({"a.sql": 'CREATE TABLE "<b>|```x""]" ("}%%{init" int, pk int);'})["core-platform"]
    assert 't0["#60;b#62;#124;#96;#96;#96;x#34;#93;"] {\n    int init\n    int _pk\n  }' in page
    assert r'| \<b\>\|\`\`\`x"\] |' in page


@pytest.mark.slow
def test_a_large_schema_is_split_into_diagrams_that_mermaid_accepts(pages):
    tables = "".join(f"CREATE TABLE t{number} (a int REFERENCES t0);" for number in range(160))
    diagrams = re.findall(r"(?s)```mermaid(.*?)```", pages({"a.sql": tables})["core-platform"])
    assert len(diagrams) > 1
    assert sum(each.count("int a") for each in diagrams) == 160

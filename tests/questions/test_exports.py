import json
import re
import subprocess
from itertools import pairwise
from xml.etree import ElementTree

import pyoxigraph
import pytest
import yaml

from tests.support.crawling import write_files
from tests.support.needs import need_program
from tests.support.spans import Span, call, ingest

FORMATS = ["jsonl", "jsonld", "mermaid", "dot", "backstage"]
HOSTILE = ['a"]; x --> y', "<img src=x> &amp; \\N", "注文 サービス", "`*b*` #35; %%"]


@pytest.fixture
def estate(kgraph):
    chain = ["web", *HOSTILE]
    calls = [span for pair in pairwise(chain) for span in call(*pair)]
    ingest(kgraph, *calls, Span("web", "client", {"db.system": "redis", "server.address": "cache"}))
    return kgraph


def test_mermaid_labels_hold_only_plain_text_and_character_codes(estate):
    lines = estate("export", "--format", "mermaid").stdout.splitlines()
    labels = [
        match[1]
        for line in lines
        if (match := re.fullmatch(r'  n\d+\[\(?"((?:[\w ./-]|#\d+;)*)"\)?\]', line))
    ]

    assert {re.sub(r"#(\d+);", lambda code: chr(int(code[1])), each) for each in labels} == {
        "web",
        "cache",
        *HOSTILE,
    }
    assert sum(bool(re.fullmatch(r"  n\d+ --> n\d+", line)) for line in lines) == 5 == len(lines) - 8


@pytest.mark.slow
def test_graphviz_draws_each_name_as_it_is(estate):
    source = estate("export", "--format", "dot").stdout
    drawn = subprocess.run(
        [need_program("dot", "graphviz"), "-Tsvg"], input=source, capture_output=True, text=True, check=True
    )
    texts = ElementTree.fromstring(drawn.stdout).iter("{http://www.w3.org/2000/svg}text")
    assert {each.text for each in texts} == {"web", "cache", *HOSTILE}


def test_backstage_entities_have_valid_names_and_refer_to_each_other(estate):
    entities = list(yaml.safe_load_all(estate("export", "--format", "backstage").stdout))
    references = {f"{each['kind'].lower()}:{each['metadata']['name']}" for each in entities}
    dependencies = [target for each in entities for target in each["spec"].get("dependsOn", [])]

    assert {each["metadata"]["title"] for each in entities} == {"web", "cache", *HOSTILE}
    assert all(re.fullmatch(r"\w+:[A-Za-z0-9]+([-_.][A-Za-z0-9]+)*", each) for each in references)
    assert (len(references), len(dependencies)) == (6, 5)
    assert {"resource:cache"} < set(dependencies) < references


STEERING = "\x1b\x7f\x9b\u061c\u200f\u2028\u202e\u2066"


@pytest.mark.parametrize("options", [*(["--format", name] for name in FORMATS), ["--json"]], ids=str)
def test_no_export_holds_a_control_or_direction_character(kgraph, options):
    ingest(kgraph, *call("web", f"pay{STEERING}roll"))
    text = kgraph("export", *options).stdout
    assert "roll" in text
    assert not set(text) & set(STEERING)
    if "mermaid" in options:
        assert not {chr(int(code)) for code in re.findall(r"#(\d+);", text)} & set(STEERING)
    if "backstage" in options:
        assert all(entity["metadata"]["title"].isprintable() for entity in yaml.safe_load_all(text))
    if "jsonl" in options:
        assert f"pay{STEERING}roll" in {each["attributes"].get("service.name") for each in kgraph.export()}


def crawl_catalog(kgraph, folder, *entities):
    documents = [
        {"apiVersion": "backstage.io/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec}
        for kind, name, spec in entities
    ]
    kgraph("crawl", write_files(folder, {"catalog-info.yaml": yaml.safe_dump_all(documents)}))


@pytest.mark.slow
def test_the_living_docs_hold_no_control_or_direction_character(kgraph, tmp_path):
    crawl_catalog(kgraph, tmp_path / "repo", ("Component", f"pay{STEERING}roll", {"dependsOn": ["web"]}))
    text = "".join(page.read_text() for page in kgraph.home.rglob("*.md"))
    assert text.count("roll") >= 2
    assert not (set(text) | {chr(int(code)) for code in re.findall(r"#(\d+);", text)}) & set(STEERING)


@pytest.mark.slow
def test_backstage_keeps_the_kind_type_and_lifecycle_that_a_catalog_states(kgraph, tmp_path):
    crawl_catalog(
        kgraph,
        tmp_path / "repo",
        ("Component", "shop", {"dependsOn": ["site", "resource:files", "resource:ledger"]}),
        ("Component", "site", {"type": "website", "lifecycle": "experimental"}),
        ("Resource", "files", {"type": "s3-bucket", "lifecycle": "deprecated"}),
        ("Resource", "ledger", {"type": "rds-instance"}),
    )
    ingest(
        kgraph, *call("shop", "site"), Span("shop", "client", {"db.system": "x", "server.address": "ledger"})
    )
    entities = yaml.safe_load_all(kgraph("export", "--format", "backstage").stdout)
    assert {
        each["metadata"]["name"]: (each["kind"], each["spec"]["type"], each["spec"].get("lifecycle"))
        for each in entities
    } == {
        "shop": ("Component", "service", "production"),
        "site": ("Component", "website", "experimental"),
        "files": ("Resource", "s3-bucket", "deprecated"),
        "ledger": ("Resource", "rds-instance", None),
    }


def test_jsonld_loses_no_element_in_an_rdf_parser(estate):
    triples = list(
        pyoxigraph.parse(estate("export", "--format", "jsonld").stdout, pyoxigraph.RdfFormat.JSON_LD)
    )

    def objects(predicate):
        return [each.object.value for each in triples if each.predicate.value.endswith(predicate)]

    assert len(objects("#type")) == len(estate.export())
    assert (set(objects("model:service.name")), len(objects("model:calls"))) == ({"web", *HOSTILE}, 4)


def test_an_export_around_one_name_goes_as_deep_as_asked(estate):
    def names(*options):
        return {node["name"] for node in estate.json("export", "web", *options)["nodes"]}

    assert names() == {"web", "cache", HOSTILE[0]}
    assert names("--depth", "2") == names() | {HOSTILE[1]}
    elements = [json.loads(line) for line in estate("export", HOSTILE[-1]).stdout.splitlines()]
    assert [each["type"] for each in elements] == ["calls", "service", "service"]

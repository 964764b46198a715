import json

import pytest

from kgraph_platform.crawler.packages import NODES, Packages
from kgraph_platform.crawler.packages.emitters import emit
from kgraph_platform.crawler.packages.gate import admit, violations
from kgraph_platform.crawler.packages.linked_data import json_node
from kgraph_platform.errors import FormatTooNewError, KgraphError
from kgraph_platform.model.elements import Edge, Node
from kgraph_platform.registry.generate.linked_data import shacl_shapes
from tests.support.needs import need_module

COMPOSE = "services:\n  web: {image: web, environment: ['DB=db:5432']}\n  'dé \"b': {image: postgres}\n"
ENTRY = {"location": "/repo"}


@pytest.fixture
def elements(declared):
    return declared({"compose.yaml": COMPOSE, "CODEOWNERS": "* @all"}).elements


def replace(folder, registry, name, elements):
    packages = Packages(folder, registry)
    packages.replace(name, elements, ENTRY)
    emit(packages)
    return Packages(folder, registry)


def test_sources_that_share_nodes_come_back_apart(tmp_path, registry, elements, declared):
    other = declared({"CODEOWNERS": "\n* @all @more"}).elements
    replace(tmp_path, registry, "one", elements)
    packages = replace(tmp_path, registry, "two", other)
    assert (packages.elements("one"), packages.elements("two")) == (elements, other)
    assert set(packages.documents) == {"applications", "core-platform", "devops", "organization"}
    assert replace(tmp_path, registry, "one", {}).elements("two") == other


def test_annotations_outlive_a_crawl_and_even_their_node(tmp_path, registry, elements):
    replace(tmp_path, registry, "one", elements)
    path = tmp_path / "kgraphs/organization/package.jsonld"
    document = json.loads(path.read_text())
    document["@context"]["ex"] = "https://example.org/"
    document[NODES][0]["ex:pager"] = "555"
    document[NODES][0]["@type"].append("ex:OnCall")
    document[NODES].append({"@id": "urn:x:own", "dcterms:title": "By hand"})
    path.write_text(json.dumps(document))
    replace(tmp_path, registry, "one", {})
    assert replace(tmp_path, registry, "one", elements).documents["organization"] == document


@pytest.mark.parametrize(
    ("content", "error", "message"),
    [('{"kgraph:formatVersion": 2}', FormatTooNewError, "version 2"), ("{\n<<<<", KgraphError, "line 2")],
)
def test_a_package_that_cannot_be_read_is_refused(tmp_path, registry, content, error, message):
    (tmp_path / "kgraphs/services").mkdir(parents=True)
    (tmp_path / "kgraphs/services/package.jsonld").write_text(content)
    with pytest.raises(error, match=message):
        Packages(tmp_path, registry)


def test_the_gate_holds_a_faulty_node_back_alone(registry, elements):
    web = "compose.service:shop:web"
    faulty = [
        Node("address::x:y", "address", {"server.address": "x", "server.port": "y"}),
        Node("team:", "team", {}),
        Node("unheard:of", "unheard", {}),
        Edge.between(web, "connects_to", "address::x:y", {}),
    ]
    passed, held = admit(elements | {each.id: each for each in faulty}, registry)
    assert passed == elements
    assert held.keys() == {"address::x:y", "team:", "unheard:of"}
    assert held["address::x:y"] == "server.port breaks the constraint Datatype"


def test_the_gate_cannot_pass_what_it_did_not_see(registry):
    team = json_node("team:a", {"": {"attributes": {"team.name": "a"}}}, registry)
    with pytest.raises(KgraphError, match="empty graph"):
        violations([], registry)
    with pytest.raises(KgraphError, match="SHACL engine"):
        violations([team, team | {"@id": "urn:with space"}], registry)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_other_engines_read_the_same_graph_and_agree(tmp_path, registry, elements):
    need_module("pyshacl", "dev")
    import pyshacl
    import rdflib

    replace(tmp_path, registry, "one", elements)
    shapes = rdflib.Graph().parse(data=shacl_shapes(registry), format="turtle")
    for paths in (list(tmp_path.glob("kgraphs/*/package.jsonld")), [tmp_path / "knowledge-graph.jsonld"]):
        graph = rdflib.Graph()
        for path in paths:
            graph.parse(path, format="json-ld")
        nodes = set(graph.subjects(rdflib.RDF.type, rdflib.URIRef("urn:kgraph:Element")))
        links = [target for _, link, target in graph if link.startswith("urn:kgraph:link:")]
        assert len(nodes) + len(links) == len(elements)
        assert set(links) <= nodes
        assert pyshacl.validate(graph, shacl_graph=shapes)[0]
    graph.remove((None, rdflib.URIRef("urn:kgraph:attribute:team.name"), None))
    assert not pyshacl.validate(graph, shacl_graph=shapes)[0]

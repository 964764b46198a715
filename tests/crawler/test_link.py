"""The rules that tie claims to workloads, given workloads that the test declares itself."""

from pathlib import Path

import pytest

from kgraph_platform.crawler import link as linking
from kgraph_platform.crawler.claims import (
    BuiltHere,
    Claims,
    Context,
    Contract,
    Describes,
    Endpoint,
    Resource,
    Thing,
    Uses,
)
from kgraph_platform.crawler.formats.common.prose import digest
from kgraph_platform.crawler.settings import CrawlSource
from kgraph_platform.model.elements import Edge
from kgraph_platform.model.provenance import Place, provenance_of

FLASK = Thing("code.module", {"code.language": "python", "code.module.name": "flask"})
API = Thing("api.contract", {"api.scope": "shop", "api.name": "Till"})
PAGE = Thing("document", {"code.repository": "shop", "document.path": "README.md"})


@pytest.fixture
def linked(registry, monkeypatch):
    """Gives the purpose of each edge of one type, by the Compose project of the workload at its end."""

    def run(relationship, claims, workloads):
        projects = {}

        def declare(claims, context, declarations):
            for project, service, folder, purpose in workloads:
                place = Place(f"{project}/compose.yaml", 2)
                names = {"compose.project": project, "compose.service.name": "till", "workload.name": "till"}
                node = declarations.node("compose.service", names, place, purpose=purpose)
                declared = {"declared.service.origin": "shop", "declared.service.name": service}
                declarations.relate(node, "deploys", Thing("declared.service", declared), place, purpose)
                if folder:
                    built = declarations.folder(folder, place, purpose)
                    declarations.edge(node, "built_from", built, place, purpose=purpose)
                projects[node] = project

        monkeypatch.setattr(linking, "declare_workloads", declare)
        context = Context(CrawlSource(name="shop", path=Path("/shop")), registry)
        elements = linking.link(Claims(claims), context).elements
        assert elements == linking.link(Claims(claims), context).elements
        return {
            projects.get(edge.source_id) or projects.get(edge.target_id, "folder"): origin.purpose
            for edge in elements.values()
            if isinstance(edge, Edge) and edge.type == relationship
            for origin in provenance_of(edge.attributes)
        }

    return run


@pytest.mark.parametrize(
    ("workloads", "importers"),
    [
        ([("a", "till", ".", None), ("b", "till", ".", None)], {"a": None, "b": None}),
        ([("a", "till", ".", None), ("b", "mailer", ".", None)], {"folder": None}),
        ([("a", "till", ".", None), ("b", "mailer", "mailer", None)], {"folder": None}),
        ([("a", "till", ".", None), ("b", "probe", "checks", "test")], {"a": None}),
        ([("a", "till", ".", None), ("b", "till", ".", "test")], {"a": None, "b": "test"}),
        ([("a", "till", ".", "example")], {"a": "example"}),
    ],
)
def test_code_at_the_root_belongs_to_the_only_service(linked, workloads, importers):
    claims = [Uses(Place("src/app.py", 1), BuiltHere(), "imports", FLASK)]
    assert linked("imports", claims, workloads) == importers


def test_routes_and_contracts_carry_the_purpose_of_their_workload(linked):
    place = Place("till/api.yaml", 1)
    claims = [Resource(place, API), Contract(place, API), Endpoint(place, "GET", "/")]
    workloads = [("a", "till", "till", None), ("b", "till", "till", "test")]
    for relationship in ("implements", "exposes"):
        assert linked(relationship, claims, workloads) == {"a": None, "b": "test"}


def test_a_contracts_title_names_one_service_in_all_its_variants(linked):
    claims = [Resource(Place("api.yaml"), API), Contract(Place("api.yaml"), API, ["Till"])]
    variants = [("a", "till", None, None), ("b", "till", None, None)]
    assert linked("implements", claims, variants) == {"a": None, "b": None}
    assert linked("implements", claims, [*variants, ("c", "other", None, None)]) == {}


def test_a_page_names_every_variant_of_a_service_but_only_the_nearest_namesake(linked):
    claims = [Describes(Place("a/README.md"), PAGE, {digest("till"): 3})]
    variants = [("a", "till", None, None), ("b", "till", None, "test")]
    assert linked("mentions", claims, variants) == {"a": None, "b": "test"}
    assert linked("mentions", claims, [variants[0], ("b", "other", None, None)]) == {"a": None}

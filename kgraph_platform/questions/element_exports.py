"""The stored elements themselves, as JSON lines or JSON-LD."""

from collections.abc import Callable, Generator, Iterable, Iterator
from urllib.parse import quote

from kgraph_platform.model.elements import Edge, Element, canonical_json
from kgraph_platform.model.provenance import provenance_of, without_provenance
from kgraph_platform.model.text import printable_json
from kgraph_platform.questions.answers import Questions
from kgraph_platform.questions.teams import centres

_CONTEXT = {
    "@version": 1.1,
    "@vocab": "urn:kgraph:model:",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "evidence": {"@id": "urn:kgraph:evidence"},
}


def selected_elements(
    graph: Questions, name: str | None, depth: int, team: str | None
) -> Generator[Element, None, None]:
    """All, or the nodes within `depth` edges of `name` or a team's things, and the edges to them, by id."""
    if name is None and team is None:
        with graph.store.reading():
            # These formats hold what is stored, so they leave no variant out.
            yield from filter(graph.filter._replace(all_variants=True).shows, graph.snapshot().elements())
        return
    with graph.viewing() as view:
        frontier = {node_id for thing in centres(view, name, team) or () for node_id in thing.member_ids}
        found = dict[str, Element](view.snapshot.nodes_by_id(frontier))
        for _ in range(depth):
            links = view.out(frontier) + view.into(frontier)
            frontier = {node.id for _, node in links} - found.keys()
            found |= {element.id: element for link in links for element in link}
    yield from (found[element_id] for element_id in sorted(found))


def jsonl(elements: Iterable[Element]) -> Iterator[str]:
    return (printable_json(canonical_json(element).decode()) for element in elements)


def _iri(element_id: str) -> str:
    return f"urn:kgraph:element:{element_id}"


def _linked_data(element: Element) -> Iterator[dict[str, object]]:
    evidence = [
        {
            "source": source.name,
            "kind": source.kind,
            "environment": environment,
            "place": list(map(str, places)),
        }
        for source, environment, places, *_ in provenance_of(element.attributes)
    ]
    described = {"@id": _iri(element.id), "evidence": evidence}
    if isinstance(element, Edge):
        source, target = {"@id": _iri(element.source_id)}, {"@id": _iri(element.target_id)}
        yield source | {element.type: target}
        # The same edge once more as a statement, which can carry its evidence.
        predicate = {"@id": f"{_CONTEXT['@vocab']}{element.type}"}
        yield described | {
            "@type": "rdf:Statement",
            "rdf:subject": source,
            "rdf:predicate": predicate,
            "rdf:object": target,
        }
    else:
        attributes = {
            quote(key, safe=""): value for key, value in without_provenance(element.attributes).items()
        }
        yield described | {"@type": element.type} | attributes


def jsonld(elements: Iterable[Element]) -> Iterator[str]:
    separator = f'{{"@context":{canonical_json(_CONTEXT).decode()},"@graph":[\n '
    for document in (linked for element in elements for linked in _linked_data(element)):
        yield separator + printable_json(canonical_json(document).decode())
        separator = ","
    yield "]}" if separator == "," else f"{separator}]}}"


ELEMENT_FORMATS: dict[str, Callable[[Iterable[Element]], Iterator[str]]] = {"jsonl": jsonl, "jsonld": jsonld}

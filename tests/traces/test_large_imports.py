"""An import keeps only a part of its work in memory. Where it cuts must not show in the result."""

import weakref

import pytest

from kgraph_platform.demo.estates import synthetic_estate
from kgraph_platform.demo.traffic import Traffic
from kgraph_platform.errors import KgraphError
from kgraph_platform.garbage import garbage_collection_paused
from kgraph_platform.lifecycle.policy import LifecycleSettings, Policy
from kgraph_platform.model.elements import Edge
from kgraph_platform.model.provenance import Source
from kgraph_platform.model.tally import Tally
from kgraph_platform.model.wire import TracesView
from kgraph_platform.store import scratch
from kgraph_platform.traces import importer, spans, spill
from kgraph_platform.traces.files.inputs import TraceInputs
from tests.support.spans import START_NS, Span, framed, request


@pytest.fixture
def read(tmp_path, registry):
    def imported(requests, **settings):
        (tmp_path / "spans").write_bytes(framed(*requests))
        policy = Policy.of(LifecycleSettings(**settings), registry)
        return importer.import_traces(
            TraceInputs([tmp_path / "spans"]), Source("s", "import"), registry, policy
        )

    return imported


def pods(*names):
    """One request for each pod, each later than the one before."""
    resource = {"service.name": "a", "k8s.namespace.name": "shop"}
    return [
        request(Span(resource | {"k8s.pod.name": name}, "server", at=at)) for at, name in enumerate(names)
    ]


def test_small_rounds_give_the_same_statements_examples_and_counters(read, monkeypatch):
    traffic = Traffic(synthetic_estate(10), START_NS, replicas=3)
    requests = [part for _ in range(6) for part in traffic.requests(1)]
    whole = read(requests)
    monkeypatch.setattr(spans, "_MAX_CACHED", 0)
    monkeypatch.setattr(importer, "_SERIES_IN_MEMORY", 10)
    for limit in ("_UNWRITTEN_SPANS", "_UNWRITTEN_SIDES", "_SIDES_PER_ROUND"):
        monkeypatch.setattr(spill, limit, 3)

    cut = read(requests)

    assert whole.details["counters"]["pairs"] and whole.examples
    assert list(cut.sorted_statements()) == list(whole.sorted_statements())
    assert (cut.examples, cut.details) == (whole.examples, whole.details)

    monkeypatch.setattr(spill, "_NUMBERED_SIDES", 3)
    renumbered = read(requests)
    assert list(renumbered.sorted_statements()) == list(whole.sorted_statements())
    assert (renumbered.examples.keys(), renumbered.details) == (whole.examples.keys(), whole.details)


def test_a_full_type_keeps_its_oldest_elements_and_no_edge_to_the_others(read):
    publication = read(pods("z", "m", "b", "a"), max_elements_per_type=2)

    elements = [statement.element for statement in publication.sorted_statements()]
    assert [element.attributes["k8s.pod.name"] for element in elements if element.type == "k8s.pod"] == [
        "m",
        "z",
    ]
    ends = {end for edge in elements if isinstance(edge, Edge) for end in (edge.source_id, edge.target_id)}
    assert "k8s.pod::shop:z" in ends and ends <= set(publication.statements)
    assert len(publication.statements) == len(elements)
    assert "because k8s.pod.name has so many values" in publication.details["warnings"][0]


def test_a_span_from_the_end_of_time_is_read(read):
    publication = read([request(Span("a", "server", at=(2**64 - START_NS) // 10**9 - 1))])
    assert "service::a" in publication.statements


def test_a_reader_that_is_dropped_is_freed_without_the_cycle_collector(registry):
    with garbage_collection_paused():
        reader = spans.SpanReader(registry, Tally())
        reader.read(TracesView.FromString(pods("a")[0]))
        parts = [weakref.ref(part) for part in (reader, reader.maker, reader._attributes)]
        del reader
        assert [part() for part in parts] == [None] * 3


def test_a_full_temporary_folder_is_named(read, monkeypatch):
    monkeypatch.setattr(scratch, "_PRAGMAS", f"{scratch._PRAGMAS} PRAGMA max_page_count = 12;")
    with pytest.raises(KgraphError, match=r"could not wait in the temporary folder \(TMPDIR\).*full"):
        read(pods(*map(str, range(500))))

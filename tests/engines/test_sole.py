"""Elements that one source alone states skip the lifecycle, and must come out as if they had not."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgraph_platform.engines.embedded import engine as engine_module
from kgraph_platform.engines.embedded import state as state_module
from kgraph_platform.engines.embedded.engine import EmbeddedEngine
from kgraph_platform.engines.embedded.erasing import erase
from kgraph_platform.engines.embedded.state import SqliteState
from kgraph_platform.lifecycle.policy import LifecycleSettings
from kgraph_platform.model.contributions import Publication, Statement
from kgraph_platform.model.provenance import Source
from kgraph_platform.store.base import StoreSettings, UnknownTypeError
from tests.support.stores import calls, service

WEB, CART, DB = map(service, ("web", "cart", "db"))
ELEMENTS = [WEB, CART, DB, calls(WEB, CART), calls(CART, DB)]
SOURCES = ("a", "b")

SAID = st.tuples(st.dictionaries(st.sampled_from("xy"), st.integers(0, 1)), st.integers(0, 2))
STEPS = st.tuples(st.sampled_from(SOURCES), st.none() | st.dictionaries(st.integers(0, 4), SAID))


class Graph:
    def __init__(self, registry):
        self.now_ns = 10**18
        self.engine = EmbeddedEngine(
            Path(":memory:"), registry, LifecycleSettings(), StoreSettings(), lambda: self.now_ns
        )
        self.store = self.engine.store
        self.state = SqliteState(self.store.database)

    def publish(self, source, statements):
        self.now_ns += 10**9
        if statements is None:
            return self.engine.forget(source)
        by_id = {statement.element.id: statement for statement in statements}
        return self.engine.publish(Publication(Source(source, "import"), [], by_id))

    def contents(self):
        return (
            [
                (element, self.store.first_seen_ns(element.id))
                for element in self.store.elements(with_waiting_edges=True)
            ],
            sorted(change[1:] for change in self.store.changes_since(0)),
            {(head.element.id, name): (head, said) for head, name, said in self.state.contributions()},
            [sorted(self.state.statements(name), key=lambda said: said.element.id) for name in SOURCES],
        )


@pytest.fixture(scope="module", autouse=True)
def small_batches():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(engine_module, "_ELEMENTS_PER_BATCH", 2)
        patch.setattr(state_module, "_PAGE", 2)
        yield


@pytest.mark.slow
@settings(max_examples=40, deadline=None)
@given(st.lists(STEPS, min_size=3, max_size=8))
def test_the_graph_its_log_and_its_state_equal_the_lifecycles(registry, steps):
    direct, framed = Graph(registry), Graph(registry)
    framed.engine._state.shared = lambda _, element_ids: set(element_ids)
    with direct.engine, framed.engine:
        for source, said in steps:
            statements = said and [
                Statement(ELEMENTS[number].with_attributes(ELEMENTS[number].attributes | more), at_ns)
                for number, (more, at_ns) in said.items()
            ]
            assert direct.publish(source, statements) == framed.publish(source, statements)
            assert direct.contents() == framed.contents()
            assert {statement.element.id for statement in direct.state.statements(source)} == {
                ELEMENTS[number].id for number in said or ()
            }


def test_a_publication_that_fails_in_a_late_batch_changes_nothing(registry):
    graph = Graph(registry)
    with graph.engine:
        graph.publish("a", [Statement(DB)])
        before = graph.contents()
        unknown = service("x")
        unknown.id, unknown.type = "widget:x", "widget"
        with pytest.raises(UnknownTypeError):
            graph.publish("a", map(Statement, [WEB, CART, calls(WEB, CART), unknown]))
        assert graph.contents() == before


def test_an_erased_element_leaves_no_row_and_returns_with_its_source(registry):
    graph = Graph(registry)
    with graph.engine:
        graph.publish("a", [Statement(WEB)])
        erase(graph.store, [WEB.id])
        assert not [line for line in graph.store.database._connection.iterdump() if WEB.id in line]
        assert graph.publish("a", [Statement(WEB)]).changed == 1

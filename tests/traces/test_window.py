from kgraph_platform.model.tally import Tally
from kgraph_platform.model.wire import TracesView
from kgraph_platform.traces.spans import SpanReader
from kgraph_platform.traces.window import PairingWindow
from tests.support.spans import Span, call, request


class Live:
    def __init__(self, registry, wait=120, max_spans=1_000):
        self.tally = Tally()
        self.reader = SpanReader(registry, self.tally)
        self.window = PairingWindow(wait, max_spans, self.tally)

    def add(self, now, *spans):
        self.window.expire(now)
        pairs = self.window.add(self.reader.read(TracesView.FromString(request(*spans))), now)
        return sorted((parent.service[-1][1], child.service[-1][1]) for parent, child, *_ in pairs)


def test_halves_pair_in_either_order_until_the_wait_is_over(registry):
    live = Live(registry)
    for start, order in ((0, 1), (1_000, -1)):
        first, second = call("a", "b")[::order]
        assert (live.add(start, first), live.add(start + 119, second)) == ([], [("a", "b")])

    parent, child = call("a", "b")
    assert (live.add(2_000, child), live.add(2_120, parent)) == ([], [])
    assert (live.tally.counts["pairs"], live.tally.counts["unpaired"]) == (2, 1)


def test_a_producer_pairs_with_consumers_that_come_before_and_after_it(registry):
    live, producer = Live(registry), Span("shop", "producer")
    early, late = (Span(name, "consumer", links=[producer]) for name in ("early", "late"))
    assert live.add(0, early) == []
    assert live.add(1, producer) == [("shop", "early")]
    assert live.add(2, late) == [("shop", "late")]


def test_a_parent_from_the_same_service_is_neither_a_pair_nor_a_loss(registry):
    live = Live(registry)
    parent, child = call("a", "a")
    assert live.add(0, child) + live.add(1, parent) + live.add(500) == []
    assert (live.tally.counts["unpaired"], live.window.size) == (0, 0)


def test_a_full_window_drops_its_oldest_spans_and_counts_them(registry):
    live = Live(registry, max_spans=10)
    calls = [call("a", "b") for _ in range(25)]
    for parent, _ in calls:
        live.add(0, parent)

    assert (live.window.size, live.tally.counts["dropped_early"]) == (10, 15)
    assert (live.add(0, calls[-1][1]), live.add(0, calls[0][1])) == ([("a", "b")], [])

"""An import and the receiver make the same graph of the same spans."""

import time

import pytest

from kgraph_platform.engines.profile import open_engine
from kgraph_platform.settings import Settings
from kgraph_platform.traces.receiver.aggregator import Aggregator
from kgraph_platform.traces.receiver.settings import ReceiverSettings
from tests.support.command import Kgraph
from tests.support.spans import Span, call, ingest, request


def without_provenance(kgraph):
    return {
        element["id"]: {
            name: value for name, value in element["attributes"].items() if not name.startswith("kgraph.")
        }
        for element in kgraph.export()
    }


@pytest.mark.parametrize("order", [1, -1])
def test_both_pair_and_merge_alike(kgraph, tmp_path, order):
    producer = Span("shop", "producer", {"messaging.system": "kafka", "messaging.destination.name": "orders"})
    spans = [
        *call({"service.name": "shop", "service.criticality": "high"}, "till"),
        *call("shop", "till"),
        *call("till", "till"),
        producer,
        Span("mailer", "consumer", links=[producer]),
        Span("till", "server", parent=Span("never sent", "client")),
    ][::order]
    live = Kgraph(tmp_path / "live")
    with open_engine(Settings(live.home)) as engine:
        aggregator = Aggregator(engine.registry, ReceiverSettings(), time.time_ns)
        for span in spans:
            aggregator.receive(request(span))
        engine.submit(aggregator.flush(engine.registry))
    ingest(kgraph, *spans)

    graph = without_provenance(kgraph)
    assert graph == without_provenance(live)
    assert graph["service::shop"]["service.criticality"] == "high"
    assert "shop -> till" in kgraph.deps()
    assert aggregator.tally.counts["pairs"] == kgraph.json("sources")[0]["counters"]["pairs"] == 3

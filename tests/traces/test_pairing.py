"""An import and the receiver make the same graph of the same spans."""

import time

import pytest

from kgraph_platform.engines.profile import open_engine
from kgraph_platform.settings import Settings
from kgraph_platform.traces.receiver.aggregator import Aggregator
from kgraph_platform.traces.receiver.settings import ReceiverSettings
from tests.support.command import Kgraph
from tests.support.spans import Span, call, framed, ingest, request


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


@pytest.mark.parametrize("together", [True, False], ids=["in one request", "in many"])
def test_a_client_and_a_server_that_share_an_id_are_a_pair(kgraph, together):
    def shared(parent, client, server):
        outgoing = Span(client, "client", {"server.address": f"{server}.example"}, parent=parent)
        incoming = Span(server, "server", parent=parent)
        incoming.ids, incoming.fields = outgoing.ids, incoming.fields | outgoing.ids
        return [outgoing, incoming]

    first = shared(None, "web", "cart")
    spans = [*first, *shared(first[0], "cart", "stock"), Span("web", "internal", parent=first[0])]
    kgraph(
        "ingest", "-", "--source", "s", input=request(*spans) if together else framed(*map(request, spans))
    )

    assert kgraph.deps() == {"web -> cart", "cart -> stock"}


def test_text_that_is_not_utf_8_costs_only_its_attribute(kgraph):
    resource = {"service.name": "web", "host.name": "@@@@", "@@@@": "key"}
    spans = call(resource, "cart", {"rpc.service": "@@@@", "@@@@": "key"})
    kgraph("ingest", "-", "--source", "s", input=request(*spans).replace(b"@@@@", b"\xff\xfe\xfd\xfc"))

    assert kgraph.deps() == {"web -> cart"}
    assert kgraph.json("sources")[0]["counters"]["bad_values"] == 2

"""The service graph that the receiver counts."""

import json

import pytest

from kgraph_platform.durations import to_ns
from kgraph_platform.model.tally import Tally
from kgraph_platform.processes.monitoring_settings import MonitoringSettings
from kgraph_platform.questions.calls import CallMatcher
from kgraph_platform.traces.files.inputs import TraceInputs
from kgraph_platform.traces.pull.metrics.service_graph import FAMILY, labels_of
from kgraph_platform.traces.receiver.aggregator import Aggregator
from kgraph_platform.traces.receiver.settings import ReceiverSettings
from tests.situations import SITUATIONS
from tests.situations.model import chain, http, questions_about
from tests.support.spans import Span, call, request
from tests.traces.test_situations import imported

CART = {"server.address": "cart", "server.port": 7070}
ORDERS = {"messaging.system": "kafka", "messaging.destination.name": "orders"}


class Counting:
    def __init__(self, registry, **settings):
        self.registry, self.seconds = registry, 0
        self.aggregator = Aggregator(registry, ReceiverSettings(**settings), lambda: to_ns(self.seconds))

    def add(self, *spans):
        self.aggregator.receive(request(*spans))
        return self

    def series(self, after=10):
        self.seconds += after
        self.aggregator.flush(self.registry)
        return [(labels_of(call), count) for call, count in self.aggregator.call_counts().items()]

    def counts(self, after=10):
        return {
            f"{labels['client']} > {labels['server']} {labels['connection_type']}".strip(): count[:2]
            for labels, count in self.series(after)
        }


def test_a_call_fails_if_either_of_its_spans_does(registry):
    refused, broken = Span("web", "client", CART, failed=True), Span("web", "client", CART)
    answers = Span("carts", "server", parent=refused), Span("carts", "server", parent=broken, failed=True)
    counting = Counting(registry).add(*answers).add(*call("web", "carts", CART), refused, broken)
    assert counting.counts() == {"web > carts": (3, 2)}


def test_a_call_without_an_answer_counts_by_its_address_and_only_once(registry):
    named, nameless = Span("web", "client", CART, failed=True), Span("web", "client", failed=True)
    counting = Counting(registry).add(named, nameless, named)
    assert counting.counts(after=9) == {}
    assert counting.counts(after=1) == {"web > cart virtual_node": (1, 1)}
    counting.add(Span("carts", "server", parent=named), Span("search", "server", parent=nameless))
    assert counting.counts() == {"web > cart virtual_node": (1, 1), "web > search": (1, 1)}


def test_a_client_span_inside_another_is_the_same_call(registry):
    outer = Span("web", "client", {"rpc.service": "shop.Cart"}, failed=True)
    inner = Span("web", "client", http("http://cart:7070/shop.Cart/Get"), parent=outer)
    other_host = chain(("job", "client", CART), ("job", "client", http("https://login.example/token")))
    counting = Counting(registry).add(Span("carts", "server", parent=inner), inner, outer, *other_host)
    assert counting.counts() == {
        "web > carts": (1, 1),
        "job > cart virtual_node": (1, 0),
        "job > login.example virtual_node": (1, 0),
    }


def test_a_message_counts_once_for_its_producer_and_once_for_each_consumer(registry):
    sent = Span("shop", "producer", ORDERS)
    read = Span("mail", "consumer", ORDERS, parent=sent), Span("audit", "consumer", links=[sent], failed=True)
    reply = Span("mail", "producer", ORDERS | {"messaging.destination.temporary": True})
    query = Span("mail", "client", {"db.system": "redis", "server.address": "store"})
    assert Counting(registry).add(sent, *read, reply, query).counts() == {
        "shop > orders virtual_node": (1, 0),
        "orders > mail virtual_node": (1, 0),
        "shop > audit messaging_system": (1, 1),
        "mail > store database": (1, 0),
    }


def test_series_are_bounded_and_idle_ones_make_room(registry):
    counting = Counting(registry, max_call_series=2)
    assert len(counting.add(*call("a", "b"), *call("a", "c"), *call("a", "d")).counts()) == 2
    assert counting.aggregator.tally.counts["uncounted_series"] == 1
    assert counting.add(*call("a", "e")).counts(after=3 * 3_600) == {"a > e": (1, 0)}


def test_a_whole_network_sees_the_service_graph_only_if_told_to():
    assert MonitoringSettings().exports_service_graph
    assert not MonitoringSettings(host="0.0.0.0").exports_service_graph
    assert MonitoringSettings(host="0.0.0.0", token="long enough").exports_service_graph
    assert MonitoringSettings(host="0.0.0.0", service_graph=True).exports_service_graph


def _otlp(status):
    span = {"traceId": "ab" * 16, "spanId": "cd" * 8, "kind": 3, "status": status}
    span["attributes"] = [{"key": "server.address", "value": {"stringValue": "cart"}}]
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": "web"}}]}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": [span]}]}]}


def _zipkin(**tags):
    ends = {"localEndpoint": {"serviceName": "web"}, "remoteEndpoint": {"serviceName": "cart"}}
    return [{"traceId": "ab" * 16, "id": "cd" * 8, "kind": "CLIENT", "tags": tags, **ends}]


@pytest.mark.parametrize(
    ("document", "failed"),
    [
        (_otlp({"code": 2}), 1),
        (_otlp({"code": "STATUS_CODE_ERROR"}), 1),
        (_otlp({"code": 1}), 0),
        (_otlp({}), 0),
        (_zipkin(error=""), 1),
        (_zipkin(**{"otel.status_code": "ERROR"}), 1),
        (_zipkin(error="false"), 0),
    ],
)
def test_json_keeps_whether_a_span_failed(registry, tmp_path, document, failed):
    (tmp_path / "spans.json").write_text(json.dumps(document))
    counting = Counting(registry)
    for read in TraceInputs([tmp_path / "spans.json"]).requests(lambda _: None):
        counting.aggregator.receive(read.encoded)
    assert counting.counts() == {"web > cart virtual_node": (1, failed)}


# In these, no single span of the caller names one end alone.
UNCOUNTED = {
    "a page's load": {"page -> shop"},
    "Brave's RabbitMQ": {"web -> shop"},
    "a batch over two tables": {"web -> a", "web -> b"},
    "S3": {"go -> photos"},
}


@pytest.mark.slow
@pytest.mark.parametrize("name", SITUATIONS)
def test_the_series_of_a_situation_lead_to_each_of_its_rows(registry, tmp_path, name):
    situation = SITUATIONS[name]
    expected = situation.rows - UNCOUNTED.get(name, set())
    series = Counting(registry).add(*situation.spans).series()
    edges = FAMILY.edges([labels for labels, _ in series], Tally())
    elements = imported(situation.spans, registry, tmp_path)
    with questions_about(elements, registry, tmp_path) as graph, graph.viewing() as view:
        matcher, name_of = CallMatcher(view.estate), view.estate.name_of
        found = filter(None, (matcher.dependency_of(edge.call) for edge in edges))
        assert {f"{name_of(one.source)} -> {name_of(one.target)}" for one in found} == expected

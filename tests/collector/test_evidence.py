"""What a real Collector writes to a real broker, for made-up spans."""

import pytest
from opentelemetry.proto.metrics.v1.metrics_pb2 import AGGREGATION_TEMPORALITY_DELTA, MetricsData

from kgraph_platform.model.wire import labels_of
from kgraph_platform.registry.dimensions import STAMP, dimensions_hash
from kgraph_platform.registry.generate.collector import MAX_MESSAGE_BYTES
from tests.support.collector import (
    END_MARKER,
    Collector,
    collector_binary,
    end_marker,
    evidence_in,
    graph_of,
    request,
    series_of,
    span,
    wait_for_marker,
)
from tests.support.command import wait_for
from tests.support.needs import needs

pytestmark = [pytest.mark.slow, needs(collector_binary)]


def named(service, *spans):
    return request({"service.name": service}, *spans)


def pairs_in(messages):
    return sorted(
        (labels["client"], labels["connection_type"], labels["server"])
        for source, labels in series_of(messages)
        if source == "service_graph" and END_MARKER not in labels["client"]
    )


def test_pairs_have_the_same_type_whichever_half_comes_first(tmp_path, kafka):
    kinds = {
        "call": (span("client"), "server"),
        "queue": (span("producer"), "consumer"),
        "push": (span("producer"), "server"),
        "task": (span("client"), "consumer"),
        "send": (span("client", {"messaging.operation": "publish"}), "server"),
    }
    with Collector(tmp_path, kafka) as collector:
        for order in (1, -1):
            for name, (parent, kind) in kinds.items():
                halves = [named(name, parent), named(f"callee{order}", span(kind, parent=parent))]
                collector.send(*halves[::order])
        found = pairs_in(collector.finish())
    assert found == sorted(
        (name, "" if name == "call" else "messaging_system", callee)
        for name in kinds
        for callee in ("callee1", "callee-1")
    )


def test_links_and_databases_pair_but_not_lone_spans_or_calls_within_a_service(tmp_path, kafka):
    producer, inner, outer = span("producer"), span("client"), span("client")
    with Collector(tmp_path, kafka, pairing_window="2s") as collector:
        collector.send(
            named("lonely", span("client", {"peer.service": "absent"}), span("server")),
            named("shop", producer, inner, span("server", parent=inner), outer)
            + named("shop", span("client", {"db.name": "shop"}))
            + named("billing", span("consumer", link=producer))
            + named("audit", span("consumer", link=producer))
            + request({"service.name": "shop", "service.namespace": "eu"}, span("server", parent=outer)),
        )
        found = pairs_in(collector.finish())
    assert found == [
        ("shop", "", "shop"),
        ("shop", "database", "shop"),
        ("shop", "messaging_system", "audit"),
        ("shop", "messaging_system", "billing"),
    ]


def test_each_call_gives_one_positive_delta_and_silence_gives_none(tmp_path, kafka, registry):
    with Collector(tmp_path, kafka) as collector:
        for number in range(2):
            client = span("client")
            collector.send(named("cron", client), named("api", span("server", parent=client)))
            for idle in range(2):
                collector.send(end_marker(marker := f"{END_MARKER}-{number}-{idle}"))
                wait_for_marker(kafka, marker)
        messages = collector.finish()
    assert pairs_in(messages) == [("cron", "", "api")] * 2
    scopes = [
        scope
        for message in messages
        for group in MetricsData.FromString(message).resource_metrics
        for scope in group.scope_metrics
    ]
    assert {labels_of(each.scope.attributes)[STAMP] for each in scopes} == {dimensions_hash(registry)}
    sums = [metric.sum for scope in scopes for metric in scope.metrics]
    assert {each.aggregation_temporality for each in sums} == {AGGREGATION_TEMPORALITY_DELTA}
    assert all(point.as_int > 0 for each in sums for point in each.data_points)
    assert not [key for _, labels in series_of(messages) for key in labels if "kgraph." in key]


def test_a_large_flush_is_split_and_nothing_is_lost(tmp_path, kafka):
    routes = {f"/{number}/{'x' * 900}" for number in range(3_000)}
    clients = [span("client") for _ in routes]
    servers = [
        span("server", {"http.route": route}, parent=client)
        for route, client in zip(routes, clients, strict=True)
    ]
    huge = span("internal", {"host.name": "h" * 2**21}, name="n" * 2**21)
    with Collector(tmp_path, kafka, flush_interval="2s") as collector:
        collector.send(named("web", *clients, huge), named("api", *servers))
        messages = collector.finish()
    assert max(map(len, messages)) <= MAX_MESSAGE_BYTES
    series = series_of(messages)
    for key in ("http.route", "server_http.route"):
        assert {labels[key] for _, labels in series if key in labels} == routes
    [root] = [each for source, each in series if source == "discovery" and each["service.name"] == "web"]
    assert 1024 < len(root["span.name"]) == len(root["host.name"]) < 5000


def test_evidence_waits_for_a_broker_that_is_down(tmp_path, broker, kafka):
    client = span("client")
    with Collector(tmp_path, kafka) as collector:
        broker.kill()
        try:
            collector.send(named("cron", client), named("api", span("server", parent=client)))
            wait_for(lambda: "connection refused" in collector.log.read_text())
        finally:
            broker.start()
        wait_for(lambda: pairs_in(evidence_in(kafka)))
        assert set(pairs_in(collector.finish())) == {("cron", "", "api")}


OWN_REGISTRY = """
attributes:
  acme.tenant: {synonyms: [tenant]}
  acme.tier: {type: int, span_kinds: [server]}
  acme.action: {type: operation}
entities:
  acme.tenant: {identifying: [acme.tenant], descriptive: [acme.tier]}
  acme.step: {identifying: [acme.action, span.name], sources: [service_graph]}
relationships:
  serves:
    rules: [{from: service, to: acme.tenant}]
"""


def test_a_users_own_attributes_flow_through(tmp_path, kafka, kgraph):
    (folder := tmp_path / "registry").mkdir()
    (folder / "acme.yaml").write_text(OWN_REGISTRY)
    kgraph("registry", "generate", folder, "--out", tmp_path)
    client = span("client", {"tenant": "red", "acme.tier": 1, "acme.action": "pay /42"}, name="POST /42")
    server = span("server", {"acme.tenant": "blue", "acme.tier": 2}, parent=client)
    with Collector(tmp_path, kafka, [tmp_path / "collector.yaml"]) as collector:
        collector.send(named("web", client), named("api", server))
        elements = graph_of(collector.finish(), kgraph.home, folder)
    assert {each.id: each.attributes.get("acme.tier") for each in elements if "acme" in each.type} == {
        "acme.tenant:red": None,
        "acme.tenant:blue": 2,
        "acme.step:pay:POST": None,
    }
    assert sum(each.type == "serves" for each in elements) == 2

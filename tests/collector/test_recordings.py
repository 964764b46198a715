"""Real recordings through a real Collector and broker, against `kgraph ingest` of the same files."""

import json

import pytest

from kgraph_platform.engines.profile import open_store
from kgraph_platform.kafka.admin import KafkaAdmin
from kgraph_platform.model.elements import Edge
from kgraph_platform.settings import Settings
from tests.support.collector import (
    END_MARKER,
    ROUTER_CONFIG,
    Collector,
    collector_binary,
    graph_of,
    series_of,
)
from tests.support.command import Kgraph
from tests.support.needs import need_data, needs

pytestmark = [pytest.mark.slow, needs(need_data, "traces"), needs(collector_binary)]

CHECKOUT = "otel-demo-2.0-checkout"

# What only the built-in pairing finds.
UNPAIRED = {
    CHECKOUT: set(),
    "otel-demo-1.11-cart-outage": set(),
    "otel-demo-2.1.3-kafka-links": set(),
    # These callees record client spans under their own name, as children of a server or internal span.
    "hotrod-otlp": {"service::customer calls service::mysql", "service::driver calls service::redis-manual"},
}
LOST_DEPS = {"hotrod-otlp": {"customer -> mysql", "driver -> redis-manual"}}


def facts(elements):
    """Edges, nodes and their attributes, without the provenance that names the source."""
    found = set()
    for each in elements:
        subject = f"{each.source_id} {each.type} {each.target_id}" if isinstance(each, Edge) else each.id
        found.add(subject)
        for name, value in each.attributes.items():
            if not name.startswith("kgraph."):
                found.add((subject, name, repr(value)))
    return found


def ingested(recording, home):
    importer = Kgraph(home)
    importer("ingest", recording)
    with open_store(Settings(home)) as store:
        return importer, facts(store.elements())


def deps(kgraph):
    return {row for row in kgraph.deps() if END_MARKER not in row}


@pytest.mark.parametrize("name", UNPAIRED)
def test_a_recording_gives_the_graph_that_ingest_gives(name, tmp_path, kafka, kgraph):
    recording = need_data(f"traces/{name}")
    with Collector(tmp_path, kafka) as collector:
        kgraph("send", recording, "--to", collector.url)
        found = facts(graph_of(collector.finish(), kgraph.home))
    importer, expected = ingested(recording, tmp_path / "ingested")
    assert found - expected == set()
    assert expected - found == UNPAIRED[name]
    assert deps(kgraph) == deps(importer) - LOST_DEPS.get(name, set())


def test_the_checkout_recording_gives_its_paired_and_one_sided_edges(tmp_path, kafka, kgraph):
    recording = need_data(f"traces/{CHECKOUT}")
    paired = set(json.loads((recording / "edges.json").read_text())["paired"])
    with Collector(tmp_path, kafka) as collector:
        kgraph("send", recording, "--to", collector.url)
        messages = collector.finish()
    pairs = {
        f"{labels['client']} -> {labels['server']}"
        for source, labels in series_of(messages)
        if source == "service_graph" and labels["server"] != END_MARKER
    }
    assert pairs == paired
    assert len(paired) == 24
    graph_of(messages, kgraph.home)
    assert deps(kgraph) >= paired | {"cart -> valkey-cart", "checkout -> orders"}


def test_two_collectors_behind_a_router_find_every_dependency(tmp_path, broker, kafka, kgraph):
    recording = need_data(f"traces/{CHECKOUT}")
    other_topics = broker.settings()
    KafkaAdmin(other_topics).ensure_topics()
    with Collector(tmp_path, kafka) as first, Collector(tmp_path, other_topics) as second:
        backends = f"{first.grpc_address},{second.grpc_address}"
        with Collector(tmp_path, kafka, [ROUTER_CONFIG], backends=backends) as router:
            kgraph("send", recording, "--to", router.url)
        shares = [first.finish(), second.finish()]
    for share in shares:
        assert any(labels.get("client") == "frontend" for _, labels in series_of(share))
    found = facts(graph_of(shares[0] + shares[1], kgraph.home))
    assert found ^ ingested(recording, tmp_path / "ingested")[1] == UNPAIRED[CHECKOUT]

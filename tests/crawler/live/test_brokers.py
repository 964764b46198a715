import base64
import json
import uuid
from contextlib import closing
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from kgraph_platform.crawler.crawl import crawl
from kgraph_platform.crawler.settings import configured_sources
from kgraph_platform.settings import Settings
from tests.support.command import wait_for
from tests.support.crawling import write_files
from tests.support.kafka import PASSWORD, USERNAME, broker  # noqa: F401
from tests.support.live_sources import CREDENTIAL, VARIABLE, catalog, configure, hurt, links, nodes, serving
from tests.support.needs import needs
from tests.support.schema_registry import Apicurio, need_apicurio
from tests.support.spans import Span, ingest

pytestmark = pytest.mark.slow


class Estate:
    """Topics and groups with a prefix of their own, on the shared broker."""

    def __init__(self, running):
        from confluent_kafka.admin import AdminClient, NewTopic

        self.broker, self.prefix = running, f"e{uuid.uuid4().hex[:6]}"
        self.admin = AdminClient({"bootstrap.servers": running.servers, "log_level": 0})
        self.orders, self.refunds = f"{self.prefix}-orders", f"{self.prefix}-refunds"
        for created in self.admin.create_topics(
            [NewTopic(self.orders, 3), NewTopic(self.refunds, 1)]
        ).values():
            created.result()
        wait_for(lambda: {self.orders, self.refunds} <= self.admin.list_topics(timeout=30).topics.keys())

    def source(self, url=None, **options):
        url = url or f"kafka://{self.broker.servers}"
        source = {"name": "broker", "url": url, "include": [f"{self.prefix}*"], "options": options}
        return source | ({"credential": CREDENTIAL} if "@" in url else {})

    def consumer(self, group):
        from confluent_kafka import Consumer

        config = {"bootstrap.servers": self.broker.servers, "group.id": group, "enable.auto.commit": False}
        return closing(Consumer(config))

    def commit(self, group):
        from confluent_kafka import TopicPartition

        with self.consumer(group) as consumer:
            consumer.commit(offsets=[TopicPartition(self.orders, 0, 0)], asynchronous=False)


@pytest.fixture
def estate(broker):  # noqa: F811
    return Estate(broker)


def test_the_impact_of_a_topic_reaches_its_groups_services_and_owners(kgraph, estate):
    resting, reading = f"{estate.prefix}-billing", f"{estate.prefix}-mailer"
    sent = {"messaging.system": "kafka", "messaging.destination.name": estate.orders}
    ingest(kgraph, Span("checkout", "producer", sent))
    write_files(Path("repo"), {"catalog-info.yaml": catalog(**{resting: "finance"}, checkout="shop")})
    configure(estate.source(), {"path": "repo"})
    with estate.consumer(reading) as consumer:
        consumer.subscribe([estate.orders, estate.refunds])
        wait_for(lambda: consumer.poll(0.1) or consumer.assignment())
        estate.commit(resting)
        kgraph("crawl", "--check")

    partitions = {
        each["messaging.destination.name"]: each["messaging.destination.partitions"]
        for each in nodes(kgraph, "topic")
    }
    assert partitions == {estate.orders: 3, estate.refunds: 1}
    assert hurt(kgraph, estate.orders) == {"checkout": ["shop"], resting: ["finance"], reading: []}
    assert hurt(kgraph, estate.refunds) == {reading: []}
    assert resting in hurt(kgraph, "checkout")
    assert {start for start, _ in links(kgraph, "offers")} == {f"address::127.0.0.1:{estate.broker.port}"}

    estate.admin.delete_topics([estate.refunds])[estate.refunds].result()
    wait_for(lambda: estate.refunds not in estate.admin.list_topics(timeout=30).topics)
    kgraph("crawl", "--check")
    assert len(nodes(kgraph, "topic")) == 1


def test_sasl_over_tls_and_a_wrong_password(kgraph, estate, monkeypatch):
    # These are about kgraph's own cluster, and must not reach a source.
    monkeypatch.setenv("KGRAPH_KAFKA_PORT", "1")
    url = f"kafka://{USERNAME}@127.0.0.1:{estate.broker.tls_port}"
    configure(estate.source(url, ca_file=estate.broker.certificate))
    monkeypatch.setenv(VARIABLE, PASSWORD)
    kgraph("crawl", "--check")
    monkeypatch.setenv(VARIABLE, "not-the-password")
    said = kgraph("crawl", exit_code=1).stderr
    assert "Invalid username or password" in said and "not-the-password" not in said
    assert len(nodes(kgraph, "topic")) == 2


def test_a_broker_that_dies_in_mid_crawl_costs_nothing(kgraph, estate, monkeypatch):
    estate.commit(f"{estate.prefix}-billing")
    configure(estate.source())
    kgraph("crawl", "--check")
    before = kgraph.export()
    configure(estate.source(timeout=3), attempts=1)
    monkeypatch.setenv("KGRAPH_HOME", str(kgraph.home))
    settings = Settings.load()
    try:
        report = crawl(
            settings, configured_sources(settings)["broker"], watch=lambda *_: estate.broker.kill()
        )
        assert "Connection refused" in kgraph("crawl", exit_code=1).stderr
    finally:
        estate.broker.kill()
        estate.broker.start()
    assert [letter.status for letter in report.dead_letters] == ["UNAVAILABLE"]
    assert kgraph.export() == before and links(kgraph, "consumes_from")


def subjects(kgraph):
    return {
        each["messaging.schema.subject"]: (each["messaging.schema.format"], each["messaging.schema.version"])
        for each in nodes(kgraph, "messaging.schema")
    }


@needs(need_apicurio)
def test_subjects_describe_topics_and_outlast_their_registry(kgraph, estate):
    record = {"type": "record", "name": "Order", "fields": []}
    with closing(Apicurio().start()) as registry:
        registry.register(f"{estate.orders}-value", record, "AVRO")
        field = {"name": "id", "type": "int", "default": 0}
        registry.register(f"{estate.orders}-value", record | {"fields": [field]}, "AVRO")
        registry.register(f"{estate.prefix}-other", 'syntax = "proto3"; message Other {}', "PROTOBUF")
        configure(estate.source(schema_registry=registry.url))
        kgraph("crawl", "--check")
    assert "subjects/" in kgraph("crawl", "--check", exit_code=3).stderr
    assert subjects(kgraph) == {
        f"{estate.orders}-value": ("avro", 2),
        f"{estate.prefix}-other": ("protobuf", 1),
    }
    ((topic, subject),) = links(kgraph, "described_by")
    assert topic == f"topic:kafka:{estate.orders}" and subject.endswith("-value")


def test_a_registry_that_pages_and_wants_a_password(kgraph, estate, monkeypatch):
    names = [f"{estate.prefix}-{number}" for number in range(5)]

    class Paging(BaseHTTPRequestHandler):
        def do_GET(self):
            offset = parse_qs(urlsplit(self.path).query).get("offset")
            body = names[int(offset[0]) :][:2] if offset else {"version": 1}
            is_known = self.headers["Authorization"] == f"Basic {base64.b64encode(b'key:right').decode()}"
            self.send_response(200 if is_known else 401)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    with serving(Paging) as address:
        configure(
            estate.source(schema_registry=f"http://key@{address}", schema_registry_credential=CREDENTIAL)
        )
        monkeypatch.setenv(VARIABLE, "right")
        kgraph("crawl", "--check")
        monkeypatch.setenv(VARIABLE, "wrong")
        assert "401" in kgraph("crawl", "--check", exit_code=3).stderr
    assert list(subjects(kgraph)) == names

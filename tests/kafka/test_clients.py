"""Topics, lag and signing in, against a real broker."""
# ruff: noqa: E402

import math
import subprocess
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import chain, repeat
from unittest.mock import DEFAULT, Mock
from xml.sax.saxutils import escape

import pytest

from tests.support.needs import need_module

need_module("confluent_kafka", "streaming")

from confluent_kafka import KafkaError, KafkaException, Producer, TopicCollection
from confluent_kafka.admin import AdminClient, NewTopic
from tenacity import Retrying, stop_after_attempt

from kgraph_platform.errors import KgraphError
from kgraph_platform.kafka.admin import KafkaAdmin
from kgraph_platform.kafka.clients import KafkaUnavailableError, Reader, Writer
from kgraph_platform.kafka.settings import KafkaSettings
from kgraph_platform.store.base import now_ms
from tests.support.command import free_port, wait_for
from tests.support.kafka import PASSWORD, USERNAME, read_topic

pytestmark = pytest.mark.slow

JAVA_CLIENT = """
public class Client {
    public static void main(String[] files) throws Exception {
        for (String file : files) {
            var properties = new java.util.Properties();
            properties.loadFromXML(new java.io.FileInputStream(file));
            try (var admin = org.apache.kafka.clients.admin.Admin.create(properties)) {
                System.out.println(admin.describeCluster().nodes().get().size());
            }
        }
    }
}
"""


@pytest.fixture(scope="module")
def secured(broker):
    broker.add_scram_user()

    def settings(mechanism, tls, **own):
        files = {
            "ca_file": broker.certificate,
            "certificate_file": broker.certificate,
            "key_file": broker.key,
        }
        return broker.settings(
            **{
                "bootstrap_servers": f"127.0.0.1:{broker.tls_port if tls else broker.sasl_port}",
                "sasl_mechanism": mechanism,
                "username": USERNAME,
                "password": PASSWORD,
                **({"tls": True, **files} if tls else {}),
                **own,
            }
        )

    return settings


WAYS_IN = [("PLAIN", False), ("scram-sha-256", False), ("SCRAM-SHA-512", True)]


def test_topics_are_created_once(broker):
    admin = KafkaAdmin(broker.settings())
    assert len(admin.topic_faults()) == 5
    assert admin.ensure_topics() == list(admin.kafka.topics)
    assert admin.ensure_topics() == admin.topic_faults() == []


def test_an_events_topic_that_is_not_compacted_is_refused(broker):
    kafka = broker.settings()
    client = AdminClient(kafka.client_config())
    client.create_topics([NewTopic(kafka.topics.events, 1)])[kafka.topics.events].result()
    with pytest.raises(KgraphError, match=r"events has cleanup\.policy=delete.*Set it to compact"):
        KafkaAdmin(kafka).ensure_topics()


class Lagging:
    """The real client, as a busy broker makes it look: at first it shows what was there before a deletion."""

    def __init__(self, client, stale_answers):
        self._client, self._stale_answers, self._before = client, stale_answers, None

    def __getattr__(self, name):
        return getattr(self._client, name)

    def delete_topics(self, topics, **options):
        described = self._client.describe_topics(TopicCollection(topics))
        wait(described.values())
        self._before = self._client.list_topics(timeout=30), described
        deleted = self._client.delete_topics(topics, **options)
        wait_for(lambda: self._client.list_topics(timeout=30).topics.keys().isdisjoint(topics))
        return deleted

    def list_topics(self, **options):
        return self._before[0] if self._is_stale() else self._client.list_topics(**options)

    def describe_topics(self, topics, **options):
        return self._before[1] if self._is_stale() else self._client.describe_topics(topics, **options)

    def _is_stale(self):
        self._stale_answers -= self._before is not None
        return self._before is not None and self._stale_answers >= 0


@pytest.mark.parametrize("stale_answers", [0, 1, 2, 5])
def test_a_topic_is_made_anew_though_the_broker_is_slow_to_show_its_deletion(kafka, stale_answers):
    admin, events = KafkaAdmin(kafka), kafka.topics.events
    Writer(kafka).write(events, [("old", b"x")])
    admin._admin = Lagging(admin._admin, stale_answers)
    admin.reset_events()
    assert KafkaAdmin(kafka).topic_faults() == []
    assert read_topic(kafka, events) == []


def test_a_topic_that_never_goes_is_named(kafka):
    admin = KafkaAdmin(kafka)
    admin._retrying = lambda: Retrying(stop=stop_after_attempt(3), reraise=True)
    admin._admin = Lagging(admin._admin, math.inf)
    with pytest.raises(KafkaUnavailableError, match=f"still deleting {kafka.topics.events}"):
        admin.recreate([kafka.topics.events])


def test_a_reset_waits_for_a_group_coordinator_that_is_loading(kafka):
    admin, loading = KafkaAdmin(kafka), Future()
    Writer(kafka).write(kafka.topics.events, [("old", b"x")])
    loading.set_exception(KafkaException(KafkaError(KafkaError.COORDINATOR_LOAD_IN_PROGRESS)))
    admin._admin = Mock(wraps=admin._admin)
    admin._admin.delete_consumer_groups.side_effect = chain([{kafka.job_group: loading}], repeat(DEFAULT))
    admin.reset_events()
    assert read_topic(kafka, kafka.topics.events) == []


def test_lag_is_what_the_group_has_not_committed(kafka):
    admin, events = KafkaAdmin(kafka), kafka.topics.events
    Writer(kafka).write(events, [(str(number), b"x") for number in range(10)])
    assert admin.indexer_lag() == 10
    with Reader(kafka, kafka.indexer_group) as reader:
        reader.commit({partition: end - 1 for partition, end in admin.end_offsets([events]).items()})
        wait_for(lambda: admin.indexer_lag() == kafka.partitions)


def test_a_broker_that_dies_while_lag_is_asked_for_costs_an_error_and_not_the_process(broker, kafka):
    answered = set()

    def ask(number):
        with KafkaAdmin(kafka.model_copy(update={"timeout": 2})) as admin:
            while True:
                try:
                    admin.committed(kafka.job_group, [(kafka.topics.evidence, 0)])
                    answered.add(number)
                except KafkaUnavailableError as error:
                    if is_killed.is_set():
                        return error
                time.sleep(0.005)

    is_killed = threading.Event()
    with ThreadPoolExecutor(10) as pool:
        errors = pool.map(ask, range(10))
        try:
            wait_for(lambda: len(answered) == 10)
        finally:
            is_killed.set()
            broker.kill()
    broker.start()
    assert all(kafka.servers in str(error) for error in errors)


def test_a_writer_whose_clock_is_wrong_is_not_refused(kafka):
    errors = []
    producer = Producer(kafka.client_config() | {"on_delivery": lambda error, _: errors.append(error)})
    for topic in kafka.topics:
        producer.produce(topic, b"value", b"key", timestamp=now_ms() + 86_400_000)
    producer.flush()
    assert errors == [None] * len(kafka.topics)


@pytest.mark.parametrize(("mechanism", "tls"), WAYS_IN)
def test_records_pass_with_sasl_and_tls(secured, mechanism, tls):
    kafka = secured(mechanism, tls)
    KafkaAdmin(kafka).ensure_topics()
    Writer(kafka).write(kafka.topics.events, [("k", b"v"), ("k", None)])
    assert read_topic(kafka, kafka.topics.events) == [(b"k", b"v"), (b"k", None)]


def test_the_java_client_signs_in_with_the_same_settings(secured, broker, tmp_path):
    files = []
    for mechanism, tls in WAYS_IN:
        properties = secured(mechanism, tls).java_properties(shading="")
        entries = "".join(f'<entry key="{key}">{escape(value)}</entry>' for key, value in properties.items())
        files.append(tmp_path / f"{mechanism}.xml")
        doctype = '<!DOCTYPE properties SYSTEM "http://java.sun.com/dtd/properties.dtd">'
        files[-1].write_text(f"{doctype}<properties>{entries}</properties>", encoding="utf-8")
    (tmp_path / "Client.java").write_text(JAVA_CLIENT)
    command = [
        broker.java,
        "-XX:TieredStopAtLevel=1",
        "-cp",
        broker.jars / "*",
        tmp_path / "Client.java",
        *files,
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout.split() == ["1"] * len(WAYS_IN), done.stderr[-2000:]


def test_a_wrong_password_or_an_untrusted_certificate_is_named(secured, capfd):
    wrong = secured("SCRAM-SHA-512", True, password="hunter2", timeout=3)
    with pytest.raises(KafkaUnavailableError, match="Authentication failed") as raised:
        KafkaAdmin(wrong).ensure_topics()
    with pytest.raises(KafkaUnavailableError, match="certificate"):
        Writer(secured("PLAIN", True, ca_file=None, timeout=2)).write("topic", [(None, b"x")])
    assert "hunter2" not in f"{raised.value} {wrong!r} {capfd.readouterr()}"


def test_a_local_broker_that_is_down_says_how_to_start_it():
    admin = KafkaAdmin(KafkaSettings(port=free_port(), timeout=0.5))
    assert not admin.is_up(0.2)
    with pytest.raises(KafkaUnavailableError, match=r"Kafka at 127\.0\.0\.1:.*`kgraph up`"):
        admin.job_lag()

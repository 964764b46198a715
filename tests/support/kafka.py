"""A real Kafka broker for tests. Import `broker` and `kafka` into a test module or conftest."""

import subprocess
import uuid
from functools import cache

import pytest

from kgraph_platform.kafka.broker import POM, prepare_broker
from kgraph_platform.kafka.settings import KafkaSettings
from tests.support.command import free_port, wait_for
from tests.support.needs import need_maven, need_module
from tests.support.processes import Child, temporary_folder
from tests.support.servers import need_openssl, write_certificate

USERNAME = "kgraph"
PASSWORD = 'a "quoted" \\ pässword'


def need_broker():
    need_module("confluent_kafka", "streaming")
    need_maven()
    need_openssl()


class Broker:
    """Plain on `port`; SASL on `sasl_port`; SASL over TLS on `tls_port`, with `certificate` as its CA."""

    def __init__(self, folder):
        need_broker()
        from kgraph_platform.processes.jvm import find_java, resolve_jars

        self.folder = folder
        self.port, self.sasl_port, self.tls_port, controller_port = (free_port() for _ in range(4))
        self.servers = f"127.0.0.1:{self.port}"
        folder.mkdir(parents=True, exist_ok=True)
        self.certificate, self.key = write_certificate(folder)
        self.java, self.jars = find_java(), resolve_jars(POM)
        local = KafkaSettings(port=self.port, controller_port=controller_port)
        self._command = prepare_broker(local, folder, self.java, self.jars, self._secured(controller_port))
        self._command.insert(1, "-XX:TieredStopAtLevel=1")
        self._process = None

    def _secured(self, controller_port):
        ports = {
            "PLAINTEXT": self.port,
            "SASL_PLAINTEXT": self.sasl_port,
            "SASL_SSL": self.tls_port,
            "CONTROLLER": controller_port,
        }
        properties = {
            "listeners": ",".join(f"{name}://127.0.0.1:{port}" for name, port in ports.items()),
            "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,"
            + ",".join(f"{name}:{name}" for name in list(ports)[:3]),
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.key": self.key.read_text(),
            "ssl.keystore.certificate.chain": self.certificate.read_text(),
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.certificate,
            "listener.name.sasl_ssl.ssl.client.auth": "requested",
            "log.cleaner.backoff.ms": 200,
        }
        modules = "org.apache.kafka.common.security"
        quoted = PASSWORD.replace("\\", "\\\\").replace('"', '\\"')
        for listener in ("sasl_plaintext", "sasl_ssl"):
            for mechanism, login in {
                "plain": f'plain.PlainLoginModule required user_{USERNAME}="{quoted}"',
                "scram-sha-256": "scram.ScramLoginModule required",
                "scram-sha-512": "scram.ScramLoginModule required",
            }.items():
                properties[f"listener.name.{listener}.{mechanism}.sasl.jaas.config"] = f"{modules}.{login};"
        return properties

    def start(self):
        from kgraph_platform.kafka.admin import KafkaAdmin

        log = self.folder / "broker.log"
        with log.open("ab") as output:
            self._process = Child(self._command, is_shared=True, stdout=output, stderr=subprocess.STDOUT)
        admin = KafkaAdmin(self.settings())
        try:
            wait_for(lambda: self._process.poll() is not None or admin.is_up(), 180)
        except BaseException:
            self.kill()
            raise
        assert self._process.poll() is None, log.read_text()[-3000:]

    def kill(self):
        if self._process:
            self._process.kill_tree()

    def settings(self, **own):
        """With topic names that nothing else uses."""
        return KafkaSettings(
            **{"bootstrap_servers": self.servers, "prefix": f"t{uuid.uuid4().hex[:8]}.", **own}
        )

    def add_scram_user(self):
        from confluent_kafka import admin

        client = admin.AdminClient({"bootstrap.servers": self.servers})
        for mechanism in (admin.ScramMechanism.SCRAM_SHA_256, admin.ScramMechanism.SCRAM_SHA_512):
            credential = admin.ScramCredentialInfo(mechanism, 4096)
            change = admin.UserScramCredentialUpsertion(USERNAME, credential, PASSWORD.encode())
            client.alter_user_scram_credentials([change])[USERNAME].result()


@cache
def shared_broker():
    """One for the whole process, however many modules import the fixture."""
    started = Broker(temporary_folder("kgraph-kafka-"))
    started.start()
    return started


@pytest.fixture(scope="session")
def broker():
    return shared_broker()


@pytest.fixture
def kafka(broker):
    """Settings for a fresh set of topics."""
    from kgraph_platform.kafka.admin import KafkaAdmin

    settings = broker.settings()
    KafkaAdmin(settings).ensure_topics()
    return settings


def variables_of(kafka):
    """What points a `kgraph` command at these topics."""
    return {"KGRAPH_KAFKA_BOOTSTRAP_SERVERS": kafka.servers, "KGRAPH_KAFKA_PREFIX": kafka.prefix}


def read_topic(kafka, topic):
    """Every key and value that the topic holds now."""
    from kgraph_platform.kafka.admin import KafkaAdmin
    from kgraph_platform.kafka.clients import Reader

    with Reader(kafka, "test") as reader:
        reader.start_at(KafkaAdmin(kafka).start_offsets([topic]))
        return [(message.key(), message.value()) for message in reader.read_to_end()]

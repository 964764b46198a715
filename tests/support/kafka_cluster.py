"""Three real Kafka brokers that enforce ACLs. Topics get three replicas, and unsafe defaults."""

import subprocess
import uuid
from contextlib import contextmanager

from kgraph_platform.kafka.admin import KafkaAdmin
from kgraph_platform.kafka.broker import POM, prepare_broker
from kgraph_platform.kafka.settings import KafkaSettings
from kgraph_platform.processes.jvm import find_java, resolve_jars
from tests.support.command import free_port, wait_for
from tests.support.kafka import USERNAME
from tests.support.processes import Child

CONTROLLER = 1
_PASSWORD = "only-for-tests"


class Cluster:
    """The first node is also the controller. Whoever does not sign in is a superuser."""

    def __init__(self, folder, overrides):
        self.processes = {}
        self._folder, self._overrides = folder, overrides
        self.ports = [(free_port(), free_port()) for _ in range(3)]
        self.controller_port = free_port()

    def settings(self, **own):
        """For the superuser, with topic names that nothing else uses."""
        servers = f"127.0.0.1:{self.ports[0][0]}"
        return KafkaSettings(**{"bootstrap_servers": servers, "prefix": f"t{uuid.uuid4().hex[:8]}.", **own})

    def user_settings(self, **own):
        """For an account that has no rights yet."""
        account = {"sasl_mechanism": "PLAIN", "username": USERNAME, "password": _PASSWORD}
        return self.settings(bootstrap_servers=f"127.0.0.1:{self.ports[0][1]}", **account, **own)

    def properties(self, node):
        plain, sasl = self.ports[node - 1]
        controller = f",CONTROLLER://127.0.0.1:{self.controller_port}" if node == CONTROLLER else ""
        login = (
            f'org.apache.kafka.common.security.plain.PlainLoginModule required user_{USERNAME}="{_PASSWORD}";'
        )
        return {
            "node.id": node,
            "process.roles": "broker,controller" if node == CONTROLLER else "broker",
            "listeners": f"PLAINTEXT://127.0.0.1:{plain},SASL_PLAINTEXT://127.0.0.1:{sasl}{controller}",
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,"
            "SASL_PLAINTEXT:SASL_PLAINTEXT",
            "sasl.enabled.mechanisms": "PLAIN",
            "listener.name.sasl_plaintext.plain.sasl.jaas.config": login,
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
            "default.replication.factor": 3,
            "unclean.leader.election.enable": "true",
            "broker.session.timeout.ms": 60_000,
        }

    def start(self, node):
        folder, kafka = self._folder / str(node), KafkaSettings(controller_port=self.controller_port)
        if node != CONTROLLER and not folder.exists():
            _join(self._folder / str(CONTROLLER), folder, node)
        properties = self.properties(node) | self._overrides
        command = prepare_broker(kafka, folder, find_java(), resolve_jars(POM), properties)
        command.insert(1, "-XX:TieredStopAtLevel=1")
        with (self._folder / "brokers.log").open("ab") as log:
            self.processes[node] = Child(command, is_shared=True, stdout=log, stderr=subprocess.STDOUT)

    def kill(self, node):
        self.processes[node].kill_tree()


@contextmanager
def running_cluster(folder, **overrides):
    """`overrides` are properties of every broker."""
    cluster = Cluster(folder, overrides)

    def has_ended():
        return any(process.poll() is not None for process in cluster.processes.values())

    try:
        for node in (1, 2, 3):
            cluster.start(node)
        for port, _ in cluster.ports:
            admin = KafkaAdmin(cluster.settings(bootstrap_servers=f"127.0.0.1:{port}"))
            wait_for(lambda admin=admin: has_ended() or admin.is_up(), 300)
        assert not has_ended(), (folder / "brokers.log").read_text()[-3000:]
        yield cluster
    finally:
        for node in cluster.processes:
            cluster.kill(node)


def _join(first, folder, node):
    """Formats the storage with the first node's cluster id."""
    lines = (first / "data" / "meta.properties").read_text().splitlines()
    (cluster_id,) = (line for line in lines if line.startswith("cluster.id="))
    (folder / "data").mkdir(parents=True)
    (folder / "data" / "meta.properties").write_text(f"version=1\nnode.id={node}\n{cluster_id}\n")

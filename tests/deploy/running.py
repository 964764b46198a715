"""The Compose stack and a release of the chart, on a real Kafka and PostgreSQL and the ArangoDB double."""

import ssl
import uuid
from contextlib import contextmanager
from typing import NamedTuple

import yaml

from tests.deploy import manifests, smoke
from tests.deploy.machine import Machine
from tests.support import databases, kafka
from tests.support.arango_double import ADMINISTRATE, READ, WRITE, ArangoDouble
from tests.support.arango_model import Database
from tests.support.collector import collector_binary
from tests.support.dagster import Dagster
from tests.support.gremlin import need_gremlin
from tests.support.kubernetes import need_cluster, shared_cluster
from tests.support.needs import need_module, need_program
from tests.support.stack import need_streaming

# For a test that launches `deploy` itself, so as not to wait for the schedule.
UNSCHEDULED = {"KGRAPH_DAGSTER_REGISTRY_SCHEDULE": "0 0 1 1 *"}

_RIGHTS = {"migrator": ADMINISTRATE, "indexer": WRITE, "reader": READ}


class Running(NamedTuple):
    machine: Machine
    arango: ArangoDouble
    trust: ssl.SSLContext | bool = True

    @property
    def dagster(self):
        client = Dagster(3000)
        client.url = f"http://{self.machine.address('dagster-webserver')}:3000"
        return client

    def url(self, name, port):
        return f"{'http' if self.trust is True else 'https'}://{self.machine.address(name)}:{port}"

    def secret(self, name, kind):
        return self.machine.containers[name].variables.get(f"KGRAPH_{name.upper()}_{kind}")

    def send_a_call(self, name):
        return smoke.send_a_call(self.url(name, 4318), self.secret(name, "TOKEN"), self.trust)

    def await_call(self, pair):
        smoke.await_in_explorer(
            pair, self.url("explorer", 8470), self.secret("explorer", "TOKEN"), self.trust
        )
        gremlin = f"ws://{self.machine.address('gremlin')}:8182/gremlin"
        smoke.await_in_gremlin(pair, gremlin, self.secret("gremlin", "PASSWORD"))


def _need_parts():
    need_streaming()
    need_gremlin()
    kafka.need_broker()
    databases.need_postgres()
    need_module("dagster_postgres", "dagster-postgres")
    need_program("curl", "curl")
    collector_binary()


def need_chart_parts():
    _need_parts()
    manifests.need_helm()
    need_cluster()


@contextmanager
def _stand_ins(password_of, postgres_password, broker_port):
    """As deploy/arangodb/accounts.js and an administrator would leave them."""
    postgres = databases.shared(databases.Postgres)
    postgres.run("DROP DATABASE IF EXISTS dagster WITH (FORCE); DROP USER IF EXISTS dagster")
    postgres.run(f"CREATE USER dagster PASSWORD '{postgres_password}'; CREATE DATABASE dagster OWNER dagster")
    with ArangoDouble() as arango:
        arango.databases["kgraph"] = Database()
        arango.accounts = {f"kgraph-{role}": (password_of(role), right) for role, right in _RIGHTS.items()}
        addresses = {
            "arangodb:8529": arango.url.removeprefix("http://"),
            "kafka:9092": f"127.0.0.1:{broker_port}",
            "postgres:5432": f"127.0.0.1:{postgres.port}",
        }
        yield arango, addresses


def _start(machine, names):
    """What runs once comes first, and Dagster's tables are made by one process."""
    once = [name for name in names if machine.containers[name].runs_once]
    rest = [name for name in names if name not in (*once, "dagster-daemon")]
    machine.start(*once)
    machine.wait(*once)
    machine.start(*rest)
    machine.wait("dagster-webserver")
    machine.start("dagster-daemon")


@contextmanager
def compose_stack(folder, **variables):
    _need_parts()
    config = manifests.compose_config(manifests.copy_compose(folder))
    deployment, broker = manifests.of_compose(config, folder), kafka.shared_broker()
    given = {name: deployment.containers.pop(name).variables for name in ("arangodb", "kafka", "postgres")}
    variables |= {"KGRAPH_KAFKA_PREFIX": broker.settings().prefix, "KGRAPH_COLLECTOR_FLUSH_INTERVAL": "1s"}

    def password_of(role):
        return given["arangodb"][f"ARANGO_{role.upper()}_PASSWORD"]

    with (
        _stand_ins(password_of, given["postgres"]["POSTGRES_PASSWORD"], broker.port) as (arango, addresses),
        Machine(deployment, folder, addresses, variables) as machine,
    ):
        _start(machine, list(machine.containers))
        yield Running(machine, arango)


@contextmanager
def chart_release(folder, values, more_stand_ins=None, **variables):
    """With all that can be secured: TLS and SASL to Kafka, and TLS at each listener. RBAC binds Flink."""
    need_chart_parts()
    broker, cluster = kafka.shared_broker(), shared_cluster()
    namespace, certificate = cluster.namespace(), broker.certificate.read_text()
    secrets = {
        key: uuid.uuid4().hex
        for key in (*(f"arango-{role}-password" for role in _RIGHTS), "gremlin-password", "explorer-token")
    }
    secrets |= {"receiver-token": "a token", "kafka-password": kafka.PASSWORD}
    secrets["postgres-password"] = databases.PASSWORD
    existing = {
        "kgraph": secrets,
        "authority": {"ca.crt": certificate},
        "tls": {"tls.crt": certificate, "tls.key": broker.key.read_text()},
    }
    secured = {
        "kafka": {
            "prefix": broker.settings().prefix,
            "tls": True,
            "caSecret": "authority",
            "saslMechanism": "PLAIN",
        },
        "collector": {"tlsSecret": "tls"},
        "receiver": {"enabled": True, "tlsSecret": "tls"},
        "explorer": {"tlsSecret": "tls"},
    }
    merged = secured | {key: secured.get(key, {}) | value for key, value in values.items()}
    objects = manifests.render(merged, namespace)
    for each in objects:
        cluster.apply(each, namespace)
    variables |= {
        "KUBECONFIG": _as_flink(cluster, namespace, folder),
        "KGRAPH_COLLECTOR_FLUSH_INTERVAL": "1s",
    }
    trust = ssl.create_default_context(cadata=certificate)
    # The certificate names 127.0.0.1, and each pod has another address.
    trust.check_hostname = False
    with (
        _stand_ins(lambda role: secrets[f"arango-{role}-password"], databases.PASSWORD, broker.tls_port) as (
            arango,
            addresses,
        ),
        Machine(
            manifests.of_chart(objects, existing, folder),
            folder,
            addresses | (more_stand_ins or {}),
            variables,
        ) as machine,
    ):
        if router := machine.containers.get("router"):
            router.arguments[1] = router.arguments[1].replace(
                "kgraph-collectors", machine.address("collector")
            )
        _start(machine, list(machine.containers))
        yield Running(machine, arango, trust)


def _as_flink(cluster, namespace, folder):
    """A kubeconfig in place of the token that the kubelet would mount."""
    request = f"/api/v1/namespaces/{namespace}/serviceaccounts/kgraph-flink/token"
    token = cluster.client.post(request, json={"spec": {}}).raise_for_status().json()["status"]["token"]
    config = yaml.safe_load(cluster.kubeconfig.read_text())
    config["users"] = [{"name": config["current-context"], "user": {"token": token}}]
    (folder / "kubeconfig").write_text(yaml.safe_dump(config))
    return str(folder / "kubeconfig")

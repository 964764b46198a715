"""`kgraph doctor`. Every address here is a server of the test's own, or a port that nothing listens on."""

import json
import shutil
import socket
import subprocess
import threading

import pytest

from kgraph_platform import settings as settings_module
from kgraph_platform.operations.doctor import configuration, connections, examination
from kgraph_platform.operations.doctor.finding import Check
from tests.support import kafka as kafkas
from tests.support import stores
from tests.support.command import free_port
from tests.support.dagster import TENANTS
from tests.support.needs import need_module, need_program
from tests.support.stack import PORTS

SECRET = "hunter2-hunter2"


@pytest.fixture
def doctor(kgraph, tmp_path, monkeypatch):
    """The findings by check, for a kgraph.toml with this text and these variables."""
    kgraph.variables |= {f"KGRAPH_{name}": str(free_port()) for name in (*PORTS, "DAGSTER_PORT")}
    usage = shutil.disk_usage(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=10**11))

    def doctor(text="", exit_code=0, **variables):
        (tmp_path / "kgraph.toml").write_text(text)
        kgraph.variables |= variables
        result = kgraph("doctor", "--json", exit_code=exit_code)
        assert SECRET not in result.output
        found = {}
        for each in json.loads(result.stdout):
            assert bool(each["fix"]) == (each["state"] in ("warning", "failed")), each
            assert "the check raised" not in each["detail"], each
            line = f"{each['state']}: {each['detail']} {each['fix'] or ''}"
            found[each["check"]] = f"{found.get(each['check'], '')}{line}\n"
        return found

    return doctor


def troubles(found):
    return {check: text.partition(":")[0] for check, text in found.items() if not text.startswith("ok")}


def test_it_knows_every_table():
    need_module("confluent_kafka", "streaming")
    assert {model.table for model in configuration.SECTIONS} == set(settings_module._TABLES)


def test_a_new_user_has_nothing_to_fix_and_nothing_is_made(doctor, kgraph):
    assert troubles(doctor()) == {}
    assert "Nothing to fix." in kgraph("doctor").stderr
    assert not kgraph.home.exists()


def test_every_faulty_table_and_variable_is_named_at_once(doctor, kgraph):
    found = doctor(
        f'[arango]\npasword = "{SECRET}"\n[lifecycle]\nttl = "soon"\n[kafka]\nca_file = "absent.pem"\n',
        exit_code=1,
        KGRAPH_FLINK_PARALLELISM="0",
        KGRAPH_KAFKA_PASWORD=SECRET,
        KGRAPH_SECRET_ORDERS=SECRET,
        KGRAPH_UI_SERVICE_HOST="set by Kubernetes",
    )
    failed = {check for check, state in troubles(found).items() if state == "failed"}
    assert failed == {f"settings [{table}]" for table in ("arango", "flink", "kafka", "lifecycle")}
    assert "did you mean 'password'?" in found["settings [arango]"]
    assert "KGRAPH_FLINK_PARALLELISM" in found["settings [flink]"]
    assert found["variables"].count("\n") == 1
    assert "Did you mean KGRAPH_KAFKA_PASSWORD?" in found["variables"]
    assert "Fix: " in kgraph("doctor", exit_code=1).stdout
    assert "Expected ']'" in doctor("[kafka", exit_code=1)["settings"]


def test_the_registry_and_the_store_are_compared(doctor, kgraph, tmp_path):
    kgraph("migrate")
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "tenants.yaml").write_text(TENANTS)
    found = doctor('registry = "mine"')
    assert troubles(found) == {"schema": "warning"}
    assert "+ entity tenant" in found["schema"]

    (tmp_path / "mine" / "tenants.yaml").write_text("entities: [")
    found = doctor('registry = "mine"', exit_code=1)
    assert "tenants.yaml" in found["registry"]
    assert "mend 'registry' first" in found["store"]

    (kgraph.home / "graph.db").write_text("no database " * 100)
    assert troubles(doctor(exit_code=1)) == {"store": "failed"}


def test_a_taken_port_a_full_disk_and_a_folder_without_backups(doctor, monkeypatch, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        found = doctor('[backup]\nfolder = "backups"', KGRAPH_EXPLORER_PORT=str(taken.getsockname()[1]))
    assert troubles(found) == {"ports": "warning", "backups": "warning"}
    assert "KGRAPH_EXPLORER_PORT" in found["ports"]

    usage = shutil.disk_usage(tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=1_000))
    assert "Make room" in doctor(exit_code=1)["data folder"]
    assert "is not a folder" in doctor(exit_code=1, KGRAPH_HOME="kgraph.toml/home")["data folder"]


def test_a_local_stack_that_is_down_and_lacks_java(doctor, kgraph, tmp_path):
    kgraph.home.mkdir()
    (kgraph.home / "profile").write_text("streaming")
    found = doctor(exit_code=1, JAVA_HOME=str(tmp_path))
    assert "kgraph up" in found["stack"]
    assert "no java in JAVA_HOME" in found["java"]


def test_a_check_that_hangs_or_quotes_a_secret_is_contained(doctor, monkeypatch):
    def quoting(_):
        raise OSError(f"refused {SECRET}")

    over = threading.Event()
    checks = [
        Check("hangs", lambda _: over.wait() and [], "Wait."),
        Check("quotes", quoting, "Mend it."),
    ]
    monkeypatch.setattr(connections, "CHECKS", checks)
    monkeypatch.setattr(examination.machine, "CHECKS", [])
    monkeypatch.setattr(examination, "_CHECK_TIMEOUT_SECONDS", 0.3)
    monkeypatch.setattr(configuration, "CHECKS", configuration.CHECKS[:1])
    found = doctor(f'[explorer]\ntoken = "{SECRET}"', exit_code=1)
    over.set()
    assert "no answer" in found["hangs"]
    assert "refused ***" in found["quotes"]


@pytest.mark.slow
def test_everything_that_is_down_is_named(doctor, kgraph):
    for module, extra in (
        ("arango", "streaming"),
        ("pyflink", "streaming"),
        ("gremlin_python", "gremlin"),
        ("dagster_postgres", "all"),
    ):
        need_module(module, extra)
    closed = f"127.0.0.1:{free_port()}"
    text = f"""
        kafka.bootstrap_servers = "{closed}"
        kafka.sasl_mechanism = "PLAIN"
        kafka.username = "u"
        kafka.password = "{SECRET}"
        flink = {{ url = "http://{closed}", state_dir = "state" }}
        arango = {{ url = "http://{closed}", password = "{SECRET}" }}
        gremlin = {{ url = "ws://{closed}/gremlin", password = "{SECRET}" }}
        dagster = {{ postgres_url = "postgresql://u:{SECRET}@{closed}/dagster" }}
        [crawl]
        sources = [
            {{ name = "folder", path = "absent" }},
            {{ name = "git", url = "http://{closed}/shop.git", credential = "urn:robos:pass:orders" }},
            {{ name = "sql", url = "postgresql://u@{closed}/orders", credential = "urn:robos:pass:orders" }},
        ]
    """
    found = doctor(text, exit_code=1, KGRAPH_SECRET_ORDERS=SECRET)
    down = [
        "kafka",
        "flink",
        "store",
        "gremlin",
        "dagster storage",
        "source folder",
        "source git",
        "source sql",
    ]
    assert troubles(found) == dict.fromkeys(down, "failed") | {"job": "unknown"}


@pytest.mark.slow
def test_servers_and_sources_that_answer(doctor, kgraph, kafka, arango_double, tmp_path):
    git = [need_program("git", "git"), "-c", "user.name=t", "-c", "user.email=t@example.com", "-C", tmp_path]
    for command in ("init -q -b main", "commit -q --allow-empty -m first"):
        subprocess.run([*git, *command.split()], check=True)
    text = f"""[crawl]
        sources = [
            {{ name = "folder", path = "." }},
            {{ name = "git", url = "file://{tmp_path}#main" }},
            {{ name = "branch", url = "file://{tmp_path}#absent" }},
            {{ name = "broker", url = "kafka://{kafka.servers}" }},
        ]
    """
    servers = kafkas.variables_of(kafka) | stores.variables_of(arango_double)
    assert "kgraph migrate" in doctor(exit_code=1, **servers)["store"]
    kgraph("migrate")
    found = doctor(text, exit_code=1)
    well = {
        "kafka",
        "topics",
        "dead letters",
        "store",
        "schema",
        "source folder",
        "source git",
        "source broker",
    }
    assert well <= found.keys() - troubles(found).keys()
    assert "no branch or tag absent" in found["source branch"]
    assert "No indexer is running" in found["indexer"]
    assert "has no topic" in doctor(exit_code=1, KGRAPH_KAFKA_PREFIX="absent.")["kafka"]

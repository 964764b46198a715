"""Settings that name a Kafka and a Flink which kgraph did not start."""

import zipfile

import pytest

from kgraph_platform.processes.running import supervised
from tests.compatibility.saved import each_fixture
from tests.compatibility.savepoint import assert_the_job_carries_on
from tests.e2e.profiles import Profiles, calls
from tests.support.command import wait_for
from tests.support.kafka import PASSWORD, USERNAME, shared_broker
from tests.support.needs import needs
from tests.support.stack import Stack, need_streaming

pytestmark = [pytest.mark.slow, needs(need_streaming)]


@pytest.fixture(scope="module")
def signed_in():
    broker = shared_broker()
    broker.add_scram_user()
    return {
        "KGRAPH_KAFKA_BOOTSTRAP_SERVERS": f"127.0.0.1:{broker.tls_port}",
        "KGRAPH_KAFKA_PREFIX": broker.settings().prefix,
        "KGRAPH_KAFKA_TLS": "true",
        "KGRAPH_KAFKA_CA_FILE": str(broker.certificate),
        "KGRAPH_KAFKA_CERTIFICATE_FILE": str(broker.certificate),
        "KGRAPH_KAFKA_KEY_FILE": str(broker.key),
        "KGRAPH_KAFKA_SASL_MECHANISM": "SCRAM-SHA-512",
        "KGRAPH_KAFKA_USERNAME": USERNAME,
        "KGRAPH_KAFKA_PASSWORD": PASSWORD,
    }


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, signed_in):
    """Another data folder's Flink, which has no job."""
    cluster = Stack(tmp_path_factory.mktemp("cluster"), **signed_in)
    cluster.copy_code()
    with cluster.running("--no-job", "--no-gremlin"):
        yield cluster


@pytest.fixture(scope="module")
def stack(tmp_path_factory, signed_in, cluster):
    folder = tmp_path_factory.mktemp("guest")
    elsewhere = {
        "KGRAPH_KAFKA_PREFIX": shared_broker().settings().prefix,
        "KGRAPH_FLINK_URL": f"http://127.0.0.1:{cluster.variables['KGRAPH_FLINK_PORT']}",
        "KGRAPH_FLINK_STATE_DIR": str(folder / "state"),
        "PYTHONPATH": cluster.variables["PYTHONPATH"],
    }
    with Stack(folder, **signed_in | elsewhere).running("--no-gremlin") as stack:
        yield stack


def test_no_job_leaves_the_job_to_be_submitted(cluster):
    assert list(supervised(cluster.home)) == ["jobmanager", "taskmanager", "indexer", "receiver"]
    assert "Submit the job with empty state" in cluster.run("job", "plan", "--check", exit_code=3)


def test_the_graph_is_built_over_tls_and_scram_and_no_secret_is_written(stack, cluster):
    assert list(supervised(stack.home)) == ["indexer", "receiver"]
    both = Profiles(stack)
    both.submit(calls(("signed", "in")))
    assert len(both.assert_same_export()) == 3

    secrets = [PASSWORD[-6:].encode(), shared_broker().key.read_bytes().splitlines()[5]]
    for folder in (stack.home, stack.folder / "state", cluster.home):
        for file in folder.rglob("*"):
            try:
                content = b"" if file.is_dir() or zipfile.is_zipfile(file) else file.read_bytes()
            except FileNotFoundError:
                continue
            assert not any(secret in content for secret in secrets), file


def test_a_code_change_is_refused_until_the_taskmanagers_have_been_restarted(stack, cluster):
    both = Profiles(stack)
    (before,) = both.active_jobs()
    with (cluster.folder / "code" / "flink_jobs" / "readers.py").open("a") as source:
        source.write("# changed\n")
    refusal = stack.run("job", "deploy", exit_code=1)
    with both.flink() as rest:
        (outdated,) = rest.taskmanagers()
        assert f"restart {outdated}" in refusal
        assert both.active_jobs() == [before]
        cluster.kill("taskmanager")
        wait_for(lambda: (now := rest.taskmanagers()) and outdated not in now)
    stack.run("job", "deploy")
    assert len(both.active_jobs()) == 1
    assert "up to date" in stack.run("job", "plan")


def test_down_stops_only_what_up_started(stack, cluster):
    others = supervised(cluster.home)
    assert "Stopped job, receiver, indexer." in stack.run("down")
    assert all(process.is_alive() for process in others.values())
    assert Profiles(cluster).active_jobs() == []


@each_fixture("streaming")
def test_the_job_carries_on_from_an_earlier_savepoint(saved, stack, signed_in, tmp_path):
    flink = {name: stack.variables[name] for name in ("KGRAPH_FLINK_URL", "PYTHONPATH")}
    assert_the_job_carries_on(saved, tmp_path, signed_in | flink)

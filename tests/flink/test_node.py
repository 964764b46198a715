import socket

import pytest
import yaml

from kgraph_platform.errors import KgraphError
from kgraph_platform.flink.node import node_part
from kgraph_platform.flink.spec import SOURCE_ROOT
from kgraph_platform.settings import Settings
from tests.support.stack import need_streaming

pytestmark = pytest.mark.slow


@pytest.fixture
def configured(tmp_path):
    need_streaming()

    def configure(name, *addresses, **flink):
        node_part(Settings(tmp_path, tables={"flink": flink}), name, *addresses)
        return yaml.safe_load((tmp_path / name / "flink/config.yaml").read_text())

    return configure


def test_a_taskmanager_on_every_interface_advertises_its_machine(configured, monkeypatch):
    monkeypatch.setattr(socket, "gethostbyname", {socket.gethostname(): "192.0.2.7"}.get)
    config = configured("taskmanager", "0.0.0.0", None, "leader:7123")
    assert (config["taskmanager.bind-host"], config["taskmanager.host"]) == ("0.0.0.0", "192.0.2.7")
    assert (config["jobmanager.rpc.address"], config["jobmanager.rpc.port"]) == ("leader", "7123")


def test_it_takes_the_settings_of_the_clusters_clients_and_their_options_win(configured):
    shared = {"url": "http://leader:8081", "state_dir": "/state", "options": {"rest.bind-address": "::1"}}
    config = configured("jobmanager", "0.0.0.0", "leader", **shared)
    assert (config["jobmanager.rpc.address"], config["rest.bind-address"]) == ("leader", "::1")


def test_the_s3_plugin_is_there_only_for_state_in_s3(configured, tmp_path):
    def plugins(state_dir):
        configured("jobmanager", "127.0.0.1", None, state_dir=state_dir)
        return [jar.name.rpartition("-")[0] for jar in tmp_path.glob("jobmanager/flink/plugins/*/*.jar")]

    assert plugins("s3://bucket/kgraph") == ["flink-s3-fs-presto"]
    assert plugins("/state") == []


def test_a_url_is_no_address_of_a_jobmanager(configured):
    with pytest.raises(KgraphError, match="Write it like jobmanager:6123"):
        configured("taskmanager", "127.0.0.1", None, "http://leader:8081")


def test_its_command_names_no_file_that_an_upgrade_of_kgraph_could_move(tmp_path):
    need_streaming()
    settings = Settings(tmp_path, tables={"monitoring": {"log_format": "json"}})
    argv = node_part(settings, "taskmanager", "127.0.0.1", None).argv
    (configs,) = (word.partition("=")[2] for word in argv if word.startswith("-Dlog4j.configurationFile="))

    assert configs.split(",") == [file.as_uri() for file in sorted(tmp_path.rglob("log4j2*"), reverse=True)]
    assert not [word for word in argv if str(SOURCE_ROOT / "kgraph_platform") in word]

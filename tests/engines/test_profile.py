import pytest

from kgraph_platform.engines import profile
from kgraph_platform.errors import KgraphError
from kgraph_platform.kafka.settings import KafkaSettings
from kgraph_platform.settings import Settings
from tests.support.stores import service, upsert


@pytest.fixture
def settings(tmp_path):
    return Settings(tmp_path / "home")


def test_a_folder_with_an_embedded_graph_is_not_claimed(settings):
    with profile.open_engine(settings) as engine:
        engine.store.apply([upsert(service("web"))])
    with pytest.raises(KgraphError, match=r"holds an embedded graph.*--home"):
        profile.claim_streaming(settings)
    assert profile.profile_of(settings) == "embedded"


def test_an_empty_embedded_folder_is_claimed_once_nothing_runs_in_it(settings):
    with profile.open_engine(settings) as engine:
        engine.submit([])
        with pytest.raises(KgraphError, match="embedded"):
            profile.claim_streaming(settings)
    profile.claim_streaming(settings)
    assert profile.profile_of(settings) == "streaming"


def test_a_plan_creates_nothing_and_a_migration_happens_once(kgraph):
    planned = kgraph.json("migrate", "--check", exit_code=3)
    assert not kgraph.home.exists()
    assert kgraph.json("migrate") == planned | {"applied": True}
    assert "up to date" in kgraph("migrate").stderr


def test_a_profile_from_a_later_release_is_refused(settings):
    settings.home.mkdir()
    (settings.home / "profile").write_text("federated\n")
    with pytest.raises(KgraphError, match="'federated'"):
        profile.open_engine(settings)


@pytest.mark.parametrize(
    ("table", "fault"),
    [
        ({"sasl_mechanism": "plain", "password": "hunter2"}, "go together"),
        ({"sasl_mechanism": "plain", "username": "u", "password": "hunter2"}, "set bootstrap_servers"),
        ({"bootstrap_servers": "k:1", "ca_file": "ca.pem"}, "need tls = true"),
        (
            {"bootstrap_servers": ["k:1", "k:2"], "tls": True, "ca_file": "ca.pem"},
            "kafka.ca_file: there is no",
        ),
        ({"prefix": "a b"}, "kafka.prefix"),
    ],
)
def test_kafka_settings_that_cannot_work_are_refused(tmp_path, table, fault):
    with pytest.raises(KgraphError, match=fault) as raised:
        KafkaSettings.of(Settings(tmp_path, file=tmp_path / "kgraph.toml", tables={"kafka": table}))
    assert "hunter2" not in str(raised.value)

import pytest

from kgraph_platform.engines.profile import claim_streaming, migrate_store
from kgraph_platform.settings import Settings
from tests.support.kafka import broker, kafka  # noqa: F401
from tests.support.stores import arango_double, arango_server, connect, double, store  # noqa: F401


@pytest.fixture
def settings(tmp_path):
    (tmp_path / "registry").mkdir()
    return Settings(tmp_path / "home", tmp_path / "registry", tmp_path / "kgraph.toml")


@pytest.fixture
def streaming(settings):
    claim_streaming(settings)
    migrate_store(settings)
    return settings


@pytest.fixture
def on_kafka(streaming, kafka):  # noqa: F811
    streaming.tables["kafka"] = {"bootstrap_servers": kafka.servers, "prefix": kafka.prefix}
    return streaming

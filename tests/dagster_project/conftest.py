import pytest

from kgraph_platform.settings import Settings


@pytest.fixture
def load(tmp_path, monkeypatch):
    """The definitions for a kgraph.toml with this text, beside a registry folder and a repository."""
    from dagster_project.location import definitions_for
    from tests.support.dagster import COMPOSE

    monkeypatch.chdir(tmp_path)
    for folder in ("registry", "shop", "empty"):
        (tmp_path / folder).mkdir()
    (tmp_path / "shop" / "compose.yaml").write_text(COMPOSE)

    def definitions(text=""):
        (tmp_path / "kgraph.toml").write_text(f'registry = "registry"\n{text}')
        return definitions_for(Settings.load())

    return definitions


@pytest.fixture
def instance():
    import dagster as dg

    with dg.instance_for_test({"telemetry": {"enabled": False}}) as temporary:
        yield temporary

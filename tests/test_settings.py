from pathlib import Path

import pytest

from kgraph_platform.errors import KgraphError
from kgraph_platform.lifecycle.policy import LifecycleSettings
from kgraph_platform.operations.settings import DagsterSettings
from kgraph_platform.questions.settings import DriftSettings, PrometheusSettings
from kgraph_platform.settings import Settings


def section(model, **table):
    return Settings(Path("home"), tables={model.table: table}).section(model)


@pytest.mark.parametrize(("variable", "tenant"), [("12", "12"), ("[a]", "[a]"), ("", "written")])
def test_a_variable_wins_as_text_unless_it_is_empty(monkeypatch, variable, tenant):
    monkeypatch.setenv("KGRAPH_PROMETHEUS_TENANT", variable)
    assert section(PrometheusSettings, tenant="written").tenant == tenant


def test_names_may_be_in_either_case(monkeypatch):
    monkeypatch.setenv("kgraph_prometheus_tenant", "shop")
    options = section(PrometheusSettings, Tenant_Header="X-Team")
    assert (options.tenant, options.tenant_header) == ("shop", "X-Team")


def test_a_variable_replaces_a_list_and_adds_to_a_table(monkeypatch):
    monkeypatch.setenv("KGRAPH_DRIFT_IGNORE", '["b"]')
    monkeypatch.setenv("KGRAPH_DAGSTER_INSTANCE", '{"retention": {"sensor": 2}}')
    assert section(DriftSettings, ignore=["a"]).ignore == ("b",)
    written = {"retention": {"schedule": 1, "sensor": 1}}
    assert section(DagsterSettings, instance=written).instance == {"retention": {"schedule": 1, "sensor": 2}}


def test_a_table_that_is_not_json_names_its_variable(monkeypatch):
    monkeypatch.setenv("KGRAPH_LIFECYCLE_TTL_BY_TYPE", "pod=1h")
    with pytest.raises(KgraphError, match=r"^KGRAPH_LIFECYCLE_.*ttl_by_type.*write it as JSON$"):
        section(LifecycleSettings)

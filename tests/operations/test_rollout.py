import pytest

from kgraph_platform.engines.profile import claim_streaming, migrate_store, open_store
from kgraph_platform.errors import KgraphError
from kgraph_platform.flink.deployment import Deployment
from kgraph_platform.model.elements import Node, node_id
from kgraph_platform.operations import checks, rollout
from kgraph_platform.operations.model import mermaid, model_diff
from kgraph_platform.registry.resolve import load_registry
from tests.support.dagster import TENANTS
from tests.support.stores import upsert


def define(settings, text):
    (settings.registry / "own.yaml").write_text(text)


def test_only_a_change_is_rolled_out(settings):
    migrate_store(settings)
    assert rollout.reason_not_to_roll_out(settings) == "The registry has not changed."
    before = rollout.registry_revision(settings)
    define(settings, "# Only a comment.\n")
    assert rollout.registry_revision(settings) == before

    define(settings, TENANTS)
    assert rollout.registry_revision(settings) != before
    assert rollout.reason_not_to_roll_out(settings) is None
    assert model_diff(settings, load_registry(settings.registry)) == [
        "+ attribute tenant.name",
        "+ entity tenant",
    ]
    assert "+ entity tenant" in checks.store_matches_schema(settings).facts["plan"]
    with pytest.raises(KgraphError, match="migrated before the job"):
        rollout.require_migrated(settings)


def test_a_registry_that_breaks_during_the_checks_is_not_rolled_out(settings, monkeypatch):
    migrate_store(settings)
    stored = rollout.stored_registry
    monkeypatch.setattr(
        rollout, "stored_registry", lambda given: define(given, "entities: 1") or stored(given)
    )
    assert "own.yaml" in rollout.reason_not_to_roll_out(settings)


def test_a_setting_asks_for_a_manual_launch(settings):
    settings.tables["dagster"] = {"auto_deploy": False}
    assert "Launch `deploy`" in rollout.reason_not_to_roll_out(settings)


def test_nothing_is_rolled_out_while_a_setting_is_misspelt(settings):
    settings.tables["dagster"] = {"auto_deplyo": False}
    assert "did you mean 'auto_deploy'?" in rollout.reason_not_to_roll_out(settings)


def test_a_broken_registry_is_named_by_file_and_line(settings):
    define(settings, "entities:\n  rack:\n    identifying: [rack.nmae]\n")
    verdict = checks.registry_is_valid(settings)
    assert verdict.state == "failed"
    assert f"{settings.registry / 'own.yaml'}:3: " in verdict.detail
    assert rollout.reason_not_to_roll_out(settings) == verdict.detail


def test_a_changed_identity_is_incompatible_once_something_is_stored(settings):
    claim_streaming(settings)
    define(settings, TENANTS)
    migrate_store(settings)
    define(settings, TENANTS.replace("[tenant.name]", "[service.namespace, tenant.name]"))
    assert checks.change_is_compatible(settings).state == "ok"

    with open_store(settings, "writer") as store:
        store.apply([upsert(Node(node_id("tenant", ["acme"]), "tenant", {"tenant.name": "acme"}))])
    verdict = checks.change_is_compatible(settings)
    assert verdict.state == "failed"
    assert "tenant (1 stored): its identity changed" in verdict.detail
    assert "Undo the change" in verdict.detail and "`drop_state`" in verdict.step
    assert rollout.reason_not_to_roll_out(settings) == verdict.detail


@pytest.mark.parametrize(
    ("record", "start_job", "may_start"),
    [
        (Deployment(), False, False),
        (Deployment(), True, True),
        (Deployment(wanted="running", job_id="a1"), False, True),
        (Deployment(wanted="stopped", job_id="a1"), True, False),
    ],
)
def test_the_schedule_never_starts_a_job_that_was_stopped(settings, record, start_job, may_start):
    settings.tables["dagster"] = {"start_job": start_job}
    with open_store(settings, "migrator") as store:
        record.write(store)
    assert rollout.job_may_start_automatically(settings) is may_start


def test_the_picture_has_every_entity_and_edge(registry):
    lines = mermaid(registry).splitlines()
    assert '  n_service -->|"queries"| n_db_server' in lines
    endpoints = sum(len(each.endpoints) for each in registry.relationships.values())
    assert len(set(lines)) == 1 + len(registry.entities) + endpoints

"""The definitions, run in this process."""

import json
from pathlib import Path

import pytest

from kgraph_platform.engines.profile import open_store
from kgraph_platform.model.elements import Node
from kgraph_platform.operations.pulls import pulls_are_current
from kgraph_platform.operations.verdict import run_check
from kgraph_platform.registry.generate import artifacts
from kgraph_platform.settings import Settings
from kgraph_platform.store.base import now_ms
from tests.support.back_ends import TempoDouble, trace
from tests.support.command import Kgraph
from tests.support.dagster import TENANTS, Webhook, execute, tick_of
from tests.support.needs import need_module
from tests.support.spans import Span, ingest
from tests.support.stores import arango_double, arango_server, double, upsert, variables_of  # noqa: F401

need_module("dagster", "dagster")

import dagster as dg  # noqa: E402

from dagster_project.metadata import code_block, prose  # noqa: E402

STREAMING = '[kafka]\nbootstrap_servers = "kafka.example:9092"\n[gremlin]\nurl = "ws://gremlin.example"\n'
SOURCES = (
    '[[crawl.sources]]\nname = "shop"\npath = "shop"\n[[crawl.sources]]\nname = "other"\npath = "empty"\n'
)
PULL = '[[pull.sources]]\nname = "traces"\nkind = "tempo"\nurl = "{}"\n'
BROKEN = "entities:\n  rack:\n    identifying: [rack.nmae]\n"


def parents(definitions):
    return {
        spec.key.to_user_string(): {dep.asset_key.to_user_string() for dep in spec.deps}
        for spec in definitions.resolve_all_asset_specs()
    }


def materialized(result):
    return {
        event.asset_key.to_user_string(): {"version": event.materialization.tags["dagster/data_version"]}
        | {name: entry.value for name, entry in event.materialization.metadata.items()}
        for event in result.get_asset_materialization_events()
    }


def versions(result):
    return {asset: facts["version"] for asset, facts in materialized(result).items()}


def evaluations(result):
    return {each.check_name: each for each in result.get_asset_check_evaluations()}


def test_the_streaming_profile_has_the_whole_platform(load):
    definitions = load(STREAMING + SOURCES + PULL.format("http://tempo.example"))
    dg.Definitions.validate_loadable(definitions)
    graph = parents(definitions)
    assert sum(name.startswith("generated/") for name in graph) == len(artifacts())
    assert graph["flink_job"] == {"kafka_topics", "store_schema"}
    assert graph["indexer"] == {"flink_job", "store_schema"}
    assert graph["gremlin"] == {"indexer"}
    assert graph["drift_report"] == {"evidence", "indexer", "packages", "pull"}
    assert all(spec.description for spec in definitions.resolve_all_asset_specs())

    deployed = {
        key.to_user_string()
        for key in definitions.resolve_job_def("deploy").asset_layer.executable_asset_keys
    }
    assert graph.keys() - deployed == {
        "settings",
        "evidence",
        "indexer",
        "gremlin",
        "crawl",
        "packages",
        "pull",
        "drift_report",
    }
    nodes = definitions.resolve_asset_graph().asset_nodes
    specs = [
        definitions.resolve_asset_graph().get_check_spec(key) for node in nodes for key in node.check_keys
    ]
    assert {spec.name for spec in specs if spec.blocking} == {
        "is_valid",
        "is_compatible",
        "have_right_cleanup_policy",
    }
    assert {each.default_status.value for each in [*definitions.sensors, *definitions.schedules]} == {
        "RUNNING"
    }
    with pytest.raises(dg.DagsterInvalidConfigError):
        dg.validate_run_config(definitions.resolve_job_def("drop_state"))


def test_the_embedded_profile_shows_only_what_applies(load):
    definitions = load()
    dg.Definitions.validate_loadable(definitions)
    names = parents(definitions).keys()
    assert {name for name in names if "/" not in name} == {
        "settings",
        "registry",
        "store_schema",
        "evidence",
        "drift_report",
    }
    assert not [name for name in names if "collector" in name or "arangodb" in name]
    assert {each.name for each in definitions.sensors} == {
        "rollout_sensor",
        "failed_run_sensor",
        "settings_sensor",
        "evidence_sensor",
    }


@pytest.mark.slow
def test_a_backup_folder_turns_the_schedule_on(load, instance, tmp_path):
    assert "backup_schedule" not in {each.name for each in load().schedules}
    definitions = load('[backup]\nfolder = "backups"\nschedule = "0 3 * * 0"\n')
    assert definitions.resolve_schedule_def("backup_schedule").cron_schedule == "0 3 * * 0"
    assert len(tick_of(definitions, "backup_schedule", instance).run_requests) == 1
    assert not execute(definitions, "backup").success, "there is no graph yet"
    Kgraph(tmp_path / ".kgraph")("migrate")
    (observed,) = execute(definitions, "backup").get_asset_observation_events()
    file = observed.asset_observation_data.asset_observation.metadata["file"].value
    assert list((tmp_path / "backups").iterdir()) == [Path(file)]
    Kgraph(tmp_path / "fresh")("restore", file)


@pytest.mark.slow
def test_a_pull_is_scheduled_and_checked(load, instance, tmp_path):
    kgraph = Kgraph(tmp_path / ".kgraph")

    def check():
        return run_check(pulls_are_current, Settings.load())

    with TempoDouble() as tempo:
        tempo.add([trace("web", "cart", 60), trace("web", "cart", 70)])
        listed = PULL.format(tempo.url)
        definitions = load(listed)
        (request,) = tick_of(definitions, "pull_schedule", instance).run_requests
        kgraph("migrate")
        assert (check().state, check().detail) == ("warning", "traces has not been pulled yet.")

        result = execute(definitions, "pull_sources", partition_key=request.partition_key)
        assert result.success and evaluations(result)["is_current"].passed
        assert kgraph.deps() == {"web -> cart"}
        (event,) = result.get_asset_materialization_events()
        assert event.materialization.metadata["traces"].value == 2

        result = execute(load(listed + "limit = 1"), "pull_sources", partition_key="traces")
        assert result.success and "limit of 1 traces" in evaluations(result)["is_current"].description

        tempo.intercept = lambda *_: (401, b"")
        definitions = load('[pull]\nstale_after = "1ms"\n' + listed)
        assert not execute(definitions, "pull_sources", partition_key="traces").success
        assert check().state == "failed" and kgraph.deps() == {"web -> cart"}


def test_text_from_files_stays_text():
    assert prose("![x](y) <b>\n__init__ `drop_state`") == "!\\[x\\](y) \\<b>  \n\\_\\_init\\_\\_ `drop_state`"
    assert code_block(["```", "# x"]).value == "````\n```\n# x\n````"


@pytest.mark.slow
def test_drop_state_refuses_another_name(load):
    config = {"ops": {"drop_job_state": {"config": {"confirm_job_name": "yes"}}}}
    with pytest.raises(dg.Failure, match="give the job's name: kgraph-lifecycle"):
        load(STREAMING).resolve_job_def("drop_state").execute_in_process(config)


@pytest.mark.slow
def test_a_second_deploy_changes_nothing(load, tmp_path):
    definitions = load()
    first, second = execute(definitions, "deploy"), execute(definitions, "deploy")
    assert first.success and all(each.passed for each in evaluations(first).values())
    assert versions(first) == versions(second)
    assert [materialized(each)["store_schema"]["changes"] for each in (first, second)] == [1, 0]
    assert [materialized(each)["generated/model_md"]["rewritten"] for each in (first, second)] == [
        True,
        False,
    ]

    (tmp_path / "registry" / "tenants.yaml").write_text(TENANTS)
    third = materialized(execute(definitions, "deploy"))
    assert third["store_schema"]["version"] != versions(first)["store_schema"]
    assert 'n_tenant["tenant"]' in third["registry"]["mermaid"]
    assert "tenant" in (tmp_path / ".kgraph" / "generated" / "model.md").read_text()


@pytest.mark.slow
def test_a_broken_registry_blocks_everything(load, tmp_path):
    (tmp_path / "registry" / "racks.yaml").write_text(BROKEN)
    result = execute(load(), "deploy")
    assert not result.success and not materialized(result)
    assert "racks.yaml:3: " in evaluations(result)["is_valid"].description


@pytest.mark.slow
def test_an_incompatible_change_blocks_what_follows_the_registry(load, tmp_path):
    definitions, file = load(), tmp_path / "registry" / "tenants.yaml"
    file.write_text(TENANTS)
    execute(definitions, "deploy")
    with open_store(Settings.load(), "writer") as store:
        store.apply([upsert(Node("tenant:acme", "tenant", {"tenant.name": "acme"}))])
    file.write_text(TENANTS.replace("[tenant.name]", "[service.name, tenant.name]"))
    result = execute(definitions, "deploy")
    assert not result.success and materialized(result).keys() == {"registry"}
    assert "its identity changed" in evaluations(result)["is_compatible"].description


@pytest.mark.slow
@pytest.mark.parametrize("server", ["arango_double", "arango_server"])
def test_the_schema_asset_migrates_arangodb(load, tmp_path, monkeypatch, request, server):
    for name, value in variables_of(request.getfixturevalue(server)).items():
        monkeypatch.setenv(name, value)
    definitions = load()

    def migrate():
        selection = [dg.AssetKey("registry"), dg.AssetKey("store_schema")]
        result = execute(definitions, "deploy", asset_selection=selection)
        assert result.success and evaluations(result)["matches_store"].passed
        return materialized(result)["store_schema"]

    first = migrate()
    assert first["store"] == "ArangoDB" and first["changes"] > 50
    assert migrate()["changes"] == 0
    (tmp_path / "registry" / "tenants.yaml").write_text(TENANTS)
    assert "+ entity tenant" in migrate()["plan"]
    with open_store(Settings.load()) as store:
        assert store.registry().knows("tenant") and store.nodes(["tenant"]) == []


@pytest.mark.slow
def test_each_source_is_a_partition(load, tmp_path, instance):
    definitions, kgraph = load(SOURCES), Kgraph(tmp_path / ".kgraph")
    requests = tick_of(definitions, "crawl_schedule", instance).run_requests
    assert [each.partition_key for each in requests] == ["other", "shop"]

    first, second = (execute(definitions, "crawl_sources", partition_key="shop") for _ in range(2))
    assert kgraph.deps() == {"checkout -> coupons"}
    assert versions(first) == versions(second)
    assert [materialized(each)["crawl"]["parsed"] for each in (first, second)] == [1, 0]
    assert evaluations(second)["has_no_dead_letters"].passed

    untraced = evaluations(execute(definitions, "report_drift"))["has_no_findings"]
    assert not untraced.passed and "nothing to compare" in untraced.description
    ingest(kgraph, Span("checkout", "server"))
    report = execute(definitions, "report_drift")
    assert "1 unseen" in evaluations(report)["has_no_findings"].description
    (row,) = materialized(report)["drift_report"]["findings"].records
    assert (row.data["to"], row.data["declared at"]) == ("coupons", "shop: compose.yaml:4")
    assert json.loads(Path(materialized(report)["drift_report"]["path"]).read_text()) == kgraph.json("drift")

    (tmp_path / "shop" / "compose.yaml").write_text("services: [")
    letters = evaluations(execute(definitions, "crawl_sources", partition_key="shop"))["has_no_dead_letters"]
    assert not letters.passed and "shop: compose.yaml" in letters.description

    for file in (tmp_path / ".kgraph").glob("graph.db*"):
        file.unlink()
    again = execute(
        definitions, "crawl_sources", partition_key="shop", asset_selection=[dg.AssetKey("packages")]
    )
    assert versions(again) == {"packages": versions(first)["packages"]}
    assert kgraph.deps() == {"checkout -> coupons"}


@pytest.mark.slow
def test_a_source_that_left_the_settings_can_be_forgotten(load, tmp_path):
    execute(load(SOURCES), "crawl_sources", partition_key="shop")
    forget_source = load().resolve_job_def("forget_source")

    def forget(name):
        forget_source.execute_in_process({"ops": {"forget": {"config": {"name": name}}}})

    with pytest.raises(dg.Failure, match=r"not in kgraph\.toml: shop\."):
        forget("shpo")
    forget("shop")
    assert Kgraph(tmp_path / ".kgraph").json("sources") == Kgraph(tmp_path / ".kgraph").export() == []


@pytest.mark.slow
def test_the_schedule_regenerates_once_for_each_state_of_the_registry(load, tmp_path, instance):
    definitions, file = load("[dagster]\nauto_deploy = false\n"), tmp_path / "registry" / "own.yaml"

    def tick():
        """Whether the run succeeded, or why there was none."""
        data = tick_of(definitions, "registry_schedule", instance)
        for request in data.run_requests:
            return execute(definitions, "regenerate", instance=instance, tags=request.tags).success
        return data.skip_message

    execute(definitions, "deploy", instance=instance)
    assert [tick(), tick()] == [True, "The registry has not changed."]
    file.write_text(BROKEN)
    assert tick() is False
    assert "own.yaml:3: " in tick()
    file.write_text(TENANTS)
    assert tick() is True
    assert "auto_deploy is off" in tick()

    execute(definitions, "deploy", instance=instance)
    with open_store(Settings.load(), "writer") as store:
        store.apply([upsert(Node("tenant:acme", "tenant", {"tenant.name": "acme"}))])
        file.write_text(TENANTS.replace("[tenant.name]", "[service.name, tenant.name]"))
        assert tick() is False
        assert "its identity changed" in tick()
        store.reset()
    Kgraph(tmp_path / ".kgraph")("migrate")
    assert [tick(), tick()] == [True, "The registry has not changed."]
    instance.create_run_for_job(definitions.resolve_job_def("deploy"))
    assert tick() == "A run of deploy is under way."


@pytest.mark.slow
def test_a_sensor_records_changes_and_posts_each_once(load, instance):
    with Webhook() as hook:
        definitions, cursor = load(f'[dagster]\nwebhook_url = "{hook.url}"\n'), None
        execute(definitions, "deploy")

        def poll(seconds_since_evidence):
            nonlocal cursor
            with open_store(Settings.load(), "writer") as store:
                record = {
                    "running": True,
                    "updated_at_unix_ms": now_ms(),
                    "outage_after_ms": 60_000,
                    "last_evidence_at_unix_ms": now_ms() - seconds_since_evidence * 1000,
                }
                store.put_record("status", "lifecycle", record)
            with dg.build_sensor_context(instance, cursor, resources=definitions.resources) as context:
                data = definitions.resolve_sensor_def("evidence_sensor").evaluate_tick(context)
            cursor = data.cursor
            return [
                each.passed for each in data.asset_events if getattr(each, "check_name", "") == "is_fresh"
            ]

        assert [poll(1), poll(5)] == [[True], []]
        hook.status = 503
        assert poll(600) == [False]
        hook.status = 200
        assert [poll(630), poll(660), poll(1), poll(2)] == [[], [], [True], []]
    assert hook.events("is_fresh") == ["failure", "recovery"]

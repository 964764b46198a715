"""What an operator sees of an outage. The sensors run in this process, beside no stack."""

import re
from pathlib import Path

import pytest

from kgraph_platform.engines.profile import claim_streaming, migrate_store
from kgraph_platform.operations.instance import instance_variables
from kgraph_platform.operations.verdict import Verdict, unanswered
from kgraph_platform.settings import Settings
from tests.support.dagster import Webhook, execute, tick_of
from tests.support.needs import need_module
from tests.support.statuses import see_job, want

need_module("dagster", "dagster")

import dagster as dg  # noqa: E402

from dagster_project.checks import CHECKS, JOB_IS_RUNNING, REGISTRY_IS_VALID  # noqa: E402
from dagster_project.definitions import defs  # noqa: E402
from tests.dagster_project.test_definitions import BROKEN, PULL, SOURCES, STREAMING  # noqa: E402

RUNBOOK = Path(__file__).parents[2] / "docs" / "runbook.md"
EVERY_CHECK = [REGISTRY_IS_VALID, *CHECKS]


class Daemon:
    """Ticks the sensors, and stores what they give."""

    def __init__(self, definitions, instance):
        self.definitions, self._instance, self._cursors = definitions, instance, {}

    def tick(self, sensor):
        resources = self.definitions.resources
        with dg.build_sensor_context(
            self._instance, self._cursors.get(sensor), resources=resources
        ) as context:
            data = self.definitions.resolve_sensor_def(f"{sensor}_sensor").evaluate_tick(context)
        self._cursors[sensor] = data.cursor
        for event in data.asset_events:
            self._instance.report_runless_asset_event(event)
        return data

    def shown(self, asset, name):
        record = self._instance.get_latest_asset_check_evaluation_record(
            dg.AssetCheckKey(dg.AssetKey(asset), name)
        )
        if record.status.value == "PLANNED":
            return "grey"
        found = record.event.dagster_event.event_specific_data
        colour = "green" if found.passed else "red" if found.severity.value == "ERROR" else "yellow"
        return f"{colour}: {found.description}"


@pytest.fixture
def hook():
    with Webhook() as listening:
        yield listening


@pytest.fixture
def daemon(load, instance, hook, monkeypatch):
    """For a local stack whose job runs."""
    load(f'[dagster]\nwebhook_url = "{hook.url}"\nmax_unanswered = "1ms"\n')
    claim_streaming(settings := Settings.load())
    migrate_store(settings)
    want(settings, "running")
    see_job(monkeypatch, "running")
    monkeypatch.setattr("kgraph_platform.flink.rest.FlinkRest.failure_times", lambda *_: [])
    for name, value in instance_variables(settings).items():
        if name.startswith("KGRAPH_"):
            monkeypatch.setenv(name, value)
    return Daemon(defs(), instance)


def append(text):
    with Path("kgraph.toml").open("a") as file:
        file.write(text)


def test_each_check_gives_a_next_step_and_a_section_that_exists():
    headings = re.findall(r"^#+ (.*)$", RUNBOOK.read_text(), re.MULTILINE)
    anchors = {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
    for check in EVERY_CHECK:
        assert check.runbook.removeprefix("docs/runbook.md#") in anchors
        for verdict in (Verdict("failed", "Bad."), Verdict("warning", "Odd."), unanswered("no answer")):
            description = check.fields(verdict)["description"]
            assert re.search(rf"\nNext: \S.*\nRunbook: `{check.runbook}`$", description), description
    described = {match.groups() for line in headings if (match := re.fullmatch(r"`(\w+)`: `(\w+)`", line))}
    assert described <= {(check.asset, check.name) for check in EVERY_CHECK}


@pytest.mark.slow
def test_the_next_steps_name_only_what_the_ui_has(load):
    repository = load(STREAMING + SOURCES + PULL.format("http://tempo.example")).get_repository_def()
    steps = " ".join(check.step for check in EVERY_CHECK)
    launched = set(re.findall(r"(?:[Ll]aunch|run of) `([^`]+)`", steps))
    assert launched and launched <= set(repository.job_names)
    assert set(re.findall(r"`kgraph (\w+)", steps)) == {"logs"}


@pytest.mark.slow
@pytest.mark.parametrize("reloads", [False, True])
def test_a_dead_job_is_red_and_recovered_while_a_key_is_misspelt(daemon, hook, monkeypatch, reloads):
    daemon.tick("flink")
    assert daemon.shown("flink_job", "is_running").startswith("green")
    append('hartbeat = "1m"\n')
    if reloads:
        daemon.definitions = defs()
    see_job(monkeypatch, "ended")
    assert len(daemon.tick("flink").run_requests) == 1
    assert daemon.shown("flink_job", "is_running").startswith("red")
    daemon.tick("settings")
    assert re.match("red: .*did you mean 'heartbeat'", daemon.shown("settings", "are_valid"))
    assert [post["check"] for post in hook.posts] == ["is_running", "are_valid"]
    assert all(post["next_step"] in post["text"] and post["runbook"] in post["text"] for post in hook.posts)


@pytest.mark.slow
@pytest.mark.parametrize(
    "mistake",
    ["[flink", "[flnik]", "[flink]\nprot = 1", '[kafka]\nport = "x"\n[[crawl.sources]]\nnmae = "a"'],
)
def test_no_check_stays_green_when_it_cannot_be_made(daemon, hook, instance, mistake):
    daemon.tick("flink")
    good = Path("kgraph.toml").read_text()
    append(mistake)
    daemon.definitions = defs()
    for sensor in ("settings", "flink"):
        daemon.tick(sensor)
    assert daemon.shown("settings", "are_valid").startswith("red")
    for check in ("is_running", "has_current_hash", "has_not_restarted"):
        assert daemon.shown("flink_job", check).startswith("yellow: Cannot tell")
    assert "kgraph.toml" in tick_of(daemon.definitions, "registry_schedule", instance).skip_message

    Path("kgraph.toml").write_text(good)
    daemon.tick("settings")
    assert hook.events("are_valid") == ["failure", "recovery"]


@pytest.mark.slow
def test_a_flink_that_stays_silent_turns_the_job_red(daemon, hook, monkeypatch):
    see_job(monkeypatch, "unknown")
    for colour in ("yellow", "red"):
        assert not daemon.tick("flink").run_requests
        assert daemon.shown("flink_job", "is_running").startswith(colour)
    assert hook.events("is_running") == ["failure"]


@pytest.mark.slow
def test_a_stopped_job_keeps_its_warning_after_a_run_that_skips_the_check(daemon, instance, monkeypatch):
    want(Settings.load(), "stopped")
    see_job(monkeypatch, "ended")
    daemon.tick("flink")
    instance.create_run_for_job(daemon.definitions.resolve_job_def("deploy"))
    assert daemon.shown("flink_job", "is_running") == "grey"
    daemon.tick("flink")
    assert daemon.shown("flink_job", "is_running").startswith("yellow: The job is stopped")
    assert not daemon.tick("flink").asset_events


@pytest.mark.slow
@pytest.mark.parametrize("health", ["running", "sick", "ended"])
def test_the_link_to_flink_follows_the_job(daemon, instance, monkeypatch, health):
    for seen in (("running", "a1"), ("running", "a1"), (health, "b2")):
        see_job(monkeypatch, *seen)
        daemon.tick("flink")
    records = instance.fetch_materializations(dg.AssetKey("flink_job"), limit=9).records
    links = [record.asset_materialization.metadata["flink_ui"].url for record in records]
    assert [link.split("/")[-2] for link in links] == ["b2", "a1"]
    evaluation = instance.get_latest_asset_check_evaluation_record(JOB_IS_RUNNING.key).event.dagster_event
    assert evaluation.event_specific_data.target_materialization_data.storage_id == records[0].storage_id


@pytest.mark.slow
def test_a_check_that_a_failed_run_never_made_names_that_run(load, instance):
    daemon = Daemon(load(), instance)
    Path("registry/own.yaml").write_text(BROKEN)
    run_id = execute(daemon.definitions, "deploy", instance=instance).run_id
    daemon.tick("failed_run")
    assert daemon.shown("registry", "is_valid").startswith("red: ")
    for check in (("registry", "is_compatible"), ("store_schema", "matches_store")):
        assert re.match(rf"yellow: Cannot tell.*{run_id[:8]}.*\nNext: .*\nRunbook: ", daemon.shown(*check))

    instance.create_run_for_job(daemon.definitions.resolve_job_def("deploy"))
    daemon.tick("failed_run")
    assert daemon.shown("registry", "is_compatible") == "grey", "a run that has not ended will make it"


@pytest.mark.slow
def test_the_dead_letters_of_a_source_that_left_go_when_it_is_forgotten(load, instance):
    Path("shop/docker-compose.yaml").write_text("services: [")
    execute(load(SOURCES), "crawl_sources", partition_key="shop", instance=instance)
    daemon = Daemon(load('[[crawl.sources]]\nname = "other"\npath = "empty"\n'), instance)
    assert "Next: Mend or exclude" in daemon.shown("crawl", "has_no_dead_letters")
    execute(daemon.definitions, "crawl_sources", partition_key="other", instance=instance)
    assert "Launch `forget_source`" in daemon.shown("crawl", "has_no_dead_letters")

    config = {"ops": {"forget": {"config": {"name": "shop"}}}}
    daemon.definitions.resolve_job_def("forget_source").execute_in_process(config, instance=instance)
    assert daemon.shown("crawl", "has_no_dead_letters").startswith("green")


@pytest.mark.slow
def test_a_refused_crawl_names_the_config_or_the_setting_that_helps(load):
    definitions = load(SOURCES)

    def crawl(**config):
        job = definitions.resolve_job_def("crawl_sources")
        job.execute_in_process({"ops": {"crawl_source": {"config": config}}}, partition_key="shop")

    crawl()
    Path("shop/compose.yaml").unlink()
    with pytest.raises(dg.Failure, match="again with `force: true` for `crawl_source` in the Launchpad"):
        crawl()
    Path("shop").rename("moved")
    with pytest.raises(dg.Failure, match=r"correct its `path` in kgraph\.toml.*`forget_source`"):
        crawl()
    Path("moved").rename("shop")
    crawl(force=True)

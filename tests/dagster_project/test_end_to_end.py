"""The real webserver and daemon on the real stack. Each scenario starts where the last ended."""

import os
import signal
import time

import pytest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue

from kgraph_platform.demo.estates import SHOP
from kgraph_platform.demo.traffic import Traffic
from kgraph_platform.processes.running import Running
from kgraph_platform.store.lease import holder_of
from tests.support.command import wait_for
from tests.support.dagster import COMPOSE, TENANTS, Webhook, active_jobs, flink, serving
from tests.support.needs import need_module
from tests.support.stack import Stack

need_module("dagster_webserver", "dagster")
need_module("gremlin_python", "gremlin")

pytestmark = pytest.mark.slow

CONFIG = """\
registry = "registry"

[dagster]
registry_schedule = "* * * * *"
crawl_schedule = "@yearly"
drift_schedule = "@yearly"
poll_interval = "10s"

[[crawl.sources]]
name = "shop"
path = "shop"
"""


@pytest.fixture(scope="module")
def webhook():
    with Webhook() as listening:
        yield listening


@pytest.fixture(scope="module")
def stack(tmp_path_factory, webhook):
    folder = tmp_path_factory.mktemp("operated")
    (folder / "registry").mkdir()
    (folder / "shop").mkdir()
    (folder / "shop" / "compose.yaml").write_text(COMPOSE)
    (folder / "kgraph.toml").write_text(CONFIG)
    stack = Stack(folder, KGRAPH_CONFIG=str(folder / "kgraph.toml"), KGRAPH_DAGSTER_WEBHOOK_URL=webhook.url)
    # An edit to the source during the test would make a deploy an upgrade.
    stack.copy_code()
    with stack.running("--no-job"):
        yield stack


@pytest.fixture(scope="module")
def dagster(stack):
    def start(port, **pipes):
        return stack.kgraph.spawn("dagster", "--port", port, cwd=stack.folder, **pipes)

    with serving(start, stack.folder / "dagster.log") as running:
        yield running


@pytest.fixture
def broken_file(stack):
    file = stack.folder / "registry" / "broken.yaml"
    file.write_text("entities:\n  rack:\n    identifying: [rack.nmae]\n")
    yield file
    file.unlink()


def ids(stack):
    with stack.store() as store:
        return {element.id for element in store.elements()}


def send_shop(stack, **resource_attributes):
    from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

    traces = TracesData()
    for request in Traffic(SHOP, time.time_ns()).requests(20):
        traces.MergeFromString(request)
    for spans in traces.resource_spans:
        for key, value in resource_attributes.items():
            spans.resource.attributes.add(key=key, value=AnyValue(string_value=value))
    (stack.folder / "shop.bin").write_bytes(traces.SerializeToString())
    stack.kgraph("send", stack.folder / "shop.bin")


def settled_events(stack):
    """The end of the events topic, once the job has checkpointed all of its input."""
    from kgraph_platform.kafka.admin import KafkaAdmin

    with KafkaAdmin(stack.kafka) as admin:
        wait_for(lambda: not any(admin.job_lag().values()), 120)
        return admin.end_offsets([stack.kafka.topics.events])


def test_deploy_brings_the_job_up_and_a_second_changes_nothing(stack, dagster):
    dagster.await_check("flink_job", "is_running", "yellow", "stopped")
    assert active_jobs(stack) == []
    dagster.run("deploy")
    first = dagster.materialization("flink_job")
    assert active_jobs(stack) == [first["job_id"]]
    assert first["flink_ui"].endswith(f"/{first['job_id']}/overview")
    send_shop(stack)
    wait_for(lambda: "checkout -> payments" in stack.kgraph.deps())

    versions = {asset: dagster.materialization(asset)["version"] for asset in deployed(dagster)}
    dagster.run("deploy")
    assert versions == {asset: dagster.materialization(asset)["version"] for asset in deployed(dagster)}
    assert dagster.materialization("flink_job")["plan"] == "The job is up to date."
    assert active_jobs(stack) == [first["job_id"]]
    for asset, check in [
        ("flink_job", "is_running"),
        ("flink_job", "has_current_hash"),
        ("store_schema", "matches_store"),
        ("kafka_topics", "have_right_cleanup_policy"),
        ("kafka_topics", "have_no_new_dead_letters"),
        ("indexer", "is_keeping_up"),
        ("gremlin", "answers"),
        ("evidence", "is_fresh"),
        ("evidence", "receiver_is_up"),
        ("flink_job", "has_not_restarted"),
        ("settings", "are_valid"),
        ("evidence", "has_current_dimensions"),
    ]:
        dagster.await_check(asset, check, "green")


def deployed(dagster):
    return dagster.assets() - {
        "settings",
        "evidence",
        "indexer",
        "gremlin",
        "crawl",
        "packages",
        "drift_report",
    }


def test_the_schedule_rolls_a_new_entity_out_from_a_savepoint(stack, dagster):
    from kgraph_platform.gremlin.client import connect

    old_job, old_graph, old_runs = active_jobs(stack), ids(stack), dagster.runs("deploy")
    assert len(old_runs) == 2
    (stack.folder / "registry" / "tenants.yaml").write_text(TENANTS)
    dagster.finish(dagster.await_run("deploy", known=old_runs))

    assert "+ entity tenant" in dagster.materialization("registry")["diff_to_store"]
    assert "+ entity tenant" in dagster.materialization("store_schema")["plan"]
    job = dagster.materialization("flink_job")
    assert f"{old_job[0]}/savepoint-" in job["savepoint"]
    assert active_jobs(stack) == [job["job_id"]] != old_job
    assert ids(stack) >= old_graph
    send_shop(stack, **{"tenant.name": "acme"})
    with connect(f"ws://127.0.0.1:{stack.variables['KGRAPH_GREMLIN_PORT']}/gremlin") as graph:
        assert wait_for(lambda: graph.query("g.V().hasLabel('tenant').values('tenant_name')")) == ["acme"]


def test_a_crawl_reaches_the_graph_and_the_drift_report(stack, dagster):
    dagster.finish(dagster.launch("crawl_sources", **{"dagster/partition": "shop"}))
    assert "checkout -> coupons" in stack.kgraph.deps()
    dagster.run("report_drift")
    assert dagster.check("crawl", "has_no_dead_letters").colour == "green"
    assert dagster.check("drift_report", "has_no_findings").metadata["unseen"] == 1


def test_a_broken_registry_fails_its_check_and_leaves_the_job_alone(stack, dagster, broken_file):
    job = active_jobs(stack)
    dagster.run("deploy", status="FAILURE")
    assert f"{broken_file}:3: " in dagster.await_check("registry", "is_valid", "red").description
    assert active_jobs(stack) == job


def test_a_cancelled_job_comes_back_with_its_state_though_the_registry_is_broken(
    stack, dagster, webhook, broken_file
):
    (job,) = active_jobs(stack)
    assert not dagster.runs("recover")
    events = settled_events(stack)
    with flink(stack) as rest:
        rest.cancel(job)
    run = dagster.await_run("recover")
    assert f"{job}/chk-" in dagster.finish(run)
    assert [dagster.await_check("flink_job", "is_running", "green").metadata["job_id"]] == active_jobs(stack)
    assert f"/{active_jobs(stack)[0]}/" in dagster.materialization("flink_job")["flink_ui"]
    # A job without its state would read its input from the start, and announce every element again.
    assert settled_events(stack) == events
    assert webhook.events("is_running") == ["failure", "recovery"]
    assert len(dagster.runs("recover")) == 1


def test_the_indexers_check_turns_red_while_it_is_stopped(stack, dagster, webhook):
    supervisor = Running.read(stack.home).supervisor.pid
    os.kill(supervisor, signal.SIGSTOP)
    try:
        os.kill(stack.pid("indexer"), signal.SIGTERM)
        dagster.await_check("indexer", "is_keeping_up", "red", "No indexer is running")
        dagster.await_check("evidence", "is_fresh", "yellow", "Cannot tell")
    finally:
        os.kill(supervisor, signal.SIGCONT)
    assert dagster.await_check("indexer", "is_keeping_up", "green").metadata["lag"] == 0
    assert webhook.events("is_keeping_up") == ["failure", "recovery"]


def test_a_job_that_was_stopped_through_kgraph_stays_stopped(stack, dagster):
    dagster.run("stop")
    dagster.await_check("flink_job", "is_running", "yellow", "stopped")
    dagster.await_check("evidence", "is_fresh", "yellow", "the job is stopped")
    dagster.await_polls("flink_sensor", 1)
    assert active_jobs(stack) == []
    assert len(dagster.runs("recover")) == 1


def test_deploys_from_the_command_line_and_from_dagster_leave_one_job(stack, dagster):
    def deployer():
        with stack.store() as store:
            return holder_of(store, "deploy")

    with flink(stack) as rest:
        before = len(rest.jobs())
        run = dagster.launch("deploy")
        wait_for(lambda: "Materialized value store_schema" in dagster.log(run) or time.sleep(0.3), 120)
        command = stack.spawn("job", "deploy")
        output = command.communicate()[0]
        dagster.finish(run)
        assert command.returncode == 0 or "The lease 'deploy' is held" in output
        assert len(rest.jobs()) == before + 1
    assert len(active_jobs(stack)) == 1
    assert deployer() is None


def test_state_is_dropped_and_the_graph_is_read_again(stack, dagster):
    job, graph, deploys = active_jobs(stack), ids(stack), dagster.runs("deploy")
    confirmed = {"ops": {"drop_job_state": {"config": {"confirm_job_name": "kgraph-lifecycle"}}}}
    assert "with empty state" in dagster.run("drop_state", confirmed)
    assert active_jobs(stack) != job
    wait_for(lambda: ids(stack) == graph, 120)
    dagster.finish(dagster.await_run("deploy", known=deploys))
    assert dagster.materialization("flink_job")["plan"] == "The job is up to date."


def test_a_savepoint_and_a_rebuild_leave_the_job_and_the_graph(stack, dagster):
    job, graph = active_jobs(stack), ids(stack)
    for run in [dagster.launch("savepoint"), dagster.launch("rebuild")]:
        dagster.finish(run)
    assert len(list(stack.home.glob("flink/state/*/savepoints/savepoint-*/_metadata"))) == 1
    assert (active_jobs(stack), ids(stack)) == (job, graph)


def test_no_tick_failed_and_no_secret_was_logged(stack, dagster, webhook):
    sensors = ("settings", "flink", "indexer", "gremlin", "evidence", "rollout")
    for name in ("registry_schedule", *(f"{each}_sensor" for each in sensors)):
        ticks = dagster.ticks(name)
        assert ticks
        assert [tick["error"] for tick in ticks if tick["error"]] == []
    assert webhook.events("is_running") == ["failure", "recovery"]
    assert "s3cret" not in (stack.folder / "dagster.log").read_text()

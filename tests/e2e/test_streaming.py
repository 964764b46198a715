"""The streaming profile on real engines. The scenarios share one stack, and each leaves it healthy."""

import json
import re
import shutil
import time
from importlib.util import find_spec
from unittest.mock import patch

import httpx
import psutil
import pytest

from kgraph_platform.demo.estates import SHOP
from kgraph_platform.demo.traffic import Traffic
from kgraph_platform.engines.streaming.records import DeadLetter
from kgraph_platform.model.elements import edge_id
from kgraph_platform.processes.running import Running, log_file, supervised
from kgraph_platform.processes.supervisor import stop_all
from kgraph_platform.stack.health import part_reports
from kgraph_platform.stack.job import JobControl
from tests.e2e.monitored import assert_monitored
from tests.e2e.profiles import Profiles, calls, evidence_of
from tests.support.back_ends import TempoDouble, trace
from tests.support.command import free_port, wait_for
from tests.support.doctor import well_checks
from tests.support.kafka import read_topic
from tests.support.monitoring import need_prometheus
from tests.support.needs import need_data, needs
from tests.support.stack import Stack

pytestmark = pytest.mark.slow

RECORDINGS = (
    "hotrod-otlp",
    "otel-demo-1.11-cart-outage",
    "otel-demo-2.0-checkout",
    "otel-demo-2.1.3-kafka-links",
)
# One time for all recordings: where they disagree, the order of arrival must not matter.
STAMP_NS = time.time_ns()


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    stack = Stack(tmp_path_factory.mktemp("a stack"))
    stack.copy_code()
    with stack.running():
        yield stack


@pytest.fixture(scope="module")
def both(stack):
    return Profiles(stack)


@pytest.fixture
def shop(tmp_path):
    for number, request in enumerate(Traffic(SHOP, STAMP_NS - 10**12).requests(20)):
        (tmp_path / f"{number}.bin").write_bytes(request)
    return tmp_path


def service(name):
    return f"service::{name}"


def events(stack):
    return read_topic(stack.kafka, stack.kafka.topics.events)


def dead_letters(stack):
    return [DeadLetter.parse(value) for _, value in read_topic(stack.kafka, stack.kafka.topics.dead_letters)]


def start_afresh(both, **variables):
    from confluent_kafka import OFFSET_END, TopicPartition
    from confluent_kafka.admin import AdminClient

    stack, kafka = both.stack, both.stack.kafka
    admin = AdminClient(kafka.client_config())
    partitions = [TopicPartition(kafka.topics.evidence, each, OFFSET_END) for each in range(kafka.partitions)]
    for deleted in admin.delete_records(partitions).values():
        deleted.result()
    stack.variables.update(variables)
    stack.run("job", "drop-state", "kgraph-lifecycle")
    both.new_reference()
    both.settle()


def test_up_leaves_every_part_healthy_and_on_loopback(stack):
    with stack.settings() as settings:
        reports = {report.name: report for report in part_reports(settings)}
    expected = {"kafka", "flink", "job", "jobmanager", "taskmanager", "indexer", "receiver"}
    assert reports.keys() == expected | ({"gremlin"} if find_spec("gremlin_python") else set())
    assert {report.state for report in reports.values()} == {"up"}
    assert reports["job"].facts["checkpoint_age_seconds"] is not None
    assert reports["job"].facts["lag"] == reports["indexer"].facts["lag"] == 0

    processes = [psutil.Process(part.pid) for part in supervised(stack.home).values()]
    sockets = [each for process in processes for each in process.net_connections() if each.status == "LISTEN"]
    assert {each.laddr.ip.removeprefix("::ffff:") for each in sockets} == {"127.0.0.1"}


def test_rocksdb_keeps_its_manifest_and_its_log_short(stack):
    options = max(stack.home.glob("flink/tmp/**/db/OPTIONS-*")).read_text().split()
    assert {"max_manifest_file_size=65536", "info_log_level=WARN_LEVEL"} <= set(options)


def test_the_doctor_finds_each_part_well(stack):
    parts = {"java", "store", "schema", "kafka", "topics", "flink", "job", "job version", "indexer", "ports"}
    wait_for(lambda: well_checks(stack.kgraph) >= parts | ({"gremlin"} & supervised(stack.home).keys()))


def test_a_second_up_changes_nothing(stack):
    before = supervised(stack.home)
    assert "already up" in stack.kgraph("up", exit_code=1).stderr
    assert supervised(stack.home) == before


def test_an_unchanged_deploy_does_nothing(stack, both):
    before = both.active_jobs()
    assert stack.run("job", "plan", "--check") == stack.run("job", "deploy") == "The job is up to date.\n"
    assert both.active_jobs() == before


def test_unreadable_records_go_to_the_dead_letters_and_are_counted(stack, both):
    from kgraph_platform.kafka.clients import Writer

    topics = stack.kafka.topics
    both.write(topics.evidence, [b"\xff not Protobuf", b""])
    Writer(stack.kafka).write(topics.declarations, [("a", b"{}"), ("b", b'{"version": 99}'), ("c", None)])
    both.submit(calls(("after", "garbage")))
    assert both.assert_same_export()

    letters = {letter.payload: letter for letter in dead_letters(stack)}
    assert letters.keys() == {b"\xff not Protobuf", b"{}", b'{"version": 99}'}
    assert letters[b"\xff not Protobuf"].topic == topics.evidence
    assert "not an OTLP Protobuf" in letters[b"\xff not Protobuf"].reason
    assert "version 99" in letters[b'{"version": 99}'].reason
    assert [each["state"] for each in stack.kgraph.json("dead-letters", "list", "--streaming")] == [
        "unreadable"
    ] * 3
    wait_for(lambda: both.status().restarts == 0)
    Writer(stack.kafka).write(topics.declarations, [("a", None), ("b", None)])

    def counters():
        with stack.store() as store:
            return store.records("status").get("lifecycle", {}).get("counters")

    wait_for(lambda: counters() == {"unreadable_messages": 3, "points": 1, "upserts": 3})
    job = f"http://127.0.0.1:{stack.variables['KGRAPH_FLINK_PORT']}/jobs/{both.status().job_id}"
    vertex = next(each["id"] for each in httpx.get(job).json()["vertices"] if "lifecycle" in each["name"])
    metric = f"{job}/vertices/{vertex}/metrics?get=0.lifecycle.kgraph.upserts"
    wait_for(lambda: [each["value"] for each in httpx.get(metric).json()] == ["3"])


def test_ingest_and_forget_are_seen_as_soon_as_they_return(stack, both, shop):
    before = stack.kgraph.export()
    both.command("ingest", shop, "--source", "shop")
    assert stack.kgraph.export() == both.embedded.export() != before
    assert "checkout -> payments" in stack.kgraph.deps()
    both.command("forget", "shop")
    assert stack.kgraph.export() == before

    deleted = service("payments").encode()
    *_, delete, tombstone = (value for key, value in events(stack) if key == deleted)
    assert (json.loads(delete)["operation"], tombstone) == ("delete", None)


@needs(need_data, "traces")
@pytest.mark.parametrize("name", RECORDINGS)
@pytest.mark.parametrize("parallelism", ["1", "2"])
def test_a_recording_gives_the_same_export_in_both_profiles(stack, both, parallelism, name):
    recording = need_data(f"traces/{name}")
    if stack.variables.get("KGRAPH_FLINK_PARALLELISM", "1") != parallelism:
        start_afresh(both, KGRAPH_FLINK_PARALLELISM=parallelism)
    before = both.ids()
    both.submit(evidence_of(recording, STAMP_NS))
    live = both.assert_same_export()
    assert both.ids() > before
    both.command("ingest", recording, "--source", "recording")
    assert both.assert_same_export() != live
    both.command("forget", "recording")
    assert both.assert_same_export() == live


@needs(need_prometheus)
def test_prometheus_finds_every_metric_that_the_alerts_and_the_manual_name(both):
    assert_monitored(both)


@pytest.mark.parametrize("part", ["taskmanager", "indexer", "kafka"])
def test_a_kill_in_mid_stream_ends_in_the_undisturbed_graph(stack, both, part):
    with both.in_mid_stream(part):
        stack.kill(part)
    both.assert_same_export()
    wait_for(lambda: both.status().health == "running")


def test_an_upgrade_keeps_the_state_and_publishes_each_element_again_once(stack, both, shop):
    both.command("ingest", shop, "--source", "shop")
    both.submit(calls(("steady", "peer")))
    with both.in_mid_stream("upgrade"):
        stack.variables["KGRAPH_FLINK_PARALLELISM"] = "3"
        planned = json.loads(stack.run("job", "plan", "--json"))
        assert [step["action"] for step in planned["steps"]] == ["stop", "submit"]
        assert "from that savepoint" in stack.run("job", "deploy")
    both.assert_same_export()

    def upserts():
        return sum(key == service("steady").encode() for key, _ in events(stack))

    before = upserts()
    for _ in range(2):
        both.submit(calls(("steady", "peer")) * 4)
        both.settle()
        assert upserts() == before + 1
    # Only restored state knows what there is to retract.
    both.command("forget", "shop")
    both.assert_same_export()


def test_a_deploy_killed_halfway_and_run_again_leaves_one_job(stack, both):
    stack.variables["KGRAPH_FLINK_PARALLELISM"] = "2"
    jobmanager = psutil.Process(stack.pid("jobmanager"))
    with both.in_mid_stream("halfway"):
        with stack.spawn("job", "deploy") as deploy:
            # The JobManager is now building the job, and goes on whatever becomes of the deploy.
            wait_for(jobmanager.children)
            deploy.kill()
        stack.run("job", "deploy")
        wait_for(lambda: not jobmanager.children())
    assert len(both.active_jobs()) == 1
    assert "Mini Cluster" not in stack.kgraph("logs", "jobmanager", "-n", 100_000).stdout
    assert "up to date" in stack.run("job", "plan")
    both.assert_same_export()


def test_a_lost_job_is_recovered_from_its_checkpoint_and_a_stopped_one_is_not(stack, both):
    def recover():
        with stack.settings() as settings:
            return JobControl(settings).recover()

    with both.in_mid_stream("jobmanager"):
        stack.kill("jobmanager")
        jobmanager_log = log_file(stack.home, "jobmanager")
        wait_for(lambda: "The job is back" in jobmanager_log.read_text(), 240)
        assert re.search(r"Submit the job from file:.*/chk-\d+", jobmanager_log.read_text())
    both.assert_same_export()
    assert recover() is None

    saved = stack.kgraph("job", "savepoint").stdout.strip()
    assert "savepoint-" in stack.run("job", "stop")
    assert recover() is None
    assert both.active_jobs() == []
    assert f"Submit the job from {saved}" in stack.run("job", "deploy", "--from", saved)
    both.assert_same_export()


def test_a_mistaken_deploy_leaves_the_job_running(stack, both, tmp_path):
    before = both.active_jobs()
    assert "There is no savepoint" in stack.run("job", "deploy", "--from", tmp_path, exit_code=1)
    (tmp_path / "_metadata").write_text("This is no savepoint.")
    assert "Flink cannot read" in stack.run("job", "deploy", "--from", tmp_path, exit_code=1)
    with patch.dict(stack.variables, KGRAPH_FLINK_PARALLELISM="9"):
        assert "has 4 slots" in stack.run("job", "deploy", exit_code=1)
    assert both.active_jobs() == before
    under_a_file = str(tmp_path / "_metadata" / "state")
    with both.in_mid_stream("mistake"), patch.dict(stack.variables, KGRAPH_FLINK_STATE_DIR=under_a_file):
        assert "runs again with its earlier settings" in stack.run("job", "deploy", exit_code=1)
    assert "up to date" in stack.run("job", "plan")
    both.assert_same_export()


def test_a_code_change_restarts_the_taskmanager(stack, both):
    readers = stack.folder / "code" / "flink_jobs" / "readers.py"
    readers.write_text(readers.read_text().replace('DeadLetter.of("job"', 'DeadLetter.of("changed job"'))
    before = stack.pid("taskmanager")
    assert "Restart the TaskManager" in stack.run("job", "deploy")
    assert stack.pid("taskmanager") != before
    both.write(stack.kafka.topics.evidence, [b"\xff again"])
    both.assert_same_export()
    assert dead_letters(stack)[-1].stage == "changed job"


def test_the_next_up_resumes_with_the_state(stack, both, shop):
    both.command("ingest", shop, "--source", "café 🛒")
    processes = list(supervised(stack.home).values())
    with patch.dict(stack.variables, KGRAPH_FLINK_PORT=str(free_port())):
        assert "Stopped job, " in stack.run("down")
    assert not any(process.is_alive() for process in processes)
    assert "Nothing is running" in stack.run("down")

    assert "savepoint-" in stack.run("up", "--no-gremlin")
    published = len(events(stack))
    both.assert_same_export()
    assert len(events(stack)) == published
    both.command("forget", "café 🛒")
    both.assert_same_export()


def past(stack):
    """The change log, and when each element was first seen."""
    with stack.store() as store:
        ages = {element.id: store.first_seen_ns(element.id) for element in store.elements()}
        return store.log_position().complete_since_ms, [each[1:] for each in store.changes_since(0)], ages


def test_a_restore_takes_a_running_stack_back(stack, both, shop, tmp_path_factory):
    file = tmp_path_factory.mktemp("backups") / "kgraph.zip"
    both.command("ingest", shop, "--source", "shop")
    before = both.assert_same_export()
    stack.kgraph("backup", file)
    stack.kgraph("ingest", shop, "--source", "later")
    assert "--replace" in stack.kgraph("restore", file, exit_code=1).stderr
    with stack.store() as store:
        epoch = store.log_position().epoch

    # The receiver does not stop for a restore, and what it writes meanwhile is not lost.
    with both.in_mid_stream("restore"):
        stack.run("restore", file, "--replace")
    assert len(both.assert_same_export()) > len(before)
    assert [each["name"] for each in stack.kgraph.json("sources")] == ["shop"]
    with stack.store() as store:
        assert store.log_position().epoch != epoch


def test_a_pull_adds_and_lapses_alike_in_both_profiles_across_a_restore(stack, both, tmp_path):
    def pull(*window):
        results = both.command("pull", "tempo", tempo.url, "--source", "pulled", *window, "--json")
        streamed, embedded = (json.loads(result.stdout)[0] for result in results)
        assert all(streamed[key] == embedded[key] for key in ("elements", "new", "lapsed"))
        return {row for row in stack.kgraph.deps() if row.startswith("puller")}

    with TempoDouble() as tempo:
        tempo.add(
            [
                trace("puller", name, hours * 3_600)
                for name, hours in (("old", 30), ("daily", 10), ("new", 0.1))
            ]
        )
        assert pull("--since", "31h", "--until", "9h") == {"puller -> old", "puller -> daily"}
        stack.run("backup", tmp_path / "pulled.zip")
        stack.run("restore", tmp_path / "pulled.zip", "--replace")
        assert pull("--since", "1h") == {"puller -> daily", "puller -> new"}
    both.assert_same_export()
    assert [
        len(record["windows"]) for record in stack.kgraph.json("sources") if record["kind"] == "pull"
    ] == [2]
    both.command("forget", "pulled")
    assert service("puller") not in both.ids()


def test_a_backup_is_restored_after_everything_was_lost(stack, both, shop, tmp_path_factory):
    folder = tmp_path_factory.mktemp("backups")
    (folder / "compose.yaml").write_text("services:\n  declared: {image: redis}\n")
    both.command("ingest", shop, "--source", "shop")
    stack.kgraph("crawl", folder, "--name", "repository")
    both.submit(calls(("checkout", "payments"), ("front", "lapses")))
    both.settle()
    before, history = stack.kgraph.export(), past(stack)
    stack.kgraph("backup", folder / "kgraph.zip")

    running = Running.read(stack.home)
    for process in (running.supervisor, *running.parts.values()):
        process.stop(seconds=0)
    stop_all(stack.home)
    shutil.rmtree(stack.home)
    stack.variables.update(KGRAPH_LIFECYCLE_TTL="6s", KGRAPH_LIFECYCLE_OUT_OF_ORDERNESS="1s")
    stack.run("up", "--no-job", "--no-gremlin")
    stack.run("restore", folder / "kgraph.zip")
    assert (stack.kgraph.export(), past(stack)) == (before, history)
    assert sorted(key.decode() for key, _ in events(stack)) == sorted(both.ids())

    stack.kgraph("forget", "repository")
    both.command("forget", "shop")
    live = both.assert_same_export()
    assert service("checkout") in both.ids()
    stack.kgraph("rebuild")
    assert stack.kgraph.export() == live
    with both.streaming(lambda: calls(("front", "stays"))):
        staying = {service("front"), service("stays"), edge_id(service("front"), "calls", service("stays"))}
        wait_for(lambda: both.ids() == staying)


def test_dropping_the_state_replays_the_declarations(stack, both, shop):
    stack.kgraph("ingest", shop, "--source", "shop")
    assert "kgraph-lifecycle" in stack.run("job", "drop-state", exit_code=1)
    short = {"TTL": "6s", "OUT_OF_ORDERNESS": "1s"}
    start_afresh(both, **{f"KGRAPH_LIFECYCLE_{name}": value for name, value in short.items()})
    both.embedded("ingest", shop, "--source", "shop")
    assert both.assert_same_export()
    both.command("forget", "shop")


def test_with_a_short_ttl_only_what_stops_is_deleted(stack, both):
    stack.variables.update(KGRAPH_LIFECYCLE_TTL="6s", KGRAPH_LIFECYCLE_OUT_OF_ORDERNESS="1s")
    stack.run("job", "deploy")
    pairs = [("front", "stays"), ("front", "stops")]
    staying = {service("front"), service("stays"), edge_id(service("front"), "calls", service("stays"))}
    leaving = {service("stops"), edge_id(service("front"), "calls", service("stops"))}

    with both.streaming(lambda: calls(*pairs)):
        wait_for(lambda: both.ids() >= staying | leaving)
        published = len(events(stack))
        time.sleep(10)
        assert len(events(stack)) == published, "steady traffic emits no event"
    time.sleep(12)
    assert len(events(stack)) == published, "a pause of all input deletes nothing"

    del pairs[1]
    with both.streaming(lambda: calls(*pairs)):
        wait_for(lambda: both.ids().isdisjoint(leaving))
    assert both.ids() >= staying
    assert len(events(stack)) == published + 2 * len(leaving)


def test_traces_that_are_sent_can_be_asked_about(stack, shop):
    stack.kgraph("send", shop)
    wait_for(lambda: "checkout -> payments" in stack.kgraph.deps())
    assert "checkpoint" in stack.kgraph("status").stdout
    assert "Receiving OTLP" in stack.kgraph("logs", "receiver").stdout

import os
import time

import pytest
from filelock import FileLock
from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData

from kgraph_platform.engines.profile import open_store
from kgraph_platform.engines.streaming.records import DeadLetter
from kgraph_platform.flink.deployment import Deployment
from kgraph_platform.flink.rest import FlinkRest
from kgraph_platform.operations import checks, intake, probes, restarts, topics
from kgraph_platform.operations.verdict import run_check, with_short_timeouts
from kgraph_platform.processes.running import Process
from kgraph_platform.registry.dimensions import STAMP, dimensions_hash
from kgraph_platform.store.base import now_ms
from kgraph_platform.store.lease import Lease
from tests.support.command import free_port, wait_for
from tests.support.dagster import TENANTS
from tests.support.needs import need_module
from tests.support.statuses import say, see_job, supervise, want


def write(settings, topic, *values):
    from kgraph_platform.kafka.clients import Writer
    from kgraph_platform.kafka.settings import KafkaSettings

    named = KafkaSettings.of(settings)
    Writer(named).write(getattr(named.topics, topic), [("key", each) for each in values])


def test_a_flink_that_does_not_answer_is_no_failure_of_the_job(streaming):
    streaming.tables["flink"] = {"url": f"http://127.0.0.1:{free_port()}", "state_dir": "state"}
    with open_store(streaming, "writer") as store:
        Deployment(wanted="running", job_id="a1").write(store)
    verdict = run_check(probes.job_is_running, streaming)
    assert (verdict.state, verdict.facts, verdict.is_unanswered) == ("unknown", {}, True)
    assert verdict.detail.startswith("Cannot tell: Flink at")


def test_nothing_fails_while_kgraph_is_down(streaming):
    need_module("confluent_kafka", "streaming")
    streaming.tables["gremlin"] = {"port": free_port()}
    assert "The job is stopped" in probes.job_is_running(streaming).detail
    for probe in (
        probes.indexer_is_keeping_up,
        probes.gremlin_answers,
        intake.receiver_is_up,
        intake.evidence_is_fresh,
    ):
        verdict = run_check(probe, streaming)
        assert (verdict.state, verdict.is_unanswered) == ("unknown", False)


def test_a_drop_that_was_cut_short_is_a_failure(streaming):
    want(streaming, "dropped")
    verdict = probes.job_is_running(streaming)
    assert verdict.state == "failed" and "`drop_state` again" in verdict.step


def test_a_restart_shows_for_ten_minutes(streaming, monkeypatch):
    for count, state in ((0, "ok"), (2, "warning")):
        supervise(streaming, indexer=Process.of(os.getpid(), count))
        monkeypatch.setattr(restarts, "started_ms", lambda _: now_ms() - 5_000)
        assert restarts.part_has_not_restarted("indexer", streaming).state == state
    monkeypatch.setattr(restarts, "started_ms", lambda _: now_ms() - restarts.RECENT_MS - 1)
    assert restarts.part_has_not_restarted("indexer", streaming).state == "ok"


def test_a_restart_by_flink_shows_with_its_cause(streaming, monkeypatch):
    see_job(monkeypatch, "running")
    monkeypatch.setattr(FlinkRest, "failures", lambda *_: ["The TaskManager is gone."])
    for ages, state in (([], "ok"), ([3_600], "ok"), ([20, 90, 3_600], "warning")):
        times = [now_ms() - age * 1000 for age in ages]
        monkeypatch.setattr(FlinkRest, "failure_times", lambda *_, times=times: times)
        assert (verdict := restarts.job_has_not_restarted(streaming)).state == state
    assert "The TaskManager is gone." in verdict.detail and verdict.facts == {"recent_restarts": 2}


@pytest.mark.slow
@pytest.mark.parametrize(
    "check", [probes.indexer_is_keeping_up, probes.gremlin_answers, intake.receiver_is_up]
)
def test_a_part_that_up_or_down_is_working_on_raises_no_alarm(streaming, monkeypatch, check):
    need_module("gremlin_python", "gremlin")
    need_module("confluent_kafka", "streaming")
    monkeypatch.setattr("kgraph_platform.kafka.admin.KafkaAdmin.indexer_lag", lambda _: 0)
    streaming.tables.update(gremlin={"port": free_port()}, kafka={"port": free_port()})
    say(streaming, "receiver", seconds_ago=3_600, running=False)
    supervise(streaming, gremlin=Process.of(os.getpid()))
    with FileLock(streaming.home / "up.lock"):
        assert check(streaming).is_unanswered
    assert check(streaming).state == "failed"


def test_a_gremlin_server_that_the_settings_name_must_answer(settings):
    need_module("gremlin_python", "gremlin")
    assert not probes.has_gremlin(settings)
    settings.tables["gremlin"] = {"url": f"ws://127.0.0.1:{free_port()}/gremlin"}
    assert probes.has_gremlin(settings)
    assert probes.gremlin_answers(settings).state == "failed"


@pytest.mark.slow
def test_the_indexer_fails_when_absent_troubled_or_long_behind(on_kafka):
    from kgraph_platform.engines.streaming.position import Position

    def look():
        return probes.indexer_is_keeping_up(on_kafka)

    assert "No indexer is running" in look().detail
    supervise(on_kafka, indexer=Process.of(os.getpid()))
    assert f"`kill -9 {os.getpid()}`" in look().step
    with open_store(on_kafka, "writer") as store:
        assert Lease(store, "indexer", 600).acquire()
        write(on_kafka, "events", b"1", b"2")
        for seconds_ago, state in ((10, "ok"), (600, "failed")):
            Position({}, {"a": "b"}, now_ms() - seconds_ago * 1000).write(store)
            assert (look().state, look().facts["lag"]) == (state, 2)
    say(on_kafka, "indexer", problem="Run `kgraph migrate`.")
    assert "kgraph migrate" in look().detail


@pytest.mark.slow
def test_silence_fails_though_the_time_of_the_last_evidence_is_lost(on_kafka, monkeypatch):
    want(on_kafka, "running")
    see_job(monkeypatch, "running")
    assert intake.evidence_is_fresh(on_kafka).detail == "No evidence has ever arrived."
    write(on_kafka, "evidence", b"")
    assert intake.evidence_is_fresh(on_kafka).is_unanswered
    for listening_ms, state in ((10_000, "warning"), (600_000, "failed")):
        since = {"listening_since_unix_ms": now_ms() - listening_ms}
        say(on_kafka, "lifecycle", last_evidence_at_unix_ms=None, outage_after_ms=300_000, **since)
        assert intake.evidence_is_fresh(on_kafka).state == state


@pytest.mark.slow
def test_a_kafka_that_does_not_answer_cannot_tell(streaming):
    need_module("confluent_kafka", "streaming")
    streaming.tables["kafka"] = {"bootstrap_servers": f"127.0.0.1:{free_port()}"}
    assert run_check(topics.no_dead_letters_are_new, with_short_timeouts(streaming)).state == "unknown"


@pytest.mark.slow
def test_dead_letters_are_new_for_one_window(on_kafka):
    assert topics.no_dead_letters_are_new(on_kafka).state == "ok"
    write(on_kafka, "dead_letters", *[DeadLetter.of("job", "evidence", b"x", "not Protobuf").to_json()] * 30)
    verdict = topics.no_dead_letters_are_new(on_kafka)
    assert verdict.state == "failed"
    assert "at least 20. From evidence, by the job: not Protobuf" in verdict.detail
    on_kafka.tables["dagster"] = {"dead_letter_window": "10ms"}
    time.sleep(0.01)
    assert topics.no_dead_letters_are_new(on_kafka).state == "ok"


@pytest.mark.slow
def test_evidence_from_an_outdated_collector_is_noticed(on_kafka, registry):
    def look():
        return topics.evidence_has_current_dimensions(on_kafka).state

    assert look() == "unknown"
    write(on_kafka, "evidence", b"\xff not Protobuf")
    assert look() == "unknown"
    stamp = {"key": STAMP, "value": {"string_value": dimensions_hash(registry)}}
    stamped = MetricsData(resource_metrics=[{"scope_metrics": [{"scope": {"attributes": [stamp]}}]}])
    write(on_kafka, "evidence", stamped.SerializeToString())
    assert look() == "ok"
    (on_kafka.registry / "tenants.yaml").write_text(TENANTS)
    assert look() == "warning"


@pytest.mark.slow
def test_a_topic_with_the_wrong_policy_is_left_for_the_check(streaming, broker):
    from confluent_kafka.admin import AdminClient, NewTopic

    named = broker.settings()
    streaming.tables["kafka"] = {"bootstrap_servers": named.servers, "prefix": named.prefix}
    admin = AdminClient(named.client_config())
    admin.create_topics([NewTopic(named.topics.events, 1)])[named.topics.events].result()
    wait_for(lambda: named.topics.events in admin.list_topics(timeout=30).topics)
    assert set(topics.ensure_topics(streaming)) == set(named.topics) - {named.topics.events}
    verdict = checks.topics_have_right_policy(streaming)
    assert verdict.state == "failed"
    assert f"{named.topics.events} has cleanup.policy=delete" in verdict.detail

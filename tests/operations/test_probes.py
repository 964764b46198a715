import time

import pytest
from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData

from kgraph_platform.engines.profile import claim_streaming, migrate_store, open_store
from kgraph_platform.engines.streaming.records import DeadLetter
from kgraph_platform.flink.deployment import Deployment
from kgraph_platform.operations import checks, probes, topics
from kgraph_platform.operations.verdict import run_check, with_short_timeouts
from kgraph_platform.registry.dimensions import STAMP, dimensions_hash
from kgraph_platform.store.base import now_ms
from kgraph_platform.store.lease import Lease
from tests.support.command import free_port, wait_for
from tests.support.dagster import TENANTS
from tests.support.needs import need_module


@pytest.fixture
def streaming(settings):
    claim_streaming(settings)
    migrate_store(settings)
    return settings


@pytest.fixture
def on_kafka(streaming, kafka):
    streaming.tables["kafka"] = {"bootstrap_servers": kafka.servers, "prefix": kafka.prefix}
    return streaming


def say(settings, stage, **record):
    with open_store(settings, "writer") as store:
        store.put_record("status", stage, {"running": True, "updated_at_unix_ms": now_ms(), **record})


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
    assert (verdict.state, verdict.facts) == ("unknown", {})
    assert verdict.detail.startswith("Cannot tell: Flink at")


def test_nothing_fails_while_kgraph_is_down(streaming):
    need_module("confluent_kafka", "streaming")
    streaming.tables["gremlin"] = {"port": free_port()}
    for probe in (probes.job_is_running, probes.indexer_is_keeping_up, probes.gremlin_answers):
        assert run_check(probe, streaming).state == "unknown"


def test_a_gremlin_server_that_the_settings_name_must_answer(settings):
    need_module("gremlin_python", "gremlin")
    assert not probes.has_gremlin(settings)
    settings.tables["gremlin"] = {"url": f"ws://127.0.0.1:{free_port()}/gremlin"}
    assert probes.has_gremlin(settings)
    assert probes.gremlin_answers(settings).state == "failed"


def test_evidence_is_fresh_in_the_grace_period_and_stale_after_silence(settings):
    migrate_store(settings)
    assert "takes no live traces" in probes.evidence_is_fresh(settings).detail
    for seconds_ago, state in ((None, "warning"), (1, "ok"), (3_600, "failed")):
        say(
            settings,
            "lifecycle",
            last_evidence_at_unix_ms=seconds_ago and now_ms() - seconds_ago * 1000,
            outage_after_ms=300_000,
            grace_until_unix_ms=now_ms() + 600_000,
        )
        assert probes.evidence_is_fresh(settings).state == state
    assert "no evidence has arrived for" in probes.evidence_is_fresh(settings).detail


@pytest.mark.slow
def test_the_indexer_fails_when_absent_troubled_or_long_behind(on_kafka):
    from kgraph_platform.engines.streaming.position import Position

    def look():
        return probes.indexer_is_keeping_up(on_kafka)

    assert "No indexer is running" in look().detail
    with open_store(on_kafka, "writer") as store:
        assert Lease(store, "indexer", 600).acquire()
        write(on_kafka, "events", b"1", b"2")
        for seconds_ago, state in ((10, "ok"), (600, "failed")):
            Position({}, {"a": "b"}, now_ms() - seconds_ago * 1000).write(store)
            assert (look().state, look().facts["lag"]) == (state, 2)
    say(on_kafka, "indexer", problem="Run `kgraph migrate`.")
    assert "kgraph migrate" in look().detail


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

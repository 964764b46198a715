import os

import pytest

from kgraph_platform.engines.profile import migrate_store
from kgraph_platform.operations import intake
from kgraph_platform.processes.running import Process
from kgraph_platform.store.base import now_ms
from tests.support.statuses import say, see_job, supervise, want


def hear(settings, seconds_since_evidence, **record):
    last_ms = seconds_since_evidence and now_ms() - seconds_since_evidence * 1000
    say(settings, "lifecycle", last_evidence_at_unix_ms=last_ms, outage_after_ms=300_000, **record)


def test_a_graph_without_live_traces_waits_for_none(settings):
    assert intake.evidence_is_fresh(settings).state == intake.receiver_is_up(settings).state == "ok"


def test_evidence_is_stale_after_silence(settings):
    migrate_store(settings)
    for seconds_ago, state in ((None, "warning"), (1, "ok"), (3_600, "failed")):
        hear(settings, seconds_ago)
        assert intake.evidence_is_fresh(settings).state == state
    assert "no evidence has arrived for 60m" in intake.evidence_is_fresh(settings).detail


def test_a_job_that_has_returned_gets_one_outage_to_hear_evidence(streaming, monkeypatch):
    want(streaming, "running")
    see_job(monkeypatch, "running")
    for listening_ms, state in ((10_000, "warning"), (600_000, "failed")):
        hear(streaming, 3_600, listening_since_unix_ms=now_ms() - listening_ms)
        assert intake.evidence_is_fresh(streaming).state == state


@pytest.mark.parametrize(
    ("wanted", "health"), [("stopped", "ended"), ("running", "ended"), ("running", "sick")]
)
@pytest.mark.parametrize("record_age", [0, 3_600])
def test_a_job_that_is_down_raises_no_alarm_about_evidence(
    streaming, monkeypatch, wanted, health, record_age
):
    want(streaming, wanted)
    see_job(monkeypatch, health)
    hear(streaming, 3_600, seconds_ago=record_age)
    verdict = intake.evidence_is_fresh(streaming)
    assert (verdict.state, verdict.is_unanswered) == ("unknown", False)
    assert "evidence waits in Kafka" in verdict.detail


@pytest.mark.parametrize(
    ("running", "seconds_ago", "seconds_since_evidence", "state"),
    [
        (True, 30, 1, "ok"),
        (True, 600, 1, "failed"),
        (False, 30, 30, "unknown"),
        (False, 600, 600, "failed"),
        (False, 600, 1, "ok"),
    ],
)
def test_a_receiver_elsewhere_is_known_by_its_record(
    settings, running, seconds_ago, seconds_since_evidence, state
):
    migrate_store(settings)
    say(settings, "receiver", seconds_ago, running=running)
    hear(settings, seconds_since_evidence)
    assert intake.receiver_is_up(settings).state == state


def test_a_receiver_that_was_stopped_fails_unless_the_job_was_stopped_first(streaming):
    say(streaming, "receiver", running=False)
    supervise(streaming, receiver=Process(os.getpid(), started_after_boot=-100))
    for wanted, state in (("stopped", "unknown"), ("running", "failed")):
        want(streaming, wanted)
        assert intake.receiver_is_up(streaming).state == state


def test_a_local_receiver_fails_as_soon_as_it_has_ended(streaming, monkeypatch):
    say(streaming, "receiver", seconds_ago=10)
    supervise(streaming, receiver=Process(os.getpid(), started_after_boot=-100))
    assert "has ended" in intake.receiver_is_up(streaming).detail

    supervise(streaming, receiver=Process.of(os.getpid()))
    monkeypatch.setattr(intake, "started_ms", lambda _: now_ms() - 5_000)
    assert intake.receiver_is_up(streaming).state == "unknown", "the record is its predecessor's"
    say(streaming, "receiver")
    assert intake.receiver_is_up(streaming).state == "ok"


def test_a_local_receiver_that_hangs_is_to_be_killed(streaming, monkeypatch):
    say(streaming, "receiver", seconds_ago=600)
    assert not intake.receiver_is_up(streaming).step, "the usual step fits a receiver elsewhere"
    supervise(streaming, receiver=Process.of(os.getpid()))
    monkeypatch.setattr(intake, "started_ms", lambda _: now_ms() - 3_600_000)
    verdict = intake.receiver_is_up(streaming)
    assert verdict.state == "failed"
    assert f"`kill -9 {os.getpid()}`" in verdict.step

"""Checks that live traces get in: that the receiver is up, and that evidence arrives."""

from contextlib import suppress

from kgraph_platform.durations import format_duration
from kgraph_platform.engines.profile import STREAMING, NoGraphError, open_store, profile_of
from kgraph_platform.kafka.settings import KafkaSettings
from kgraph_platform.operations.probes import planned_absence, step_if_hung
from kgraph_platform.operations.restarts import local_process, started_ms
from kgraph_platform.operations.verdict import Verdict, cannot_tell, unanswered
from kgraph_platform.questions.health import health
from kgraph_platform.settings import Settings
from kgraph_platform.stack.job import JobControl
from kgraph_platform.store.base import STATUS_RECORDS, Record, now_ms
from kgraph_platform.store.status import MISSING_AFTER_MS

# A status record may be this far behind what it reports.
_RECORD_DELAY_MS = 5_000


def receiver_is_up(settings: Settings) -> Verdict:
    if absence := planned_absence(settings):
        return absence
    records: dict[str, Record] = {}
    with suppress(NoGraphError), open_store(settings) as store:
        records = store.records(STATUS_RECORDS)
    record, process = records.get("receiver", {}), local_process(settings, "receiver")
    if not (record or process):
        return Verdict("ok", "The built-in receiver is not in use.", marker="unused")
    updated_ms = record.get("updated_at_unix_ms", 0)
    is_recent, was_stopped = now_ms() - updated_ms < MISSING_AFTER_MS, record.get("running") is False
    is_stopping = was_stopped and is_recent
    # `kgraph down` stops the job first.
    if process and not process.is_alive() and (not is_stopping or JobControl(settings).is_wanted()):
        return Verdict("failed", "The receiver has ended, so the spans that are sent to it are lost.")
    if is_stopping:
        return cannot_tell("a receiver has just been stopped, and another may take its place.")
    if process and updated_ms < started_ms(process) > now_ms() - MISSING_AFTER_MS:
        return unanswered("the receiver is starting.")
    if is_recent:
        return Verdict("ok", "The receiver is listening.", dict(record.get("endpoints", {})))
    last_evidence_ms = records.get("lifecycle", {}).get("last_evidence_at_unix_ms") or 0
    if was_stopped and not process and last_evidence_ms > updated_ms + MISSING_AFTER_MS:
        return Verdict("ok", "The receiver was stopped, and a Collector has taken over.", marker="replaced")
    silence = f" for {_since(updated_ms)}" if record else ""
    detail = f"The receiver has given no sign of life{silence}, so the spans that are sent to it may be lost."
    return Verdict("failed", detail, marker="silent", step=step_if_hung(settings, "receiver"))


def evidence_is_fresh(settings: Settings) -> Verdict:
    if profile_of(settings) == STREAMING:
        return _in_streaming(settings)
    stages: dict[str, Record] = {}
    with suppress(NoGraphError):
        stages = _stages(settings)
    if not (lifecycle := stages.get("lifecycle")):
        return Verdict("ok", "This graph takes no live traces, so it waits for none.", marker="none")
    if not lifecycle["running"]:
        detail = "The graph is stale: nothing is taking in live traces."
        return Verdict("failed", detail, marker="absent", step="Start `kgraph serve`.")
    return _freshness(stages) if lifecycle.get("last_evidence_at_unix_ms") else _never()


def _in_streaming(settings: Settings) -> Verdict:
    """The job says when evidence came, through the indexer. While either is down, its own check says so."""
    control, stages = JobControl(settings), _stages(settings)
    if not control.is_wanted():
        return cannot_tell("the job is stopped, so evidence waits in Kafka.")
    lifecycle, indexer = stages.get("lifecycle", {}), stages.get("indexer")
    if indexer and not (indexer["running"] and indexer.get("state") == "indexing"):
        return cannot_tell("the job's status comes through the indexer, which is not indexing.")
    verdict = _freshness(stages) if lifecycle.get("running") else None
    if verdict and verdict.state == "ok":
        return verdict
    if control.status().health != "running":
        return cannot_tell("the job is not running, so evidence waits in Kafka.")
    if not (lifecycle.get("last_evidence_at_unix_ms") or _kafka_has_had_evidence(settings)):
        return _never()
    return verdict or unanswered("the job runs, but has not said when evidence last came.")


def _freshness(stages: dict[str, Record]) -> Verdict:
    lifecycle, now = stages["lifecycle"], now_ms()
    last_ms, since_ms = lifecycle.get("last_evidence_at_unix_ms"), lifecycle.get("listening_since_unix_ms", 0)
    oldest_fresh_ms = now - lifecycle["outage_after_ms"] - _RECORD_DELAY_MS
    facts = {
        "seconds_since_last_evidence": last_ms and round(max(0, now - last_ms) / 1000),
        "pairing_rate": stages.get("receiver", {}).get("pairing_rate"),
    }
    if last_ms and last_ms >= oldest_fresh_ms:
        return Verdict("ok", f"Evidence last came {_since(last_ms)} ago.", facts)
    if since_ms >= oldest_fresh_ms:
        detail = f"kgraph began to listen again {_since(since_ms)} ago, and no evidence has come yet."
        return Verdict("warning", detail, facts, "waiting")
    silence = _since(last_ms) if last_ms else f"at least {_since(since_ms or oldest_fresh_ms)}"
    return Verdict("failed", f"The graph is stale: no evidence has arrived for {silence}.", facts)


def _never() -> Verdict:
    step = "Point an SDK or a Collector at kgraph, if this graph is to have live traces."
    return Verdict("warning", "No evidence has ever arrived.", marker="never", step=step)


def _kafka_has_had_evidence(settings: Settings) -> bool:
    """Offsets outlive the records, and whatever the job and the store have forgotten."""
    from kgraph_platform.kafka.admin import KafkaAdmin

    with KafkaAdmin(KafkaSettings.of(settings)) as admin:
        return any(admin.end_offsets([admin.kafka.topics.evidence]).values())


def _stages(settings: Settings) -> dict[str, Record]:
    with open_store(settings) as store:
        return health(store, now_ms())["stages"]


def _since(at_ms: int) -> str:
    return format_duration(max(0, now_ms() - at_ms) / 1000)

"""Checks the health of the running parts. Each probe only reads."""

from contextlib import suppress
from importlib.util import find_spec
from typing import Any

from kgraph_platform.durations import format_duration
from kgraph_platform.engines.profile import STREAMING, open_store, profile_of
from kgraph_platform.gremlin.errors import GremlinError
from kgraph_platform.gremlin.part import check_health
from kgraph_platform.gremlin.settings import GremlinSettings
from kgraph_platform.kafka.settings import KafkaSettings
from kgraph_platform.operations.settings import DagsterSettings
from kgraph_platform.operations.verdict import POLL_SECONDS, Verdict, cannot_tell
from kgraph_platform.processes.running import Running
from kgraph_platform.questions.health import health
from kgraph_platform.settings import Settings
from kgraph_platform.stack.job import JobControl
from kgraph_platform.store.base import STATUS_RECORDS, StoreUnavailableError, now_ms
from kgraph_platform.store.lease import holder_of

_DOWN = "kgraph is not up. Start it with `kgraph up`."
# A status record may be this far behind what it reports.
_RECORD_DELAY_MS = 5_000


def job_is_running(settings: Settings) -> Verdict:
    """Check the job. The fact `needs_recovery` is set only for a job that should run and has ended."""
    control = JobControl(settings)
    # Read these before and after the status, so that an upgrade in between is not reported as a failure.
    deployer, was_wanted, status = _deployer(settings), control.is_wanted(), control.status()
    facts = {
        "job_id": status.job_id,
        "flink_state": status.flink_state,
        "restarts": status.restarts,
        "checkpoint_age_seconds": status.checkpoint_age_seconds,
        "checkpoint_bytes": status.checkpoint_bytes,
    }
    marker = f"{status.job_id} {status.health} {status.restarts or 0}"
    if status.health == "running":
        return Verdict("ok", f"Running, {status.detail}.", facts, marker)
    if status.health == "unknown":
        return cannot_tell(status.detail)
    if deployer := deployer or _deployer(settings):
        return cannot_tell(f"{deployer} is deploying or stopping the job.", facts)
    if status.health == "starting":
        return cannot_tell("the job has not completed its first checkpoint.", facts)
    if status.health == "sick":
        return Verdict("failed", f"The job is sick: {status.detail}.", facts, marker)
    if not (was_wanted and control.is_wanted()):
        return Verdict("warning", "The job is stopped, and stays so until you launch `deploy`.", facts)
    detail = f"The job should be running, and is {status.detail}."
    return Verdict("failed", detail, facts | {"needs_recovery": True}, marker)


def _deployer(settings: Settings) -> str | None:
    with open_store(settings) as store:
        return holder_of(store, "deploy")


def indexer_is_keeping_up(settings: Settings) -> Verdict:
    from kgraph_platform.engines.streaming.position import INDEXER, Position
    from kgraph_platform.kafka.admin import KafkaAdmin

    kafka = KafkaSettings.of(settings)
    with open_store(settings) as store:
        holder, position = holder_of(store, INDEXER), Position.read(store)
        problem = (store.record(STATUS_RECORDS, INDEXER) or {}).get("problem")
    if not holder and kafka.is_local and Running.read(settings.home) is None:
        return cannot_tell(_DOWN)
    facts: dict[str, Any] = {"holder": holder}
    delay = max(0, now_ms() - position.caught_up_at_unix_ms) / 1000
    if position.caught_up_at_unix_ms:
        facts["seconds_since_last_commit"] = round(delay)
    with suppress(StoreUnavailableError), KafkaAdmin(kafka) as admin:
        facts["lag"] = admin.indexer_lag()
    if not holder:
        return Verdict("failed", "No indexer is running, so the store gets no changes.", facts, "absent")
    if problem:
        return Verdict("failed", f"The indexer is running, but reports: {problem}", facts, "problem")
    if "lag" not in facts:
        return cannot_tell("the indexer is running, but Kafka does not say how far behind it is.", facts)
    if facts["lag"] and delay > settings.section(DagsterSettings).max_indexer_delay:
        detail = f"The indexer is {facts['lag']:,} events behind, and has been for {format_duration(delay)}."
        return Verdict("failed", detail, facts, "behind")
    return Verdict("ok", f"Indexing, lag {facts['lag']:,}.", facts, holder)


def gremlin_answers(settings: Settings) -> Verdict:
    gremlin = GremlinSettings.of(settings)
    facts = {"address": gremlin.url or gremlin.local_url}
    try:
        check_health(gremlin, POLL_SECONDS)
    except GremlinError as error:
        running = Running.read(settings.home)
        if gremlin.url or (running and "gremlin" in running.parts):
            return Verdict("failed", str(error), facts)
        return cannot_tell("`kgraph up` has started no Gremlin server, and gremlin.url names none.", facts)
    return Verdict("ok", "It answers a traversal.", facts)


def has_gremlin(settings: Settings) -> bool:
    is_local = profile_of(settings) == STREAMING and find_spec("gremlin_python")
    return bool(is_local or GremlinSettings.of(settings).url)


def evidence_is_fresh(settings: Settings) -> Verdict:
    now = now_ms()
    with open_store(settings) as store:
        report = health(store, now)
    lifecycle, indexer = report["stages"].get("lifecycle"), report["stages"].get("indexer")
    if indexer and not (indexer["running"] and indexer.get("state") == "indexing"):
        return cannot_tell("the job's status comes through the indexer, which is not indexing.")
    if not lifecycle and profile_of(settings) != STREAMING:
        return Verdict("ok", "This graph takes no live traces, so it waits for none.", marker="none")
    if not lifecycle or not (last_ms := lifecycle.get("last_evidence_at_unix_ms")):
        return Verdict("warning", "No evidence has arrived since kgraph started.")
    age = max(0, now - last_ms) / 1000
    facts = {
        "seconds_since_last_evidence": round(age),
        "pairing_rate": report["stages"].get("receiver", {}).get("pairing_rate"),
    }
    if lifecycle["running"] and now - last_ms <= lifecycle["outage_after_ms"] + _RECORD_DELAY_MS:
        return Verdict("ok", f"Evidence last came {format_duration(age)} ago.", facts)
    return Verdict("failed", f"The graph is stale: {report['stale_because']}.", facts)

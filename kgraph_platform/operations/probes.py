"""Checks the health of the running parts. Each probe only reads."""

from contextlib import suppress
from importlib.util import find_spec
from typing import Any

from kgraph_platform.durations import format_duration
from kgraph_platform.engines.profile import STREAMING, open_store, profile_of
from kgraph_platform.flink.deployment import Deployment
from kgraph_platform.flink.observe import flink_in_use
from kgraph_platform.gremlin.errors import GremlinError
from kgraph_platform.gremlin.part import check_health
from kgraph_platform.gremlin.settings import GremlinSettings
from kgraph_platform.kafka.settings import KafkaSettings
from kgraph_platform.operations.faulty_settings import dagster_options
from kgraph_platform.operations.verdict import POLL_SECONDS, Verdict, cannot_tell, unanswered
from kgraph_platform.processes.running import Running, supervised
from kgraph_platform.settings import Settings
from kgraph_platform.stack import updown
from kgraph_platform.stack.job import JobControl
from kgraph_platform.store.base import STATUS_RECORDS, StoreUnavailableError, now_ms
from kgraph_platform.store.lease import holder_of


def is_streaming(settings: Settings) -> bool:
    return profile_of(settings) == STREAMING


def has_local_kafka(settings: Settings) -> bool:
    return is_streaming(settings) and settings.section(KafkaSettings).is_local


def planned_absence(settings: Settings) -> Verdict | None:
    """Return the verdict on a missing part if it is missing on purpose, which must raise no alarm."""
    if updown.is_at_work(settings):
        return unanswered("`kgraph up` or `kgraph down` is at work.")
    if has_local_kafka(settings) and Running.read(settings.home) is None:
        return cannot_tell("kgraph is not up. Start it with `kgraph up`.")
    return None


def step_if_hung(settings: Settings, part: str) -> str:
    """Advise on a silent part whose process is alive. The supervisor restarts only one that has ended."""
    process = supervised(settings.home).get(part)
    if not (process and process.is_alive()):
        return ""
    return (
        f"Its process is alive, so read `kgraph logs {part}`. "
        f"Unless it is still starting, run `kill -9 {process.pid}`, and kgraph starts a new one."
    )


def job_is_running(settings: Settings) -> Verdict:
    """Check the job. The fact `needs_recovery` is set only for a job that should run and has ended."""
    # Read the record before and after the status, so that an upgrade in between is not taken for a failure.
    was_deployed_by, before = _deployment(settings)
    control = JobControl(settings)
    status = control.status()
    is_deployed_by, after = _deployment(settings)
    facts = {
        "job_name": control.name,
        "job_id": status.job_id,
        "flink_state": status.flink_state,
        "flink_ui": status.job_id and flink_link(settings, status.job_id),
        "hash": status.hash,
        "restarts": status.restarts,
        "checkpoint_age_seconds": status.checkpoint_age_seconds,
        "checkpoint_bytes": status.checkpoint_bytes,
    }
    marker = f"{status.job_id} {status.health} {status.restarts or 0}"
    if status.health == "running":
        return Verdict("ok", f"Running, {status.detail}.", facts, marker)
    if status.health == "unknown" and after.wanted == "running":
        return unanswered(status.detail)
    if deployer := was_deployed_by or is_deployed_by:
        return cannot_tell(f"{deployer} is deploying or stopping the job.", facts)
    if status.health == "starting":
        return cannot_tell("the job has not completed its first checkpoint.", facts)
    if status.health == "sick":
        return Verdict("failed", f"The job is sick: {status.detail.rstrip('.')}.", facts, marker)
    if before.wanted == after.wanted == "dropped":
        step = "Launch `drop_state` again, or run `kgraph restore` again."
        return Verdict("failed", "Dropping the state, or a restore, was cut short.", facts, "dropped", step)
    if not before.wanted == after.wanted == "running":
        step = "Launch `deploy` when you want it to run."
        return Verdict("warning", "The job is stopped, and nothing will start it unasked.", facts, step=step)
    detail = f"The job should be running, and is {status.detail.rstrip('.')}."
    step = "Launch `recover`."
    return Verdict("failed", detail, facts | {"needs_recovery": True}, marker, step)


def flink_link(settings: Settings, job_id: str) -> str:
    ui = dagster_options(settings).flink_ui_url or flink_in_use(settings).rest_url
    return f"{ui.rstrip('/')}/#/job/running/{job_id}/overview"


def _deployment(settings: Settings) -> tuple[str | None, Deployment]:
    """Return who holds the deploy lease, and the record."""
    with open_store(settings) as store:
        return holder_of(store, "deploy"), Deployment.read(store)


def indexer_is_keeping_up(settings: Settings) -> Verdict:
    from kgraph_platform.engines.streaming.position import INDEXER, Position
    from kgraph_platform.kafka.admin import KafkaAdmin

    kafka = KafkaSettings.of(settings)
    with open_store(settings) as store:
        holder, position = holder_of(store, INDEXER), Position.read(store)
        problem = (store.record(STATUS_RECORDS, INDEXER) or {}).get("problem")
    if not holder and (absence := planned_absence(settings)):
        return absence
    facts: dict[str, Any] = {"holder": holder}
    delay = max(0, now_ms() - position.caught_up_at_unix_ms) / 1000
    if position.caught_up_at_unix_ms:
        facts["seconds_since_last_commit"] = round(delay)
    with suppress(StoreUnavailableError), KafkaAdmin(kafka) as admin:
        facts["lag"] = admin.indexer_lag()
    if not holder:
        detail = "No indexer is running, so the store gets no changes."
        return Verdict("failed", detail, facts, "absent", step_if_hung(settings, "indexer"))
    if problem:
        step = "Do as it says, or bring back the server that it names. It then carries on by itself."
        return Verdict("failed", f"The indexer is running, but reports: {problem}", facts, "problem", step)
    if "lag" not in facts:
        return unanswered("the indexer is running, but Kafka does not say how far behind it is.", facts)
    if facts["lag"] and delay > dagster_options(settings).max_indexer_delay:
        detail = f"The indexer is {facts['lag']:,} events behind, and has been for {format_duration(delay)}."
        step = "Wait if `lag` falls under the asset's Events. If not, look at the store's disk and load."
        return Verdict("failed", detail, facts, "behind", step)
    return Verdict("ok", f"Indexing, lag {facts['lag']:,}.", facts, holder)


def gremlin_answers(settings: Settings) -> Verdict:
    gremlin = GremlinSettings.of(settings)
    facts = {"address": gremlin.url or gremlin.local_url}
    try:
        check_health(gremlin, POLL_SECONDS)
    except GremlinError as error:
        if not gremlin.url and (absence := planned_absence(settings)):
            return absence
        running = Running.read(settings.home)
        if gremlin.url or (running and "gremlin" in running.parts):
            step = "" if gremlin.url else step_if_hung(settings, "gremlin")
            return Verdict("failed", str(error), facts, step=step)
        return cannot_tell("`kgraph up` has started no Gremlin server, and gremlin.url names none.", facts)
    return Verdict("ok", "It answers a traversal.", facts)


def has_gremlin(settings: Settings) -> bool:
    is_local = is_streaming(settings) and find_spec("gremlin_python")
    return bool(is_local or GremlinSettings.of(settings).url)

"""Sensors poll, record what changed, and request runs. They never act on a part themselves."""

import os
from contextlib import suppress

import dagster as dg
from pydantic import SecretStr

from dagster_project import jobs
from dagster_project.checks import JOB_IS_RUNNING, Check, poll
from dagster_project.evaluations import evaluation, failed_run_before, latest_materialization, record
from dagster_project.metadata import prose, shown
from dagster_project.resources import KgraphResource
from dagster_project.schedules import REVISION_TAG
from kgraph_platform.errors import KgraphError
from kgraph_platform.operations import webhook
from kgraph_platform.operations.advice import in_ui_terms
from kgraph_platform.operations.faulty_settings import dagster_options
from kgraph_platform.operations.instance import WEBHOOK_VARIABLE
from kgraph_platform.operations.rollout import UNCHANGED, reason_not_to_roll_out, registry_revision
from kgraph_platform.operations.settings import DagsterSettings
from kgraph_platform.operations.verdict import Verdict, with_short_timeouts
from kgraph_platform.operations.watch import Watch
from kgraph_platform.store.base import now_ms

_DESCRIPTIONS = {
    "settings": "Whether the settings are valid.",
    "flink": "The job's state, restarts and checkpoint age. It recovers a job that has ended by itself.",
    "indexer": "Whether an indexer is alive, its lag and last commit, and new dead letters.",
    "gremlin": "Whether the Gremlin server answers.",
    "evidence": "The receiver, when evidence last came, which config made it, and whether the pulls keep up.",
}
_NOT_STARTED = [dg.DagsterRunStatus.QUEUED, dg.DagsterRunStatus.NOT_STARTED, dg.DagsterRunStatus.STARTING]


def rollout_sensor(options: DagsterSettings, is_streaming: bool) -> dg.SensorDefinition:
    @dg.run_status_sensor(
        name="rollout_sensor",
        run_status=dg.DagsterRunStatus.SUCCESS,
        monitored_jobs=[jobs.regenerate, *([jobs.drop_state] if is_streaming else [])],
        request_job=jobs.deploy,
        minimum_interval_seconds=round(options.poll_interval),
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Deploys a compatible change that the schedule has found, and follows drop_state up.",
    )
    def roll_out(context: dg.RunStatusSensorContext, kgraph: KgraphResource) -> dg.RunRequest | dg.SkipReason:
        was_dropped = context.dagster_run.job_name == jobs.drop_state.name
        if not was_dropped and REVISION_TAG not in context.dagster_run.tags:
            return dg.SkipReason("A person launched that run, and asked only for the files.")
        try:
            settings = with_short_timeouts(kgraph.settings())
            reason = reason_not_to_roll_out(settings)
        except KgraphError as error:
            return dg.SkipReason(str(error))
        # Dropping the state deploys the registry, but leaves the generated files and the checks behind.
        if reason and not (was_dropped and reason == UNCHANGED):
            return dg.SkipReason(in_ui_terms(reason))
        ops = {"flink_job": {"config": {"start_if_stopped": False}}}
        return dg.RunRequest(
            run_key=context.dagster_run.run_id,
            run_config={"ops": ops} if is_streaming else {},
            tags={REVISION_TAG: registry_revision(settings)},
        )

    return roll_out


def failed_run_sensor(checks: list[Check], options: DagsterSettings) -> dg.SensorDefinition:
    """The UI shows a check that a failed run never made as red, and without a word."""
    unpolled = [check for check in checks if check.sensor is None]

    @dg.sensor(
        name="failed_run_sensor",
        minimum_interval_seconds=round(options.poll_interval),
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Says on each check that a failed run did not reach where to find the cause.",
    )
    def explain(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        for check in unpolled:
            if run := failed_run_before(context.instance, check):
                detail = f"Cannot tell: a run failed before it made this check. Its id is {run.run_id[:8]}."
                step = "Open that run under Runs, mend the cause that it gives, and click Re-execute all."
                record(context.instance, check, Verdict("unknown", detail, step=step))
        return dg.SkipReason("Each check that a failed run did not reach says so.")

    return explain


def watchers(checks: list[Check], options: DagsterSettings) -> list[dg.SensorDefinition]:
    return [
        _watcher(name, polled, options)
        for name in _DESCRIPTIONS
        if (polled := [check for check in checks if check.sensor == name])
    ]


def _watcher(name: str, checks: list[Check], options: DagsterSettings) -> dg.SensorDefinition:
    @dg.sensor(
        name=f"{name}_sensor",
        job=jobs.recover if JOB_IS_RUNNING in checks else None,
        minimum_interval_seconds=round(options.poll_interval),
        default_status=dg.DefaultSensorStatus.RUNNING,
        description=_DESCRIPTIONS[name],
    )
    def watch(context: dg.SensorEvaluationContext, kgraph: KgraphResource) -> dg.SensorResult:
        tick = _Tick(context, _current_options(kgraph, options))
        for check, verdict in zip(checks, poll(checks, kgraph), strict=True):
            tick.take(check, verdict)
        return tick.result()

    return watch


def _current_options(kgraph: KgraphResource, loaded: DagsterSettings) -> DagsterSettings:
    """While `[dagster]` is faulty, fall back on the webhook that Dagster started with, to report that."""
    try:
        return kgraph.settings().section(DagsterSettings)
    except KgraphError:
        options = loaded
    with suppress(KgraphError):
        options = dagster_options(kgraph.settings())
    started_with = SecretStr(url) if (url := os.environ.get(WEBHOOK_VARIABLE)) else None
    return options.model_copy(
        update={"webhook_url": options.webhook_url or loaded.webhook_url or started_with}
    )


class _Tick:
    def __init__(self, context: dg.SensorEvaluationContext, options: DagsterSettings) -> None:
        self._context = context
        self._options = options
        self._watch = Watch.parse(context.cursor)
        self._events: list[dg.AssetObservation | dg.AssetCheckEvaluation] = []
        self._runs: list[dg.RunRequest] = []
        self._details: list[str] = []

    def take(self, check: Check, verdict: Verdict) -> None:
        if check.observes:
            verdict = self._watch.with_deadline(check.name, verdict, now_ms(), self._options.max_unanswered)
        if check is JOB_IS_RUNNING:
            verdict = self._recover(verdict)
        verdict = check.advised(verdict)
        self._record(check, verdict)
        self._announce(check, verdict)
        self._details.append(verdict.detail)

    def result(self) -> dg.SensorResult:
        return dg.SensorResult(
            run_requests=self._runs,
            skip_reason=None if self._runs else " ".join(self._details),
            asset_events=self._events,
            cursor=self._watch.to_cursor(),
        )

    def _recover(self, job: Verdict) -> Verdict:
        now, recovery = now_ms(), self._watch.recovery.after(job, now_ms())
        waiting = dg.RunsFilter(job_name=jobs.recover.name, statuses=_NOT_STARTED)
        annotated = recovery.annotate(job, self._options)
        if recovery.is_due(job, self._options, now) and not self._context.instance.get_runs_count(waiting):
            recovery = recovery.attempted(now)
            # Use a new run key each time, since Dagster never reuses one, even if its run failed.
            self._runs.append(dg.RunRequest(f"{now}", tags={"kgraph/attempt": str(recovery.attempts)}))
        self._watch.recovery = recovery
        return annotated

    def _record(self, check: Check, verdict: Verdict) -> None:
        instance = self._context.instance
        latest = latest_materialization(instance, check)
        if check.observes and (news := _materialization(check, verdict, latest)):
            # Store it at once, so that this tick's evaluations can name it.
            instance.report_runless_asset_event(news)
            latest = latest_materialization(instance, check)
        signature = f"{verdict.state} {verdict.marker} {latest and latest.storage_id}"
        is_due = self._watch.should_record(check.name, signature, now_ms(), self._options.heartbeat)
        if is_due or self._is_hidden(check):
            self._events.append(evaluation(check, verdict, latest))
            if check.observes and verdict.state != "unknown":
                self._events.append(
                    dg.AssetObservation(check.asset, prose(verdict.detail), metadata=shown(verdict.facts))
                )

    def _is_hidden(self, check: Check) -> bool:
        """A run that plans a check hides the sensor's result, even if it then skips the check."""
        latest = self._context.instance.get_latest_asset_check_evaluation_record(check.key)
        return bool(latest and latest.run_id)

    def _announce(self, check: Check, verdict: Verdict) -> None:
        if not (news := self._watch.news(check.name, verdict)):
            return
        try:
            if self._options.webhook_url:
                webhook.post(self._options.webhook_url, news, check.asset, check.name, verdict, check.runbook)
        except KgraphError as error:
            self._context.log.warning(f"{error} The next poll tries again.")
            self._details.append(str(error))
        else:
            self._watch.announced(check.name)


def _materialization(
    check: Check, verdict: Verdict, latest: dg.EventLogRecord | None
) -> dg.AssetMaterialization | None:
    """Describe what began outside a run. The UI would call it missing, or link to a job that has ended."""
    if check is not JOB_IS_RUNNING:
        is_first = verdict.state == "ok" and not latest
        return dg.AssetMaterialization(check.asset, "A sensor first saw it working.") if is_first else None
    # The link matters most for a new job that is failing, since Flink's page has the cause.
    if verdict.state not in ("ok", "failed") or not verdict.facts.get("job_id"):
        return None
    metadata = latest.asset_materialization.metadata if latest and latest.asset_materialization else {}
    if metadata.get("job_id") == dg.MetadataValue.text(verdict.facts["job_id"]):
        return None
    return dg.AssetMaterialization(
        check.asset,
        "A sensor saw a new job.",
        shown({name: verdict.facts[name] for name in ("job_name", "job_id", "flink_ui")}),
        tags={"dagster/data_version": verdict.facts["hash"] or "unknown"},
    )

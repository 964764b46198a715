"""Sensors poll, record what changed, and request runs. They never act on a part themselves."""

import dagster as dg
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData,
)

from dagster_project import jobs
from dagster_project.checks import JOB_IS_RUNNING, Check
from dagster_project.metadata import prose, shown
from dagster_project.resources import KgraphResource
from dagster_project.schedules import REVISION_TAG
from kgraph_platform.engines.profile import STREAMING, profile_of
from kgraph_platform.errors import KgraphError
from kgraph_platform.operations import webhook
from kgraph_platform.operations.rollout import reason_not_to_roll_out, registry_revision
from kgraph_platform.operations.settings import DagsterSettings
from kgraph_platform.operations.verdict import Verdict, run_check, with_short_timeouts
from kgraph_platform.operations.watch import Watch
from kgraph_platform.store.base import now_ms

_DESCRIPTIONS = {
    "flink": "The job's state, restarts and checkpoint age. It recovers a job that has ended by itself.",
    "indexer": "Whether an indexer is alive, its lag and last commit, and new dead letters.",
    "gremlin": "Whether the Gremlin server answers.",
    "evidence": "When evidence last came, which config made it, and whether the pulls keep up.",
}
_NOT_STARTED = [dg.DagsterRunStatus.QUEUED, dg.DagsterRunStatus.NOT_STARTED, dg.DagsterRunStatus.STARTING]


def rollout_sensor(options: DagsterSettings) -> dg.SensorDefinition:
    @dg.run_status_sensor(
        name="rollout_sensor",
        run_status=dg.DagsterRunStatus.SUCCESS,
        monitored_jobs=[jobs.regenerate],
        request_job=jobs.deploy,
        minimum_interval_seconds=round(options.poll_interval),
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Deploys a compatible change of the registry that the schedule has found.",
    )
    def roll_out(context: dg.RunStatusSensorContext, kgraph: KgraphResource) -> dg.RunRequest | dg.SkipReason:
        if REVISION_TAG not in context.dagster_run.tags:
            return dg.SkipReason("A person launched that run, and asked only for the files.")
        settings = with_short_timeouts(kgraph.settings())
        if reason := reason_not_to_roll_out(settings):
            return dg.SkipReason(reason)
        ops = {"flink_job": {"config": {"start_if_stopped": False}}}
        return dg.RunRequest(
            run_key=context.dagster_run.run_id,
            run_config={"ops": ops} if profile_of(settings) == STREAMING else {},
            tags={REVISION_TAG: registry_revision(settings)},
        )

    return roll_out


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
    def poll(context: dg.SensorEvaluationContext, kgraph: KgraphResource) -> dg.SensorResult:
        settings = with_short_timeouts(kgraph.settings())
        tick = _Tick(context, settings.section(DagsterSettings))
        for check in checks:
            tick.take(check, run_check(check.evaluate, settings))
        return tick.result()

    return poll


class _Tick:
    def __init__(self, context: dg.SensorEvaluationContext, options: DagsterSettings) -> None:
        self._context = context
        self._options = options
        self._watch = Watch.parse(context.cursor)
        self._events: list[dg.AssetObservation | dg.AssetCheckEvaluation | dg.AssetMaterialization] = []
        self._runs: list[dg.RunRequest] = []
        self._details: list[str] = []

    def take(self, check: Check, verdict: Verdict) -> None:
        if check is JOB_IS_RUNNING:
            verdict = self._recover(verdict)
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
        target = self._latest_materialization(check.asset)
        signature = f"{verdict.state} {verdict.marker} {target and target.storage_id}"
        if self._watch.should_record(check.name, signature, now_ms(), self._options.heartbeat):
            self._events.append(
                dg.AssetCheckEvaluation(**check.fields(verdict), target_materialization_data=target)
            )
            if check.observes and verdict.state != "unknown":
                self._events.append(
                    dg.AssetObservation(check.asset, prose(verdict.detail), metadata=shown(verdict.facts))
                )
            # The UI calls an external asset missing until it has one materialization.
            if check.observes and check is not JOB_IS_RUNNING and verdict.state == "ok" and target is None:
                self._events.append(dg.AssetMaterialization(check.asset, "A sensor first saw it working."))

    def _latest_materialization(self, asset: str) -> AssetCheckEvaluationTargetMaterializationData | None:
        """Find the latest materialization. The UI colours an asset only by evaluations that name it."""
        for record in self._context.instance.fetch_materializations(dg.AssetKey(asset), limit=1).records:
            return AssetCheckEvaluationTargetMaterializationData(
                storage_id=record.storage_id, run_id=record.run_id, timestamp=record.timestamp
            )
        return None

    def _announce(self, check: Check, verdict: Verdict) -> None:
        if not (news := self._watch.news(check.name, verdict)):
            return
        try:
            if self._options.webhook_url:
                webhook.post(self._options.webhook_url, news, check.asset, check.name, verdict)
        except KgraphError as error:
            self._context.log.warning(f"{error} The next poll tries again.")
            self._details.append(str(error))
        else:
            self._watch.announced(check.name)

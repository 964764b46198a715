"""Records a check's result from outside the run that would evaluate it."""

from dataclasses import replace

import dagster as dg
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData,
)

from dagster_project.checks import Check
from kgraph_platform.operations.verdict import Verdict


def latest_materialization(instance: dg.DagsterInstance, check: Check) -> dg.EventLogRecord | None:
    return next(iter(instance.fetch_materializations(dg.AssetKey(check.asset), limit=1).records), None)


def evaluation(check: Check, verdict: Verdict, latest: dg.EventLogRecord | None) -> dg.AssetCheckEvaluation:
    """The UI colours an asset only by evaluations that name its latest materialization."""
    target = None
    if latest:
        target = AssetCheckEvaluationTargetMaterializationData(
            storage_id=latest.storage_id, run_id=latest.run_id, timestamp=latest.timestamp
        )
    # Outside a run there is nothing to block, so only a failure is red.
    fields = replace(check, blocking=False).fields(verdict)
    return dg.AssetCheckEvaluation(**fields, target_materialization_data=target)


def record(instance: dg.DagsterInstance, check: Check, verdict: Verdict) -> None:
    instance.report_runless_asset_event(evaluation(check, verdict, latest_materialization(instance, check)))


def failed_run_before(instance: dg.DagsterInstance, check: Check) -> dg.DagsterRun | None:
    """Return the last run that planned the check, if it failed without making it."""
    latest = instance.get_latest_asset_check_evaluation_record(check.key)
    if latest is None or latest.status.value != "PLANNED":
        return None
    run = instance.get_run_by_id(latest.run_id)
    return run if run and run.is_failure else None

"""The schedules. Each is on by default."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from dagster_project import jobs
from dagster_project.resources import KgraphResource
from kgraph_platform.errors import KgraphError
from kgraph_platform.operations.advice import in_ui_terms
from kgraph_platform.operations.rollout import (
    reason_not_to_roll_out,
    registry_fault,
    registry_revision,
    settings_fault,
)
from kgraph_platform.operations.settings import DagsterSettings
from kgraph_platform.operations.verdict import with_short_timeouts

REVISION_TAG = "kgraph/registry_revision"


def _at(cron: str, options: DagsterSettings) -> dict[str, Any]:
    return {
        "cron_schedule": cron,
        "execution_timezone": options.timezone.key,
        "default_status": dg.DefaultScheduleStatus.RUNNING,
    }


def registry_schedule(options: DagsterSettings) -> dg.ScheduleDefinition:
    @dg.schedule(
        name="registry_schedule",
        job=jobs.regenerate,
        description="Regenerate when the registry has changed. rollout_sensor then deploys the change.",
        **_at(options.registry_schedule, options),
    )
    def on_change(
        context: dg.ScheduleEvaluationContext, kgraph: KgraphResource
    ) -> dg.RunRequest | dg.SkipReason:
        last = _last_run(context.instance)
        if last and not last.is_finished:
            return dg.SkipReason(f"A run of {last.job_name} is under way.")
        try:
            settings = with_short_timeouts(kgraph.settings())
            if fault := settings_fault(settings):
                return dg.SkipReason(fault)
            revision, reason = registry_revision(settings), reason_not_to_roll_out(settings)
        except KgraphError as error:
            return dg.SkipReason(str(error))
        # A run that a person launched has no tag, so one more run follows it and brings the checks up to
        # date. So does one whose outcome no longer holds, as when the elements in a change's way have gone.
        is_shown = last and last.tags.get(REVISION_TAG) == revision
        if reason and last and is_shown and last.is_success == (registry_fault(settings) is None):
            return dg.SkipReason(in_ui_terms(reason))
        return dg.RunRequest(tags={REVISION_TAG: revision})

    return on_change


def _last_run(instance: dg.DagsterInstance) -> dg.DagsterRun | None:
    newest = [
        record
        for job in (jobs.regenerate, jobs.deploy)
        for record in instance.get_run_records(dg.RunsFilter(job_name=job.name), limit=1)
    ]
    return max(newest, key=lambda record: record.storage_id).dagster_run if newest else None


def backup_schedule(options: DagsterSettings, cron: str) -> dg.ScheduleDefinition:
    return dg.ScheduleDefinition(
        name="backup_schedule", job=jobs.backup, description="Take a backup.", **_at(cron, options)
    )


def source_schedules(options: DagsterSettings, sources: list[str]) -> list[dg.ScheduleDefinition]:
    crawl = dg.define_asset_job("crawl_sources", ["crawl", "packages"], description="Crawl one source.")
    drift = dg.define_asset_job("report_drift", ["drift_report"], description="Write the drift report.")
    at = _at(options.crawl_schedule, options)
    crawl_schedule = _for_each(
        sources, name="crawl_schedule", job=crawl, description="Crawl every source.", **at
    )
    drift_schedule = dg.ScheduleDefinition(
        name="drift_schedule",
        job=drift,
        description="Compare what runs with what was declared.",
        **_at(options.drift_schedule, options),
    )
    return [crawl_schedule, drift_schedule]


def pull_schedule(options: DagsterSettings, sources: list[str]) -> dg.ScheduleDefinition:
    job = dg.define_asset_job("pull_sources", ["pull"], description="Pull from one back end.")
    at = _at(options.pull_schedule, options)
    return _for_each(sources, name="pull_schedule", job=job, description="Pull from every back end.", **at)


def _for_each(sources: list[str], **schedule: Any) -> dg.ScheduleDefinition:
    @dg.schedule(**schedule)
    def each_source() -> Iterator[dg.RunRequest]:
        for name in sources:
            yield dg.RunRequest(run_key=name, partition_key=name)

    return each_source

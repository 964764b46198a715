"""The definitions that apply to a data folder's profile and settings."""

from collections.abc import Callable, Iterable

import dagster as dg

from dagster_project import checks, jobs, schedules, sensors
from dagster_project.assets import declared, model, pulled, runtime
from dagster_project.resources import KgraphResource
from kgraph_platform.crawler.settings import configured_sources
from kgraph_platform.operations import probes
from kgraph_platform.operations.backup.settings import BackupSettings
from kgraph_platform.operations.faulty_settings import dagster_options, unless_faulty, valid_part
from kgraph_platform.settings import Settings
from kgraph_platform.traces.pull.settings import configured_pulls


def definitions_for(settings: Settings) -> dg.Definitions:
    """Load even with faulty settings. A daemon reloads by itself, and would otherwise lose its sensors."""
    options, backup = dagster_options(settings), valid_part(settings, BackupSettings)
    is_streaming = unless_faulty(probes.is_streaming, settings, True)
    sources, pulls = _names(configured_sources, settings), _names(configured_pulls, settings)
    writer = "indexer" if is_streaming else "store_schema"

    assets: list[dg.AssetsDefinition | dg.AssetSpec] = [
        model.settings_file,
        model.registry,
        model.generated_files(is_streaming),
        model.store_schema,
        runtime.evidence(is_streaming),
        declared.drift_report(
            ["evidence", writer, *(["packages"] if sources else []), *(["pull"] if pulls else [])]
        ),
    ]
    if is_streaming:
        assets += [runtime.kafka_topics, runtime.flink_job, runtime.indexer]
    if unless_faulty(probes.has_gremlin, settings, True):
        assets.append(runtime.gremlin(writer))
    if sources:
        assets.append(declared.crawl_and_packages(sources))
    if pulls:
        assets.append(pulled.pull(pulls))
    names = {
        key.to_user_string()
        for asset in assets
        for key in (asset.keys if isinstance(asset, dg.AssetsDefinition) else [asset.key])
    }
    applying = [
        check
        for check in checks.CHECKS
        if check.asset in names and unless_faulty(check.applies, settings, True)
    ]
    return dg.Definitions(
        assets=assets,
        asset_checks=[check.definition() for check in applying],
        jobs=[
            jobs.deploy,
            jobs.regenerate,
            jobs.forget_source,
            *(jobs.STREAMING_JOBS if is_streaming else ()),
        ],
        schedules=[
            schedules.registry_schedule(options),
            *(schedules.source_schedules(options, sources) if sources else ()),
            *([schedules.pull_schedule(options, pulls)] if pulls else ()),
            *([schedules.backup_schedule(options, backup.schedule)] if backup.folder else ()),
        ],
        sensors=[
            sensors.rollout_sensor(options, is_streaming),
            sensors.failed_run_sensor([checks.REGISTRY_IS_VALID, *applying], options),
            *sensors.watchers(applying, options),
        ],
        resources={"kgraph": KgraphResource(home=str(settings.home))},
        # Run in one process, since most steps take less time than starting a new one.
        executor=dg.in_process_executor,
    )


def _names(configured: Callable[[Settings], Iterable[str]], settings: Settings) -> list[str]:
    return unless_faulty(lambda given: sorted(configured(given)), settings, [])

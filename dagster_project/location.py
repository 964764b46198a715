"""The definitions that apply to a data folder's profile and settings."""

import dagster as dg

from dagster_project import checks, jobs, schedules, sensors
from dagster_project.assets import declared, model, pulled, runtime
from dagster_project.resources import KgraphResource
from kgraph_platform.crawler.settings import configured_sources
from kgraph_platform.engines.profile import STREAMING, profile_of
from kgraph_platform.operations.backup.settings import BackupSettings
from kgraph_platform.operations.probes import has_gremlin
from kgraph_platform.operations.settings import DagsterSettings
from kgraph_platform.settings import Settings
from kgraph_platform.traces.pull.settings import configured_pulls


def definitions_for(settings: Settings) -> dg.Definitions:
    options, backup = settings.section(DagsterSettings), settings.section(BackupSettings)
    is_streaming = profile_of(settings) == STREAMING
    sources, pulls = sorted(configured_sources(settings)), sorted(configured_pulls(settings))
    writer = "indexer" if is_streaming else "store_schema"

    assets: list[dg.AssetsDefinition | dg.AssetSpec] = [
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
    if has_gremlin(settings):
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
        check for check in checks.CHECKS if check.asset in names and (is_streaming or not check.needs_kafka)
    ]
    return dg.Definitions(
        assets=assets,
        asset_checks=[check.definition() for check in applying],
        jobs=[jobs.deploy, jobs.regenerate, *(jobs.STREAMING_JOBS if is_streaming else ())],
        schedules=[
            schedules.registry_schedule(options),
            *(schedules.source_schedules(options, sources) if sources else ()),
            *([schedules.pull_schedule(options, pulls)] if pulls else ()),
            *([schedules.backup_schedule(options, backup.schedule)] if backup.folder else ()),
        ],
        sensors=[sensors.rollout_sensor(options), *sensors.watchers(applying, options)],
        resources={"kgraph": KgraphResource(home=str(settings.home))},
        # Run in one process, since most steps take less time than starting a new one.
        executor=dg.in_process_executor,
    )

"""The Dagster jobs that an operator launches."""

import dagster as dg
from pydantic import Field

from dagster_project.checks import EVERY_FILE_WAS_READ
from dagster_project.evaluations import latest_materialization, record
from dagster_project.metadata import shown
from dagster_project.resources import DEPLOY_POOL, KgraphResource
from kgraph_platform.operations import forgetting
from kgraph_platform.operations.backup.actions import back_up_to_folder
from kgraph_platform.operations.rollout import job_facts
from kgraph_platform.operations.verdict import run_check
from kgraph_platform.stack.job import JobControl

_MODEL = dg.AssetSelection.groups("model", "generated")

regenerate = dg.define_asset_job(
    "regenerate", _MODEL, description="Check the registry, and write the files that follow from it."
)
deploy = dg.define_asset_job(
    "deploy",
    _MODEL | dg.AssetSelection.groups("platform").materializable(),
    description="Bring the store, the topics and the job up to date, in that order. State is kept. "
    "Launch it with Materialize all.",
)


class SavepointConfig(dg.Config):
    folder: str = Field(
        default="", description="A URL that Flink can write to. Empty means the state folder."
    )


class RebuildConfig(dg.Config):
    even_if_empty: bool = Field(default=False, description="Go on even if Kafka holds no event.")


class DropStateConfig(dg.Config):
    confirm_job_name: str = Field(description="The Flink job's name, as the asset flink_job shows it.")


class ForgetConfig(dg.Config):
    name: str = Field(description="The source's name. With a wrong one, the run lists those to choose from.")


def _log_observation(context: dg.OpExecutionContext, asset: str, what: str, **facts: object) -> None:
    context.log_event(dg.AssetObservation(asset, description=what, metadata=shown(facts)))


@dg.op(pool=DEPLOY_POOL)
def take_savepoint(context: dg.OpExecutionContext, config: SavepointConfig, kgraph: KgraphResource) -> None:
    with kgraph.acting() as settings:
        path = JobControl(settings, context.log.info).savepoint(config.folder or None)
    _log_observation(context, "flink_job", "A savepoint was taken.", savepoint=path)


@dg.op(pool=DEPLOY_POOL)
def stop_job(context: dg.OpExecutionContext, kgraph: KgraphResource) -> None:
    with kgraph.acting() as settings:
        path = JobControl(settings, context.log.info).stop()
    _log_observation(context, "flink_job", "The job was stopped.", savepoint=path)


# This op has no pool, so that a killed run that still counts as running cannot block recovery.
@dg.op
def recover_job(context: dg.OpExecutionContext, kgraph: KgraphResource) -> None:
    with kgraph.acting() as settings:
        if JobControl(settings, context.log.info).recover() is None:
            context.log.info("Nothing to recover: the job is active, or was stopped on purpose.")
        else:
            _log_observation(context, "flink_job", "The job was recovered.", **job_facts(settings))


@dg.op(pool=DEPLOY_POOL)
def rebuild_store(context: dg.OpExecutionContext, config: RebuildConfig, kgraph: KgraphResource) -> None:
    from kgraph_platform.indexer import rebuild as rebuilding

    with kgraph.acting() as settings:
        counts = rebuilding.rebuild(settings, even_if_empty=config.even_if_empty)
    _log_observation(context, "indexer", "The store was rebuilt.", elements=sum(counts.values()))


@dg.op(pool=DEPLOY_POOL)
def drop_job_state(context: dg.OpExecutionContext, config: DropStateConfig, kgraph: KgraphResource) -> None:
    with kgraph.acting() as settings:
        JobControl(settings, context.log.info).drop_state(config.confirm_job_name)
        _log_observation(context, "flink_job", "The state was dropped.", **job_facts(settings))


@dg.op(pool=DEPLOY_POOL)
def take_backup(context: dg.OpExecutionContext, kgraph: KgraphResource) -> None:
    with kgraph.acting() as settings:
        file, manifest = back_up_to_folder(settings)
    facts = {"file": str(file), "bytes": file.stat().st_size, "elements": sum(manifest.elements.values())}
    _log_observation(context, "store_schema", "A backup was taken.", **facts)


@dg.op(pool="crawl")
def forget(context: dg.OpExecutionContext, config: ForgetConfig, kgraph: KgraphResource) -> None:
    with kgraph.acting() as settings:
        is_listed = config.name in forgetting.listed_sources(settings)
        retracted = forgetting.forget(settings, config.name)
    _log_observation(
        context, "store_schema", "A source was forgotten.", source=config.name, elements=retracted
    )
    # The source's dead letters went with it.
    if latest_materialization(context.instance, EVERY_FILE_WAS_READ):
        record(context.instance, EVERY_FILE_WAS_READ, run_check(EVERY_FILE_WAS_READ.evaluate, settings))
    if is_listed:
        context.log.warning(f"{settings.file} still lists that source, so its schedule will read it again.")


@dg.job(description="Take a crawl, a pull or an import out of the graph. Name it in the config.")
def forget_source() -> None:
    forget()


@dg.job(description="Save the graph in backup.folder, and remove all but the newest backup.keep there.")
def backup() -> None:
    take_backup()


@dg.job(description="Save the running job's state. kgraph never removes this savepoint.")
def savepoint() -> None:
    take_savepoint()


@dg.job(description="Stop the job with a savepoint. Nothing restarts it until someone launches deploy.")
def stop() -> None:
    stop_job()


@dg.job(description="Resume a job that should be running from its newest checkpoint. A sensor launches it.")
def recover() -> None:
    recover_job()


@dg.job(description="Empty the store and fill it again from Kafka. The history of changes starts anew.")
def rebuild() -> None:
    rebuild_store()


@dg.job(description="Empty the job's state, the events topic and the store. Confirm by name in the config.")
def drop_state() -> None:
    drop_job_state()


STREAMING_JOBS = (savepoint, stop, recover, rebuild, drop_state)

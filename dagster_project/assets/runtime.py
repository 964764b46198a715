"""The topics and the job, which Dagster deploys, and the parts that it only watches."""

from collections.abc import Iterator
from hashlib import sha256

import dagster as dg
from pydantic import Field

from dagster_project.assets.model import generated, store_schema
from dagster_project.metadata import shown
from dagster_project.resources import DEPLOY_POOL, KgraphResource
from kgraph_platform.kafka.settings import KafkaSettings
from kgraph_platform.kafka.topics import topic_configs
from kgraph_platform.model.elements import canonical_json
from kgraph_platform.operations.rollout import job_facts, job_may_start_automatically, require_migrated
from kgraph_platform.operations.topics import ensure_topics
from kgraph_platform.stack.job import JobControl


class DeployConfig(dg.Config):
    start_if_stopped: bool = Field(default=True, description="Also start a job that was stopped on purpose.")
    restore_from: str = Field(default="", description="A savepoint to resume from, instead of the newest.")


@dg.asset(
    deps=[generated("extraction-tables.json")],
    group_name="platform",
    kinds={"kafka"},
    pool=DEPLOY_POOL,
    description="The topics for evidence, declarations, events, records and dead letters.",
)
def kafka_topics(kgraph: KgraphResource) -> dg.MaterializeResult[None]:
    with kgraph.acting() as settings:
        created, kafka = ensure_topics(settings), KafkaSettings.of(settings)
        configs = topic_configs(kafka)
        return dg.MaterializeResult(
            data_version=dg.DataVersion(sha256(canonical_json(configs)).hexdigest()),
            metadata={"brokers": kafka.servers, "created": ", ".join(created) or "None.", "topics": configs},
        )


@dg.asset(
    deps=[kafka_topics, store_schema],
    group_name="platform",
    kinds={"flink"},
    pool=DEPLOY_POOL,
    output_required=False,
    description="The job that turns evidence and declarations into events. An upgrade keeps its state.",
)
def flink_job(
    context: dg.AssetExecutionContext, config: DeployConfig, kgraph: KgraphResource
) -> Iterator[dg.MaterializeResult[None]]:
    with kgraph.acting() as settings:
        require_migrated(settings)
        if not (config.start_if_stopped or job_may_start_automatically(settings)):
            context.log.info("The job is stopped, and stays so until someone launches `deploy`.")
            return
        control = JobControl(settings, context.log.info)
        done = control.deploy(config.restore_from or None)
        facts = job_facts(settings)
        plan = " ".join([done.reason, *(f"{step.description}." for step in done.steps)])
        yield dg.MaterializeResult(
            data_version=dg.DataVersion(control.spec().hash),
            metadata=shown({"plan": plan, **facts}),
        )


indexer = dg.AssetSpec(
    "indexer",
    deps=[flink_job, store_schema],
    group_name="platform",
    description="The process that writes the job's events to the store.",
)


def gremlin(writer: str) -> dg.AssetSpec:
    description = "The read-only Gremlin server, which follows the store."
    return dg.AssetSpec("gremlin", deps=[writer], group_name="platform", description=description)


def evidence(is_streaming: bool) -> dg.AssetSpec:
    return dg.AssetSpec(
        "evidence",
        deps=[generated("collector.yaml"), kafka_topics] if is_streaming else [store_schema],
        group_name="platform",
        kinds={"opentelemetry"},
        description="What a Collector or the built-in receiver makes of live traces.",
    )

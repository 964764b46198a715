"""Pulls from trace back ends and from Prometheus."""

import dagster as dg

from dagster_project.assets.model import store_schema
from dagster_project.metadata import shown
from dagster_project.resources import KgraphResource
from kgraph_platform.operations import pulls
from kgraph_platform.operations.forgetting import UnlistedSourceError
from kgraph_platform.traces.pull.settings import configured_pulls


def pull(sources: list[str]) -> dg.AssetsDefinition:
    @dg.asset(
        name="pull",
        deps=[store_schema],
        group_name="pulled",
        partitions_def=dg.StaticPartitionsDefinition(sources),
        pool="pull",
        description="What each back end in kgraph.toml has seen. Each run adds to it.",
    )
    def pull_source(context: dg.AssetExecutionContext, kgraph: KgraphResource) -> dg.MaterializeResult[None]:
        with kgraph.acting() as settings:
            if (source := configured_pulls(settings).get(context.partition_key)) is None:
                raise UnlistedSourceError(settings, context.partition_key)
            report = pulls.pull(settings, source)
        return dg.MaterializeResult(metadata=shown(report._asdict()))

    return pull_source

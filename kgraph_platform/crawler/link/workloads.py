"""Workloads, the services that they deploy, and the addresses that they use."""

from kgraph_platform.crawler.claims import Claims, Context
from kgraph_platform.crawler.link.declarations import Declarations


def declare_workloads(claims: Claims, context: Context, declarations: Declarations) -> None:
    """Leaves each workload's node in `declarations`, with its `runs`, `built_from` and `deploys` edges."""
    from kgraph_platform.crawler.joins import Crawled, run_joins

    run_joins(Crawled(claims, declarations))

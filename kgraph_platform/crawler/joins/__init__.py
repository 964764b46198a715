"""A join turns the facts of a source's documents into declarations. Modules list theirs in `JOINS`."""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

from kgraph_platform.crawler.claims import Claims
from kgraph_platform.crawler.formats.facts import Facts
from kgraph_platform.crawler.link.declarations import Declarations
from kgraph_platform.crawler.plugins import listed_in
from kgraph_platform.model.provenance import Place


class Crawled:
    """What every join reads and writes."""

    def __init__(self, claims: Claims, graph: Declarations) -> None:
        context = graph.context
        self.claims, self.graph = claims, graph
        self.facts: Facts = claims.facts
        self.documents = self.facts.of
        self.source, self.remote, self.repository = context.source, context.remote, context.repository
        self.taken, self.known_names = context.taken, context.known_names
        self.disclosures = graph.disclosures
        self.warn, self.claim, self.folder = graph.warn, graph.reserve, graph.folder
        self.telemetry_hosts: set[str] = set()
        self.compose_files: dict[str, Place] = {}


class Stage(IntEnum):
    DEFINE = 0
    """Units, services and all else that needs nothing from other joins."""
    LOCATE = 1
    """The folders of units that no manifest ties to one."""
    ATTACH = 2
    """What is tied to a unit or service through its folder."""
    EXTEND = 3
    """What follows from the things so tied."""
    FINISH = 4
    """What needs every folder or address."""


class Join(NamedTuple):
    run: Callable[[Crawled], None]
    stage: Stage = Stage.DEFINE


def run_joins(crawled: Crawled) -> None:
    joins: list[Join] = listed_in(__name__, "JOINS")
    for join in sorted(joins, key=lambda each: each.stage):
        join.run(crawled)

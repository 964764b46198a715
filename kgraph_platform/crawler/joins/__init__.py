"""A join turns the facts of a source's documents into declarations. Modules list theirs in `JOINS`."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from itertools import chain
from typing import NamedTuple, TypeVar

import msgspec

from kgraph_platform.crawler.formats import archives
from kgraph_platform.crawler.formats.common.withheld import Disclosures
from kgraph_platform.crawler.link.declarations import Declarations
from kgraph_platform.crawler.packages.proposals import Unmatched
from kgraph_platform.crawler.plugins import listed_in
from kgraph_platform.crawler.runner.ledger import Ledger
from kgraph_platform.crawler.settings import CrawlSource
from kgraph_platform.model.provenance import Place

FactsT = TypeVar("FactsT")


@dataclass
class Crawled:
    """What every join reads and writes."""

    source: CrawlSource
    remote: str | None
    ledger: Ledger
    graph: Declarations
    taken: Mapping[str, str] = field(default_factory=dict)
    """The claims of other sources, and those that this one made to a name of its own."""
    known_names: Callable[[], Mapping[str, str]] = dict
    """The hosts and services that the graph has, by fingerprint."""
    claims: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    telemetry_hosts: set[str] = field(default_factory=set)
    compose_files: dict[str, Place] = field(default_factory=dict)
    """Where each Compose service is defined."""
    unmatched: list[Unmatched] = field(default_factory=list)
    """Resources for whose kind a schema is to be proposed."""
    unfit: set[str] = field(default_factory=set)
    """The items whose stored facts do not have the shape that a join expects."""

    @property
    def repository(self) -> str:
        return self.remote or self.source.name

    @cached_property
    def disclosures(self) -> Disclosures:
        return Disclosures(self.ledger.disclosed())

    def documents(self, media_type: str, shape: type[FactsT]) -> Iterator[tuple[str, FactsT]]:
        """The files of one type, and then such members of archives."""
        stored = ((key, key, facts) for key, facts in self.ledger.documents(media_type))
        archived = self._archived.get(media_type, ()) if media_type != archives.MEDIA_TYPE else ()
        decode = msgspec.json.Decoder(shape).decode
        for item, key, facts in chain(stored, archived):
            try:
                yield key, decode(facts)
            except msgspec.DecodeError:
                self.unfit.add(item)

    @cached_property
    def _archived(self) -> dict[str, list[tuple[str, str, bytes]]]:
        """By media type: the archive's key, the member's, and its facts."""
        by_type = defaultdict(list)
        for archive, members in self.documents(archives.MEDIA_TYPE, list[archives.Member]):
            for member in members:
                by_type[member.media_type].append((archive, member.key, bytes(member.facts)))
        return by_type

    def warn(self, place: Place, message: str) -> None:
        self.warnings.append(f"{place}: {message}")

    def claim(self, name: str, owner: str) -> bool:
        """Whether `owner` may use a name that must mean one thing over all sources."""
        if self.taken.get(name, owner) != owner:
            return False
        return self.claims.setdefault(name, owner) == owner

    def folder(self, path: str, place: Place) -> str:
        """Declares a folder, which CODEOWNERS may then give an owner."""
        return self.graph.node(
            "code.folder", {"code.repository": self.repository, "code.folder.path": path}, place
        )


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

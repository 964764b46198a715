"""A dependency while its evidence is being gathered."""

from dataclasses import dataclass, field
from typing import NamedTuple

from kgraph_platform.estate.graph import Link
from kgraph_platform.estate.workloads import Member

_CONNECTIONS = ("connects_to", "depends_on")


class Support(NamedTuple):
    member: Member
    link: Link
    reasons: tuple[str, ...]

    @property
    def is_connection(self) -> bool:
        return self.link.edge.type in _CONNECTIONS


@dataclass
class Draft:
    supports: list[Support] = field(default_factory=list)
    candidates: list[str] = field(default_factory=list)
    brokers: list[str] = field(default_factory=list)

    @property
    def is_observed(self) -> bool:
        return any(not stated.is_declared for support in self.supports for stated in support.link.evidence)

    def declared_connections(self) -> list[Support]:
        declared = (
            (support, [provenance for provenance in support.link.evidence if provenance.is_declared])
            for support in self.supports
            if support.is_connection
        )
        return [
            support._replace(link=support.link._replace(evidence=evidence))
            for support, evidence in declared
            if evidence
        ]

"""What one contributor says about one element."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from kgraph_platform.model.calls import Call, Example
from kgraph_platform.model.elements import Element
from kgraph_platform.model.provenance import Source


class Contribution(NamedTuple):
    element: Element
    contributor_id: str
    ttl_ns: int | None
    """This is `None` for a pinned source, which has no deadline."""


class Sighting(NamedTuple):
    contribution: Contribution
    observed_ns: int


class Statement(NamedTuple):
    """An element as a pinned source gives it, provenance included.

    A declaration has no time of observation, so an attribute from any trace overrides it.
    """

    element: Element
    observed_ns: int = 0


class SortedStatements(Mapping[str, Statement]):
    """Statements that may be too many to hold in memory. Their ids come in order."""

    @abstractmethod
    def in_order(self) -> Iterator[Statement]: ...


@dataclass(frozen=True)
class Publication:
    """A complete read of a pinned source. It replaces what the source said before."""

    source: Source
    locations: list[str]
    statements: Mapping[str, Statement]
    """The keys are element ids."""
    details: dict[str, Any] = field(default_factory=dict)
    """JSON for the source's record, such as an import's time range."""
    examples: Mapping[Call, Example] = field(default_factory=dict)

    def sorted_ids(self) -> Iterator[str]:
        statements = self.statements
        return iter(statements if isinstance(statements, SortedStatements) else sorted(statements))

    def sorted_statements(self) -> Iterator[Statement]:
        if isinstance(self.statements, SortedStatements):
            return self.statements.in_order()
        return map(self.statements.__getitem__, self.sorted_ids())

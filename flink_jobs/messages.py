"""The messages between the job's operators. None of them is ever stored."""

from typing import Any, NamedTuple

from kgraph_platform.model.contributions import Contribution, Sighting
from kgraph_platform.model.elements import element_of, ends_of
from kgraph_platform.model.tally import Tally


def flatten(sighting: Sighting) -> list[Any]:
    """Convert a sighting to plain values, which are pickled several times faster than classes."""
    (element, contributor_id, ttl_ns), observed_ns = sighting
    return [element.id, ends_of(element), element.attributes, contributor_id, ttl_ns, observed_ns]


def unflatten(values: list[Any]) -> Sighting:
    element_id, ends, attributes, contributor_id, ttl_ns, observed_ns = values
    element = element_of(element_id, ends, attributes)
    return Sighting(Contribution(element, contributor_id, ttl_ns), observed_ns)


class Retraction(NamedTuple):
    source: str


class EvidenceArrived(NamedTuple):
    """Evidence has arrived. Coalescing hides most of it, so every subtask is told."""

    watermark_ns: int


class Rejected(NamedTuple):
    dead_letter: bytes


class Report(NamedTuple):
    """An operator's counts since its last report."""

    counts: dict[str, int]
    warnings: dict[str, str]
    facts: dict[str, int | None] | None = None

    def add_to(self, tally: Tally) -> None:
        tally.counts.update(self.counts)
        tally.warnings.update(self.warnings)


Control = EvidenceArrived | Rejected | Report
# A message with its key: an element's id, or a control key. A list is a flattened sighting.
Keyed = tuple[str, list[Any] | Retraction | Control]
Batch = list[Keyed]

"""What sources declare, in the terms of the questions."""

from collections.abc import Iterable, Set
from typing import Any

from kgraph_platform.crawler.packages import Packages
from kgraph_platform.estate.filter import Filter
from kgraph_platform.estate.resolve import resolve
from kgraph_platform.estate.vocabulary import Vocabulary
from kgraph_platform.model.elements import Edge, Element
from kgraph_platform.questions.blind_spots import blind_spots
from kgraph_platform.registry.definitions import Registry


def summary_of(elements: Iterable[Element], registry: Registry) -> dict[str, Any]:
    """Gives fields of the crawl's report."""
    vocabulary = Vocabulary(registry)
    resolvable = (
        element
        for element in elements
        if vocabulary.reads(element.id, element.source_id if isinstance(element, Edge) else None)
    )
    estate = resolve(resolvable, vocabulary, Filter(), ())
    services = [thing for thing in estate.listed() if thing.role in ("service", "workload")]
    return {
        "services": len(services),
        "dependencies": sum(1 for _ in estate.dependencies()),
        "owners": len({team for thing in services for team in thing.owners.teams}),
        "blind_spots": blind_spots(estate),
    }


def joint_summary(packages: Packages, names: Set[str]) -> dict[str, Any]:
    """The same for several sources together, in which what they share counts once."""
    merged: dict[str, Element] = {}
    for element in packages.elements_of_sources(names):
        other = merged.get(element.id)
        merged[element.id] = (
            element.with_attributes(other.attributes | element.attributes) if other else element
        )
    return summary_of(merged.values(), packages.registry)

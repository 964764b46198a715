"""Replaces what a pinned source said with what it says now."""

from collections.abc import Callable, Iterable, Iterator
from hashlib import blake2b
from typing import Any, NamedTuple

from kgraph_platform.durations import NS_PER_MS
from kgraph_platform.model.contributions import Contribution, Publication, Sighting, Statement
from kgraph_platform.model.elements import canonical_json


class Replacement(NamedTuple):
    """Apply the upserts, then the retractions, and then write the source's record. Read each only once."""

    upserts: Iterable[tuple[Sighting, str]]
    """Each sighting comes with the digest to store for the next comparison."""
    retractions: Iterable[str]


def digest_of(statement: Statement) -> str:
    return blake2b(canonical_json(statement), digest_size=16).hexdigest()


def plan_replacement(
    publication: Publication, published: Callable[[], Iterator[tuple[str, str]]], now_ns: int
) -> Replacement:
    """`published` yields the id and the digest of each element that the source gave before, sorted by id.

    Both sides are read in step, so that neither is held in memory.
    """
    is_first = next(published(), None) is None
    retractions = () if is_first else _retractions(publication, published)
    return Replacement(_upserts(publication, published, now_ns), retractions)


def _upserts(
    publication: Publication, published: Callable[[], Iterator[tuple[str, str]]], now_ns: int
) -> Iterator[tuple[Sighting, str]]:
    source, earlier = publication.source.name, published()
    before = next(earlier, None)
    for statement in publication.sorted_statements():
        element, observed_ns = statement
        while before and before[0] < element.id:
            before = next(earlier, None)
        digest = digest_of(statement)
        if before != (element.id, digest):
            # A time in the future would beat every other contributor until that time came.
            yield Sighting(Contribution(element, source, None), min(observed_ns, now_ns)), digest


def _retractions(
    publication: Publication, published: Callable[[], Iterator[tuple[str, str]]]
) -> Iterator[str]:
    stated = publication.sorted_ids()
    stated_id = next(stated, None)
    for element_id, _ in published():
        while stated_id is not None and stated_id < element_id:
            stated_id = next(stated, None)
        if stated_id != element_id:
            yield element_id


def source_record(publication: Publication, now_ns: int) -> dict[str, Any]:
    """Return what `kgraph sources` shows of a completed publication."""
    return {
        "name": publication.source.name,
        "kind": publication.source.kind,
        "locations": publication.locations,
        "elements": len(publication.statements),
        "published_at_unix_ms": now_ns // NS_PER_MS,
        **publication.details,
    }

"""Replaces what a pinned source said with what it says now."""

from collections import Counter
from collections.abc import Iterable, Mapping
from hashlib import blake2b
from typing import Any, NamedTuple

from kgraph_platform.durations import NS_PER_MS
from kgraph_platform.lifecycle.caps import TypeCaps
from kgraph_platform.lifecycle.merge import merge_attributes
from kgraph_platform.lifecycle.state import Winners
from kgraph_platform.model.contributions import Contribution, Publication, Sighting, Statement
from kgraph_platform.model.elements import Attributes, canonical_json


class Replacement(NamedTuple):
    """Apply the upserts, then the retractions, and then write the source's record."""

    upserts: list[tuple[Sighting, str]]
    """Each sighting comes with the digest to store for the next comparison."""
    retractions: list[str]


def merge_sightings(sightings: Iterable[Sighting], caps: TypeCaps) -> dict[str, Statement]:
    """Merge the sightings of each element into one statement, as the lifecycle merges live contributors."""
    # The caps need nodes before edges, and a fixed order to admit the same elements each time.
    ordered = sorted(sightings, key=lambda sighting: sighting.contribution.contributor_id, reverse=True)
    ordered.sort(key=lambda sighting: (sighting.contribution.element.kind == "edge", sighting.observed_ns))
    contributor_counts = Counter(sighting.contribution.element.id for sighting in ordered)
    statements: dict[str, Statement] = {}
    merging: dict[str, tuple[Attributes, Winners]] = {}
    for (element, contributor_id, _), observed_ns in ordered:
        if not caps.admits(element, 0):
            continue
        if contributor_counts[element.id] > 1:
            merged, winners = merging.setdefault(element.id, ({}, {}))
            merge_attributes(merged, winners, contributor_id, element.attributes, observed_ns)
            element = element.with_attributes(merged)
        statements[element.id] = Statement(element, observed_ns)
    return statements


def digest_of(statement: Statement) -> str:
    return blake2b(canonical_json(statement), digest_size=16).hexdigest()


def plan_replacement(publication: Publication, published: Mapping[str, str], now_ns: int) -> Replacement:
    """`published` maps each element that the source gave before to its digest."""
    upserts = []
    for element_id, statement in publication.statements.items():
        digest = digest_of(statement)
        if published.get(element_id) != digest:
            contribution = Contribution(statement.element, publication.source.name, ttl_ns=None)
            # A time in the future would beat every other contributor until that time came.
            upserts.append((Sighting(contribution, min(statement.observed_ns, now_ns)), digest))
    return Replacement(upserts, sorted(published.keys() - publication.statements.keys()))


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

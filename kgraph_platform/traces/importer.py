"""Imports trace files as one pinned source."""

import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import Any, NamedTuple

from google.protobuf.message import DecodeError

from kgraph_platform.durations import NS_PER_MS
from kgraph_platform.errors import KgraphError
from kgraph_platform.extraction.extractor import Extractor
from kgraph_platform.garbage import garbage_collection_paused
from kgraph_platform.lifecycle.caps import TypeCaps
from kgraph_platform.lifecycle.pinned import merge_sightings
from kgraph_platform.lifecycle.policy import Policy
from kgraph_platform.model.contributions import Publication, Sighting
from kgraph_platform.model.provenance import Source
from kgraph_platform.model.tally import Tally, pairing_rate
from kgraph_platform.registry.definitions import Registry
from kgraph_platform.store.examples import Examples
from kgraph_platform.traces.examples import add_pairs, add_sides
from kgraph_platform.traces.files.formats import Request
from kgraph_platform.traces.files.inputs import TraceInputs
from kgraph_platform.traces.files.joining import no_room
from kgraph_platform.traces.pairing import Match, Pair, SeenSeries, evidence_series
from kgraph_platform.traces.spans import SpanReader
from kgraph_platform.traces.spill import SpilledPairing

# This is the year 2200. A later time is a fault in the span.
_LATEST_NS = 7_258_118_400 * 10**9


class Seen(NamedTuple):
    sightings: list[Sighting]
    earliest_ns: int
    newest_ns: int
    examples: Examples


def import_traces(
    inputs: TraceInputs,
    source: Source,
    registry: Registry,
    policy: Policy,
    on_progress: Callable[[int], None] = lambda _: None,
) -> Publication:
    """Read all inputs without touching the graph, so that a failure anywhere leaves it as it was."""
    tally = Tally()
    seen = read_sightings(inputs.requests(on_progress), source, registry, policy, tally)
    if seen is None:
        raise inputs.nothing_found()
    statements = merge_sightings(seen.sightings, TypeCaps(registry, policy, tally))
    details = {
        "files": inputs.files_read,
        **tally_details(tally),
        "from_unix_ms": seen.earliest_ns // NS_PER_MS,
        "until_unix_ms": seen.newest_ns // NS_PER_MS,
    }
    return Publication(source, inputs.locations, statements, details, seen.examples)


def tally_details(tally: Tally) -> dict[str, Any]:
    return {
        "counters": dict(+tally.counts),
        "warnings": list(tally.warnings.values()),
        "pairing_rate": pairing_rate(tally.counts),
    }


def read_sightings(
    requests: Iterable[Request], source: Source, registry: Registry, policy: Policy, tally: Tally
) -> Seen | None:
    """Pair the spans of all requests with each other. Return `None` if there is no span."""
    reader, examples = SpanReader(registry, tally), Examples()
    with closing(SpilledPairing(tally)) as pairing:
        try:
            earliest_ns = _read(requests, reader, pairing)
            if not pairing.sides:
                if spans := tally.counts["spans"]:
                    raise KgraphError(f"None of the {spans:,} spans has a service.name and valid ids.")
                return None
            add_sides(examples, pairing.sides)
            extractor = Extractor(registry, source, policy.ttls_ns, tally)
            with garbage_collection_paused():
                pairs = _noting_examples(pairing.pairs(), examples)
                series = evidence_series(pairing.sides, pairs, reader.maker)
                sightings = _newest_sightings(extractor, series)
        except sqlite3.OperationalError as error:
            raise no_room(error) from None
    newest_ns = min(_LATEST_NS, max(side.newest_ns for side in pairing.sides) or time.time_ns())
    return Seen(sightings, min(earliest_ns, newest_ns), newest_ns, examples)


def _noting_examples(pairs: Iterable[Match], examples: Examples) -> Iterator[Pair]:
    for pair in pairs:
        add_pairs(examples, [pair])
        yield pair[:2]


def _read(requests: Iterable[Request], reader: SpanReader, pairing: SpilledPairing) -> int:
    """Add every span to `pairing`, and return when the earliest began."""
    earliest_ns = _LATEST_NS
    for request in requests:
        try:
            batch = reader.read(request.view)
        except DecodeError:
            raise KgraphError(f"{request.place}: a resource is not valid Protobuf") from None
        pairing.add(batch)
        earliest_ns = min(earliest_ns, batch.earliest_ns)
    return earliest_ns


def _newest_sightings(extractor: Extractor, series: Iterable[SeenSeries]) -> list[Sighting]:
    """Keep only the newest sighting of each contributor, so that memory does not grow with the series."""
    newest: dict[str, Sighting] = {}
    for evidence, label_parts, seen_ns in series:
        for contribution in extractor.extract(evidence, dict(sum(label_parts, ()))):
            earlier = newest.get(contribution.contributor_id)
            if earlier is None or earlier.observed_ns < seen_ns:
                newest[contribution.contributor_id] = Sighting(contribution, seen_ns)
    return list(newest.values())

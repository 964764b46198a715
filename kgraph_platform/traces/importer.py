"""Imports trace files as one pinned source."""

import sqlite3
from collections.abc import Callable, Iterable
from contextlib import closing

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
from kgraph_platform.traces.files.inputs import TraceInputs
from kgraph_platform.traces.pairing import SeenSeries, evidence_series
from kgraph_platform.traces.spans import SpanReader
from kgraph_platform.traces.spill import SpilledPairing

# This is the year 2200. A later time is a fault in the span.
_LATEST_NS = 7_258_118_400 * 10**9


def import_traces(
    inputs: TraceInputs,
    source: Source,
    registry: Registry,
    policy: Policy,
    on_progress: Callable[[int], None] = lambda _: None,
) -> Publication:
    """Read all inputs without touching the graph, so that a failure anywhere leaves it as it was."""
    tally = Tally()
    reader = SpanReader(registry, tally)
    with closing(SpilledPairing(tally)) as pairing:
        try:
            earliest_ns = _read(inputs, reader, pairing, on_progress)
            if not pairing.sides:
                raise _nothing_usable(tally) or inputs.nothing_found()
            extractor = Extractor(registry, source, policy.ttls_ns, tally)
            with garbage_collection_paused():
                series = evidence_series(pairing.sides, pairing.pairs(), reader.maker)
                sightings = _newest_sightings(extractor, series)
        except sqlite3.OperationalError as error:
            raise KgraphError(f"Spans could not wait in the temporary folder (TMPDIR): {error}") from None
    newest_ns = min(_LATEST_NS, max(side.newest_ns for side in pairing.sides))
    statements = merge_sightings(sightings, TypeCaps(registry, policy, tally))
    details = {
        "files": inputs.files_read,
        "counters": dict(+tally.counts),
        "warnings": list(tally.warnings.values()),
        "pairing_rate": pairing_rate(tally.counts),
        "from_unix_ms": min(earliest_ns, newest_ns) // NS_PER_MS,
        "until_unix_ms": newest_ns // NS_PER_MS,
    }
    return Publication(source, inputs.locations, statements, details)


def _read(
    inputs: TraceInputs, reader: SpanReader, pairing: SpilledPairing, on_progress: Callable[[int], None]
) -> int:
    """Add every span to `pairing`, and return when the earliest began."""
    earliest_ns = _LATEST_NS
    for request in inputs.requests(on_progress):
        try:
            batch = reader.read(request.view)
        except DecodeError:
            raise KgraphError(f"{request.place}: a resource or an attribute is not valid Protobuf") from None
        pairing.add(batch)
        earliest_ns = min(earliest_ns, batch.earliest_ns)
    return earliest_ns


def _nothing_usable(tally: Tally) -> KgraphError | None:
    spans = tally.counts["spans"]
    return KgraphError(f"None of the {spans:,} spans has a service.name and valid ids.") if spans else None


def _newest_sightings(extractor: Extractor, series: Iterable[SeenSeries]) -> list[Sighting]:
    """Keep only the newest sighting of each contributor, so that memory does not grow with the series."""
    newest: dict[str, Sighting] = {}
    for evidence, label_parts, seen_ns in series:
        for contribution in extractor.extract(evidence, dict(sum(label_parts, ()))):
            earlier = newest.get(contribution.contributor_id)
            if earlier is None or earlier.observed_ns < seen_ns:
                newest[contribution.contributor_id] = Sighting(contribution, seen_ns)
    return list(newest.values())

"""Imports trace files as one pinned source."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple

from google.protobuf.message import DecodeError

from kgraph_platform.durations import NS_PER_MS
from kgraph_platform.errors import KgraphError
from kgraph_platform.extraction.extractor import Extractor
from kgraph_platform.garbage import garbage_collection_paused
from kgraph_platform.lifecycle.policy import Policy
from kgraph_platform.model.contributions import Contribution, Publication, Sighting
from kgraph_platform.model.provenance import Source
from kgraph_platform.model.tally import Tally, pairing_rate
from kgraph_platform.registry.definitions import Registry
from kgraph_platform.store.examples import Examples
from kgraph_platform.store.scratch import batched
from kgraph_platform.traces.examples import add_pairs, add_sides
from kgraph_platform.traces.files.formats import Request
from kgraph_platform.traces.files.inputs import TraceInputs
from kgraph_platform.traces.pairing import Match, Pair, SeenSeries, evidence_series
from kgraph_platform.traces.spill import SpilledPairing
from kgraph_platform.traces.statements import merge_sightings

# This is the year 2200. A later time is a fault in the span.
_LATEST_NS = 7_258_118_400 * 10**9
_SERIES_IN_MEMORY = 5_000


class Seen(NamedTuple):
    sightings: Iterator[Sighting]
    """A contributor may come more than once. `examples` and the tally are complete after the last one."""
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
    with reading_sightings(inputs.requests(on_progress), source, registry, policy, tally) as seen:
        if seen is None:
            raise inputs.nothing_found()
        statements = merge_sightings(seen.sightings, registry, policy, tally)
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


@contextmanager
def reading_sightings(
    requests: Iterable[Request], source: Source, registry: Registry, policy: Policy, tally: Tally
) -> Iterator[Seen | None]:
    """Pair the spans of all requests with each other. Yield `None` if there is no span."""
    with closing(SpilledPairing(registry, tally)) as pairing:
        earliest_ns = _read(requests, pairing)
        if (newest_ns := pairing.finish()) is None:
            if spans := tally.counts["spans"]:
                raise KgraphError(f"None of the {spans:,} spans has a service.name and valid ids.")
            yield None
            return
        newest_ns, examples = min(_LATEST_NS, newest_ns or time.time_ns()), Examples()
        extractor = Extractor(registry, source, policy.ttls_ns, tally)
        sightings = chain.from_iterable(_rounds(pairing, extractor, examples))
        with garbage_collection_paused():
            yield Seen(sightings, min(earliest_ns, newest_ns), newest_ns, examples)


def _rounds(
    pairing: SpilledPairing, extractor: Extractor, examples: Examples
) -> Iterator[Iterator[Sighting]]:
    for sides, pairs in pairing.rounds():
        add_sides(examples, sides)
        series = evidence_series(sides, _noting_examples(pairs, examples), pairing.maker)
        yield _newest_sightings(extractor, series)


def _noting_examples(pairs: Iterable[Match], examples: Examples) -> Iterator[Pair]:
    for pair in pairs:
        add_pairs(examples, [pair])
        yield pair[:2]


def _read(requests: Iterable[Request], pairing: SpilledPairing) -> int:
    """Add every span to `pairing`, and return when the earliest began."""
    earliest_ns = _LATEST_NS
    for request in requests:
        try:
            earliest_ns = min(earliest_ns, pairing.add(request.view))
        except DecodeError:
            raise KgraphError(f"{request.place}: a resource is not valid Protobuf") from None
    return earliest_ns


def _newest_sightings(extractor: Extractor, series: Iterable[SeenSeries]) -> Iterator[Sighting]:
    """Take the newest series first, so that a side or a contributor that comes again can be skipped."""
    for some_series in batched(series, _SERIES_IN_MEMORY):
        some_series.sort(key=itemgetter(2), reverse=True)
        parts: dict[int, list[Contribution]] = {}
        contributor_ids: set[str] = set()
        for evidence, label_parts, seen_ns in some_series:
            for part in extractor.extract_parts(evidence, dict(chain.from_iterable(label_parts))):
                if id(part) not in parts:
                    parts[id(part)] = part
                    for contribution in part:
                        if contribution[1] not in contributor_ids:
                            contributor_ids.add(contribution[1])
                            yield Sighting(contribution, seen_ns)
        extractor.forget()

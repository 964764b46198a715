"""Reads a window from a back end without touching the graph, so that a failure leaves it as it was."""

import io
from collections.abc import Iterable, Iterator

from kgraph_platform.durations import NS_PER_MS, format_moment
from kgraph_platform.errors import KgraphError
from kgraph_platform.lifecycle.policy import Policy
from kgraph_platform.lifecycle.pulled import Addition, deadlines_of
from kgraph_platform.model.contributions import Publication
from kgraph_platform.model.provenance import Source
from kgraph_platform.registry.definitions import Registry
from kgraph_platform.traces.files.formats import Request, read_requests
from kgraph_platform.traces.files.streams import DamagedError, NotTracesError, unpacked
from kgraph_platform.traces.importer import reading_sightings, tally_details
from kgraph_platform.traces.pull.backends import BACKENDS
from kgraph_platform.traces.pull.run import Run
from kgraph_platform.traces.pull.server import Server, ServerError
from kgraph_platform.traces.pull.settings import PullSource
from kgraph_platform.traces.statements import merge_sightings


def read_backend(
    source: PullSource, secret: str, run: Run, registry: Registry, policy: Policy, ttl_ms: int
) -> Addition:
    backend, named, tally = BACKENDS[source.kind], Source(source.name, "pull"), run.tally
    try:
        with Server(source, backend.product, secret) as server:
            requests = _requests(backend.reader(server, run).documents(), server)
            with reading_sightings(requests, named, registry, policy, tally) as seen:
                sightings = list(seen.sightings) if seen else []
    except ServerError as error:
        raise KgraphError(f"{source.location} cannot be read: {error}. The graph is as it was.") from None
    if seen is None:
        # This may be an outage, which says nothing about any one service.
        raise KgraphError(
            f"{source.location} has no {backend.holds} between {format_moment(run.from_ms)} and "
            f"{format_moment(run.until_ms)}. Try a longer --since. The graph is as it was."
        )
    until_ns = run.until_ms * NS_PER_MS
    # A span from a clock that is ahead would put off its deadline.
    sightings = [
        sighting._replace(observed_ns=min(sighting.observed_ns or until_ns, until_ns))
        for sighting in sightings
    ]
    statements = merge_sightings(sightings, registry, policy, tally)
    details = {"backend": source.kind, **tally_details(tally), "metrics": run.metrics}
    return Addition(
        Publication(named, [source.location], statements, details, seen.examples),
        deadlines_of(sightings),
        run.from_ms,
        run.until_ms,
        ttl_ms,
        run.is_complete,
    )


def _requests(documents: Iterable[bytes], server: Server) -> Iterator[Request]:
    for document in documents:
        try:
            for request in read_requests(unpacked(io.BytesIO(document))):
                yield request._replace(place=server.location)
        except (NotTracesError, DamagedError) as error:
            raise ServerError(f"a reply does not hold valid traces: {server.quoted(error)}") from None

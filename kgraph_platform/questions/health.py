"""Whether the graph can be trusted, and if it is empty, which stage is silent."""

from typing import TypedDict

from kgraph_platform.durations import format_duration
from kgraph_platform.model.tally import pairing_rate
from kgraph_platform.store.base import SOURCE_RECORDS, STATUS_RECORDS, GraphStore, Record
from kgraph_platform.store.status import MISSING_AFTER_MS


class Health(TypedDict):
    stale: bool
    stale_because: str | None
    stages: dict[str, Record]


def health(store: GraphStore, now_ms: int) -> Health:
    stages = {
        name: record
        | {
            "running": record.get("running", True)
            and now_ms - record["updated_at_unix_ms"] < MISSING_AFTER_MS
        }
        for name, record in store.records(STATUS_RECORDS).items()
    }
    if receiver := stages.get("receiver"):
        receiver["pairing_rate"] = pairing_rate(receiver["counters"])
    reason = _staleness(stages, now_ms)
    return {"stale": reason is not None, "stale_because": reason, "stages": stages}


def _staleness(stages: dict[str, Record], now_ms: int) -> str | None:
    """A graph of imports, pulls and crawls alone is never stale: it waits for nothing."""
    if not (lifecycle := stages.get("lifecycle")):
        return None
    if not lifecycle["running"]:
        return "nothing is taking in live traces"
    if (indexer := stages.get("indexer")) and (problem := indexer.get("problem") or not indexer["running"]):
        return (
            f"the indexer is not writing: {problem}"
            if isinstance(problem, str)
            else "the indexer is not running"
        )
    if not (last_ms := lifecycle.get("last_evidence_at_unix_ms")):
        return "no evidence has arrived since kgraph started"
    # The record itself may be a few seconds behind.
    if now_ms - last_ms > lifecycle["outage_after_ms"] + 5_000:
        return f"no evidence has arrived for {format_duration((now_ms - last_ms) / 1000)}"
    return None


def why_empty(store: GraphStore, now_ms: int) -> str:
    """For a graph without dependencies: the first stage that is silent, and what to do."""
    stages = health(store, now_ms)["stages"]
    receiver = stages.get("receiver", {})
    counters = receiver.get("counters", {})
    if services := len(store.nodes(["service"])):
        return (
            f"The graph has {services:,} service{'s' * (services > 1)}, but no span names a peer or pairs "
            "with another service's. Check that clients are instrumented and pass trace context on."
        )
    if store.records(SOURCE_RECORDS) and not receiver.get("running"):
        ordered = " Compose's depends_on is only start order." if store.edges(["starts_after"]) else ""
        return (
            f"No source (see `kgraph sources`) declares a dependency.{ordered} "
            "Add traces with `kgraph ingest` or `kgraph pull`."
        )
    if not receiver.get("running"):
        return (
            "The graph is empty, and no receiver is running. Read a repository with `kgraph crawl PATH`, "
            "or add traces with `kgraph ingest PATH`, `kgraph pull` or `kgraph serve`."
        )
    if refused := sum(counters.get(f"{kind}_requests", 0) for kind in ("bad", "oversized", "unauthorized")):
        return f"The receiver has refused {refused:,} of the requests sent to it. `kgraph status` shows why."
    if not counters.get("spans"):
        where = receiver["endpoints"]["http"]
        return f"No span has arrived. Set OTEL_EXPORTER_OTLP_ENDPOINT={where}, or try `kgraph send PATH`."
    if counters["spans"] == counters.get("rejected_spans"):
        return "Every span so far lacked a service.name or valid ids. Set OTEL_SERVICE_NAME."
    return "The receiver has spans, but no element came of them yet. `kgraph status` shows each stage."

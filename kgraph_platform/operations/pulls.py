"""Runs a pull into the graph, and checks that the configured ones keep up."""

from collections.abc import Callable
from typing import NamedTuple

from kgraph_platform.credentials import NoSecretError, read_secret
from kgraph_platform.durations import NS_PER_MS, format_duration, format_moment
from kgraph_platform.engines.profile import open_engine, open_store
from kgraph_platform.errors import KgraphError
from kgraph_platform.lifecycle.policy import LifecycleSettings, Policy
from kgraph_platform.lifecycle.pulled import Addition
from kgraph_platform.model.provenance import Source
from kgraph_platform.operations.verdict import Verdict
from kgraph_platform.settings import Settings
from kgraph_platform.store.base import SOURCE_RECORDS, Record, now_ms
from kgraph_platform.traces.pull.puller import read_backend
from kgraph_platform.traces.pull.run import Run
from kgraph_platform.traces.pull.settings import PullSettings, PullSource, configured_pulls

_DEFAULT_WINDOW_MS = 3_600_000
# Spans reach a back end some time after they began, so each pull reads the end of the last one again.
_OVERLAP_MS = 300_000


class PullReport(NamedTuple):
    source: str
    backend: str
    location: str
    from_unix_ms: int
    until_unix_ms: int
    complete: bool
    traces: int
    spans: int
    """For Prometheus, this and `traces` are 0, and `metrics` has the edges of each kind of metric."""
    metrics: dict[str, int]
    pairing_rate: float | None
    elements: int
    new: int
    lapsed: int
    overdue: int
    """How many of the elements just read were last seen more than their TTL ago."""
    counters: dict[str, int]
    warnings: list[str]


def pull(
    settings: Settings,
    source: PullSource,
    from_ms: int | None = None,
    until_ms: int | None = None,
    on_progress: Callable[[str], None] = lambda _: None,
) -> PullReport:
    lifecycle, secret = settings.section(LifecycleSettings), _secret(source)
    ttl_ms, until_ms = round(lifecycle.ttl * 1_000), min(now_ms(), now_ms() if until_ms is None else until_ms)
    with open_engine(settings) as engine:
        engine.refuse_other_kind(Source(source.name, "pull"))
        if from_ms is None:
            record = engine.store.record(SOURCE_RECORDS, source.name)
            from_ms = max(0, _default_start_ms(source, record, until_ms, ttl_ms))
        if from_ms >= until_ms:
            raise KgraphError(
                f"There is no time between {format_moment(from_ms)} and {format_moment(until_ms)}. "
                "--since must be before --until, and before now."
            )
        run = Run(from_ms, until_ms, source.limit, source.page_size, on_progress)
        registry = engine.registry
        addition = read_backend(source, secret, run, registry, Policy.of(lifecycle, registry), ttl_ms)
        added = engine.add(addition)
    details, counts = addition.publication.details, run.tally.counts
    return PullReport(
        source=source.name,
        backend=source.kind,
        location=source.location,
        from_unix_ms=from_ms,
        until_unix_ms=until_ms,
        complete=run.is_complete,
        traces=counts["traces"],
        spans=0 if run.metrics else counts["spans"],
        overdue=_overdue(addition),
        **{key: details[key] for key in ("metrics", "pairing_rate", "counters", "warnings")},
        **added._asdict(),
    )


def _secret(source: PullSource) -> str:
    try:
        return read_secret(source.credential)
    except NoSecretError as error:
        raise KgraphError(f"{source.location} cannot be read: {str(error).rstrip('.')}.") from None


def _default_start_ms(source: PullSource, record: Record | None, until_ms: int, ttl_ms: int) -> int:
    if source.since:
        return until_ms - round(source.since * 1_000)
    unread_ms = min(until_ms - int(record["until_unix_ms"]) + _OVERLAP_MS, ttl_ms) if record else 0
    return until_ms - max(unread_ms, _DEFAULT_WINDOW_MS)


def _overdue(addition: Addition) -> int:
    deadlines = (addition.deadlines[element_id] for element_id in addition.publication.statements)
    return sum(max(due.values()) <= addition.until_ms * NS_PER_MS for due in deadlines)


def pulls_are_current(settings: Settings) -> Verdict:
    """A pull that fails leaves no trace in the graph, so it shows here by the age of the last good one."""
    with open_store(settings) as store:
        records = store.records(SOURCE_RECORDS)
    stale_after, stale, doubts = settings.section(PullSettings).stale_after, [], []
    for name in configured_pulls(settings):
        if (record := records.get(name)) is None or record["kind"] != "pull":
            doubts.append(f"{name} has not been pulled yet.")
        elif (age := (now_ms() - record["until_unix_ms"]) / 1_000) > stale_after:
            stale.append(f"{name} has had no good pull for {format_duration(age)}.")
        elif not record["complete"]:
            doubts.append(" ".join([f"The last pull of {name} was incomplete.", *record["warnings"]]))
    if stale or doubts:
        return Verdict(
            "failed" if stale else "warning", " ".join(stale + doubts), marker=f"{len(stale)} {len(doubts)}"
        )
    return Verdict("ok", "Each source was pulled whole, and recently.")

"""How busy each dependency is, and how often it fails. The graph keeps no counts, so Prometheus is asked."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, TypedDict

from kgraph_platform.estate.filter import Filter
from kgraph_platform.estate.model import Estate
from kgraph_platform.questions.calls import CallMatcher, is_in_environment
from kgraph_platform.questions.deps import Row, Traffic, row_order

if TYPE_CHECKING:
    from kgraph_platform.traces.pull.traffic import Counted

OtherCalls = TypedDict("OtherCalls", {"from": str, "to": str, "traffic": Traffic})


class TrafficReport(TypedDict):
    from_unix_ms: int
    until_unix_ms: int
    dependencies: list[Row]
    """Each has `traffic`, and those that fail come first."""
    other_failures: list[OtherCalls]
    """Calls that fail, and that belong to no single dependency in the graph."""
    doubts: list[str]


def with_traffic(
    estate: Estate,
    filter: Filter,
    rows: list[Row],
    callers: set[str] | None,
    counts: "Iterable[Counted]",
    period_ms: tuple[int, int],
) -> TrafficReport:
    """`callers` are the names whose other failures are wanted, if not those of all."""
    matcher, seconds = CallMatcher(estate), (period_ms[1] - period_ms[0]) / 1_000
    matched, others = defaultdict(list), defaultdict(list)
    sources = {row["from"] for row in rows} | (callers or set())
    for counted in counts:
        call = counted.call
        names = [thing.name for thing in matcher.services(call.caller)]
        is_wanted = call.kind == "producer" or not sources.isdisjoint(names)
        if not (is_wanted and is_in_environment(call, filter)):
            continue
        if dependency := matcher.dependency_of(call):
            matched[estate.name_of(dependency.source), estate.name_of(dependency.target)].append(counted)
        elif names and (callers is None or not callers.isdisjoint(names)):
            others[" or ".join(names), call.peer_name].append(counted)
    for row in rows:
        row["traffic"] = _traffic(found, seconds) if (found := matched.get(row_order(row))) else None
    other_failures: list[OtherCalls] = [
        {"from": source, "to": target, "traffic": traffic}
        for (source, target), found in others.items()
        if (traffic := _traffic(found, seconds))["failed"]
    ]
    used = (counted.call for row in rows for counted in matched.get(row_order(row), ()))
    is_mixed = filter.environment and any(not call.environment for call in used)
    return {
        "from_unix_ms": period_ms[0],
        "until_unix_ms": period_ms[1],
        "dependencies": sorted(rows, key=lambda row: _urgency(row["traffic"])),
        "other_failures": sorted(other_failures, key=lambda other: _urgency(other["traffic"])),
        "doubts": ["Some metrics name no environment, so they count the calls of all."] * bool(is_mixed),
    }


def _traffic(counts: "list[Counted]", seconds: float) -> Traffic:
    """Of several counters, the one that saw most counts. A server that is down reports nothing."""
    by_counter: dict[tuple[str, ...], list[float]] = defaultdict(lambda: [0.0, 0.0])
    for counted in counts:
        by_counter[counted.counter][0] += counted.calls
        by_counter[counted.counter][1] += counted.failed
    # One that fails may have seen a little less, only because it was scraped at another moment.
    calls, failed = max(by_counter.values(), key=sum)
    return {
        "calls": round(calls),
        "failed": round(failed),
        "rate": calls / seconds,
        "failed_share": failed / calls if calls else 0.0,
    }


def _urgency(traffic: Traffic | None) -> tuple[float, float]:
    """One failure in one call says less than half of ten thousand, so each gets a few more good calls."""
    if not traffic:
        return 1, 0
    return -traffic["failed_share"] * (traffic["calls"] + 1) / (traffic["calls"] + 10), -traffic["rate"]

"""How busy each dependency is, and how often it fails. The graph keeps no counts, so Prometheus is asked."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, TypedDict

from kgraph_platform.errors import KgraphError
from kgraph_platform.estate.filter import Filter
from kgraph_platform.estate.model import Estate
from kgraph_platform.model.calls import SERVICE, Items
from kgraph_platform.questions.calls import CallMatcher, is_in_environment
from kgraph_platform.questions.deps import Row, Traffic, row_order

if TYPE_CHECKING:
    from kgraph_platform.traces.pull.traffic import Counted

UNNAMED = "an unnamed server"

_LONGEST_WINDOW_MS = 366 * 86_400_000

OtherCalls = TypedDict("OtherCalls", {"from": str, "to": str, "traffic": Traffic})


class TrafficReport(TypedDict):
    from_unix_ms: int
    until_unix_ms: int
    dependencies: list[Row]
    """Each has `traffic`, and those that fail come first."""
    other_failures: list[OtherCalls]
    """Calls that fail, and that belong to no single dependency in the graph."""
    doubts: list[str]


def check_window(window_ms: float) -> None:
    if not 1_000 <= window_ms <= _LONGEST_WINDOW_MS:
        raise KgraphError("Traffic is counted over a time between a second and a year.")


def with_traffic(
    estate: Estate,
    filter: Filter,
    rows: list[Row],
    about: set[str] | None,
    counts: "Iterable[Counted]",
    period_ms: tuple[int, int],
) -> TrafficReport:
    """`about` are the names whose other failures are wanted, if not those of all."""
    matcher, seconds = CallMatcher(estate), (period_ms[1] - period_ms[0]) / 1_000
    matched, others = defaultdict(list), defaultdict(list)
    sources = {row["from"] for row in rows}

    def names_of(resource: Items) -> list[str]:
        return [thing.name for thing in matcher.services(resource)]

    for counted in (counted for counted in counts if is_in_environment(counted.call, filter)):
        call = counted.call
        callers = names_of(call.caller)
        caller = " or ".join(callers) or dict(call.caller)[SERVICE]
        is_asked_about = about is None or not about.isdisjoint([*callers, *names_of(call.callee)])
        may_be_a_row = call.kind == "producer" or not sources.isdisjoint(callers)
        if may_be_a_row and (dependency := matcher.dependency_of(call)):
            matched[estate.name_of(dependency.source), estate.name_of(dependency.target)].append(counted)
        elif is_asked_about or (may_be_a_row and not call.peer_name):
            others[caller, call.peer_name or UNNAMED].append(counted)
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
    """Take the counter that saw most, since the one beside a server that is down reports nothing."""
    by_counter: dict[tuple[str, ...], list[float]] = defaultdict(lambda: [0.0, 0.0])
    for counted in counts:
        by_counter[counted.counter][0] += counted.calls
        by_counter[counted.counter][1] += counted.failed
    # Failures count twice here, so that a counter which saw them beats one that was only scraped later.
    calls, failed = max(by_counter.values(), key=sum)
    return {
        "calls": round(calls),
        "failed": round(failed),
        "rate": calls / seconds,
        "failed_share": failed / calls if calls else 0.0,
    }


def _urgency(traffic: Traffic | None) -> tuple[float, float]:
    """Order by the share of failures, discounted for few calls: 1 of 1 says less than 5,000 of 10,000."""
    if not traffic:
        return 1, 0
    return -traffic["failed_share"] * (traffic["calls"] + 1) / (traffic["calls"] + 10), -traffic["rate"]

"""The order of an answer that must be cut: what matters most comes first."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import zip_longest

from kgraph_platform.questions.deps import Row, is_weak
from kgraph_platform.questions.drift import Finding
from kgraph_platform.questions.impact import Hurt
from kgraph_platform.questions.service_map import ServiceMap


def firm_first(rows: Iterable[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: (is_weak(row), not row["observed"]))


def both_directions(rows: list[Row], centres: set[str]) -> list[Row]:
    """In turns, so that the thousand users of a service do not hide its three dependencies."""
    outgoing = firm_first(row for row in rows if row["from"] in centres)
    incoming = firm_first(row for row in rows if row["from"] not in centres)
    return [row for pair in zip_longest(outgoing, incoming) for row in pair if row]


def nearest_first(hurt: list[Hurt]) -> list[Hurt]:
    """At one distance, what the public uses comes first, and then what fails surely and at once."""
    return sorted(
        hurt,
        key=lambda found: (
            found["distance"],
            "hosts" not in found,
            "weak_basis" in found,
            not found["synchronous"],
            not found["observed"],
        ),
    )


def surest_first(findings: list[Finding]) -> list[Finding]:
    """That a dependency is unseen says little when its caller sends no traces."""
    return sorted(findings, key=lambda found: (is_weak(found), not found.get("caller_sends_traces", True)))


def from_the_centre(drawn: ServiceMap, centres: set[str]) -> ServiceMap:
    """The nearest nodes or else the busiest, and first the dependencies among those."""
    neighbours = defaultdict(list)
    for row in drawn["dependencies"]:
        neighbours[row["from"]].append(row["to"])
        neighbours[row["to"]].append(row["from"])
    steps, reached = Counter(dict.fromkeys(centres, 0)), list(centres)
    for name in reached:
        for other in neighbours[name]:
            if other not in steps:
                steps[other] = steps[name] + 1
                reached.append(other)
    nodes = sorted(drawn["nodes"], key=lambda node: (steps[node["name"]], -len(neighbours[node["name"]])))
    place = {node["name"]: index for index, node in enumerate(nodes)}
    rows = sorted(drawn["dependencies"], key=lambda row: max(place[row["from"]], place[row["to"]]))
    return {**drawn, "nodes": nodes, "dependencies": rows}

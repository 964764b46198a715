"""Where what runs and what was declared disagree."""

from collections.abc import Iterable
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import NotRequired, TypedDict, cast

from kgraph_platform.estate.model import Dependency, Estate, Thing, UnusedAlias
from kgraph_platform.estate.vocabulary import CLOUD_SERVICE
from kgraph_platform.model.provenance import Provenance
from kgraph_platform.questions.deps import Row, concerns, is_weak, row_of, row_order, touching
from kgraph_platform.questions.settings import DriftSettings, Waiver
from kgraph_platform.questions.teams import Team
from kgraph_platform.questions.windows import Window

# Comparing names is quadratic, so only so many are compared when no spelling matches outright.
_MAX_COMPARISONS = 20_000
_ALIKE = 0.8


class Spot(TypedDict):
    source: str
    file: str
    line: int | None


class Finding(Row):
    declare_in: NotRequired[list[Spot]]
    declared_in: NotRequired[list[Spot]]
    looked_at: NotRequired[list[Window]]
    caller_sends_traces: NotRequired[bool]
    reason: NotRequired[str]


class LikelyAlias(TypedDict):
    name: str
    to: str


UnusedWaiver = TypedDict("UnusedWaiver", {"from": str, "to": str, "reason": str})


class Drift(TypedDict):
    undeclared: list[Finding]
    unseen: list[Finding]
    unresolved: list[Finding]
    likely_aliases: list[LikelyAlias]
    waived: list[Finding]
    ignored: list[Finding]
    unused_aliases: list[UnusedAlias]
    unused_waivers: list[UnusedWaiver]
    nothing_to_compare: str | None
    """Which side is missing, and how to add it."""


def has_findings(report: Drift) -> bool:
    return not all(map(is_weak, (*report["undeclared"], *report["unseen"], *report["unresolved"])))


def unused_settings(report: Drift) -> list[str]:
    """A sentence for each alias or waiver that matches nothing."""
    return [
        *(
            f"The alias from {alias['name']} to {alias['to']}: {alias['problem']}."
            for alias in report["unused_aliases"]
        ),
        *(
            f"The waiver from {waiver['from']} to {waiver['to']}: no finding matches it."
            for waiver in report["unused_waivers"]
        ),
    ]


def drift(estate: Estate, settings: DriftSettings, windows: list[Window], team: Team | None = None) -> Drift:
    owned = team and {thing.id: thing.name for thing in team.things(estate)}
    aliases = _likely_aliases(estate)
    if owned is not None:
        names = set(owned.values())
        aliases = [alias for alias in aliases if names & {alias["name"], alias["to"]}]
    report = Drift(
        undeclared=[],
        unseen=[],
        unresolved=[],
        likely_aliases=aliases,
        waived=[],
        ignored=[],
        unused_aliases=[alias.copy() for alias in estate.unused_aliases],
        unused_waivers=[],
        nothing_to_compare=(team and _nothing_of_team(estate, team)) or _missing_side(estate),
    )
    differing = (
        dependency
        for dependency in estate.dependencies()
        if dependency.observed != dependency.declared and not _is_hidden_from_traces(estate, dependency)
    )
    rows = [(row_of(estate, dependency), dependency) for dependency in differing]
    used: set[Waiver] = set()
    for row, dependency in sorted(rows, key=lambda pair: row_order(pair[0])):
        finding = _finding(row, dependency, estate.things[dependency.source], windows)
        target_names = (row["to"], estate.things[dependency.target].short_name)
        waivers = [
            waiver
            for waiver in settings.waivers
            if _matches([waiver.source], row["from"]) and _matches([waiver.to], *target_names)
        ]
        used.update(waivers)
        if owned is not None and not concerns(dependency, owned.keys()):
            continue
        if _matches(
            [*settings.ignore, *settings.also_ignore], *_outside_hosts(estate, dependency, target_names)
        ):
            report["ignored"].append(finding)
        elif waivers:
            finding["reason"] = waivers[0].reason
            report["waived"].append(finding)
        elif dependency.is_unresolved:
            report["unresolved"].append(finding)
        else:
            report["undeclared" if row["observed"] else "unseen"].append(finding)
    report["unused_waivers"] = [
        {"from": waiver.source, "to": waiver.to, "reason": waiver.reason}
        for waiver in settings.waivers
        if waiver not in used
    ]
    return report


def _outside_hosts(estate: Estate, dependency: Dependency, target_names: Iterable[str]) -> list[str]:
    """The names of an unresolved target, or the endpoints at which a cloud's resource is reached."""
    if dependency.is_unresolved:
        return list(target_names)
    things = (estate.things[thing] for thing in (dependency.target, *dependency.brokers))
    labels = [address.label for thing in things if thing.type == CLOUD_SERVICE for address in thing.addresses]
    return [*labels, *(label.rpartition(":")[0] for label in labels)]


def _nothing_of_team(estate: Estate, team: Team) -> str | None:
    if not (things := team.things(estate)):
        return f"{team.name} owns no service."
    if not (touching(estate, things) or any(thing.sends_traces for thing in things)):
        return f"Nothing that {team.name} owns sends traces or has a known dependency."
    return None


def _missing_side(estate: Estate) -> str | None:
    members = [member for thing in estate.listed() for member in thing.members]
    if not any(member.declared for member in members):
        return "No service is declared. Read a repository with `kgraph crawl PATH`."
    if not any(member.observed for member in members):
        return "There are no traces. Add some with `kgraph ingest PATH`, `kgraph pull` or `kgraph serve`."
    return None


def _is_hidden_from_traces(estate: Estate, dependency: Dependency) -> bool:
    """Entries, queues and stores send no spans. The spans of an entry's callers pair with its back ends'."""
    is_silent = estate.things[dependency.source].role in ("entry", "topic", "managed")
    return dependency.declared and (is_silent or dependency.target_role == "entry")


def _matches(patterns: list[str], *names: str) -> bool:
    folded = [(name.casefold(), pattern.casefold()) for name in names for pattern in patterns]
    return any(name == pattern or fnmatchcase(name, pattern) for name, pattern in folded)


def _finding(row: Row, dependency: Dependency, caller: Thing, windows: list[Window]) -> Finding:
    finding = cast(Finding, row)
    if dependency.declared:
        finding["declared_in"] = _spots(dependency.provenance)
        finding["looked_at"] = windows
        finding["caller_sends_traces"] = caller.sends_traces
    elif not dependency.is_unresolved:
        workloads = [member for member in caller.members if member.role == "workload"]
        finding["declare_in"] = _spots(
            stated for member in workloads or caller.members for stated in member.provenance
        )
    return finding


def _spots(provenance: Iterable[Provenance]) -> list[Spot]:
    places = dict.fromkeys((stated.source.name, place) for stated in provenance for place in stated.places)
    return [{"source": source, "file": file, "line": line} for source, (file, line) in places]


def _likely_aliases(estate: Estate) -> list[LikelyAlias]:
    """A declared thing that sends nothing, beside an undeclared service of nearly its name."""
    silent, undeclared = [], {}
    for thing in sorted(estate.listed(), key=lambda thing: thing.name):
        if not thing.sends_traces:
            silent += [thing] * (thing.role != "entry")
        elif not any(member.declared for member in thing.members):
            undeclared[_letters(thing.short_name)] = thing
    can_compare_all = len(silent) * len(undeclared) <= _MAX_COMPARISONS
    aliases: list[LikelyAlias] = []
    for thing in silent:
        letters = _letters(thing.short_name)
        near = [letters] if letters in undeclared else []
        if not near and can_compare_all:
            near = get_close_matches(letters, undeclared, n=1, cutoff=_ALIKE)
        aliases += [{"name": thing.name, "to": undeclared[match].name} for match in near]
    return aliases


def _letters(name: str) -> str:
    letters = "".join(filter(str.isalnum, name.casefold()))
    return letters.removesuffix("service").removesuffix("svc") or letters

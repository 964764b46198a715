"""What must be said beside an answer, so that nobody takes it for more than it is.

Commands print these sentences on standard error, and the tools for assistants return them.
"""

from kgraph_platform.durations import format_moment
from kgraph_platform.model.environments import environment_key
from kgraph_platform.model.text import one_line
from kgraph_platform.model.wording import some
from kgraph_platform.questions.answers import Questions
from kgraph_platform.questions.blind_spots import BlindSpot, summary_lines
from kgraph_platform.questions.changes import Changes
from kgraph_platform.questions.deps import Row, failures_of
from kgraph_platform.questions.details import Details
from kgraph_platform.questions.drift import Drift
from kgraph_platform.questions.health import why_empty
from kgraph_platform.questions.impact import Hurt
from kgraph_platform.questions.owners import Ownership
from kgraph_platform.questions.traffic import UNNAMED, TrafficReport
from kgraph_platform.questions.view import AmbiguousNameError
from kgraph_platform.questions.why import Explanation
from kgraph_platform.store.base import now_ms

_MAX_NAMED = 5
# Prometheus scrapes once a minute by default.
_SHORT_WINDOW_MS = 150_000


def of_environment(graph: Questions) -> list[str]:
    env = graph.filter.environment
    return [] if env is None else of_environment_among(env, graph.environments())


def of_environment_among(env: str, known: list[str]) -> list[str]:
    if environment_key(env) in map(environment_key, known):
        return []
    others = f"There are: {', '.join(known)}." if known else "Nothing in the graph states an environment."
    return [f"No environment is named '{env}'. {others}"]


def of_staleness(graph: Questions) -> list[str]:
    reason = graph.at_unix_ms is None and graph.health()["stale_because"]
    return [f"The graph is stale: {reason}."] if reason else []


def of_emptiness(graph: Questions, team: str | None = None) -> list[str]:
    """Why there is no dependency at all."""
    if team is not None:
        return [f"Nothing that {team} owns has a known dependency. `kgraph owners` lists who owns what."]
    with_all = Questions(
        graph.store, graph.settings, graph.filter._replace(all_variants=True), graph.at_unix_ms
    )
    if not graph.filter.all_variants and with_all.deps():
        return ["Only variants for tests, examples or local work have dependencies. Add --all-variants."]
    if graph.filter.is_narrowed or graph.at_unix_ms is not None:
        return ["No dependency is left by --env, --live or --at."]
    return [why_empty(graph.store, now_ms())]


def of_deps(graph: Questions, name: str | None, rows: list[Row], team: str | None = None) -> list[str]:
    notes = []
    if not rows and name and team is None:
        kind = graph.show(name)["kind"]
        notes = [f"No dependency from or to the {kind} {name} is known. `kgraph show` lists what else is."]
    elif not rows:
        notes = of_emptiness(graph, team)
    # A service may have the team's name.
    about = name or (team and f"team/{team}")
    untraced = [spot for spot in graph.blind_spots(about) if name or not spot["traced"]]
    return notes + summary_lines("There may be more dependencies behind these blind spots:", untraced)


def of_traffic(report: TrafficReport) -> list[str]:
    rows, others = report["dependencies"], report["other_failures"]
    notes = list(report["doubts"])
    if uncounted := sum(not row.get("traffic") for row in rows):
        is_short = report["until_unix_ms"] - report["from_unix_ms"] < _SHORT_WINDOW_MS
        notes.append(
            f"Prometheus has no counts for {uncounted:,} of these in that time. "
            "That is no all-clear: nothing may be counting them."
            + " Or the time is too short, since a count takes two scrapes."
            * is_short
        )
    if others:
        failing = [f"{other['from']} -> {other['to']} ({failures_of(other['traffic'])})" for other in others]
        notes.append(f"These calls fail too, and fit no single row: {one_line(some(failing, _MAX_NAMED))}.")
    if any(other["to"] == UNNAMED for other in others):
        notes.append(
            "An unnamed server may be that of any row, since one that is down sends no spans. "
            "To have it named, add server.address to the generator's peer attributes."
        )
    return notes


def of_show(graph: Questions, name: str, details: Details) -> list[str]:
    return [] if "team" in details else _namesake_teams(graph, "show", name)


def _namesake_teams(graph: Questions, command: str, name: str) -> list[str]:
    return [
        f"A team has that name too: `kgraph {command} @{team.lstrip('@')}`." for team in graph.teams(name)
    ]


def of_impact(graph: Questions, name: str, hurt: list[Hurt]) -> list[str]:
    notes = []
    if not hurt:
        notes = [
            f"Nothing is known to depend on {name}.",
            "That is no all-clear: kgraph knows only what was traced or crawled.",
        ]
        if waiting := _started_after(graph, name):
            notes.append(
                f"Compose starts {', '.join(waiting)} after it, which alone does not show a dependency."
            )
    title = f"These blind spots may hide who depends on {name}:"
    return notes + summary_lines(title, graph.impact_blind_spots(name))


def _started_after(graph: Questions, name: str) -> list[str]:
    try:
        neighbours = graph.show(name)["neighbours"]
    except AmbiguousNameError:
        return []
    ordered = (group for group in neighbours if group["relationship"] == "starts_after")
    return [later for group in ordered if group["direction"] == "in" for later in group["names"]]


def of_blind_spots(spots: list[BlindSpot]) -> list[str]:
    return [] if spots else ["No crawl has noted a blind spot here."]


def of_owners(graph: Questions, name: str | None, found: list[Ownership], *, missing: bool) -> list[str]:
    if not found and missing and graph.owners(name):
        return ["Everything has an owner."]
    if not found and name:
        return [f"{name} owns no service. `kgraph show` lists the folders that it owns."]
    if not found:
        return of_emptiness(graph)
    if graph.store.nodes(["team"]):
        is_itself = name and [owned["name"].casefold() for owned in found] == [name.casefold()]
        return _namesake_teams(graph, "owners", name) if name and is_itself else []
    return ["Owners come from CODEOWNERS, catalog-info files and tags. Read them with `kgraph crawl PATH`."]


def of_drift(report: Drift) -> list[str]:
    return [f"There is nothing to compare. {missing}"] if (missing := report["nothing_to_compare"]) else []


def of_why(name: str, target: str | None, explanation: Explanation) -> list[str]:
    if explanation["evidence"]:
        return []
    hints = "`kgraph impact` finds longer paths, and --telemetry adds spans, logs and scrapes."
    return [f"Nothing shows that {name} depends directly on {target}. {hints}"]


def of_changes(report: Changes) -> list[str]:
    if report["complete"]:
        return []
    return [f"The change log only reaches back to {format_moment(report['log_starts_unix_ms'])}."]

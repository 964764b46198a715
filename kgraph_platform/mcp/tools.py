"""One class for each tool. An assistant chooses by its docstring, and its fields are the arguments."""

from abc import abstractmethod
from collections import Counter
from typing import Any, ClassVar, Generic, TypeVar

from pydantic import Field, PrivateAttr

from kgraph_platform.errors import KgraphError
from kgraph_platform.mcp import ranking
from kgraph_platform.mcp.arguments import MOMENT, NAME, TEAM, Arguments, Duration, Moment
from kgraph_platform.model.wording import some
from kgraph_platform.questions import caveats
from kgraph_platform.questions.answers import Questions
from kgraph_platform.questions.blind_spots import BlindSpot
from kgraph_platform.questions.changes import Changes
from kgraph_platform.questions.deps import Row
from kgraph_platform.questions.details import Details
from kgraph_platform.questions.drift import Drift
from kgraph_platform.questions.health import Health, why_empty
from kgraph_platform.questions.impact import Hurt
from kgraph_platform.questions.owners import Ownership
from kgraph_platform.questions.service_map import ServiceMap
from kgraph_platform.questions.teams import names_asked_about
from kgraph_platform.questions.why import Explanation
from kgraph_platform.store.base import SOURCE_RECORDS, now_ms

Result = TypeVar("Result")


class Tool(Arguments, Generic[Result]):
    command: ClassVar[str]
    title: ClassVar[str]
    takes_filters: ClassVar[bool] = True

    @abstractmethod
    def ask(self, graph: Questions) -> Result:
        """What the command's `--json` prints."""

    def notes(self, graph: Questions, result: Result) -> list[str]:
        return []

    def ranked(self, graph: Questions, result: Result) -> Result:
        """The same in another order, for when it must be cut."""
        return result

    def overview(self, result: Result) -> list[str]:
        """What one would learn from the whole, for when it must be cut."""
        return []


def _centres(graph: Questions, name: str | None, team: str | None) -> set[str]:
    with graph.viewing() as view:
        return names_asked_about(view, name, team) or set()


class DepsTool(Tool[list[Row]]):
    """List direct dependencies: all, or those from and to one name. Use it for "what does X call?" and
    "who calls X?". For indirect users, use impact. In an incident, add traffic_ms to learn whether X or one
    of its dependencies fails.

    In each row, `from` depends on `to`, and both producers and consumers point to their topic. `observed`
    means seen in traces, and `declared` stated in a repository or catalog. A row that is not observed is weak
    if its `basis` is allowed, shared or start order.
    """

    command = "deps"
    title = "Dependencies"
    name: str | None = Field(None, description=NAME)
    team: str | None = Field(None, description=TEAM)
    traffic_ms: Duration | None = Field(
        None,
        description="A length of time, as '15m' or in milliseconds. Each row gets Prometheus's `traffic` in "
        "that time: calls, failures, and the rate a second. Failing rows come first. Null means not counted.",
    )
    _traffic_notes: list[str] = PrivateAttr(default_factory=list)

    def ask(self, graph: Questions) -> list[Row]:
        if self.traffic_ms is None:
            return graph.deps(self.name, team=self.team)
        report = graph.traffic(self.name, team=self.team, window_ms=self.traffic_ms)
        self._traffic_notes = caveats.of_traffic(report)
        return report["dependencies"]

    def notes(self, graph: Questions, result: list[Row]) -> list[str]:
        return self._traffic_notes + caveats.of_deps(graph, self.name, result, self.team)

    def ranked(self, graph: Questions, result: list[Row]) -> list[Row]:
        if self.traffic_ms is not None:
            return result
        return ranking.both_directions(result, _centres(graph, self.name, self.team))


class ShowTool(Tool[Details]):
    """Show all that is known of one service, database, topic, host or other node: its attributes, owners,
    environments, dependencies and users, and neighbours such as pods, versions, endpoints and tables.
    Use it for "what is X?" and "where does X run?".

    For a team, `team` has its services, the teams that it depends on, and those that depend on it.
    """

    command = "show"
    title = "Details of one name"
    name: str = Field(description=NAME)

    def ask(self, graph: Questions) -> Details:
        return graph.show(self.name)

    def notes(self, graph: Questions, result: Details) -> list[str]:
        return caveats.of_show(graph, self.name, result)

    def ranked(self, graph: Questions, result: Details) -> Details:
        depends_on, used_by = map(ranking.firm_first, (result["depends_on"], result["used_by"]))
        return {**result, "depends_on": depends_on, "used_by": used_by}


class ImpactTool(Tool[list[Hurt]]):
    """List who is affected, directly or not, if a service, database, table, topic, broker, cloud resource,
    host, node or zone fails or is removed. Use it for a blast radius, and for whom to warn.

    The nearest come first, each with its `owners` and the `path` that leads to it. One that is not
    `synchronous` is reached through a queue or topic. An empty list is no all-clear.
    """

    command = "impact"
    title = "Impact of a failure"
    name: str = Field(description=NAME)
    observed: bool = Field(False, description="Leave out paths that no trace shows.")

    def ask(self, graph: Questions) -> list[Hurt]:
        return graph.impact(self.name, observed=self.observed)

    def notes(self, graph: Questions, result: list[Hurt]) -> list[str]:
        return caveats.of_impact(graph, self.name, result)

    def ranked(self, graph: Questions, result: list[Hurt]) -> list[Hurt]:
        return ranking.nearest_first(result)

    def overview(self, result: list[Hurt]) -> list[str]:
        distances = Counter(hurt["distance"] for hurt in result)
        teams = Counter(team for hurt in result for team in hurt["owners"] or ["nobody"])
        lists = {
            "All that are affected, by distance": [f"{count:,} at {at}" for at, count in distances.items()],
            "By owner": [f"{team} ({count:,})" for team, count in teams.most_common()],
            "Entries that are affected": [hurt["name"] for hurt in result if "hosts" in hurt],
        }
        return [f"{title}: {some(items, 12)}." for title, items in lists.items() if items]


class OwnersTool(Tool[list[Ownership]]):
    """List the teams that own one name, or everything, with the file and line that say so. For a team's
    name, list what it owns. Without a name, this is also the list of all services.

    `default` means that only a rule for the whole repository applies, and `conflict` that sources disagree.
    """

    command = "owners"
    title = "Owners"
    name: str | None = Field(None, description=NAME)
    missing: bool = Field(False, description="Only what has no owner.")

    def ask(self, graph: Questions) -> list[Ownership]:
        return graph.owners(self.name, missing=self.missing)

    def notes(self, graph: Questions, result: list[Ownership]) -> list[str]:
        return caveats.of_owners(graph, self.name, result, missing=self.missing)

    def ranked(self, graph: Questions, result: list[Ownership]) -> list[Ownership]:
        return sorted(result, key=lambda owned: not owned["conflict"])


class DriftTool(Tool[Drift]):
    """Compare what traces show with what repositories declare. Use it to find dependencies that are hidden
    or no longer used.

    `undeclared` ones are seen and declared nowhere. `unseen` ones are declared and in no trace, which proves
    little unless `caller_sends_traces`. `unresolved` ones lead to an address that nothing explains.
    If `nothing_to_compare` is set, one side is missing, and the first two lists are no findings.
    """

    command = "drift"
    title = "Drift between traces and declarations"
    team: str | None = Field(None, description=TEAM)

    def ask(self, graph: Questions) -> Drift:
        return graph.drift(team=self.team)

    def notes(self, graph: Questions, result: Drift) -> list[str]:
        return caveats.of_drift(result)

    def ranked(self, graph: Questions, result: Drift) -> Drift:
        unseen, unresolved = map(ranking.surest_first, (result["unseen"], result["unresolved"]))
        return {**result, "unseen": unseen, "unresolved": unresolved}


class WhyTool(Tool[Explanation]):
    """Show the evidence that one name depends directly on another or, without a target, that it exists:
    the traces, files and lines, when each was first seen, and an example trace to open. Use it to check or
    cite a row of deps or drift.
    """

    command = "why"
    title = "Evidence"
    name: str = Field(description=NAME)
    target: str | None = Field(None, description="What it depends on.")

    def ask(self, graph: Questions) -> Explanation:
        return graph.why(self.name, self.target)

    def notes(self, graph: Questions, result: Explanation) -> list[str]:
        return caveats.of_why(self.name, self.target, result)


class ChangesTool(Tool[Changes]):
    """List the services, dependencies, versions and owners that came, went or changed in a period. Use it for
    "what was deployed before this incident?".

    A time is when the graph learned of the change, so what stopped shows late. `value` is the dependency's
    target, the version or the team. An answer that is cut starts with the newest.
    """

    command = "changes"
    title = "Changes"
    since_unix_ms: Moment = Field("24h", description=MOMENT)  # type: ignore[assignment]
    until_unix_ms: Moment | None = Field(None, description=f"By default, now. {MOMENT}")
    team: str | None = Field(None, description=TEAM)

    def ask(self, graph: Questions) -> Changes:
        for argument, end in (("until_unix_ms", self.until_unix_ms), ("at_unix_ms", graph.at_unix_ms)):
            if end is not None and end < self.since_unix_ms:
                raise KgraphError(f"{argument} is before since_unix_ms.")
        return graph.changes(self.since_unix_ms, self.until_unix_ms, team=self.team)

    def notes(self, graph: Questions, result: Changes) -> list[str]:
        return caveats.of_changes(result)

    def ranked(self, graph: Questions, result: Changes) -> Changes:
        return {**result, "changes": sorted(result["changes"], key=lambda step: -(step["at_unix_ms"] or 0))}

    def overview(self, result: Changes) -> list[str]:
        kinds = Counter(f"{change['subject']} {change['change']}" for change in result["changes"])
        counts = ", ".join(f"{kind} ({count:,})" for kind, count in kinds.most_common())
        period = f"since_unix_ms={result['since_unix_ms']} and until_unix_ms={result['until_unix_ms']}"
        return [f"All changes: {counts}. The newest come first. For more of this period, give {period}."]


class BlindSpotsTool(Tool[list[BlindSpot]]):
    """List what crawls could not read, such as a setting held in a Secret or a chart that was not rendered,
    and so where dependencies may be missing. Use it before you conclude that something is unused.

    A blind spot matters less if its service is `traced`.
    """

    command = "blind-spots"
    title = "Blind spots"
    name: str | None = Field(None, description=f"Only this service's or team's own. {NAME}")
    impact: bool = Field(False, description="Instead, those that may hide who depends on the name.")

    def ask(self, graph: Questions) -> list[BlindSpot]:
        if not self.impact:
            return graph.blind_spots(self.name)
        if self.name is None:
            raise KgraphError("impact needs a name.")
        return graph.impact_blind_spots(self.name)

    def notes(self, graph: Questions, result: list[BlindSpot]) -> list[str]:
        return caveats.of_blind_spots(result)

    def ranked(self, graph: Questions, result: list[BlindSpot]) -> list[BlindSpot]:
        return sorted(result, key=lambda spot: spot["traced"])


class ExportTool(Tool[ServiceMap]):
    """Get the map as nodes and dependencies: all, or what is within some steps of one name, in both
    directions. Use it for an overview, to draw a diagram, and for what a service needs indirectly.
    It writes no file.
    """

    command = "export"
    title = "Map"
    name: str | None = Field(None, description=NAME)
    depth: int = Field(1, ge=1, le=100, description="Steps from the name, or from what the team owns.")
    team: str | None = Field(None, description=TEAM)

    def ask(self, graph: Questions) -> ServiceMap:
        return graph.map(self.name, depth=self.depth, team=self.team)

    def notes(self, graph: Questions, result: ServiceMap) -> list[str]:
        return [] if result["nodes"] else caveats.of_emptiness(graph, self.team)

    def ranked(self, graph: Questions, result: ServiceMap) -> ServiceMap:
        return ranking.from_the_centre(result, _centres(graph, self.name, self.team))


class TeamsTool(Tool[list[str]]):
    """List the teams, which other tools take as `team`. For one team's services and neighbours, use show."""

    command = "teams"
    title = "Teams"
    name: str | None = Field(None, description="Only the teams that this name may mean.")

    def ask(self, graph: Questions) -> list[str]:
        return graph.teams(self.name)


class EnvironmentsTool(Tool[list[str]]):
    """List the environments, such as production, that the other tools take as `env`."""

    command = "environments"
    title = "Environments"

    def ask(self, graph: Questions) -> list[str]:
        return graph.environments()


class Status(Health):
    home: str
    sources: list[str]


class StatusTool(Tool[Status]):
    """Say whether the graph is up to date: its data folder, the repositories and recordings that were read
    into it, and the stages that take in live traces. Use it when an answer is empty or looks old.
    """

    command = "status"
    title = "Status of the graph"
    takes_filters = False

    def ask(self, graph: Questions) -> Status:
        sources = list(graph.store.records(SOURCE_RECORDS))
        return {"home": str(graph.settings.home), "sources": sources, **graph.health()}

    def notes(self, graph: Questions, result: Status) -> list[str]:
        records = [*result["stages"].items(), *graph.store.records(SOURCE_RECORDS).items()]
        warnings = [
            f"{name}: {warning}" for name, record in records for warning in record.get("warnings", ())
        ]
        # Counting the elements takes seconds in a large graph.
        is_filled = graph.store.nodes(["service"]) or graph.store.counts()
        return warnings if is_filled else [why_empty(graph.store, now_ms()), *warnings]


TOOLS: dict[str, type[Tool[Any]]] = {
    tool.command: tool
    for tool in (
        DepsTool,
        ShowTool,
        ImpactTool,
        OwnersTool,
        DriftTool,
        WhyTool,
        ChangesTool,
        BlindSpotsTool,
        ExportTool,
        TeamsTool,
        EnvironmentsTool,
        StatusTool,
    )
}

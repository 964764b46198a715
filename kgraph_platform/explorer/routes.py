"""The JSON API. A question's route gives what its command prints with `--json`."""

import functools
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from math import inf
from typing import Annotated, Any, TypedDict, TypeVar, get_type_hints
from urllib.parse import quote

import msgspec
from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response

from kgraph_platform.durations import parse_duration, parse_moment
from kgraph_platform.errors import KgraphError
from kgraph_platform.estate.filter import Filter
from kgraph_platform.explorer.drawing import Drawer, Drawing, Evidence
from kgraph_platform.explorer.overview import Grouping, Part
from kgraph_platform.explorer.reader import Reader, revision_of
from kgraph_platform.explorer.search import Match, NameIndex
from kgraph_platform.model.environments import environment_key
from kgraph_platform.questions import caveats
from kgraph_platform.questions.answers import Questions
from kgraph_platform.questions.blind_spots import BlindSpot
from kgraph_platform.questions.changes import Changes
from kgraph_platform.questions.deps import Row
from kgraph_platform.questions.details import Details
from kgraph_platform.questions.drift import Drift
from kgraph_platform.questions.impact import Hurt
from kgraph_platform.questions.owners import Ownership
from kgraph_platform.questions.traffic import TrafficReport, check_window
from kgraph_platform.questions.why import Explanation
from kgraph_platform.store.base import count_crawls, now_ms

Answer = TypeVar("Answer")

router = APIRouter()
ANSWER_TYPES: dict[str, Any] = {}

_MAX_NAME_LENGTH = 4096
# Answers that name a stretch of time age even while the graph stays the same.
_FRESH_SECONDS = 20

_name = Query(description="A display name or an element id.", max_length=_MAX_NAME_LENGTH)
_moment = Query(description="A duration ago, such as `2h`, or an ISO 8601 time.", max_length=64)
_window = Query(description="Ask Prometheus for the calls of this long, such as `15m`.", max_length=64)
Name = Annotated[str, _name]
OptionalName = Annotated[str | None, _name]
OptionalTeam = Annotated[
    str | None, Query(description="Only what concerns this team.", max_length=_MAX_NAME_LENGTH)
]
Observed = Annotated[bool, Query(description="Leave out paths that are only declared.")]


class Status(TypedDict):
    revision: str
    stale: bool
    stale_because: str | None
    at_unix_ms: int | None
    """There is none unless the answers are of the past."""
    environments: list[str]
    environment: str | None
    """The one that `env` means. There is none if it is unknown."""
    teams: list[str]
    team: str | None
    """The one that `team` means. There is none if it is unknown or ambiguous."""
    services: int
    blind_spots: int
    crawled_sources: int
    has_declarations: bool
    has_prometheus: bool
    empty_because: str | None


@dataclass
class _Asking:
    graph: Questions
    reader: Reader
    narrowing: Hashable
    max_nodes: int

    def remembered(self, question: Hashable, ask: Callable[[], Answer], seconds: float = inf) -> Answer:
        return self.reader.remembered(self.graph, (self.narrowing, question), ask, seconds)

    def impact(self, name: str, observed: bool) -> list[Hurt]:
        return self.remembered(("impact", name, observed), lambda: self.graph.impact(name, observed=observed))

    def blind_spots(self, name: str | None) -> list[BlindSpot]:
        return self.remembered(("blind_spots", name), lambda: self.graph.blind_spots(name))

    def names(self) -> NameIndex:
        return self.remembered("names", lambda: NameIndex(self.graph))

    def environments(self) -> list[str]:
        return self.remembered("environments", self.graph.environments)

    def warnings(self) -> dict[str, str]:
        """As a command does, a route answers for an unknown environment, and says so beside the answer."""
        if self.graph.filter.environment is None:
            return {}
        notes = self.remembered("warnings", lambda: caveats.of_environment(self.graph))
        return {"Kgraph-Warning": quote(" ".join(notes), safe=" ',.:")} if notes else {}


def _asking(
    request: Request,
    env: Annotated[str, Query(description="Only this environment, and what is declared for all.")] = "",
    live: Annotated[bool, Query(description="Leave imported recordings out.")] = False,
    telemetry: Annotated[bool, Query(description="Include dependencies on telemetry back ends.")] = False,
    all_variants: Annotated[
        bool, Query(description="Include variants for tests, examples and local work.")
    ] = False,
    at: Annotated[str | None, _moment] = None,
) -> Iterator[_Asking]:
    state, filter = request.app.state, Filter(env or None, live, telemetry, all_variants)
    at_ms = None if at == "now" else _unix_ms(at) if at else state.at_ms
    with state.reader.asking(filter, at_ms) as graph:
        yield _Asking(graph, state.reader, (filter, at_ms), state.max_nodes)


def _unix_ms(moment: str, now: int | None = None) -> int:
    try:
        return parse_moment(moment, now or now_ms())
    except ValueError as error:
        raise HTTPException(422, str(error)) from None


def _window_ms(text: str) -> int:
    try:
        window_ms = parse_duration(text) * 1000
        check_window(window_ms)
    except (ValueError, KgraphError) as error:
        raise HTTPException(422, str(error)) from None
    return round(window_ms)


def _has_prometheus(graph: Questions) -> bool:
    """Faulty settings for it must cost only the traffic, whose answer then says what is wrong."""
    try:
        return graph.has_prometheus()
    except KgraphError:
        return True


Asking = Annotated[_Asking, Depends(_asking)]


def _route(answer: Callable[..., object]) -> None:
    """At `/api/` and the function's name. The answer is encoded in the request's own thread."""

    @functools.wraps(answer)
    def respond(**arguments: Any) -> Response:
        body = msgspec.json.encode(answer(**arguments))
        return Response(body, headers=arguments["asking"].warnings(), media_type="application/json")

    path = f"/api/{answer.__name__}"
    ANSWER_TYPES[path] = get_type_hints(answer)["return"]
    router.get(path, response_model=None, operation_id=answer.__name__)(respond)


@_route
def status(asking: Asking, team: OptionalTeam = None) -> Status:
    """Whether the graph is stale or empty. `revision` changes with the graph, aliases and waivers."""
    graph, at_ms = asking.graph, asking.graph.at_unix_ms
    revision, health, names = revision_of(graph), graph.health(), asking.names()
    environments = {environment_key(name): name for name in asking.environments()}
    teams = graph.teams(team) if team else []
    is_empty = not (names.services or graph.filter.is_narrowed)
    return {
        "revision": revision,
        "stale": health["stale"],
        "stale_because": health["stale_because"],
        "at_unix_ms": at_ms if at_ms is not None and at_ms <= now_ms() else None,
        "environments": list(environments.values()),
        "environment": environments.get(environment_key(graph.filter.environment or "")),
        "teams": names.teams,
        "team": teams[0] if len(teams) == 1 else None,
        "services": names.services,
        "blind_spots": len(asking.blind_spots(f"team/{teams[0]}" if len(teams) == 1 else None)),
        "crawled_sources": count_crawls(graph.store),
        "has_declarations": names.has_declarations,
        "has_prometheus": _has_prometheus(graph),
        "empty_because": " ".join(caveats.of_emptiness(graph)) if is_empty else None,
    }


@_route
def search(
    asking: Asking,
    text: Annotated[str, Query(max_length=_MAX_NAME_LENGTH)] = "",
    limit: Annotated[int, Query(ge=1, le=100)] = 12,
) -> list[Match]:
    """What has `text` in its name. Pass a match's `ask_as` as the `name` of another question."""
    return asking.names().search(asking.graph, text, limit)


@_route
def deps(
    asking: Asking,
    name: OptionalName = None,
    team: OptionalTeam = None,
    traffic: Annotated[str | None, _window] = None,
) -> list[Row]:
    """Every dependency, or those from and to `name`."""
    if traffic is not None:
        return asking.graph.deps(name, team=team, traffic_ms=_window_ms(traffic))
    return asking.remembered(("deps", name, team), lambda: asking.graph.deps(name, team=team))


@_route
def traffic(
    asking: Asking,
    name: OptionalName = None,
    team: OptionalTeam = None,
    window: Annotated[str, _window] = "15m",
) -> TrafficReport:
    """The rows of `deps` with their rates and failures, and what the counts leave open. It is never kept."""
    return asking.graph.traffic(name, team=team, window_ms=_window_ms(window))


@_route
def show(asking: Asking, name: Name) -> Details:
    """All that the graph holds about one name."""
    return asking.graph.show(name)


@_route
def impact(asking: Asking, name: Name, observed: Observed = False) -> list[Hurt]:
    """Who is affected if it fails."""
    return asking.impact(name, observed)


@_route
def blind_spots(asking: Asking, name: OptionalName = None, impact: bool = False) -> list[BlindSpot]:
    """What crawls could not read: all, that of `name` or, with `impact`, what may hide its users."""
    if not impact:
        return asking.blind_spots(name)
    if name is None:
        raise HTTPException(422, "`impact` needs a `name`.")
    return asking.remembered(("impact_blind_spots", name), lambda: asking.graph.impact_blind_spots(name))


@_route
def owners(asking: Asking, name: OptionalName = None, missing: bool = False) -> list[Ownership]:
    """Who answers for one thing or for each, and what says so. `missing` keeps what has no owner."""
    return asking.remembered(("owners", name, missing), lambda: asking.graph.owners(name, missing=missing))


@_route
def drift(asking: Asking, team: OptionalTeam = None) -> Drift:
    """Where what runs and what was declared disagree."""
    return asking.remembered(("drift", team), lambda: asking.graph.drift(team=team), _FRESH_SECONDS)


@_route
def why(asking: Asking, name: Name, to: OptionalName = None) -> Explanation:
    """The evidence for a thing, or for its dependency on `to`."""
    return asking.graph.why(name, to)


@_route
def changes(
    asking: Asking,
    since: Annotated[str, _moment] = "24h",
    until: Annotated[str | None, _moment] = None,
    team: OptionalTeam = None,
) -> Changes:
    """Dependencies, versions and owners that came or went."""
    now = now_ms()
    since_ms, until_ms = _unix_ms(since, now), _unix_ms(until, now) if until else now
    if since_ms > until_ms:
        raise HTTPException(422, "`since` must come before `until`.")
    if (at_ms := asking.graph.at_unix_ms) is not None and since_ms > at_ms:
        raise HTTPException(422, "`since` must come before `at`.")
    return asking.remembered(
        ("changes", since, until, team),
        lambda: asking.graph.changes(since_ms, until_ms, team=team),
        _FRESH_SECONDS,
    )


@_route
def layout(
    asking: Asking,
    around: OptionalName = None,
    depth: Annotated[int, Query(ge=1, le=5)] = 1,
    only: Evidence | None = None,
    impact: OptionalName = None,
    observed: Observed = False,
    team: OptionalTeam = None,
    unowned: bool = False,
    namespace: OptionalName = None,
    by: Grouping | None = None,
) -> Drawing:
    """For the page, and free to change with it: the map, a neighbourhood or an impact, with coordinates."""
    part = Part(team, unowned, namespace)

    def draw() -> Drawing:
        with asking.graph.viewing() as view:
            drawer = Drawer(view, asking.max_nodes, only)
            if impact is not None:
                return drawer.impact(impact, asking.impact(impact, observed))
            if around is None:
                notes = [] if any(view.estate.dependencies()) else caveats.of_emptiness(asking.graph)
                return drawer.part(part, by) | {"notes": notes}
            if any(map(view.is_in_estate, view.find_all(around))):
                return drawer.neighbourhood(view.find(around), depth)
            # A host or the like has no dependencies, so its impact is drawn.
            return drawer.impact(around, asking.impact(around, only == "observed"))

    return asking.remembered(("layout", around, depth, only, impact, observed, part, by), draw)

"""The questions as a Python API. Answers are the plain dicts and lists that `--json` prints."""

from collections.abc import Iterator
from contextlib import contextmanager

from kgraph_platform.closing import Closing
from kgraph_platform.estate.cache import estate_of
from kgraph_platform.estate.filter import Filter
from kgraph_platform.estate.settings import IdentitySettings
from kgraph_platform.estate.snapshot import Snapshot, check_reach
from kgraph_platform.garbage import garbage_collection_paused
from kgraph_platform.lifecycle.policy import LifecycleSettings
from kgraph_platform.questions.blind_spots import BlindSpot, blind_spots, hiding_users
from kgraph_platform.questions.changes import Changes, changes
from kgraph_platform.questions.deps import Row, deps
from kgraph_platform.questions.details import Details, details, details_of_team
from kgraph_platform.questions.drift import Drift, drift
from kgraph_platform.questions.health import Health, health
from kgraph_platform.questions.impact import Hurt, impact
from kgraph_platform.questions.owners import Ownership, is_ownable, ownership
from kgraph_platform.questions.service_map import ServiceMap, service_map, team_map
from kgraph_platform.questions.settings import DriftSettings, TracesSettings
from kgraph_platform.questions.teams import (
    Team,
    Teams,
    centres,
    names_asked_about,
    team_spellings,
    teams_of,
    thing_or_team,
    things_named,
)
from kgraph_platform.questions.traffic import TrafficReport, check_window, with_traffic
from kgraph_platform.questions.view import View
from kgraph_platform.questions.why import Explanation, why_dependency, why_thing
from kgraph_platform.questions.windows import trace_windows
from kgraph_platform.settings import Settings
from kgraph_platform.store.base import GraphStore, now_ms


class Questions(Closing):
    """Each call reads the graph as it then is, or as it was at `at_unix_ms`. It is for one thread."""

    def __init__(
        self,
        store: GraphStore,
        settings: Settings,
        filter: Filter | None = None,
        at_unix_ms: int | None = None,
    ) -> None:
        self.store = store
        self.filter = filter or Filter()
        self.at_unix_ms = at_unix_ms
        self.settings = settings
        self._aliases = settings.section(IdentitySettings).aliases
        self._last: tuple[object, View] | None = None

    def deps(
        self, name: str | None = None, *, team: str | None = None, traffic_ms: int | None = None
    ) -> list[Row]:
        """Every dependency, or those from and to `name`, or what `team` owns."""
        if traffic_ms is not None:
            return self.traffic(name, team=team, window_ms=traffic_ms)["dependencies"]
        with self.viewing() as view:
            return deps(view.estate, centres(view, name, None), centres(view, None, team))

    def traffic(
        self, name: str | None = None, *, team: str | None = None, window_ms: int = 900_000
    ) -> TrafficReport:
        """`deps` with what Prometheus has counted in the window that ends now, or at `at_unix_ms`."""
        from kgraph_platform.questions.prometheus import counted_calls

        check_window(window_ms)
        # A wrong name should fail before Prometheus is asked, and the store should not wait for its answer.
        with self.viewing() as view:
            centres(view, name, None)
            centres(view, None, team)
        until_ms = now_ms() if self.at_unix_ms is None else self.at_unix_ms
        counts, doubts = counted_calls(self.settings, until_ms, window_ms)
        with self.viewing() as view:
            about = names_asked_about(view, name, team)
            rows, period_ms = self.deps(name, team=team), (until_ms - window_ms, until_ms)
            report = with_traffic(view.estate, self.filter, rows, about, counts, period_ms)
        report["doubts"] += doubts
        return report

    def has_prometheus(self) -> bool:
        from kgraph_platform.questions.prometheus import prometheus_of

        return prometheus_of(self.settings) is not None

    def show(self, name: str) -> Details:
        with self.viewing() as view:
            found = thing_or_team(view, name)
            if isinstance(found, Team):
                return details_of_team(view, teams_of(view), found)
            return details(view, found)

    def impact(self, name: str, *, observed: bool = False) -> list[Hurt]:
        with self.viewing() as view:
            return impact(view, name, observed)

    def blind_spots(self, name: str | None = None) -> list[BlindSpot]:
        """All that crawls could not read, or what they could not read of one service or team."""
        with self.viewing() as view:
            if name is None:
                return blind_spots(view.estate)
            return [spot for thing in things_named(view, name) for spot in blind_spots(view.estate, thing)]

    def impact_blind_spots(self, name: str) -> list[BlindSpot]:
        """Those that no traces make up for, of whatever is not known to be affected if `name` fails."""
        with self.viewing() as view:
            spots = hiding_users(view.estate, {thing.name for thing in view.find_all(name)})
            hurt = {found["name"] for found in impact(view, name, False)} if spots else set()
        return [spot for spot in spots if spot["service"] not in hurt]

    def owners(self, name: str | None = None, *, missing: bool = False) -> list[Ownership]:
        """The owners of everything, of one thing, or of all that a team owns."""
        with self.viewing() as view:
            if name is None:
                things = [thing for thing in view.estate.things.values() if is_ownable(thing)]
            else:
                things = things_named(view, name)
            found = [ownership(view, thing) for thing in sorted(things, key=lambda thing: thing.name)]
        return [owned for owned in found if not (missing and owned["owners"])]

    def teams(self, name: str | None = None) -> list[str]:
        """All teams, or those that `name` may mean, each by its fullest spelling."""
        with self.store.reading():
            teams = Teams(team_spellings(self.snapshot()))
        return teams.names() if name is None else [team.name for team in teams.matching(name)]

    def drift(self, *, team: str | None = None) -> Drift:
        ttl_ms = round(self.settings.section(LifecycleSettings).ttl * 1000)
        with self.viewing() as view:
            windows = trace_windows(view.snapshot, self.filter, ttl_ms)
            found = None if team is None else teams_of(view).find(team)
            return drift(view.estate, self.settings.section(DriftSettings), windows, found)

    def why(self, name: str, target: str | None = None) -> Explanation:
        with self.viewing() as view:
            thing, traces = view.find(name), self.settings.section(TracesSettings)
            if target is None:
                return why_thing(view, thing, traces)
            return why_dependency(view, thing, view.find(target), traces)

    def changes(
        self, since_unix_ms: int, until_unix_ms: int | None = None, *, team: str | None = None
    ) -> Changes:
        ends = [end for end in (until_unix_ms, self.at_unix_ms) if end is not None]
        until_ms = min(ends, default=now_ms())
        with self.store.reading():
            return changes(self.store, self.filter, self._aliases, since_unix_ms, until_ms, team)

    def map(self, name: str | None = None, *, depth: int = 1, team: str | None = None) -> ServiceMap:
        """Things and dependencies: all, or those within `depth` steps of `name` or of what `team` owns."""
        with self.viewing() as view:
            things = centres(view, name, team)
            if things is not None and (name is None or isinstance(thing_or_team(view, name), Team)):
                return team_map(view.estate, things, depth)
            return service_map(view.estate, things, depth)

    def environments(self) -> list[str]:
        with self.viewing() as view:
            return sorted(view.estate.environments.values())

    def health(self) -> Health:
        return health(self.store, now_ms())

    def snapshot(self) -> Snapshot:
        """For kgraph's own use."""
        if self.at_unix_ms is not None:
            check_reach(self.store, self.at_unix_ms)
        return Snapshot(self.store, self.at_unix_ms)

    @contextmanager
    def viewing(self) -> Iterator[View]:
        """For kgraph's own use. Inside it, the store stays as it was when the estate was resolved."""
        with self.store.reading(), garbage_collection_paused():
            state = self.store.required_registry().hash, self.store.log_position()
            if not self._last or self._last[0] != state:
                snapshot = self.snapshot()
                estate = estate_of(snapshot, self.filter, self._aliases, self.settings.home)
                self._last = state, View(estate, snapshot, self.filter)
            yield self._last[1]

    def close(self) -> None:
        self.store.close()

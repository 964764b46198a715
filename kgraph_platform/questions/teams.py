"""Teams, whose names each source spells in its own way."""

from collections import defaultdict
from collections.abc import Iterable
from difflib import get_close_matches
from typing import NamedTuple

from kgraph_platform.errors import KgraphError
from kgraph_platform.estate.model import Estate, Thing
from kgraph_platform.estate.owners import team_identities, team_key, team_path
from kgraph_platform.estate.snapshot import Snapshot
from kgraph_platform.estate.vocabulary import TEAM
from kgraph_platform.questions.view import AmbiguousNameError, UnknownNameError, View, only_match

_NO_TEAMS = "No team is known. Owners come from CODEOWNERS, catalogs and tags, which `kgraph crawl` reads."


class Team(NamedTuple):
    name: str
    spellings: frozenset[str]

    def is_among(self, owners: Iterable[str]) -> bool:
        return not self.spellings.isdisjoint(owners)

    def things(self, estate: Estate) -> list[Thing]:
        owned = (thing for thing in estate.things.values() if self.is_among(thing.owners.teams))
        return sorted((thing for thing in owned if thing.role != "interface"), key=lambda thing: thing.name)


class Teams:
    def __init__(self, spellings: Iterable[str]) -> None:
        by_identity = defaultdict(set)
        for spelling, identity in team_identities(spellings).items():
            by_identity[identity].add(spelling)
        self._by_path: dict[str, Team] = {}
        for written in by_identity.values():
            team = Team(min(written, key=lambda text: (-len(text), text)), frozenset(written))
            self._by_path |= dict.fromkeys(map(team_path, written), team)

    def names(self) -> list[str]:
        return sorted({team.name for team in self._by_path.values()})

    def name_of(self, spelling: str) -> str:
        """The fullest spelling of that team."""
        return team.name if (team := self._by_path.get(team_path(spelling))) else spelling

    def find(self, name: str) -> Team:
        found = self.matching(name)
        if len(found) > 1:
            raise AmbiguousNameError(name, [team.name for team in found])
        if not found:
            by_key = {team_key(known): known for known in self.names()}
            near = [by_key[key] for key in get_close_matches(team_key(name), by_key, n=3)]
            hint = "" if near else "`kgraph owners` lists the teams." if by_key else _NO_TEAMS
            raise UnknownNameError(name, near, hint, subject="No team")
        return found[0]

    def matching(self, name: str) -> list[Team]:
        """A team's name may leave its organisation out, or give one where its sources give none."""
        wanted = team_path(name)
        if exact := self._by_path.get(wanted):
            return [exact]
        found = {team for path, team in self._by_path.items() if path.endswith(f"/{wanted}")}
        if not found and wanted.startswith("team/"):
            return self.matching(wanted.removeprefix("team/"))
        bare = self._by_path.get(team_key(name))
        if bare and "/" not in bare.name and name.strip().startswith("@"):
            found.add(bare)
        return sorted(found)


def team_spellings(snapshot: Snapshot) -> list[str]:
    return list(map(snapshot.vocabulary.name_of, snapshot.nodes([TEAM])))


def teams_of(view: View) -> Teams:
    return Teams(team_spellings(view.snapshot))


def centres(view: View, name: str | None, team: str | None) -> list[Thing] | None:
    """The things that an answer is about, if it is not about everything. A name may be a team's."""
    if name is not None and team is not None:
        raise KgraphError("An export is of a name or of a team, not of both.")
    if team is not None:
        return teams_of(view).find(team).things(view.estate)
    return None if name is None else things_named(view, name)


def names_asked_about(view: View, name: str | None, team: str | None) -> set[str] | None:
    """The names that an answer shows for `name` or, without one, for all that the team owns."""
    things = centres(view, name, team if name is None else None)
    return None if things is None else {thing.name for thing in things}


def thing_or_team(view: View, name: str) -> Thing | Team:
    """A service keeps its name beside a team, which `@` or `team/` before the name still finds."""
    try:
        found = view.find_all(name)
    except UnknownNameError:
        if (teams := teams_of(view)).matching(name):
            return teams.find(name)
        raise
    spellings = [thing.short_name for thing in found if thing.type == TEAM]
    return teams_of(view).find(spellings[0]) if spellings else only_match(name, found)


def things_named(view: View, name: str) -> list[Thing]:
    """One thing, or all that a team owns."""
    found = thing_or_team(view, name)
    return found.things(view.estate) if isinstance(found, Team) else [found]

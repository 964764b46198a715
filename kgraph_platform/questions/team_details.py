"""What a team owns, and the teams on either side of it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TypedDict

from kgraph_platform.estate.model import Dependency, Estate, Thing
from kgraph_platform.questions.impact import directly_hurt
from kgraph_platform.questions.teams import Team, Teams


class OtherTeam(TypedDict):
    team: str | None
    """There is none for what nobody owns."""
    names: list[str]


class TeamDetails(TypedDict):
    spellings: list[str]
    services: list[str]
    """All that it owns, also databases and topics."""
    depends_on: list[OtherTeam]
    used_by: list[OtherTeam]


def team_details(estate: Estate, teams: Teams, team: Team) -> TeamDetails:
    owned = team.things(estate)

    def by_team(things: Iterable[Thing]) -> list[OtherTeam]:
        names: dict[str | None, set[str]] = defaultdict(set)
        for thing in things:
            if not team.is_among(thing.owners.teams):
                owners: list[str | None] = [*map(teams.name_of, thing.owners.teams)]
                for owner in owners or [None]:
                    names[owner].add(thing.name)
        order = sorted(names, key=lambda owner: (owner is None, owner))
        return [{"team": owner, "names": sorted(names[owner])} for owner in order]

    return {
        "spellings": sorted(team.spellings),
        "services": [thing.name for thing in owned],
        "depends_on": by_team(_needed(estate, owned)),
        "used_by": by_team(user for thing in owned for user in directly_hurt(estate, thing)),
    }


def _needed(estate: Estate, things: list[Thing]) -> Iterator[Thing]:
    """What they depend on, and who sends the messages that they read, also through subscriptions."""
    pending = [dependency for thing in things for dependency in thing.dependencies.values()]
    yield from (estate.things[dependency.target] for dependency in pending)
    followed = set[tuple[str, ...]]()
    while pending:
        reading = pending.pop()
        key = (reading.target, *reading.routing_keys.get("receives_with", ()))
        if (
            reading.target_role == "topic"
            and "consumes_from" in reading.relationships
            and key not in followed
        ):
            followed.add(key)
            pending += estate.things[reading.target].dependencies.values()
            yield from (estate.things[sending.source] for sending in _senders(estate, reading))


def _senders(estate: Estate, reading: Dependency) -> Iterator[Dependency]:
    for sending in estate.dependents(reading.target):
        if "publishes_to" in sending.relationships and sending.reaches(reading):
            yield sending

"""An estate in groups, by team or by namespace."""

from collections import Counter, defaultdict
from typing import Literal, NamedTuple, TypedDict

from kgraph_platform.estate.model import Estate, Kind, Thing
from kgraph_platform.explorer.geometry import Box, Layout, Point
from kgraph_platform.explorer.labels import labels_of, width_of
from kgraph_platform.explorer.layout import lay_out
from kgraph_platform.questions.impact import directly_hurt
from kgraph_platform.questions.teams import teams_of
from kgraph_platform.questions.view import View

# No team or namespace has this name.
NONE = "(none)"

_MAX_DRAWN_GROUPS = 40
_MAX_LINKS_PER_GROUP = 4
_MAX_LISTED = 300
# The second line of such a group counts both its services and its other things.
_MIXED_GROUP_WIDTH = 164
_NAMESPACE_KEYS = ("k8s.namespace.name", "service.namespace", "compose.project")

Grouping = Literal["team", "namespace"]
Groups = dict[str, list[Thing]]


class Part(NamedTuple):
    """Some of the estate or, with nothing set, all of it."""

    team: str | None = None
    unowned: bool = False
    namespace: str | None = None

    def things(self, view: View) -> list[Thing]:
        estate = view.estate
        things = estate.listed() if self.team is None else teams_of(view).find(self.team).things(estate)
        return [
            thing
            for thing in things
            if not (self.unowned and thing.owners.teams) and self.namespace in (None, *_namespaces(thing))
        ]


class Group(TypedDict):
    name: str
    label: str
    services: int
    others: int
    """Databases, topics and the like."""
    blind_spots: int
    depends_on: int
    """The number of other groups, as is `used_by`."""
    used_by: int
    box: Box | None


GroupLink = TypedDict("GroupLink", {"from": str, "to": str, "count": int, "route": list[Point]})


class Member(TypedDict):
    name: str
    kind: Kind
    users: int


class Overview(TypedDict):
    by: Grouping | None
    """There is none if nothing divides the services. `most_used` then stands in for the groups."""
    services: int
    groups: list[Group]
    most_used: list[Member]
    links: list[GroupLink]
    width: float
    """It is 0 if the groups are too many to draw."""
    height: float


def _namespaces(thing: Thing) -> list[str]:
    stated = [str(name) for key in _NAMESPACE_KEYS if (name := thing.attributes.get(key))]
    return list(filter(None, thing.namespaces)) or stated[:1] or [NONE]


def groupings(view: View, things: list[Thing], part: Part) -> dict[Grouping, Groups]:
    """The ways in which these things fall into several groups. One with two owners is in both."""
    teams = teams_of(view)
    found: dict[Grouping, Groups] = {"team": defaultdict(list), "namespace": defaultdict(list)}
    for thing in things:
        for team in set(map(teams.name_of, thing.owners.teams)) or [NONE]:
            found["team"][team].append(thing)
        for namespace in _namespaces(thing):
            found["namespace"][namespace].append(thing)
    chosen = {"team": part.team, "namespace": part.namespace}
    return {by: groups for by, groups in found.items() if len(groups) > 1 and chosen[by] is None}


def best_grouping(choices: dict[Grouping, Groups], max_nodes: int) -> Grouping | None:
    """Teams, unless one is too large to draw and namespaces divide the estate better."""
    return min(choices, key=lambda by: max(max_nodes, *map(len, choices[by].values())), default=None)


def overview(estate: Estate, things: list[Thing], by: Grouping | None, groups: Groups) -> Overview:
    links = _links(estate, groups)
    labels = labels_of(groups)
    is_drawn = len(groups) <= _MAX_DRAWN_GROUPS and len(links) <= len(groups) * _MAX_LINKS_PER_GROUP
    mixed = {name for name, owned in groups.items() if 0 < _services(owned) < len(owned)}
    widths = {
        name: max(width_of(label), _MIXED_GROUP_WIDTH * (name in mixed)) for name, label in labels.items()
    }
    layout = lay_out(widths, links) if is_drawn else Layout()
    outgoing, incoming = (Counter(pair[end] for pair in links) for end in (0, 1))
    members: list[Member] = [
        {"name": thing.name, "kind": thing.kind, "users": len(estate.users.get(thing.id, ()))}
        for thing in ([] if groups else things)
    ]
    return {
        "by": by,
        "services": _services(things),
        "groups": [
            {
                "name": name,
                "label": labels[name],
                "services": _services(groups[name]),
                "others": len(groups[name]) - _services(groups[name]),
                "blind_spots": sum(len(estate.blind_spots.get(thing.id, ())) for thing in groups[name]),
                "depends_on": outgoing[name],
                "used_by": incoming[name],
                "box": layout.boxes.get(name),
            }
            for name in sorted(groups, key=lambda name: (-len(groups[name]), -incoming[name], name))
        ],
        "most_used": sorted(members, key=lambda member: (-member["users"], member["name"]))[:_MAX_LISTED],
        "links": [
            {"from": user, "to": used, "count": links[user, used], "route": route}
            for (user, used), route in sorted(layout.routes.items())
        ],
        "width": layout.width,
        "height": layout.height,
    }


def _services(things: list[Thing]) -> int:
    return sum(thing.kind == "service" for thing in things)


def _links(estate: Estate, groups: Groups) -> Counter[tuple[str, str]]:
    """How often one group needs another. As for `kgraph show TEAM`, a consumer needs its producers."""
    homes = defaultdict(list)
    for name, things in groups.items():
        for thing in things:
            homes[thing.id].append(name)
    return Counter(
        (home, used_home)
        for used, used_homes in homes.items()
        for user in {user.id for user in directly_hurt(estate, estate.things[used])}
        for home in homes.get(user, ())
        for used_home in used_homes
        if used_home not in homes[user]
    )

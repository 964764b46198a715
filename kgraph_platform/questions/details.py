"""All that the graph holds about one name."""

from collections import defaultdict
from copy import deepcopy
from typing import Any, NotRequired, TypedDict

from msgspec.structs import replace

from kgraph_platform.estate.model import Thing
from kgraph_platform.estate.scopes import Location
from kgraph_platform.estate.vocabulary import BLIND_SPOT, DECLARED_SERVICE, NETWORKED, TEAM, Vocabulary
from kgraph_platform.model.elements import Node
from kgraph_platform.questions.blind_spots import BlindSpot, blind_spots
from kgraph_platform.questions.deps import Row, deps
from kgraph_platform.questions.owners import Ownership, ownership
from kgraph_platform.questions.team_details import TeamDetails, team_details
from kgraph_platform.questions.teams import Team, Teams
from kgraph_platform.questions.view import View


class Neighbours(TypedDict):
    relationship: str
    direction: str
    """`out` or `in`."""
    type: str
    names: list[str]


class Details(TypedDict):
    name: str
    id: str
    type: str
    kind: str
    attributes: dict[str, Any]
    element_ids: list[str]
    sources: list[str]
    environments: list[str]
    ownership: Ownership
    depends_on: list[Row]
    used_by: list[Row]
    neighbours: list[Neighbours]
    blind_spots: list[BlindSpot]
    team: NotRequired[TeamDetails]


def details(view: View, thing: Thing) -> Details:
    estate, rows = view.estate, deps(view.estate, [thing])
    return {
        "name": thing.name,
        "id": thing.id,
        "type": thing.type,
        "kind": thing.kind if view.is_in_estate(thing) and thing.role != "interface" else thing.type,
        "attributes": deepcopy(thing.attributes),
        "element_ids": thing.member_ids,
        "sources": sorted({provenance.source.name for provenance in thing.provenance}),
        "environments": estate.environments_in(thing.provenance),
        "ownership": ownership(view, thing),
        "depends_on": [row for row in rows if row["from"] == thing.name],
        "used_by": [row for row in rows if row["from"] != thing.name],
        "neighbours": _neighbours(view, thing),
        "blind_spots": blind_spots(estate, thing),
    }


def details_of_team(view: View, teams: Teams, team: Team) -> Details:
    """Its rows are those that cross the team's border."""
    nodes = [node for node in view.snapshot.nodes_named(team.spellings) if node.type == TEAM]
    spelled = [thing for thing in view.describe(nodes) if thing.short_name in team.spellings]
    members = [member for thing in spelled for member in thing.members]
    found = details(view, replace(spelled[0], name=team.name, members=members))
    owned = team.things(view.estate)
    names, rows = {thing.name for thing in owned}, deps(view.estate, owned)
    found["depends_on"] = [row for row in rows if row["from"] in names and row["to"] not in names]
    found["used_by"] = [row for row in rows if row["from"] not in names]
    found["blind_spots"] = [spot for thing in owned for spot in blind_spots(view.estate, thing)]
    found["team"] = team_details(view.estate, teams, team)
    return found


def _neighbours(view: View, thing: Thing) -> list[Neighbours]:
    own = set(thing.member_ids)
    shared = {node_id for node_id in own if len(view.estate.by_node.get(node_id, ())) > 1}
    groups: dict[tuple[str, str, str], set[str]] = defaultdict(set)
    for direction, links in (("out", view.out(own)), ("in", view.into(own))):
        for edge, node in links:
            is_its_own = shared.isdisjoint([edge.source_id, edge.target_id]) or view.concerns(edge, thing)
            if is_its_own and node.id not in own and node.type not in (BLIND_SPOT, DECLARED_SERVICE):
                groups[direction, edge.type, node.type].add(_label(view.snapshot.vocabulary, node))
    return [
        {"relationship": relationship, "direction": direction, "type": node_type, "names": sorted(names)}
        for (direction, relationship, node_type), names in sorted(groups.items())
    ]


def _label(vocabulary: Vocabulary, node: Node) -> str:
    if vocabulary.role(node.id) in NETWORKED:
        return str(Location.of(node))
    read = node.attributes.get
    details = (read(f"{node.type}.language"), read(f"{node.type}.version"))
    return " ".join(map(str, filter(None, (read("http.request.method"), vocabulary.name_of(node), *details))))

"""What the page draws: the estate or a part of it, a neighbourhood or an impact, cut to size and laid out."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, TypedDict

from kgraph_platform.estate.model import Thing
from kgraph_platform.explorer.centred import lay_out_around
from kgraph_platform.explorer.geometry import Arrow, Box, Point
from kgraph_platform.explorer.labels import labels_of, width_of
from kgraph_platform.explorer.layout import lay_out
from kgraph_platform.explorer.overview import Grouping, Overview, Part, best_grouping, groupings, overview
from kgraph_platform.questions.deps import Row
from kgraph_platform.questions.impact import Hurt
from kgraph_platform.questions.service_map import MapNode, ServiceMap, map_among, service_map, team_map
from kgraph_platform.questions.view import View

_MAX_DEPENDENCIES_PER_NODE = 5

Evidence = Literal["observed", "declared"]


class DrawnNode(MapNode):
    label: str
    box: Box
    blind_spots: int


class DrawnDependency(Row):
    route: list[Point]


class Hosting(TypedDict):
    """A topic is on a broker. That is no dependency, but it ties the broker to its users."""

    topic: str
    broker: str
    route: list[Point]


class Drawing(TypedDict):
    width: float
    height: float
    nodes: list[DrawnNode]
    dependencies: list[DrawnDependency]
    hostings: list[Hosting]
    left_out: int
    """Boxes for which there is no room."""
    hidden: int
    """Dependencies that the choice of evidence hides."""
    notes: list[str]
    """Why the estate has no dependency at all."""
    too_large: bool
    groupings: list[Grouping]
    overview: Overview | None
    """It stands in for the boxes, if they are too many or if it was asked for."""


@dataclass(frozen=True)
class Drawer:
    view: View
    max_nodes: int
    only: Evidence | None

    def part(self, part: Part, by: Grouping | None) -> Drawing:
        estate, things = self.view.estate, part.things(self.view)
        choices = groupings(self.view, things, part)
        # With too many services, the map is not even built.
        is_too_large = len(things) > self.max_nodes
        if by not in choices and not is_too_large:
            if part != Part():
                return self._around(team_map(estate, things, 1), things) | {"groupings": list(choices)}
            whole = service_map(estate, None, 1)
            shown = self._narrowed(whole, ())
            nodes, rows = shown["nodes"], shown["dependencies"]
            if len(nodes) <= self.max_nodes and len(rows) <= self.max_nodes * _MAX_DEPENDENCIES_PER_NODE:
                hidden = len(whole["dependencies"]) - len(rows)
                return self._draw(nodes, rows, []) | {"hidden": hidden, "groupings": list(choices)}
            is_too_large = True
        by = by if by in choices else best_grouping(choices, self.max_nodes)
        return self._draw([], [], []) | {
            "left_out": len(things),
            "too_large": is_too_large,
            "groupings": list(choices),
            "overview": overview(estate, things, by, choices[by] if by else {}),
        }

    def neighbourhood(self, centre: Thing, depth: int) -> Drawing:
        return self._around(service_map(self.view.estate, [centre], depth), [centre])

    def impact(self, name: str, hurt: list[Hurt]) -> Drawing:
        """Whatever the choice of evidence, it draws all that the impact counts."""
        view, estate = self.view, self.view.estate
        # A path may start at a host or pass a table, which are not on the map.
        lost = list(filter(view.is_in_estate, view.find_all(name)))
        steps = [step for found in hurt for step in found["path"][1:]]
        things = {thing.name: thing for thing in lost}
        for step in dict.fromkeys(steps):
            named = (estate.things[thing_id] for thing_id in estate.by_name.get(step.casefold(), ()))
            things |= {thing.name: thing for thing in named if thing.name == step}
        found = map_among(estate, list(things.values())[: self.max_nodes])
        return self._draw_nearest(found, list(things), lost)

    def _around(self, around: ServiceMap, centres: list[Thing]) -> Drawing:
        names, hostings = [centre.name for centre in centres], self._hostings(centres)
        shown = self._narrowed(around, names)
        drawing = self._draw_nearest(shown, _nearest_first(shown, names, hostings), centres)
        return drawing | {"hidden": len(around["dependencies"]) - len(shown["dependencies"])}

    def _hostings(self, brokers: list[Thing]) -> list[Arrow]:
        estate = self.view.estate
        return sorted(
            {
                (estate.name_of(topic), broker.name)
                for broker in brokers
                for _, topic in estate.users.get(broker.id, ())
                if topic != broker.id
            }
        )

    def _narrowed(self, found: ServiceMap, centres: Collection[str]) -> ServiceMap:
        if (only := self.only) is None:
            return found
        rows = [row for row in found["dependencies"] if row[only]]
        ends = {*centres, *(row["from"] for row in rows), *(row["to"] for row in rows)}
        # In a neighbourhood, a box whose arrows are all hidden would be there for no visible reason.
        nodes = [node for node in found["nodes"] if node["name"] in ends or (node[only] and not centres)]
        return {"nodes": nodes, "dependencies": rows}

    def _draw_nearest(self, found: ServiceMap, order: list[str], centres: list[Thing]) -> Drawing:
        ranks = {name: rank for rank, name in enumerate(order[: self.max_nodes])}

        def rank_of(row: Row) -> int:
            return max(ranks[row["from"]], ranks[row["to"]])

        rows = sorted(
            (row for row in found["dependencies"] if ranks.keys() >= {row["from"], row["to"]}), key=rank_of
        )
        excess = rows[self.max_nodes * _MAX_DEPENDENCIES_PER_NODE :]
        kept = set(order[: rank_of(excess[0]) if excess else len(ranks)])
        drawing = self._draw(
            [node for node in found["nodes"] if node["name"] in kept],
            [row for row in rows if kept >= {row["from"], row["to"]}],
            [ends for ends in self._hostings(centres) if kept >= set(ends)],
            centres[0].name if len(centres) == 1 else None,
        )
        return drawing | {"left_out": len(order) - len(kept)}

    def _draw(
        self, nodes: list[MapNode], rows: list[Row], hostings: list[Arrow], centre: str | None = None
    ) -> Drawing:
        labels = labels_of([node["name"] for node in nodes])
        widths = {name: width_of(label) for name, label in labels.items()}
        arrows, weak = [*map(_arrow, rows), *hostings], [_arrow(row) for row in rows if not row["observed"]]
        layout = lay_out_around(centre, widths, arrows, weak) if centre else lay_out(widths, arrows, weak)
        return {
            "width": layout.width,
            "height": layout.height,
            "nodes": [
                {
                    **node,
                    "label": labels[node["name"]],
                    "box": layout.boxes[node["name"]],
                    "blind_spots": len(self.view.estate.blind_spots.get(node["id"], ())),
                }
                for node in nodes
            ],
            "dependencies": [{**row, "route": layout.routes.get(_arrow(row), [])} for row in rows],
            "hostings": [
                {"topic": topic, "broker": broker, "route": layout.routes[topic, broker]}
                for topic, broker in hostings
            ],
            "left_out": 0,
            "hidden": 0,
            "notes": [],
            "too_large": False,
            "groupings": [],
            "overview": None,
        }


def _nearest_first(around: ServiceMap, centres: list[str], hostings: list[Arrow]) -> list[str]:
    """What something depends on comes before its users, of which a shared service has thousands."""
    pairs = [(row["from"], row["to"]) for row in around["dependencies"]]
    neighbours = defaultdict(list)
    for name, other in (*pairs, *(pair[::-1] for pair in (*pairs, *hostings))):
        neighbours[name].append(other)
    names = dict.fromkeys(node["name"] for node in around["nodes"])
    order, reached = list(centres), set(centres)
    for name in order:
        order += [other for other in dict.fromkeys(neighbours[name]) if other not in reached]
        reached.update(neighbours[name])
    return [name for name in dict.fromkeys([*order, *names]) if name in names]


def _arrow(row: Row) -> Arrow:
    """Arrows follow requests and messages, so one runs from a topic to its consumer."""
    only_consumes = "consumes_from" in row["relationships"] and "publishes_to" not in row["relationships"]
    return (row["to"], row["from"]) if only_consumes else (row["from"], row["to"])

"""What the page draws: the whole map, a neighbourhood or an impact, cut to size and laid out."""

from collections import defaultdict
from typing import Literal, TypedDict, get_args

from rich.cells import cell_len, set_cell_size

from kgraph_platform.estate.model import Kind
from kgraph_platform.explorer.layout import Arrow, Box, Point, lay_out
from kgraph_platform.questions.answers import Questions
from kgraph_platform.questions.deps import Row
from kgraph_platform.questions.impact import Hurt
from kgraph_platform.questions.service_map import MapNode, ServiceMap, map_of

_MAX_DEPENDENCIES_PER_NODE = 5
_MAX_LABEL_CELLS = 28
_CELL_WIDTH = 7.8
_ICON_AND_PADDING = 46
_MIN_WIDTH = 112

Evidence = Literal["observed", "declared"]


class DrawnNode(MapNode):
    label: str
    box: Box


class DrawnDependency(Row):
    route: list[Point]


class Drawing(TypedDict):
    width: float
    height: float
    nodes: list[DrawnNode]
    dependencies: list[DrawnDependency]
    left_out: int
    too_large: bool


def whole(graph: Questions, services: int, only: Evidence | None, max_nodes: int) -> Drawing:
    """With too many `services`, the map is not even built."""
    if services <= max_nodes:
        estate = _narrowed(graph.map(), only)
        services = len(estate["nodes"])
        if services <= max_nodes and len(estate["dependencies"]) <= max_nodes * _MAX_DEPENDENCIES_PER_NODE:
            return _draw(estate["nodes"], estate["dependencies"], 0)
    return {**_draw([], [], services), "too_large": True}


def neighbourhood(graph: Questions, name: str, depth: int, only: Evidence | None, max_nodes: int) -> Drawing:
    """A host or the like has no dependencies, so its impact is drawn."""
    centre = graph.show(name)
    if centre["kind"] not in get_args(Kind):
        return impact(graph, name, graph.impact(name, observed=only == "observed"), max_nodes)
    around = _narrowed(graph.map(name, depth=depth), only, centre["name"])
    return _draw_nearest(around, _nearest_first(around, centre["name"]), max_nodes)


def impact(graph: Questions, name: str, hurt: list[Hurt], max_nodes: int) -> Drawing:
    with graph.viewing() as view:
        # A path may start at a host or the like, which is not on the map.
        lost = list(filter(view.is_in_estate, view.find_all(name)))
        things = [*lost, *(view.find(found["name"]) for found in hurt[:max_nodes])]
        found = map_of(
            view.estate, things, [used for thing in things for used in thing.dependencies.values()]
        )
    names = {thing["name"] for thing in (*hurt, *found["nodes"])}
    steps = [step for thing in hurt for step in thing["path"]] or [thing.name for thing in lost]
    return _draw_nearest(found, [step for step in dict.fromkeys(steps) if step in names], max_nodes)


def _narrowed(found: ServiceMap, only: Evidence | None, centre: str | None = None) -> ServiceMap:
    if only is None:
        return found
    rows = [row for row in found["dependencies"] if row[only]]
    ends = {centre, *(row["from"] for row in rows), *(row["to"] for row in rows)}
    return {
        "nodes": [node for node in found["nodes"] if node[only] or node["name"] in ends],
        "dependencies": rows,
    }


def _nearest_first(around: ServiceMap, centre: str) -> list[str]:
    """What something depends on comes before its users, of which a shared service has thousands."""
    neighbours = defaultdict(list)
    for row in around["dependencies"]:
        neighbours[row["from"]].append(row["to"])
    for row in around["dependencies"]:
        neighbours[row["to"]].append(row["from"])
    order, reached = [centre], {centre}
    for name in order:
        order += [other for other in dict.fromkeys(neighbours[name]) if other not in reached]
        reached.update(neighbours[name])
    return order


def _draw_nearest(found: ServiceMap, order: list[str], max_nodes: int) -> Drawing:
    ranks = {name: rank for rank, name in enumerate(order[:max_nodes])}
    rows = [row for row in found["dependencies"] if row["from"] in ranks and row["to"] in ranks]
    rows.sort(key=lambda row: max(ranks[row["from"]], ranks[row["to"]]))
    if excess := rows[max_nodes * _MAX_DEPENDENCIES_PER_NODE :]:
        return _draw_nearest(found, order, max(ranks[excess[0]["from"]], ranks[excess[0]["to"]]))
    nodes = [node for node in found["nodes"] if node["name"] in ranks]
    return _draw(nodes, rows, len(order) - len(nodes))


def _draw(nodes: list[MapNode], rows: list[Row], left_out: int) -> Drawing:
    labels = {node["name"]: _label(node["name"]) for node in nodes}
    widths = {
        name: max(_MIN_WIDTH, round(_ICON_AND_PADDING + _CELL_WIDTH * cell_len(label)))
        for name, label in labels.items()
    }
    layout = lay_out(
        widths, [_arrow(row) for row in rows], [_arrow(row) for row in rows if not row["observed"]]
    )
    return {
        "width": layout.width,
        "height": layout.height,
        "nodes": [
            {**node, "label": labels[node["name"]], "box": layout.boxes[node["name"]]} for node in nodes
        ],
        "dependencies": [{**row, "route": layout.routes.get(_arrow(row), [])} for row in rows],
        "left_out": left_out,
        "too_large": False,
    }


def _arrow(row: Row) -> Arrow:
    """Arrows follow requests and messages, so one runs from a topic to its consumer."""
    only_consumes = "consumes_from" in row["relationships"] and "publishes_to" not in row["relationships"]
    return (row["to"], row["from"]) if only_consumes else (row["from"], row["to"])


def _label(name: str) -> str:
    """Long names tend to differ at one end or the other, so the middle goes."""
    if cell_len(name) <= _MAX_LABEL_CELLS:
        return name
    half = _MAX_LABEL_CELLS // 2
    return f"{set_cell_size(name, half).rstrip()}…{set_cell_size(name[::-1], half - 1).rstrip()[::-1]}"

"""A layout for layers too tall to read, such as the users of a shared service.

Each tall layer wraps into several columns. All columns have the same rows, so an arrow can pass any of them
in the gap beneath a row.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from math import ceil

from kgraph_platform.explorer.geometry import BOX_HEIGHT, Arrow, Box, Layout, Point, arc, port, port_offsets

_MAX_BOXES_IN_COLUMN = 30
_MIN_ROWS = 10
_ASPECT = 1.45
_COLUMN_GAP = 34
_LAYER_GAP = 60
_GAP_BESIDE_WRAPPED = 130
_ARC_ROOM = 24
_LANE_GAP = 3.5
_LANE_MARGIN = 7

Layers = Sequence[Sequence[str]]


def is_too_tall(layers: Layers) -> bool:
    return any(len(layer) > _MAX_BOXES_IN_COLUMN for layer in layers)


def lay_out_in_grid(layers: Layers, widths: Mapping[str, float], arrows: Collection[Arrow]) -> Layout:
    """`layers` run from left to right. It takes the number of rows that fits a screen best."""
    grids = (_placed(layers, widths, rows) for rows in range(_MIN_ROWS, _MAX_BOXES_IN_COLUMN + 1))
    layout, lanes = min(grids, key=lambda grid: max(grid[0].width / _ASPECT, grid[0].height))
    layout.routes = _routes(layout.boxes, lanes, sorted(arrows))
    return layout


def _placed(layers: Layers, widths: Mapping[str, float], rows: int) -> tuple[Layout, dict[str, float]]:
    """The boxes, and for each the height of its own lane in the gap beneath it."""
    counts = [ceil(len(layer) / rows) for layer in layers]
    row_height = BOX_HEIGHT + 2 * _LANE_MARGIN + _LANE_GAP * (max(counts) - 1)
    layout, lanes, left = Layout(), {}, 0.0
    for number, (layer, count) in enumerate(zip(layers, counts, strict=True)):
        length = ceil(len(layer) / count)
        top = (rows - length) // 2
        for column, start in enumerate(range(0, len(layer), length)):
            names = layer[start : start + length]
            width = max(widths[name] for name in names)
            for row, name in enumerate(names, top):
                layout.boxes[name] = Box(left, row * row_height, width)
                lanes[name] = row * row_height + BOX_HEIGHT + _LANE_MARGIN + _LANE_GAP * column
            layout.width = left + width + _ARC_ROOM
            left += width + _COLUMN_GAP
        left += (_GAP_BESIDE_WRAPPED if max(counts[number : number + 2]) > 1 else _LAYER_GAP) - _COLUMN_GAP
    layout.height = rows * row_height
    return layout, lanes


def _routes(boxes: dict[str, Box], lanes: dict[str, float], arrows: list[Arrow]) -> dict[Arrow, list[Point]]:
    columns = sorted({(box.x, box.x + box.width) for box in boxes.values()})
    degrees = Counter(end for arrow in arrows for end in arrow)
    routes: dict[Arrow, list[Point]] = {}
    middles: dict[Arrow, list[Point]] = {}
    ends: dict[tuple[Arrow, str], tuple[tuple[str, int], float]] = {}
    for arrow in arrows:
        tail, head = (boxes[name] for name in arrow)
        if tail.x == head.x:
            routes[arrow] = arc(tail, head, 1, _ARC_ROOM)
            continue
        side = 1 if head.x > tail.x else -1
        passed = [column for column in columns if min(tail.x, head.x) < column[0] < max(tail.x, head.x)]
        # The lane is that of the less busy end, so that arrows gather only beside the busy one.
        lane = lanes[min(arrow, key=degrees.__getitem__)]
        middles[arrow] = [Point(passed[0][0], lane), Point(passed[-1][1], lane)][::side] if passed else []
        ends[arrow, arrow[0]] = (arrow[0], side), lane if passed else head.y + BOX_HEIGHT / 2
        ends[arrow, arrow[1]] = (arrow[1], -side), lane if passed else tail.y + BOX_HEIGHT / 2
    offsets = port_offsets(ends)
    for arrow, middle in middles.items():
        start, end = (port(boxes[name], ends[arrow, name][0][1], offsets[arrow, name]) for name in arrow)
        routes[arrow] = [start, *middle, end]
    return routes

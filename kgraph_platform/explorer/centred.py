"""A layout around one box, with a column for each distance from it.

Arrows between its neighbours would otherwise spread them over more columns than a screen holds. They
become arcs beside their column.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping

from kgraph_platform.explorer.geometry import MAX_BULGE, Arrow, Layout, across, arc
from kgraph_platform.explorer.grid import is_too_tall, lay_out_in_grid
from kgraph_platform.explorer.layout import lay_out

_TRIES = 3
_ROOM_BESIDE_OTHERS = 26


def lay_out_around(
    centre: str, widths: Mapping[str, float], arrows: Collection[Arrow], weak: Collection[Arrow]
) -> Layout:
    levels = _levels(centre, arrows)
    reached = {(tail, head) for tail, head in arrows if tail in levels and tail != head}
    layers = [
        sorted(name for name in levels if levels[name] == level) for level in sorted({*levels.values()})
    ]
    if len(levels) == len(widths) and is_too_tall(layers):
        return lay_out_in_grid(layers, widths, reached)
    beside = {(tail, head) for tail, head in reached if levels[tail] == levels[head]}
    backwards = {(tail, head) for tail, head in reached if levels[tail] > levels[head]}
    # An arrow that points back is laid out as its opposite, or it would move its ends to other columns.
    turned = {(tail, head) for tail, head in backwards if (head, tail) not in reached}
    kept = (set(arrows) - turned) | {(head, tail) for tail, head in turned}
    for _ in range(_TRIES):
        layout = lay_out(widths, kept - beside, backwards)
        columns = sorted({(layout.boxes[name].x, layout.boxes[name].width) for name in levels})
        place = {name: columns.index((layout.boxes[name].x, layout.boxes[name].width)) for name in levels}
        # Only a route with lanes of its own can pass a column.
        if not (far := {(tail, head) for tail, head in beside if abs(place[tail] - place[head]) > 1}):
            break
        beside -= far
    else:
        return lay_out(widths, arrows, weak)
    for tail, head in turned:
        layout.routes[tail, head] = layout.routes.pop((head, tail))[::-1]
    outer_room = MAX_BULGE if len(levels) == len(widths) else _ROOM_BESIDE_OTHERS
    for tail, head in beside:
        ends, column, side = (
            (layout.boxes[tail], layout.boxes[head]),
            place[tail],
            -1 if levels[tail] < 0 else 1,
        )
        if column != place[head]:
            layout.routes[tail, head] = across(*ends)
        elif 0 <= column + side < len(columns):
            (left, width), (right, _) = sorted([columns[column], columns[column + side]])
            layout.routes[tail, head] = arc(*ends, side, (right - left - width) * 0.8)
        else:
            layout.routes[tail, head] = arc(*ends, side, outer_room)
    reach = [point.x for route in layout.routes.values() for point in route]
    layout.width = max([layout.width, *reach])
    whole = Layout()
    whole.add(layout, -min([0, *reach]), 0)
    return whole


def _levels(centre: str, arrows: Collection[Arrow]) -> dict[str, int]:
    """Steps along the arrows count up, and steps against them down. A way that never turns comes first."""
    steps = defaultdict(list)
    for tail, head in sorted(arrows):
        steps[tail].append((head, 1))
    for tail, head in sorted(arrows):
        steps[head].append((tail, -1))
    levels = {centre: 0}
    for may_turn in (False, True):
        order = list(levels)
        for name in order:
            for other, step in steps[name]:
                if other not in levels and (may_turn or levels[name] * step >= 0):
                    levels[other] = levels[name] + step
                    order.append(other)
    return levels

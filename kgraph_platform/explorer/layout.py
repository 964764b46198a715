"""A layered layout, from left to right.

A long arrow has a lane of its own in each column that it passes, and bends only between columns, so none runs
through a box.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from itertools import pairwise
from math import sqrt

from kgraph_platform.explorer.geometry import BOX_HEIGHT, Arrow, Box, Layout, Point, port_offsets
from kgraph_platform.explorer.grid import is_too_tall, lay_out_in_grid
from kgraph_platform.explorer.layers import Slot, layered

_BOX_ROOM = BOX_HEIGHT + 14
_LANE_ROOM = 9
_MOST_AIR = 1.45
_FREE_HEIGHT_PER_COLUMN = 80
_COLUMN_GAPS = (48, 220)
_PART_GAP = 32
_ASPECT = 1.6


def lay_out(widths: Mapping[str, float], arrows: Collection[Arrow], weak: Collection[Arrow] = ()) -> Layout:
    """`widths` has the least width of each box. Where an arrow must point back, a `weak` one does.

    An arrow from a box to itself gets no route.
    """
    between = [(tail, head) for tail, head in arrows if tail != head]
    boxed = dict(enumerate(sorted({end for arrow in between for end in arrow})))
    numbers = {name: number for number, name in boxed.items()}
    edges = {arrow: (numbers[arrow[0]], numbers[arrow[1]]) for arrow in between}
    components = layered(set(edges.values()), {edges[arrow] for arrow in weak if arrow in edges})
    parts = [_part(_squeezed(slots, boxed), chains, boxed, widths) for slots, chains in components]
    parts.sort(key=lambda part: (-len(part.boxes), min(part.boxes)))
    alone = sorted(widths.keys() - numbers.keys())
    width = max((widths[name] for name in alone), default=0)
    return _pack(parts, [Layout(width, BOX_HEIGHT, {name: Box(0, 0, width)}) for name in alone])


def _squeezed(slots: dict[int, Slot], boxed: Collection[int]) -> dict[int, Slot]:
    """The same order in less height, so that names stay readable. What is level stays so."""
    columns = defaultdict(list)
    for vertex, slot in slots.items():
        columns[slot.column].append((slot.y, _BOX_ROOM if vertex in boxed else _LANE_ROOM))
    beneath = defaultdict(list)
    for (upper, upper_room), (lower, lower_room) in (
        pair for column in columns.values() for pair in pairwise(sorted(column))
    ):
        beneath[upper].append((lower, (upper_room + lower_room) / 2))
    levels = sorted({slot.y for slot in slots.values()})
    needed: dict[float, float] = {}
    for level in reversed(levels):
        needed[level] = max((needed[lower] + gap for lower, gap in beneath[level]), default=0)
    least = max(needed.values())
    # A wide, flat map is fitted by its width, so air between its rows costs nothing.
    height = max(least, min(least * _MOST_AIR, len(columns) * _FREE_HEIGHT_PER_COLUMN))
    placed = {level: min(level * height / (levels[-1] or 1), height - needed[level]) for level in levels}
    for level in levels:
        for lower, gap in beneath[level]:
            placed[lower] = max(placed[lower], placed[level] + gap)
    return {vertex: Slot(slot.column, placed[slot.y]) for vertex, slot in slots.items()}


def _part(
    slots: dict[int, Slot], chains: list[list[int]], boxed: dict[int, str], widths: Mapping[str, float]
) -> Layout:
    layers = defaultdict(list)
    for vertex in sorted(slots.keys() & boxed.keys(), key=slots.__getitem__):
        layers[slots[vertex].column].append(boxed[vertex])
    if is_too_tall(ordered := list(layers.values())):
        return lay_out_in_grid(ordered, widths, [(boxed[chain[0]], boxed[chain[-1]]) for chain in chains])
    columns = _columns(slots, chains, {vertex: widths[boxed[vertex]] for vertex in slots if vertex in boxed})
    part = Layout(columns[-1][1], max(slot.y for slot in slots.values()) + BOX_HEIGHT)
    for vertex in slots.keys() & boxed.keys():
        left, right = columns[slots[vertex].column]
        part.boxes[boxed[vertex]] = Box(left, slots[vertex].y, right - left)
    ports = _ports(slots, chains)
    for number, chain in enumerate(chains):
        forward = slots[chain[0]].column < slots[chain[1]].column
        route = [
            Point(x, ports.get((number, vertex), slots[vertex].y) + BOX_HEIGHT / 2)
            for vertex in chain
            for x in columns[slots[vertex].column][:: 1 if forward else -1]
        ]
        part.routes[boxed[chain[0]], boxed[chain[-1]]] = route[1:-1]
    return part


def _columns(
    slots: dict[int, Slot], chains: list[list[int]], widths: dict[int, float]
) -> list[tuple[float, float]]:
    """Left and right of each. A gap grows with the height that its arrows climb."""
    widest: dict[int, float] = defaultdict(float)
    for vertex, slot in slots.items():
        widest[slot.column] = max(widest[slot.column], widths.get(vertex, 0))
    climb: dict[int, float] = defaultdict(float)
    for before, after in (sorted((slots[a], slots[b])) for chain in chains for a, b in pairwise(chain)):
        climb[before.column] = max(climb[before.column], abs(after.y - before.y))
    columns, left = [], 0.0
    for column in sorted(widest):
        columns.append((left, left + widest[column]))
        left += widest[column] + min(_COLUMN_GAPS[0] + climb[column] // 5, _COLUMN_GAPS[1])
    return columns


def _ports(slots: dict[int, Slot], chains: list[list[int]]) -> dict[tuple[int, int], float]:
    """The height at which each chain meets a box: spread along its side, in the order of where they lead."""
    ends = {
        (number, end): ((end, slots[neighbour].column), slots[neighbour].y)
        for number, chain in enumerate(chains)
        for end, neighbour in ((chain[0], chain[1]), (chain[-1], chain[-2]))
    }
    return {(number, end): slots[end].y + offset for (number, end), offset in port_offsets(ends).items()}


def _pack(connected: list[Layout], alone: list[Layout]) -> Layout:
    """In rows, to about the shape of a screen. Boxes without arrows come last."""
    parts = connected + alone
    area = sum((part.width + _PART_GAP) * (part.height + _PART_GAP) for part in parts)
    row_width = max([sqrt(area * _ASPECT), *(part.width for part in parts)])
    whole, x, y = Layout(), 0.0, 0.0
    for number, part in enumerate(parts):
        if x and (x + part.width > row_width or number == len(connected)):
            x, y = 0, whole.height + _PART_GAP
        whole.add(part, x, y)
        x += part.width + _PART_GAP
    return whole

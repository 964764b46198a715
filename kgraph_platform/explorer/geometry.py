"""What every layout is made of."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

BOX_HEIGHT = 44
MAX_BULGE = 150

_MIN_BULGE = 22
_PORT_GAP = 9
_PORT_OFFSET = 12

Arrow = tuple[str, str]
End = TypeVar("End", bound=Hashable)


class Point(NamedTuple):
    x: float
    y: float


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float = BOX_HEIGHT


@dataclass
class Layout:
    width: float = 0
    height: float = 0
    boxes: dict[str, Box] = field(default_factory=dict)
    routes: dict[Arrow, list[Point]] = field(default_factory=dict)
    """From tail to head. Between two points, an arrow starts and ends level."""

    def add(self, part: "Layout", x: float, y: float) -> None:
        for name, box in part.boxes.items():
            self.boxes[name] = Box(round(box.x + x, 1), round(box.y + y, 1), box.width)
        for arrow, route in part.routes.items():
            self.routes[arrow] = [Point(round(point.x + x, 1), round(point.y + y, 1)) for point in route]
        self.width, self.height = max(self.width, x + part.width), max(self.height, y + part.height)


def port_offsets(ends: Mapping[End, tuple[Hashable, float]]) -> dict[End, float]:
    """Spreads the arrows that meet one side of a box, in the order of where they lead.

    Each end comes with its side and the height that it leads to. Offsets are from the middle of the side.
    """
    sides = defaultdict(list)
    for end, (side, _) in sorted(ends.items(), key=lambda item: item[1][1]):
        sides[side].append(end)
    offsets: dict[End, float] = {}
    for meeting in sides.values():
        gap = min(_PORT_GAP, (BOX_HEIGHT - _PORT_GAP) / len(meeting))
        offsets |= {end: gap * (rank - (len(meeting) - 1) / 2) for rank, end in enumerate(meeting)}
    return offsets


def port(box: Box, side: int, offset: float) -> Point:
    """`side` is 1 for the right, and -1 for the left."""
    return Point(box.x + box.width * (side > 0), box.y + box.height / 2 + offset)


def across(tail: Box, head: Box) -> list[Point]:
    """The route between boxes in adjacent columns."""
    side = 1 if head.x > tail.x else -1
    return [port(tail, side, _PORT_OFFSET * side), port(head, -side, _PORT_OFFSET * side)]


def arc(tail: Box, head: Box, side: int, room: float) -> list[Point]:
    """The route between boxes in one column: its tail, its outermost point and its head."""
    start, end = port(tail, side, _PORT_OFFSET), port(head, side, -_PORT_OFFSET / 2)
    bulge = min(_MIN_BULGE + abs(end.y - start.y) / 5, MAX_BULGE, room)
    return [start, Point(start.x + side * bulge, (start.y + end.y) / 2), end]

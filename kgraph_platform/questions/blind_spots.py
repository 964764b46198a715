"""What crawls could not read, and so what an answer may lack."""

from collections import defaultdict
from collections.abc import Container, Iterable
from typing import TypedDict

from kgraph_platform.estate.model import Estate, Thing, Unknown
from kgraph_platform.model.text import one_line
from kgraph_platform.model.wording import counted, some

_MAX_NAMED = 5
# For each gap, what is counted and what is said of it.
_WORDING = {
    "no source": ("service", "services", "whose code and config are not in the source"),
    "no config": ("config", "configs", "from a ConfigMap or config server that the source lacks"),
    "secret": ("setting", "settings", "held in a Secret"),
    "unset": ("variable", "variables", "left unset"),
    "unknown host": ("setting", "settings", "whose host no source defines"),
    "not rendered": ("chart, overlay or module", "charts, overlays or modules", "not rendered"),
    "unreadable": ("file", "files", "that could not be read"),
}


class BlindSpot(TypedDict):
    service: str | None
    """There is none for a chart or file, since what it holds is not known."""
    gap: str
    name: str
    sources: list[str]
    places: list[str]
    traced: bool
    """The service sends traces, which show what it calls."""


def blind_spots(estate: Estate, thing: Thing | None = None) -> list[BlindSpot]:
    groups = estate.blind_spots.values() if thing is None else [estate.blind_spots.get(thing.id, [])]
    return _rows(unknown for group in groups for unknown in group)


def hiding_users(estate: Estate, known: Container[str | None]) -> list[BlindSpot]:
    """Those that may hide a user of something. `known` are the names that the answer already has."""
    unknowns = (unknown for group in estate.blind_spots.values() for unknown in group)
    return _rows(unknown for unknown in unknowns if not unknown.is_traced and unknown.service not in known)


def _rows(unknowns: Iterable[Unknown]) -> list[BlindSpot]:
    rows: list[BlindSpot] = [
        {
            "service": unknown.service,
            "gap": unknown.gap,
            "name": unknown.name,
            "sources": sorted({stated.source.name for stated in unknown.provenance}),
            "places": list(
                dict.fromkeys(str(place) for stated in unknown.provenance for place in stated.places)
            ),
            "traced": unknown.is_traced,
        }
        for unknown in unknowns
    ]
    return sorted(rows, key=lambda row: (row["gap"], row["service"] or "", row["name"], row["sources"]))


def _label(spot: BlindSpot) -> str:
    service, name = spot["service"], spot["name"]
    return f"{service} ({name})" if service and name and name != service else service or name


def summary_lines(title: str, spots: list[BlindSpot]) -> list[str]:
    """The title and a line for each gap, or nothing."""
    by_gap = defaultdict(list)
    for spot in spots:
        by_gap[spot["gap"]].append(_label(spot))
    lines = [
        f"  {counted(len(labels), one, several)} {remark}: {one_line(some(labels, _MAX_NAMED))}"
        for gap, (one, several, remark) in _WORDING.items()
        if (labels := by_gap[gap])
    ]
    return [title, *lines] if lines else []

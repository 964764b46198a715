"""A review in words, for both the terminal and Markdown."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kgraph_platform.model.wording import counted
from kgraph_platform.questions.deps import Row, is_weak
from kgraph_platform.review.report import (
    DEFAULT_ENVIRONMENT,
    InEnvironments,
    Operation,
    Owner,
    Placed,
    PlacedRow,
    Review,
    Revision,
    Service,
    is_incomplete,
)

_SIGNS = {"added": "+", "removed": "-", "renamed": "~", "changed": "~"}
_VERBS = {"publishes_to": "publishes", "consumes_from": "consumes"}
_SIDES = {"base": "before the change", "head": "after the change", "both": "before and after"}
_MAX_NAMED = 8


class Quoted(str):
    """Text from the repository or the graph, which must never be read as markup."""

    __slots__ = ()


Phrase = Sequence[str]


class Line(NamedTuple):
    sign: str
    subject: Phrase
    place: Phrase
    remarks: list[Phrase]


def _names(names: Sequence[str], most: int = _MAX_NAMED) -> list[str]:
    parts = [part for name in names[:most] for part in (", ", Quoted(name))][1:]
    return parts + [f" and {len(names) - most:,} more"] * (len(names) > most)


def _place(found: Placed) -> Phrase:
    return _names(found["places"], 1)


def _arrow(source: str, target: str) -> Phrase:
    return [Quoted(source), " -> ", Quoted(target)]


def _verbs(row: Row) -> str:
    return " and ".join(_VERBS[name] for name in row["relationships"] if name in _VERBS)


def _sureness(row: Row) -> str:
    return f"weak: {row['basis']}" if is_weak(row) else "firm"


def _environment_remarks(found: InEnvironments) -> Iterator[Phrase]:
    if found["held_in"] is not None:
        yield ["was in ", *_names(found["held_in"]), ", now in ", *_names(found["holds_in"])]
    elif found["holds_in"] != [DEFAULT_ENVIRONMENT]:
        yield ["in ", *_names(found["holds_in"])]


def _traces_remarks(is_seen: bool | None) -> Iterator[Phrase]:
    if is_seen is not None:
        yield ["still seen in traces" if is_seen else "in no trace"]


def _row_remarks(row: PlacedRow) -> Iterator[Phrase]:
    if was := row["was"]:
        if is_weak(was) != is_weak(row):
            yield [f"was {_sureness(was)}, now {_sureness(row)}"]
        if _verbs(was) != _verbs(row):
            yield [f"before: {_verbs(was) or 'uses'}, now: {_verbs(row) or 'uses'}"]
        yield from _environment_remarks(row)
        return
    if _verbs(row):
        yield [_verbs(row)]
    elif row["to_kind"] != "service":
        yield [row["to_kind"]]
    if is_weak(row):
        yield [_sureness(row)]
    yield from _environment_remarks(row)
    yield from _traces_remarks(row["seen_in_traces"])


def _service_remarks(service: Service) -> Iterator[Phrase]:
    if service["was"]:
        yield ["was ", Quoted(service["was"])]
        return
    if service["kind"] != "service":
        yield [service["kind"]]
    yield from _environment_remarks(service)
    if service["owners"]:
        yield ["owned by ", *_names(service["owners"])]
    if hurt := service["hurt"]:
        yield ["affects ", *_names([found["name"] for found in hurt])]
    elif hurt is not None:
        yield ["the graph knows of nothing else that needs it"]


def _operation_remarks(operation: Operation) -> Iterator[Phrase]:
    if operation["still_in"]:
        yield ["still in the copy ", *_names(operation["still_in"], 1)]
    yield from _traces_remarks(operation["seen_in_traces"])
    if operation["callers"]:
        yield ["may be used by ", *_names(operation["callers"])]


def _owner_lines(owners: list[Owner]) -> Iterator[Line]:
    """One rule often speaks for many services."""
    names = defaultdict(list)
    for owner in owners:
        names[owner["change"], owner["team"], tuple(owner["places"])].append(owner["name"])
    for (change, team, places), owned in names.items():
        yield Line(_SIGNS[change], [Quoted(team), " as owner of ", *_names(owned)], _names(places, 1), [])


def sections(review: Review) -> dict[str, list[Line]]:
    """By title. What is removed comes first, since a long list is cut."""
    rows = (("-", review["removed"]), ("+", review["added"]), ("~", review["changed"]))
    services = sorted(review["services"], key=lambda service: service["change"] != "removed")
    joints = {"dependency": " -> ", "service": "", "owner": ", owned by ", "operation": ": "}
    found = {
        "Services": [
            Line(
                _SIGNS[service["change"]],
                [Quoted(service["name"])],
                _place(service),
                list(_service_remarks(service)),
            )
            for service in services
        ],
        "Dependencies": [
            Line(sign, _arrow(row["from"], row["to"]), _place(row), list(_row_remarks(row)))
            for sign, listed in rows
            for row in listed
        ],
        "Owners": list(_owner_lines(review["owners"])),
        "Operations": [
            Line(
                "-",
                [Quoted(lost["contract"]), ": ", Quoted(lost["operation"])],
                _place(lost),
                list(_operation_remarks(lost)),
            )
            for lost in review["operations"]
        ],
        "Could not be read": [
            Line(
                "!", [Quoted(unread["file"])], [], [[_SIDES[unread["side"]], ": ", Quoted(unread["reason"])]]
            )
            for unread in review["unread"]
        ],
        "New blind spots": [
            Line(
                "!",
                _names(list(dict.fromkeys(filter(None, (spot["service"], spot["name"]))))),
                _names(spot["places"], 1),
                [[spot["gap"]]],
            )
            for spot in review["blind_spots"]
        ],
        "Unconfirmed, since what was not read may declare them": [
            Line(
                "?",
                [
                    Quoted(doubt["name"]),
                    *([joints[doubt["subject"]], Quoted(doubt["value"])] if doubt["value"] else []),
                ],
                _place(doubt),
                [[f"may be {doubt['change']}"]],
            )
            for doubt in review["unconfirmed"]
        ],
    }
    return {title: lines for title, lines in found.items() if lines}


def _revision(revision: Revision) -> Phrase:
    name, commit = revision["name"], revision["commit"]
    if commit is None:
        return [name]
    return [Quoted(commit[:8])] if commit.startswith(name) else [Quoted(name), f" ({commit[:8]})"]


def compared(review: Review) -> Phrase:
    return ["From ", *_revision(review["base"]), " to ", *_revision(review["head"]), "."]


def verdict(review: Review) -> str:
    changes: list[str] = [service["change"] for service in review["services"]]
    counts = [
        *((changes.count(change), "service", "", change) for change in _SIGNS),
        (len(review["added"]), "dependency", "dependencies", "added"),
        (len(review["removed"]), "dependency", "dependencies", "removed"),
        (len(review["changed"]), "dependency", "dependencies", "changed"),
        (len({owner["name"] for owner in review["owners"]}), "service", "", "with other owners"),
        (len(review["operations"]), "operation", "", "removed"),
    ]
    found = ", ".join(
        f"{counted(count, noun, plural)} {verb}" for count, noun, plural, verb in counts if count
    )
    if not is_incomplete(review):
        return f"{found}." if found else "No change to services, dependencies, owners or operations."
    if found:
        return f"{found}. Part of the change could not be read, so there may be more."
    return "Part of the change could not be read, so this is no all-clear."

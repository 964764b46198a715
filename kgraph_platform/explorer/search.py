"""Finding things by a part of their name."""

import unicodedata
from contextlib import suppress
from typing import NamedTuple, TypedDict

from kgraph_platform.estate.vocabulary import DATABASE, TABLE, TEAM
from kgraph_platform.questions.answers import Questions
from kgraph_platform.questions.view import UnknownNameError

# These are not on the map, but they have an impact.
_OTHERS = ("host", "k8s.node", "cloud.zone", "cloud.region", DATABASE, TABLE, "rpc.service", "api.contract")
# Unicode does not take these letters apart.
_STROKED = str.maketrans("øłđħı", "oldhi")
_WHOLE_NAME_RANKS = 4


class Match(TypedDict):
    name: str
    kind: str
    ask_as: str
    exact: bool
    """Whether the text is a whole name of it, and fits nothing else better."""


class _Entry(NamedTuple):
    name: str
    kind: str
    ask_as: str
    plain_name: str
    spellings: list[str]
    """All that a command takes for it, in plain letters."""
    labels: list[str]
    """Its other names, without their scopes: every service of a namespace would match the namespace."""


def _plain(text: str) -> str:
    """In lower case, and without accents."""
    if text.isascii():
        return text.lower()
    parts = unicodedata.normalize("NFKD", text.casefold()).translate(_STROKED)
    return "".join(part for part in parts if not unicodedata.combining(part))


def _entry(name: str, kind: str, ask_as: str, spellings: list[str]) -> _Entry:
    plain = list(map(_plain, spellings))
    labels = list({spelling.rpartition("/")[2] for spelling in plain})
    return _Entry(name, kind, ask_as, _plain(name), plain, labels)


class NameIndex:
    def __init__(self, graph: Questions) -> None:
        with graph.viewing() as view:
            estate, snapshot = view.estate, view.snapshot
            things = [
                thing for thing in estate.things.values() if thing.is_listed or thing.id in estate.users
            ]
            nodes = snapshot.nodes(list(filter(snapshot.registry.knows, _OTHERS)))
            others = view.describe(
                [node for node in nodes if view.filter.shows(node) and node.id not in estate.things]
            )
            spellings = {thing.id: list(thing.spellings) for thing in things}
            for spelling, thing_ids in estate.by_name.items():
                for thing_id in spellings.keys() & thing_ids:
                    spellings[thing_id].append(spelling)
        for thing in things:
            spellings[thing.id] += [node.label for node in (*thing.members, *thing.addresses)]
        self.teams = graph.teams()
        self._entries = [
            _entry(thing.name, thing.kind, thing.name, spellings[thing.id])
            for thing in sorted(things, key=lambda thing: (not thing.is_listed, thing.name.casefold()))
        ]
        self._entries += [_entry(team, TEAM, f"team/{team}", [team]) for team in self.teams]
        others.sort(key=lambda other: (_OTHERS.index(other.type), other.name.casefold()))
        self._entries += [_entry(other.name, other.type, other.id, other.spellings) for other in others]
        self.services = sum(thing.is_listed for thing in things)
        self.has_declarations = any(
            member.declared for thing in (*things, *others) for member in thing.members
        )

    def search(self, graph: Questions, text: str, limit: int) -> list[Match]:
        """The name as it is displayed comes first, then what a command takes it for, then the rest."""
        typed = unicodedata.normalize("NFC", text.strip())
        wanted = _plain(typed)

        def rank(entry: _Entry) -> int:
            name = unicodedata.normalize("NFC", entry.name)
            fits = (
                name == typed,
                name.casefold() == typed.casefold(),
                entry.plain_name == wanted,
                wanted in entry.spellings,
                entry.plain_name.startswith(wanted),
                wanted in entry.plain_name,
            )
            return (*fits, True).index(True)

        entries = [
            entry
            for entry in self._entries
            if wanted in entry.plain_name
            or wanted in entry.spellings
            or any(wanted in label for label in entry.labels)
        ]
        if wanted and not any(wanted in (entry.plain_name, *entry.spellings) for entry in entries):
            entries += _named_exactly(graph, typed)
        best = sorted(entries, key=rank)[:limit]
        return [
            {
                "name": entry.name,
                "kind": entry.kind,
                "ask_as": entry.ask_as,
                "exact": rank(entry) == rank(best[0]) < _WHOLE_NAME_RANKS,
            }
            for entry in best
        ]


def _named_exactly(graph: Questions, name: str) -> list[_Entry]:
    """Pods and the like are too many to index, but a command finds them by their whole name."""
    with graph.store.reading():
        snapshot = graph.snapshot()
        # A name that is not found costs a search for similar ones.
        if not (snapshot.nodes_named({name, name.rpartition("/")[2]}) or snapshot.nodes_by_id([name])):
            return []
    with suppress(UnknownNameError), graph.viewing() as view:
        return [
            _entry(thing.name, thing.kind, thing.name, [name])
            if view.is_in_estate(thing)
            else _entry(thing.name, thing.type, thing.id, [name])
            for thing in view.find_all(name)
        ]
    return []

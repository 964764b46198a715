"""Which things of the base are which of the head."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cached_property

from kgraph_platform.estate.diff import counterparts
from kgraph_platform.estate.filter import Filter
from kgraph_platform.estate.model import Estate, Thing
from kgraph_platform.estate.resolve import resolve
from kgraph_platform.estate.settings import Alias
from kgraph_platform.estate.vocabulary import FOLDER, Vocabulary
from kgraph_platform.model.elements import ends_of, type_of
from kgraph_platform.model.provenance import Place, Provenance, provenance_of
from kgraph_platform.review.reading import Side, edges_of


class State:
    """One side, resolved."""

    def __init__(self, side: Side, vocabulary: Vocabulary, filter: Filter, aliases: Iterable[Alias]) -> None:
        self.side = side
        resolvable = (
            element
            for element in side.elements.values()
            if vocabulary.reads(element.id, (ends_of(element) or [None])[0])
        )
        self.estate: Estate = resolve(resolvable, vocabulary, filter, list(aliases))

    def places(self, provenance: Iterable[Provenance]) -> list[Place]:
        return [
            Place(self.side.folders[stated.source.name] + file, line)
            for stated in provenance
            for file, line in stated.places
        ]

    @cached_property
    def _built_from(self) -> dict[str, set[str]]:
        found, elements = defaultdict(set), self.side.elements
        for edge in edges_of(elements, "built_from"):
            if type_of(edge.target_id) == FOLDER:
                path = elements[edge.target_id].attributes["code.folder.path"]
                for stated in provenance_of(edge.attributes):
                    found[edge.source_id].add(
                        self.side.folders[stated.source.name] + f"{path}/" * (path != ".")
                    )
        return found

    def folders(self, thing: Thing) -> set[str]:
        """Those that it is built from, each with a closing slash. The root is empty."""
        return {folder for member in thing.member_ids for folder in self._built_from.get(member, ())}

    def images(self, thing: Thing) -> set[str]:
        """Its own, and no stock ones."""
        services = (self.side.elements[service].attributes for service in thing.declared_services)
        return {image for service in services for image in service.get("declared.service.images", ())}


_Marks = Callable[[State, Thing], Iterable[Hashable]]


def _name(state: State, thing: Thing) -> Iterator[Hashable]:
    yield thing.kind, thing.name


def _unqualified_name(state: State, thing: Thing) -> Iterator[Hashable]:
    """A project, namespace or stack may be renamed around it."""
    yield thing.kind, thing.type, thing.spellings[0], thing.attributes.get("server.port")


class Matching:
    def __init__(self, base: State, head: State) -> None:
        self._base, self._head = base, head
        self.forwards = counterparts(base.estate.things, head.estate.things)
        self.backwards = counterparts(head.estate.things, base.estate.things)
        for marks in (_name, _unqualified_name, State.folders):
            self._pair(marks, marks)
        self._pair(self._moved_folders, State.folders)
        self._pair(_own_images(base), _own_images(head))

    def _pair(self, before: _Marks, after: _Marks) -> None:
        """Pairs the things left over that are alone in having a mark, each on its side."""
        earlier = _sole_holders(self._base, self.forwards, before)
        later = _sole_holders(self._head, self.backwards, after)
        for mark, old in earlier.items():
            if (new := later.get(mark)) and not (self.forwards[old] or self.backwards[new]):
                self.forwards[old], self.backwards[new] = [new], [old]

    @cached_property
    def _arrivals(self) -> dict[str, list[str]]:
        """The new paths, by their content."""
        arrivals = defaultdict(list)
        for path, version in self._head.side.versions.items():
            if path not in self._base.side.versions:
                arrivals[version].append(path)
        return arrivals

    def _moved_folders(self, state: State, thing: Thing) -> Iterator[str]:
        """Where most of the files that it is built from have gone to."""
        for folder in state.folders(thing):
            files = {
                path: version for path, version in state.side.versions.items() if path.startswith(folder)
            }
            destinations = Counter(
                new.removesuffix(path.removeprefix(folder))
                for path, version in files.items()
                for new in self._arrivals.get(version, ())
                if path not in self._head.side.versions and new.endswith(path.removeprefix(folder))
            )
            yield from (destination for destination, count in destinations.items() if 2 * count > len(files))


def _own_images(whole: State) -> _Marks:
    """Many services may run one image, and then it tells nothing of which is which."""
    counts = Counter(image for thing in whole.estate.things.values() for image in whole.images(thing))
    return lambda state, thing: sorted(image for image in state.images(thing) if counts[image] == 1)


def _sole_holders(state: State, matches: dict[str, list[str]], marks: _Marks) -> dict[Hashable, str]:
    holders = defaultdict(list)
    for thing in state.estate.things.values():
        for mark in () if matches[thing.id] else marks(state, thing):
            holders[mark].append(thing.id)
    return {mark: things[0] for mark, things in holders.items() if len(things) == 1}

"""Which things of the base are which of the head."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cached_property
from operator import attrgetter

from kgraph_platform.crawler.runner.linking import hosts_in
from kgraph_platform.estate.diff import counterparts
from kgraph_platform.estate.filter import Filter
from kgraph_platform.estate.model import Estate, Thing
from kgraph_platform.estate.resolve import resolve
from kgraph_platform.estate.settings import Alias
from kgraph_platform.estate.vocabulary import CLOUD_RESOURCE, FOLDER, Vocabulary
from kgraph_platform.model.elements import Edge, ends_of, type_of
from kgraph_platform.model.provenance import Place, Provenance, provenance_of
from kgraph_platform.review.reading import Side, edges_of
from kgraph_platform.review.report import DEFAULT_ENVIRONMENT

_RESOURCES = (CLOUD_RESOURCE, "topic")
# Services that were made from one template may have nearly this many files in common.
_MORE_THAN_BOILERPLATE = 10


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
    def deployed(self) -> dict[str, Thing]:
        """By id. A queue or a bucket counts if it is defined, and not only named by its users."""
        things, used_at = self.estate.things, defaultdict(set)
        for edge in self.side.elements.values():
            if isinstance(edge, Edge) and edge.type != "contains" and type_of(edge.target_id) in _RESOURCES:
                used_at[edge.target_id].update(self.places(provenance_of(edge.attributes)))
        return {
            thing.id: thing
            for thing in things.values()
            if thing.is_listed
            or any(
                member.type in _RESOURCES
                and not used_at[member.id].issuperset(self.places(member.provenance))
                for member in thing.members
            )
        }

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

    def environments(self, provenance: list[Provenance]) -> list[str]:
        unstated = [DEFAULT_ENVIRONMENT for stated in provenance if not stated.environment]
        return sorted({*self.estate.environments_in(provenance), *unstated})

    def hosts(self, thing: Thing) -> list[str]:
        """Those at which the repository's services reach it."""
        return sorted(hosts_in(self.side.elements[address.id] for address in thing.addresses))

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
        self._pair(_name, _name)
        self._pair(_unqualified_name, _unqualified_name)
        self._pair(State.folders, State.folders)
        self._pair(self._moved_folders, State.folders)
        self._pair(State.images, State.images)

    def _pair(self, before: _Marks, after: _Marks) -> None:
        """Many services may share a folder or an image, so a mark counts only if one has it on each side."""
        later = _sole_holders(self._head, after)
        for mark, old in _sole_holders(self._base, before).items():
            if (new := later.get(mark)) and not self.backwards[new.id] and self._is_free(old):
                self.forwards[old.id].append(new.id)
                self.backwards[new.id].append(old.id)

    def _is_free(self, old: Thing) -> bool:
        """A stale manifest may keep a service's old name, while its code goes on under the new one."""
        heirs = [self._head.estate.things[match] for match in self.forwards[old.id]]
        return not heirs or (bool(self._base.folders(old)) and not any(map(self._head.folders, heirs)))

    def _moved_folders(self, base: State, old: Thing) -> Iterator[str]:
        """Where its files went. Services are often laid out alike, so their paths alone do not tell."""
        before, after = base.side.versions, self._head.side.versions
        for folder in base.folders(old) if self._is_free(old) else ():
            files = [path.removeprefix(folder) for path in before if path.startswith(folder)]
            gone = [file for file in files if folder + file not in after]
            for new, destination in self._newcomers:
                moved = [file for file in gone if destination + file in after]
                same = [file for file in moved if before[folder + file] == after[destination + file]]
                if _are_alike(old.short_name, new.short_name):
                    has_moved = 2 * len(moved) > len(files)
                elif len(files) >= _MORE_THAN_BOILERPLATE:
                    has_moved = 2 * len(same) > len(files)
                else:
                    # A lone Dockerfile tells too little.
                    has_moved = len(same) == len(files) > 1
                if has_moved:
                    yield destination

    @cached_property
    def _newcomers(self) -> list[tuple[Thing, str]]:
        things = (thing for thing in self._head.estate.things.values() if not self.backwards[thing.id])
        return [(thing, folder) for thing in things for folder in self._head.folders(thing)]


def _are_alike(one: str, other: str) -> bool:
    shorter, longer = sorted((re.sub(r"[\W_]", "", name.casefold()) for name in (one, other)), key=len)
    return shorter in longer


def _sole_holders(state: State, marks: _Marks) -> dict[Hashable, Thing]:
    holders = defaultdict(list)
    for thing in sorted(state.estate.things.values(), key=attrgetter("id")):
        for mark in sorted(marks(state, thing), key=repr):
            holders[mark].append(thing)
    return {mark: things[0] for mark, things in holders.items() if len(things) == 1}

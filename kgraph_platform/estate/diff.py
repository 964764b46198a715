"""The services, dependencies, versions and owners that differ between two estates."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from kgraph_platform.estate.model import Dependency, Thing
from kgraph_platform.estate.vocabulary import NETWORKED

Subject = Literal["service", "dependency", "version", "owner"]
Change = Literal["added", "removed", "changed"]


class Difference(NamedTuple):
    change: Change
    subject: Subject
    thing: str
    value: str
    """The id of the dependency's target, the version or the team. It is empty for a service."""
    detail: str = ""


class Diff(NamedTuple):
    differences: list[Difference]
    successors: dict[str, str]
    """For an id that is no longer used, the one that the same thing has now."""


def diff(before: Mapping[str, Thing], after: Mapping[str, Thing]) -> Diff:
    """Things are matched by their members, so one that is renamed, merged or split is no difference."""
    forwards, backwards = _Comparison(before, after), _Comparison(after, before)
    differences = [*forwards.unmatched("removed"), *backwards.unmatched("added")]
    return Diff(differences, forwards.successors)


def _marks(thing: Thing) -> Iterator[tuple[str, ...]]:
    """What a thing keeps through a change of its name. Workloads of two sources may share a node."""
    yield from ((service,) for service in thing.declared_services)
    for member in thing.members:
        if member.type in ("service", "topic"):
            yield (member.id,)
        else:
            yield from ((member.id, provenance.source.name) for provenance in member.provenance)


def _holders(things: Mapping[str, Thing]) -> dict[tuple[str, ...], set[str]]:
    holders = defaultdict(set)
    for thing in things.values():
        for mark in _marks(thing):
            holders[mark].add(thing.id)
    return holders


def counterparts(own: Mapping[str, Thing], other: Mapping[str, Thing]) -> dict[str, list[str]]:
    """For each thing of one estate, those of the other that have its id or took over its members."""
    own_holders, other_holders = _holders(own), _holders(other)
    # A thing that has the mark on both sides only shares it.
    return {
        thing.id: sorted(
            {match for mark in _marks(thing) for match in other_holders[mark] - own_holders[mark]}
            | ({thing.id} & other.keys())
        )
        for thing in own.values()
    }


def _state(*dependencies: Dependency) -> str:
    observed = any(dependency.observed for dependency in dependencies)
    declared = any(dependency.declared for dependency in dependencies)
    if all(dependency.is_weak for dependency in dependencies):
        return "weakly declared"
    return " and ".join(["observed"] * observed + ["declared"] * declared)


def _is_open(dependency: Dependency) -> bool:
    """Whether its target is only a name, for which the same evidence may later find a service."""
    return dependency.target_role in (*NETWORKED, "interface")


class _Comparison:
    """Finds the facts of one side that the other side lacks."""

    def __init__(self, own: Mapping[str, Thing], other: Mapping[str, Thing]) -> None:
        self._own = own
        self._other = other
        self._matches = counterparts(own, other)
        self.successors = {
            key: matches[0] for key, matches in self._matches.items() if matches and key not in other
        }

    def unmatched(self, change: Change) -> Iterator[Difference]:
        for thing in self._own.values():
            others = [self._other[match] for match in self._matches[thing.id]]
            if thing.is_listed and not others:
                yield Difference(change, "service", thing.id, "", "entry" * (thing.role == "entry"))
            for team in set(thing.owners.teams).difference(*(other.owners.teams for other in others)):
                yield Difference(change, "owner", thing.id, team)
            for version in set(thing.versions).difference(*(other.versions for other in others)):
                yield Difference(change, "version", thing.id, version)
            yield from self._dependencies(thing, others, change)

    def _dependencies(self, thing: Thing, others: list[Thing], change: Change) -> Iterator[Difference]:
        by_edge = defaultdict(list)
        for dependency in (dependency for other in others for dependency in other.dependencies.values()):
            for edge in dependency.evidence:
                by_edge[edge.id].append(dependency)
        for own in thing.dependencies.values():
            targets = self._matches.get(own.target, [own.target])
            same = [
                other.dependencies[key] for other in others for key in targets if key in other.dependencies
            ]
            sharing = [] if same else [other for edge in own.evidence for other in by_edge[edge.id]]
            # The same evidence may now lead to a service in place of an address.
            same = same or [other for other in sharing if _is_open(own) or _is_open(other)]
            same = [other for other in same if (other.target_role == "topic") == (own.target_role == "topic")]
            if same and _is_open(own) and same[0].target != own.target:
                self.successors.setdefault(own.target, same[0].target)
            # A broker's row comes and goes as topics stand for it, while the connection stays.
            if not same and not any(own.target in other.brokers for other in sharing):
                yield Difference(change, "dependency", thing.id, own.target, _state(own))
            elif same and change == "added" and _state(*same) != _state(own):
                detail = f"was {_state(*same)}, now {_state(own)}"
                yield Difference("changed", "dependency", thing.id, own.target, detail)

"""The differences between the two sides, each with its places."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from kgraph_platform.crawler.formats.code.paths import is_test
from kgraph_platform.estate.filter import Filter
from kgraph_platform.estate.model import Dependency, Thing, Unknown
from kgraph_platform.model.environments import environment_key
from kgraph_platform.model.provenance import Place, Provenance
from kgraph_platform.questions.blind_spots import BlindSpot
from kgraph_platform.questions.deps import row_of, row_order
from kgraph_platform.questions.impact import Hurt
from kgraph_platform.questions.teams import Teams
from kgraph_platform.review.graph import Graph
from kgraph_platform.review.matching import Matching, State
from kgraph_platform.review.operations import lost_operations
from kgraph_platform.review.places import Edits
from kgraph_platform.review.report import (
    Change,
    Operation,
    Owner,
    Placed,
    PlacedRow,
    Service,
    Subject,
    Unconfirmed,
)
from kgraph_platform.review.unread import Doubts

_MESSAGING = {"publishes_to", "consumes_from"}


class _Direction(NamedTuple):
    """The comparison as one side sees it. What only that side has is added, or removed."""

    change: Change
    own: State
    other: State
    matches: dict[str, list[str]]
    edits: Edits

    def counterparts(self, thing_id: str) -> list[Thing]:
        return [self.other.estate.things[match] for match in self.matches[thing_id]]

    def is_missing(self, thing_id: str) -> bool:
        """Whether only this side deploys it."""
        return thing_id in self.own.deployed and self.other.deployed.keys().isdisjoint(self.matches[thing_id])

    def same(self, dependency: Dependency) -> list[Dependency]:
        return [
            other.dependencies[target]
            for other in self.counterparts(dependency.source)
            for target in self.matches[dependency.target]
            if target in other.dependencies
        ]

    def places(self, dependency: Dependency) -> list[Place]:
        places, target = self.own.places(dependency.provenance), self.own.estate.things[dependency.target]
        names = [target.short_name, *target.spellings, *self.own.hosts(target)]
        return [*self.edits.values_behind(places, names), *places]


class Comparison:
    """Findings that are in doubt go to `unconfirmed`, so read that last."""

    def __init__(self, base: State, head: State, doubts: Doubts, graph: Graph) -> None:
        matching = Matching(base, head)
        self._base, self._head, self._doubts, self._graph = base, head, doubts, graph
        self._added = _Direction("added", head, base, matching.backwards, Edits(head.side, base.side))
        self._removed = _Direction("removed", base, head, matching.forwards, Edits(base.side, head.side))
        self.unconfirmed: list[Unconfirmed] = []

    def _put_in_doubt(
        self, change: Change | Literal["changed"], subject: Subject, name: str, value: str, placed: Placed
    ) -> None:
        self.unconfirmed.append(
            {"change": change, "subject": subject, "name": name, "value": value, **placed}
        )

    def _is_hidden(self, change: Change, places: list[Place], name: str) -> bool:
        return self._doubts.covers(change, (place.file for place in places), name)

    def _is_in_doubt(self, direction: _Direction, thing: Thing) -> bool:
        """Whether the other side seems to lack it, and may not."""
        if not direction.is_missing(thing.id):
            return False
        return self._is_hidden(direction.change, direction.own.places(thing.provenance), thing.short_name)

    def _is_partly_hidden(self, before: list[Provenance], after: list[Provenance], name: str) -> bool:
        """Whether what differs between two sets of declarations may lie in a file that was not read."""
        return self._is_hidden("removed", self._base.places(before), name) or self._is_hidden(
            "added", self._head.places(after), name
        )

    def _row(self, direction: _Direction, dependency: Dependency, placed: Placed) -> PlacedRow:
        return {
            **row_of(direction.own.estate, dependency),
            **placed,
            "holds_in": direction.own.environments(dependency.provenance),
            "held_in": None,
            "was": None,
            "seen_in_traces": None,
        }

    def rows(self, change: Change) -> list[PlacedRow]:
        direction = self._added if change == "added" else self._removed
        estate, rows = direction.own.estate, list[PlacedRow]()
        for dependency in estate.dependencies():
            if direction.same(dependency):
                continue
            source, target = estate.things[dependency.source], estate.things[dependency.target]
            places = direction.places(dependency)
            placed = direction.edits.placed(places)
            if (
                self._is_hidden(change, places, target.short_name)
                or any(self._is_in_doubt(direction, end) for end in (source, target))
                or (change == "removed" and self._may_be_behind_a_blind_spot(dependency))
            ):
                self._put_in_doubt(change, "dependency", source.name, target.name, placed)
                continue
            is_seen = self._graph.has_seen(self._base, source, target) if change == "removed" else None
            row = self._row(direction, dependency, placed)
            rows.append({**row, "seen_in_traces": is_seen})
        return sorted(rows, key=row_order)

    def _may_be_behind_a_blind_spot(self, dependency: Dependency) -> bool:
        """Its address may have moved into a Secret, for one."""
        return not self._removed.is_missing(dependency.target) and any(
            self._new_spots.get(source) for source in self._removed.matches[dependency.source]
        )

    def changed_rows(self) -> list[PlacedRow]:
        estate, rows = self._head.estate, list[PlacedRow]()
        for dependency in estate.dependencies():
            if not (same := self._added.same(dependency)):
                continue
            held_in = self._held_in(_provenance(same), dependency.provenance)
            if held_in is None and _nature([dependency]) == _nature(same):
                continue
            placed = self._added.edits.placed(self._added.places(dependency))
            row, target = self._row(self._added, dependency, placed), estate.things[dependency.target]
            if self._is_partly_hidden(_provenance(same), dependency.provenance, target.short_name):
                self._put_in_doubt("changed", "dependency", row["from"], row["to"], placed)
            else:
                rows.append({**row, "was": row_of(self._base.estate, same[0]), "held_in": held_in})
        return sorted(rows, key=row_order)

    def _held_in(self, before: list[Provenance], after: list[Provenance]) -> list[str] | None:
        """The earlier environments, if the two differ in one that both sides have."""
        lasting = self._base.estate.environments.keys() & self._head.estate.environments.keys()
        sides = [
            {stated.environment and environment_key(stated.environment) for stated in provenance}
            for provenance in (before, after)
        ]
        # A declaration without an environment holds in all. If both sides have one, as a chart's defaults
        # give, only the others can show that an environment's values turn something off.
        if not all(None in side for side in sides):
            sides = [side | lasting if None in side else side for side in sides]
        return self._base.environments(before) if (sides[0] ^ sides[1]) & lasting else None

    def services(self) -> list[Service]:
        found = [
            service
            for direction in (self._added, self._removed)
            for thing in direction.own.deployed.values()
            for service in self._changes_of(direction, thing)
        ]
        return sorted(found, key=lambda service: (service["change"], service["name"]))

    def _changes_of(self, direction: _Direction, thing: Thing) -> Iterator[Service]:
        placed = direction.edits.placed(direction.own.places(thing.provenance))
        service: Service = {
            "change": direction.change,
            "name": thing.name,
            "kind": thing.kind,
            "owners": list(thing.owners.teams),
            **placed,
            "holds_in": direction.own.environments(thing.provenance),
            "held_in": None,
            "was": None,
            "hurt": None,
        }
        if self._is_in_doubt(direction, thing):
            self._put_in_doubt(direction.change, "service", thing.name, "", placed)
        elif direction.is_missing(thing.id):
            yield {**service, "hurt": self._hurt(thing)} if direction is self._removed else service
        elif direction is self._added:
            earlier = direction.counterparts(thing.id)
            if all(thing.short_name != old.short_name for old in earlier):
                yield {**service, "change": "renamed", "was": earlier[0].name}
            before = _provenance(earlier)
            if (held_in := self._held_in(before, thing.provenance)) is None:
                return
            if self._is_partly_hidden(before, thing.provenance, thing.short_name):
                self._put_in_doubt("changed", "service", thing.name, "", placed)
            else:
                yield {**service, "change": "changed", "held_in": held_in}

    def _hurt(self, lost: Thing) -> list[Hurt] | None:
        estate = self._base.estate
        gone = [thing for thing in estate.listed() if not self._removed.matches[thing.id]]
        # A caller that still names it has the same evidence, which now leads nowhere.
        parted = [
            estate.things[dependency.source]
            for dependency in estate.dependents(lost.id)
            if not any(edge.id in self._head.side.elements for edge in dependency.evidence)
        ]
        return self._graph.hurt(self._base, lost, gone, parted)

    def owners(self) -> list[Owner]:
        """Only those of services that stay, since one that comes or goes is listed with its owners."""
        found = [
            owner
            for direction in (self._added, self._removed)
            for thing in direction.own.deployed.values()
            if direction.matches[thing.id]
            for owner in self._owners_of(direction, thing)
        ]
        return sorted(found, key=lambda owner: (owner["name"], owner["change"], owner["team"]))

    def _owners_of(self, direction: _Direction, thing: Thing) -> Iterator[Owner]:
        theirs = [team for other in direction.counterparts(thing.id) for team in other.owners.teams]
        teams = Teams([*thing.owners.teams, *theirs])
        for team in thing.owners.teams:
            if teams.name_of(team) in map(teams.name_of, theirs):
                continue
            places = [
                Place(direction.own.side.folders[claim["source"]] + claim["file"], claim["line"])
                for claim in thing.owners.claims
                if claim["team"] == team and claim["file"]
            ]
            placed = direction.edits.placed(places)
            if self._is_hidden(direction.change, places, team):
                self._put_in_doubt(direction.change, "owner", thing.name, team, placed)
            else:
                yield {"change": direction.change, "name": thing.name, "team": team, **placed}

    def operations(self, filter: Filter) -> list[Operation]:
        base, head = self._base.side, self._head.side
        by_operation = defaultdict(list)
        for lost in lost_operations(base.contracts, head.contracts, set(head.versions)):
            if filter.all_variants or not is_test(lost.contract.file):
                by_operation[lost.contract.name, lost.contract.format, lost.operation].append(lost)
        found: list[Operation] = []
        for (name, api_format, operation), losses in sorted(by_operation.items()):
            places = [lost.contract.places[operation] for lost in losses]
            placed = self._removed.edits.placed(places)
            contracts = [Place(lost.contract.file) for lost in losses]
            if self._is_hidden("removed", places + contracts, operation.rpartition(" ")[2]):
                self._put_in_doubt("removed", "operation", name, operation, placed)
                continue
            is_seen, callers = self._graph.use_of(self._base, name, api_format, operation)
            found.append(
                {
                    "contract": name,
                    "format": api_format,
                    "operation": operation,
                    **placed,
                    "still_in": losses[-1].still_in,
                    "seen_in_traces": is_seen,
                    "callers": callers,
                }
            )
        return found

    @cached_property
    def _new_spots(self) -> dict[str, list[Unknown]]:
        """By thing. Those of files that could not be read are reported as such."""
        before, unread = self._base.estate.blind_spots, self._head.side.gaps
        found = {}
        for thing_id, spots in self._head.estate.blind_spots.items():
            earlier = self._added.matches[thing_id] if thing_id else [""]
            known = {_spot_key(spot) for match in earlier for spot in before.get(match, ())}
            found[thing_id] = [
                spot
                for spot in spots
                if _spot_key(spot) not in known
                and (
                    thing_id or not any(place.file in unread for place in self._head.places(spot.provenance))
                )
            ]
        return found

    def blind_spots(self) -> Iterator[BlindSpot]:
        for spot in (spot for spots in self._new_spots.values() for spot in spots):
            yield {
                "service": spot.service,
                "gap": spot.gap,
                "name": spot.name,
                "sources": sorted({stated.source.name for stated in spot.provenance}),
                "places": self._added.edits.placed(self._head.places(spot.provenance))["places"],
                "traced": False,
            }


def _nature(dependencies: list[Dependency]) -> object:
    relationships = {name for dependency in dependencies for name in dependency.relationships}
    return all(dependency.is_weak for dependency in dependencies), relationships & _MESSAGING


def _provenance(declared: Iterable[Thing | Dependency]) -> list[Provenance]:
    return [provenance for one in declared for provenance in one.provenance]


def _spot_key(spot: Unknown) -> tuple[str, str]:
    """It stays the same when a file is moved, or a service renamed."""
    return spot.gap, "" if spot.gap == "no source" else spot.name.rpartition("/")[2]

"""The differences between the two sides, each with its places."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from kgraph_platform.crawler.formats.code.paths import is_test
from kgraph_platform.estate.filter import Filter
from kgraph_platform.estate.model import Dependency, Thing, Unknown
from kgraph_platform.estate.owners import team_key
from kgraph_platform.model.environments import environment_key
from kgraph_platform.model.provenance import Place
from kgraph_platform.questions.blind_spots import BlindSpot
from kgraph_platform.questions.deps import row_of, row_order
from kgraph_platform.questions.impact import Hurt
from kgraph_platform.review.graph import Graph
from kgraph_platform.review.matching import Matching, State
from kgraph_platform.review.operations import lost_operations
from kgraph_platform.review.report import Change, Operation, Owner, Placed, PlacedRow, Service, Unconfirmed
from kgraph_platform.review.unread import Doubts

_MESSAGING = {"publishes_to", "consumes_from"}


class _Direction(NamedTuple):
    """What one side has and the other lacks is this change."""

    change: Change
    own: State
    other: State
    matches: dict[str, list[str]]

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


class Comparison:
    """Findings that are in doubt go to `unconfirmed`, so read that last."""

    def __init__(self, base: State, head: State, doubts: Doubts, graph: Graph) -> None:
        matching = Matching(base, head)
        self._base, self._head, self._doubts, self._graph = base, head, doubts, graph
        self._directions: dict[Change, _Direction] = {
            "added": _Direction("added", head, base, matching.backwards),
            "removed": _Direction("removed", base, head, matching.forwards),
        }
        self.unconfirmed: list[Unconfirmed] = []

    def _placed(self, places: Iterable[Place]) -> Placed:
        """Those in the files that changed come first."""
        before, after = self._base.side.versions, self._head.side.versions
        ordered = sorted(
            dict.fromkeys(places), key=lambda place: before.get(place.file) == after.get(place.file)
        )
        file, line = ordered[0] if ordered else (None, None)
        return {"file": file, "line": line, "places": list(map(str, ordered))}

    def _put_in_doubt(
        self,
        change: Change,
        subject: Literal["dependency", "service", "owner", "operation"],
        name: str,
        value: str,
        places: list[Place],
    ) -> None:
        self.unconfirmed.append(
            {"change": change, "subject": subject, "name": name, "value": value, **self._placed(places)}
        )

    def _is_hidden(self, change: Change, places: list[Place], name: str) -> bool:
        return self._doubts.covers(change, (place.file for place in places), name)

    def _is_in_doubt(self, direction: _Direction, thing: Thing) -> bool:
        """Whether the other side seems to lack it, and may not."""
        if not direction.is_missing(thing.id):
            return False
        return self._is_hidden(direction.change, direction.own.places(thing.provenance), thing.short_name)

    def rows(self, change: Change) -> list[PlacedRow]:
        direction, rows = self._directions[change], list[PlacedRow]()
        estate = direction.own.estate
        for dependency in estate.dependencies():
            if direction.same(dependency):
                continue
            source, target = estate.things[dependency.source], estate.things[dependency.target]
            places = direction.own.places(dependency.provenance)
            if (
                self._is_hidden(change, places, target.short_name)
                or any(self._is_in_doubt(direction, end) for end in (source, target))
                or (change == "removed" and self._may_be_behind_a_blind_spot(dependency))
            ):
                self._put_in_doubt(change, "dependency", source.name, target.name, places)
                continue
            is_seen = self._graph.has_seen(self._base, source, target) if change == "removed" else None
            rows.append(
                {**row_of(estate, dependency), **self._placed(places), "was": None, "seen_in_traces": is_seen}
            )
        return sorted(rows, key=row_order)

    def _may_be_behind_a_blind_spot(self, dependency: Dependency) -> bool:
        """Its address may have moved into a Secret, for one."""
        removed = self._directions["removed"]
        return not removed.is_missing(dependency.target) and any(
            self._new_spots.get(source) for source in removed.matches[dependency.source]
        )

    def changed_rows(self) -> list[PlacedRow]:
        added, rows = self._directions["added"], list[PlacedRow]()
        for dependency in self._head.estate.dependencies():
            if (same := added.same(dependency)) and self._nature([dependency]) != self._nature(same):
                places = self._placed(self._head.places(dependency.provenance))
                was = row_of(self._base.estate, same[0])
                rows.append(
                    {**row_of(self._head.estate, dependency), **places, "was": was, "seen_in_traces": None}
                )
        return sorted(rows, key=row_order)

    def _nature(self, dependencies: list[Dependency]) -> object:
        """A new environment alone changes no dependency, and a declaration without one holds in all."""
        lasting = self._base.estate.environments.keys() & self._head.estate.environments.keys()
        stated = [stated.environment for dependency in dependencies for stated in dependency.provenance]
        return (
            all(dependency.is_weak for dependency in dependencies),
            {name for dependency in dependencies for name in dependency.relationships} & _MESSAGING,
            lasting & set(map(environment_key, filter(None, stated))) if all(stated) else lasting,
        )

    def services(self) -> list[Service]:
        found: list[Service] = []
        for direction in self._directions.values():
            for thing in direction.own.deployed.values():
                places, others = direction.own.places(thing.provenance), direction.counterparts(thing.id)
                service: Service = {
                    "change": direction.change,
                    "name": thing.name,
                    "kind": thing.kind,
                    "owners": list(thing.owners.teams),
                    **self._placed(places),
                    "was": None,
                    "hurt": None,
                }
                if self._is_in_doubt(direction, thing):
                    self._put_in_doubt(direction.change, "service", thing.name, "", places)
                elif direction.is_missing(thing.id):
                    if direction.change == "removed":
                        service["hurt"] = self._hurt(thing)
                    found.append(service)
                elif direction.change == "added" and all(
                    thing.short_name != old.short_name for old in others
                ):
                    found.append({**service, "change": "renamed", "was": others[0].name})
        return sorted(found, key=lambda service: (service["change"], service["name"]))

    def _hurt(self, lost: Thing) -> list[Hurt] | None:
        removed, estate = self._directions["removed"], self._base.estate
        gone = [thing for thing in estate.listed() if not removed.matches[thing.id]]
        # A caller that still names it has the same evidence, which now leads nowhere.
        parted = [
            estate.things[dependency.source]
            for dependency in estate.dependents(lost.id)
            if not any(edge.id in self._head.side.elements for edge in dependency.evidence)
        ]
        return self._graph.hurt(self._base, lost, gone, parted)

    def owners(self) -> list[Owner]:
        """Of what stays. What comes or goes has its owners beside it."""
        found: list[Owner] = []
        for direction in self._directions.values():
            for thing in direction.own.deployed.values():
                others, folders = direction.counterparts(thing.id), direction.own.side.folders
                theirs = {team_key(team) for other in others for team in other.owners.teams}
                for team in (team for team in thing.owners.teams if others and team_key(team) not in theirs):
                    places = [
                        Place(folders[claim["source"]] + claim["file"], claim["line"])
                        for claim in thing.owners.claims
                        if claim["team"] == team and claim["file"]
                    ]
                    if self._is_hidden(direction.change, places, team):
                        self._put_in_doubt(direction.change, "owner", thing.name, team, places)
                    else:
                        found.append(
                            {
                                "change": direction.change,
                                "name": thing.name,
                                "team": team,
                                **self._placed(places),
                            }
                        )
        return sorted(found, key=lambda owner: (owner["name"], owner["change"], owner["team"]))

    def operations(self, filter: Filter) -> list[Operation]:
        base, head = self._base.side, self._head.side
        places: dict[tuple[str, str, str], list[Place]] = {}
        copies: dict[tuple[str, str, str], list[str]] = {}
        for contract, operation, still_in in lost_operations(
            base.contracts, head.contracts, set(head.versions)
        ):
            if filter.all_variants or not is_test(contract.file):
                key = contract.name, contract.format, operation
                places.setdefault(key, []).append(Place(contract.file, contract.lines[operation]))
                copies[key] = still_in
        found: list[Operation] = []
        for (name, api_format, operation), own in sorted(places.items()):
            if self._is_hidden("removed", own, operation.rpartition(" ")[2]):
                self._put_in_doubt("removed", "operation", name, operation, own)
                continue
            is_seen, callers = self._graph.use_of(self._base, name, api_format, operation)
            found.append(
                {
                    "contract": name,
                    "format": api_format,
                    "operation": operation,
                    **self._placed(own),
                    "still_in": copies[name, api_format, operation],
                    "seen_in_traces": is_seen,
                    "callers": callers,
                }
            )
        return found

    @cached_property
    def _new_spots(self) -> dict[str, list[Unknown]]:
        """By thing. Those of files that could not be read are reported as such."""
        before, added, unread = self._base.estate.blind_spots, self._directions["added"], self._head.side.gaps
        found = {}
        for thing_id, spots in self._head.estate.blind_spots.items():
            earlier = added.matches[thing_id] if thing_id else [""]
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
                "places": self._placed(self._head.places(spot.provenance))["places"],
                "traced": False,
            }


def _spot_key(spot: Unknown) -> tuple[str, str]:
    """It stays the same when a file is moved, or a service renamed."""
    return spot.gap, "" if spot.gap == "no source" else spot.name.rpartition("/")[2]

"""Where a host and port lead, for one caller."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from kgraph_platform.estate.clues import Clues
from kgraph_platform.estate.graph import Graph
from kgraph_platform.estate.hosts import is_named_after
from kgraph_platform.estate.identity import Identity
from kgraph_platform.estate.memo import memoized
from kgraph_platform.estate.resolution import UNDECIDED, Resolution, distinct
from kgraph_platform.estate.scopes import Location, Scope
from kgraph_platform.estate.workloads import Member, Workloads
from kgraph_platform.model.placement import reporters_of

_MAX_REDIRECTIONS = 5


@dataclass
class Caller:
    """What is known of the thing that uses an address."""

    scopes: list[Scope] = field(default_factory=list)
    sources: set[str] = field(default_factory=set)
    """Those that declare its workloads."""
    callees: set[str] = field(default_factory=set)
    peers: set[str] = field(default_factory=set)
    """The services that its spans name, as nodes of type `service.peer`."""
    addresses: dict[str, list[str]] = field(default_factory=dict)
    """Those that it connects to, by host."""


class _Use(NamedTuple):
    caller: Caller
    location: Location
    sources: Collection[str]
    """Their definitions come before those of other sources."""
    is_linked: bool
    """Whether a crawl has already looked the name up in those sources."""
    redirections: int = _MAX_REDIRECTIONS


class _Definition(NamedTuple):
    location: Location
    source: str
    targets: list[Member]
    reason: str


class Addresses:
    def __init__(self, graph: Graph, workloads: Workloads, identity: Identity) -> None:
        self.memo = graph.memo
        self._graph = graph
        self._workloads = workloads
        self._identity = identity
        self.clues = Clues(graph, workloads, identity)

    def resolve(self, caller: Caller, node_id: str, linked_by: Collection[str] = ()) -> Resolution:
        """`linked_by` are the sources whose crawl looked it up. An unresolved address stands for itself."""
        location = self._graph.locations[node_id]
        return self._resolve(node_id, _Use(caller, location, linked_by or caller.sources, bool(linked_by)))

    def _resolve(self, node_id: str, use: _Use) -> Resolution:
        identity = self._identity
        if aliased := identity.alias_for([str(use.location), use.location.host]):
            return identity.resolve(identity.leader(aliased.things[0]))._replace(reasons=aliased.reasons)
        candidates: list[str] = []
        for resolution in self._attempts(node_id, use):
            if resolution.things and not self._is_only_namesake(node_id, resolution):
                # A database server is itself only a name, and so settles no earlier doubt.
                is_open = candidates and resolution.things[0] in self._graph.locations
                return resolution._replace(candidates=distinct(candidates)) if is_open else resolution
            candidates += resolution.candidates
        return Resolution([identity.fullest(node_id)], candidates=distinct(candidates))

    def _is_only_namesake(self, node_id: str, resolution: Resolution) -> bool:
        """A database without a port may be named after the service that owns it, which is no database."""
        graph = self._graph
        is_database = graph.role(node_id) == "server" or graph.targets(node_id, "served_by", "server")
        return bool(is_database and not graph.locations[node_id].port) and any(
            graph.role(thing) == "service" and "" in reporters_of(graph.node(thing).attributes)
            for thing in resolution.things
        )

    def _attempts(self, node_id: str, use: _Use) -> Iterator[Resolution]:
        """The strongest comes first. One without things did not decide."""
        caller, location, locations = use.caller, use.location, self._graph.locations
        own = [
            used for used in caller.addresses.get(location.host, ()) if location.shares_port(locations[used])
        ]
        if called := distinct(
            thing for used in own for thing in self._servers(used) if thing in caller.callees
        ):
            yield Resolution(called, (_paired(location),))
        if declared := self._own_definitions([node_id] if use.is_linked else own, use):
            yield self._agreed(declared, use)
        yield self._by_others_pairs(location)
        yield self._agreed(self._definitions_in_reach(use), use)
        if use.sources:
            yield self._agreed(self._definitions_elsewhere(use), use)
        yield self.clues.resource_at(location.host)
        if self._graph.role(node_id) == "address":
            yield from self.clues.about(
                node_id, caller.peers, caller.callees, partial(self._is_own_host, location)
            )

    @memoized
    def _servers(self, address: str) -> list[str]:
        return self._identity.things_of(self._graph.targets(address, "served_by", "service"))

    @memoized
    def _by_others_pairs(self, location: Location) -> Resolution:
        graph = self._graph
        paired = [
            address
            for address in (
                *graph.near(location.host, location.scope, "address"),
                *graph.other_spellings(location, "address"),
            )
            if location.shares_port(graph.locations[address]) and self._servers(address)
        ]
        answering = distinct(thing for address in paired for thing in self._servers(address))
        # Without a scope on both, another caller's pair may be about another project's host of this name.
        is_certain = _is_placed(location) and all(_is_placed(graph.locations[address]) for address in paired)
        if len(answering) != 1 or not (is_certain or len(self._things_at(location.host)) <= 1):
            return Resolution((), candidates=answering)
        is_own = self._is_own_host(location, answering[0])
        return Resolution(answering, (_paired(location),)) if is_own else UNDECIDED

    def _is_own_host(self, location: Location, thing: str) -> bool:
        """A gateway's or a cloud's endpoint also leads to back ends that send no spans."""
        return not self.clues.endpoint_of(location.host) and (
            location.is_numeric
            or bool(location.scope and location.scope.is_private)
            or is_named_after(location.host, self._graph.name_of(thing))
            or thing in self._things_at((location.in_cluster() or location).host)
        )

    @memoized
    def _things_at(self, host: str) -> list[str]:
        identity = self._identity
        return distinct(
            identity.resolve(identity.leader(group)).things[0] for group in identity.groups_at(host)
        )

    @memoized
    def _definitions(self, address: str) -> dict[str, _Definition]:
        """By source."""
        location, workloads = self._graph.locations[address], self._workloads
        found: dict[str, _Definition] = {}
        for link in self._graph.out(address, "resolves_to"):
            for target, evidence in workloads.split(link.end, link.evidence).items():
                for (source, _), _, places, *_ in evidence:
                    reason = f"{location.host} is defined in {source}" + (
                        f", at {places[0]}" if places else ""
                    )
                    found.setdefault(source, _Definition(location, source, [], reason)).targets.append(target)
        for definition in found.values():
            # A Service may select a workload of each environment, and then leads to the one that is shown.
            definition.targets[:] = list(filter(workloads.evidence, definition.targets)) or definition.targets
        return found

    def _own_definitions(self, addresses: Iterable[str], use: _Use) -> list[_Definition]:
        defined = map(self._definitions, addresses)
        return [
            by_source[source]
            for by_source in defined
            for source in sorted(use.sources)
            if source in by_source
        ]

    def _definitions_in_reach(self, use: _Use) -> list[_Definition]:
        graph, (host, _, scope), own_scopes = self._graph, use.location, use.caller.scopes
        searches: list[tuple[str, list[Scope]]] = [(host, [scope])] if scope else []
        # With nothing known of where the caller runs, there are no scopes, and every definition may count.
        if scope is None or (own_scopes and not scope.is_private):
            searches.append((host, own_scopes))
        if (service := use.location.in_cluster()) and service.scope:
            searches.append((service.host, [service.scope]))
        for name, scopes in searches:
            near = [graph.near(name, within, "address") for within in scopes] or [
                graph.named(name, "address")
            ]
            found = [address for addresses in near for address in addresses if self._definitions(address)]
            # `example.org` is not the Service `example` of a manifest that names no namespace.
            if name != host and ".svc" not in host:
                found = [address for address in found if str(graph.locations[address].scope or "")]
            exact = [address for address in found if graph.locations[address].scope in scopes]
            if definitions := self._choose(exact, use) or self._choose(found, use):
                return definitions
        return []

    def _definitions_elsewhere(self, use: _Use) -> list[_Definition]:
        """A name that a source uses and does not define may be another source's, in whatever scope."""
        graph, (host, _, scope) = self._graph, use.location
        scopes = [scope] if scope else use.caller.scopes
        if "." in host or (scope and scope.is_private):
            return []
        found = [
            address
            for address in graph.named(host, "address")
            if not all(own.contradicts(graph.locations[address].scope) for own in scopes)
        ]
        return self._choose(found, use._replace(is_linked=True))

    def _choose(self, addresses: list[str], use: _Use) -> list[_Definition]:
        """Each source's definitions of the port, or else those for any port."""
        if not addresses:
            return []
        port, locations = use.location.port, self._graph.locations
        addresses = [address for address in distinct(addresses) if locations[address].port in (port, None)]
        own = self._own_definitions(addresses, use)
        if use.is_linked:
            # What the crawl did not find belongs to an alternative, which this caller cannot reach.
            own = [found for found in own if not found.location.scope or self._redirects(found)]
        others = (found for address in addresses for found in self._definitions(address).values())
        by_source = defaultdict(list)
        for found in own or (found for found in others if found.source not in use.sources):
            by_source[found.source].append(found)
        return [
            found
            for definitions in by_source.values()
            for found in [found for found in definitions if found.location.port == port] or definitions
        ]

    def _redirects(self, definition: _Definition) -> bool:
        return self._graph.role(definition.targets[0].id) == "address"

    def _agreed(self, definitions: list[_Definition], use: _Use) -> Resolution:
        if not definitions:
            return UNDECIDED
        outcomes = [self._follow(definition, use) for definition in definitions]
        everything = distinct(thing for outcome in outcomes for thing in outcome.things)
        agreed = set(everything).intersection(*(outcome.things for outcome in outcomes))
        things = [thing for thing in everything if thing in agreed]
        return Resolution(things, outcomes[0].reasons, () if things else everything)

    def _follow(self, definition: _Definition, use: _Use) -> Resolution:
        things: list[str] = []
        reasons = [definition.reason]
        for target in definition.targets:
            if self._graph.role(target.id) != "address":
                resolution = self._identity.resolve(target)
            elif use.redirections:
                location = self._graph.locations[target.id]
                onward = _Use(use.caller, location, [definition.source], False, use.redirections - 1)
                resolution = self._resolve(target.id, onward)
            else:
                resolution = Resolution([target.id])
            things += resolution.things
            reasons += resolution.reasons
        return Resolution(distinct(things), tuple(reasons))


def _is_placed(location: Location) -> bool:
    return bool(location.scope or ".svc" in location.host)


def _paired(location: Location) -> str:
    return f"a pair of spans shows who answers at {location}"

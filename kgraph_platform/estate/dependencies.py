"""What one thing depends on, with the evidence and the reasons."""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from kgraph_platform.estate.addresses import Addresses, Caller
from kgraph_platform.estate.brokers import Brokers
from kgraph_platform.estate.drafts import Draft, Support
from kgraph_platform.estate.graph import Graph, Link
from kgraph_platform.estate.identity import Identity
from kgraph_platform.estate.memo import memoized
from kgraph_platform.estate.model import Dependency, Evidence
from kgraph_platform.estate.resolution import UNDECIDED, Resolution, distinct
from kgraph_platform.estate.scopes import Scope
from kgraph_platform.estate.telemetry import Telemetry, is_explained_by_telemetry
from kgraph_platform.estate.vocabulary import (
    CLOUD_VALUE,
    DATABASE,
    HOME,
    NETWORKED,
    QUEUE_OWNER,
    RELATIONSHIPS,
)
from kgraph_platform.estate.workloads import Member, Workloads
from kgraph_platform.model.elements import type_of

_PUSHING = ("aws.sns", "aws_eventbridge")


class Found(NamedTuple):
    dependencies: dict[str, Dependency]
    addresses: list[tuple[str, Resolution]]
    """Each address or server that the thing uses, and where it leads."""


class Dependencies:
    def __init__(
        self, graph: Graph, workloads: Workloads, identity: Identity, members: Callable[[str], list[Member]]
    ) -> None:
        self.memo = graph.memo
        self.graph = graph
        self.workloads = workloads
        self.identity = identity
        self.members = members
        self.addresses = Addresses(graph, workloads, identity)

    def of(self, thing: str) -> Found:
        return _Search(self, thing).run()

    @memoized
    def topics(self, use: tuple[str, str]) -> frozenset[str]:
        """Those that a thing has this relationship with."""
        thing, relationship = use
        links = (link for member in self.members(thing) for link in self.workloads.out(member, relationship))
        return frozenset(
            self.identity.thing_of(link.end) for link in links if self.graph.role(link.end) == "topic"
        )

    @memoized
    def received(self, thing: str) -> frozenset[str]:
        """The topics whose messages come to it, also through subscriptions."""
        found: set[str] = set()
        onward = {thing}
        while onward := {topic for one in onward for topic in self.topics((one, "consumes_from"))} - found:
            found |= onward
        return frozenset(found)

    @memoized
    def is_only_sent_to(self, topic: str) -> bool:
        """It cannot be read from, or an event source or a subscription takes its messages."""
        if self.graph.node(topic).attributes.get("messaging.system") in _PUSHING:
            return True
        links = (
            link for member in self.members(topic) for link in self.graph.into(member.id, "consumes_from")
        )
        return any(stated.basis == "reference" for link in links for stated in link.evidence)

    @memoized
    def offered_at(self, thing: str) -> frozenset[str]:
        """The addresses and cloud services that clients name together with it."""
        return frozenset(
            link.end for member in self.members(thing) for link in self.graph.into(member.id, "offers")
        )


class _Search:
    """The search for one thing's dependencies."""

    def __init__(self, estate: Dependencies, thing: str) -> None:
        self._estate = estate
        self._graph = graph = estate.graph
        self._thing = thing
        members, workloads = estate.members(thing), estate.workloads
        self._links = [
            (member, link)
            for member in members
            for relationship in RELATIONSHIPS
            for link in workloads.out(member, relationship)
        ]
        deployed = [member for member in members if graph.role(member.id) in ("workload", "entry")]
        self._caller = caller = Caller(
            list(dict.fromkeys(Scope.of(graph.node(member.id)) for member in deployed)),
            {provenance.source.name for member in deployed for provenance in workloads.evidence(member)},
        )
        caller.peers.update(self._ends("names"))
        self._used: set[str] = set()
        for _, (end, edge, _) in self._links:
            if edge.type == "calls":
                caller.callees.update(set(estate.identity.things_of([end])) - {thing})
            elif edge.type == "connects_to" and end in graph.locations and end not in self._used:
                self._used.add(end)
                caller.addresses.setdefault(graph.locations[end].host, []).append(end)
        self._resolved: dict[tuple[str, frozenset[str]], Resolution] = {}
        self._drafts: dict[str, Draft] = defaultdict(Draft)

    def run(self) -> Found:
        for member, link in self._links:
            resolution = self._targets(member, link)
            support = Support(
                member, link, self._estate.identity.resolve(member).reasons + resolution.reasons
            )
            for target in resolution.things:
                if target != self._thing and type_of(target) != CLOUD_VALUE:
                    self._drafts[target].supports.append(support)
                    self._drafts[target].candidates += resolution.candidates
        self._join_variants()
        self._drop_ungranted()
        if not self._graph.filter.telemetry:
            self._drop_telemetry()
        estate, callees = self._estate, self._caller.callees
        Brokers(self._graph, self._drafts, estate.members, estate.offered_at, self._address, callees).fold()
        dependencies = {
            target: self._finish(target, draft) for target, draft in self._drafts.items() if draft.supports
        }
        return Found(dependencies, [(address, found) for (address, _), found in self._resolved.items()])

    def _ends(self, relationship: str) -> list[str]:
        members = self._estate.members(self._thing)
        return [link.end for member in members for link in self._graph.out(member.id, relationship)]

    def _address(self, node_id: str, linked_by: frozenset[str] = frozenset()) -> Resolution:
        if (node_id, linked_by) not in self._resolved:
            self._resolved[node_id, linked_by] = self._estate.addresses.resolve(
                self._caller, node_id, linked_by
            )
        return self._resolved[node_id, linked_by]

    def _targets(self, member: Member, link: Link) -> Resolution:
        estate, (end, edge, evidence) = self._estate, link
        role = self._graph.role(end)
        if role in NETWORKED:
            is_linked = member.declared_service or self._graph.role(member.id) == "entry"
            linked_by = (provenance.source.name for provenance in evidence if is_linked)
            return self._address(end, frozenset(linked_by))
        if role == "interface":
            return self._behind_interface(end)
        # A database is shown by its server.
        if role in (None, "controller"):
            return UNDECIDED
        if role in ("topic", "managed") and (own := self._own_namesakes(end)):
            return Resolution(own, (f"it is the {self._graph.name_of(end)} that its other evidence names",))
        if role == "topic" and self._is_routing_key(end):
            return UNDECIDED
        resolution = estate.identity.resolve(next(iter(estate.workloads.split(end, evidence))))
        # A pair of messaging spans is shown by the topic between the two, if there is one.
        if edge.type == "publishes_to" and role != "topic":
            received = estate.received(resolution.things[0])
            if not received.isdisjoint(estate.topics((self._thing, "publishes_to"))):
                return UNDECIDED
        return resolution

    def _own_namesakes(self, end: str) -> list[str]:
        """A bare name that may mean several queues, such as a declared `celery`, means the thing's own."""
        graph, identity = self._graph, self._estate.identity
        used = self._qualified.get(graph.name_of(end), ())
        if not used or end in used:
            return []
        candidates = identity.resolve(Member(end)).candidates
        fitting = (node for node in used if node in candidates or QUEUE_OWNER in graph.node(node).attributes)
        return distinct(identity.thing_of(node) for node in fitting if type_of(node) == type_of(end))

    @cached_property
    def _qualified(self) -> dict[str, list[str]]:
        """By name, the topics and resources that it uses and that have an owner, an account or a region."""
        graph, by_name = self._graph, defaultdict(list)
        for _, (end, _, _) in self._links:
            attributes = graph.node(end).attributes if graph.role(end) in ("topic", "managed") else {}
            if HOME in attributes or QUEUE_OWNER in attributes:
                by_name[graph.name_of(end)].append(end)
        return by_name

    def _is_routing_key(self, topic: str) -> bool:
        """Spring's listener gives a routing key as its destination, beside a span with the exchange."""
        name, by_exchange = self._graph.name_of(topic), self._routing_keys
        if by_exchange.get(name, {}).get("receives_with") != ["*"] or self._graph.into(topic, "publishes_to"):
            return False
        starts = accumulate(name.split("."), "{}.{}".format)
        return any(exchange != name for start in starts for exchange in self._exchanges_by_key.get(start, ()))

    @cached_property
    def _exchanges_by_key(self) -> dict[str, set[str]]:
        """Those from which the thing receives with each routing key."""
        exchanges = defaultdict(set)
        for exchange, used in self._routing_keys.items():
            for key in used.get("receives_with", ()):
                exchanges[key].add(exchange)
        return exchanges

    def _behind_interface(self, interface: str) -> Resolution:
        addresses, name = self._estate.offered_at(interface), self._graph.name_of(interface)
        if not addresses.isdisjoint(self._used):
            return UNDECIDED
        implementers = self._estate.addresses.clues.implementers(interface)
        if (called := implementers & self._caller.callees) or len(implementers) == 1:
            return Resolution(sorted(called or implementers), (f"it implements {name}",))
        outcomes = [] if implementers else list(map(self._address, sorted(addresses)))
        targets = distinct(target for outcome in outcomes for target in outcome.things)
        if len(targets) == 1:
            return outcomes[0].after(
                f"nothing implements {name}, and its other clients name only one address"
            )
        return Resolution([interface], candidates=sorted(implementers) or targets)

    def _join_variants(self) -> None:
        """A name that one variant of the caller leaves open is the same thing as in its other variants."""
        locations, drafts = self._graph.locations, self._drafts
        by_host: dict[str, set[str]] = defaultdict(set)
        for target, draft in drafts.items():
            for member, link, _ in draft.supports if target not in locations else ():
                if member.declared_service and link.end in locations:
                    by_host[locations[link.end].host].add(target)
        first_open: dict[tuple[str, int | None], str] = {}
        joined = {}
        for address in sorted(target for target in drafts if target in locations):
            if all(support.member.declared_service for support in drafts[address].supports):
                resolved = by_host.get(locations[address].host, ())
                same = (
                    min(resolved)
                    if len(resolved) == 1
                    else first_open.setdefault(locations[address][:2], address)
                )
                if same != address:
                    drafts[same].supports += drafts.pop(address).supports
                    joined[address] = same
        for key, found in self._resolved.items() if joined else ():
            self._resolved[key] = found._replace(things=[joined.get(thing, thing) for thing in found.things])

    def _drop_ungranted(self) -> None:
        """Code does not declare what its template denies it, so a use that traces show is drift."""
        estate = self._estate
        for member in estate.members(self._thing):
            for link in estate.workloads.out(member, "lacks_grant"):
                if (draft := self._drafts.get(estate.identity.thing_of(link.end))) and draft.is_observed:
                    draft.supports = [support for support in draft.supports if support.member != member]

    def _drop_telemetry(self) -> None:
        """A host that takes telemetry may serve requests too, at another port or as a pair of spans shows."""
        telemetry = Telemetry(self._graph, [link for _, link in self._links])
        for draft in self._drafts.values():
            others = [support for support in draft.supports if not telemetry.is_sent_by(support.link)]
            if len(others) < len(draft.supports):
                others = [support for support in others if not is_explained_by_telemetry(support.link)]
                if not others or any(support.link.edge.type != "calls" for support in others):
                    draft.supports = others

    @cached_property
    def _databases_by_host(self) -> dict[str, list[str]]:
        by_host = defaultdict(list)
        for _, link in self._links:
            if type_of(link.end) == DATABASE:
                database = self._graph.node(link.end).attributes
                by_host[database["db.server.name"]].append(database["db.namespace"])
        return by_host

    @cached_property
    def _routing_keys(self) -> dict[str, dict[str, list[str]]]:
        """By exchange and relationship."""
        keys: dict[str, dict[str, list[str]]] = defaultdict(dict)
        for relationship in ("sends_with", "receives_with"):
            for end in self._ends(relationship):
                exchange = self._graph.node(end).attributes["messaging.destination.name"]
                keys[exchange].setdefault(relationship, []).append(self._graph.name_of(end))
        return keys

    def _finish(self, target: str, draft: Draft) -> Dependency:
        graph, locations, evidence = self._graph, self._graph.locations, []
        for member, (end, edge, provenance), reasons in draft.supports:
            is_entry = graph.role(member.id) == "entry"
            start = self._estate.identity.spellings(member)[:2][-1] if is_entry else graph.name_of(member.id)
            label = f"{start} {edge.type} {locations.get(end) or graph.name_of(end)}"
            evidence.append(Evidence(edge.id, edge.type, None, label, provenance, reasons))
        types = {edge.type for edge in evidence}
        states = {provenance.is_declared for edge in evidence for provenance in edge.provenance}
        is_given = types == {"connects_to"} and True in states and graph.role(target) == "topic"
        if is_given and self._estate.is_only_sent_to(target):
            types = {"publishes_to"}
        hosts = {locations[link.end].host for _, link, _ in draft.supports if link.end in locations}
        return Dependency(
            self._thing,
            target,
            graph.role(target),
            [relationship for relationship in RELATIONSHIPS if relationship in types],
            False in states,
            True in states,
            evidence,
            distinct(draft.candidates),
            draft.brokers,
            sorted({name for host in hosts for name in self._databases_by_host.get(host, ())}),
            self._routing_keys.get(graph.name_of(target), {}) if graph.role(target) == "topic" else {},
        )

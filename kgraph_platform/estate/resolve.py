"""From stored elements to an `Estate`. Nothing here reads or writes anything else."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from kgraph_platform.estate.addresses import Caller
from kgraph_platform.estate.dependencies import Dependencies, Found
from kgraph_platform.estate.filter import Filter
from kgraph_platform.estate.graph import Graph
from kgraph_platform.estate.identity import Identity
from kgraph_platform.estate.members import Members
from kgraph_platform.estate.memo import Memo, memoized
from kgraph_platform.estate.model import Estate, Evidence, Owners, Thing, UnusedAlias
from kgraph_platform.estate.names import display_names, spellings_of_node
from kgraph_platform.estate.namesakes import Namesakes, stored_id
from kgraph_platform.estate.owners import owners_of
from kgraph_platform.estate.resolution import distinct
from kgraph_platform.estate.settings import Alias
from kgraph_platform.estate.unknowns import unknowns_of
from kgraph_platform.estate.vocabulary import (
    ACTORS,
    CLOUD_VALUE,
    ENTRY_HOSTS,
    FOLDER,
    IMPORTED,
    QUEUE_OWNER,
    Vocabulary,
)
from kgraph_platform.estate.workloads import Member, Workloads
from kgraph_platform.model.elements import Element, Node, type_of
from kgraph_platform.model.environments import environment_key
from kgraph_platform.model.placement import PEER, placements_of, reporters_of
from kgraph_platform.model.provenance import provenance_of, without_provenance


def resolve(
    elements: Iterable[Element], vocabulary: Vocabulary, filter: Filter, aliases: Sequence[Alias]
) -> Estate:
    return Resolver(elements, vocabulary, filter, aliases).estate()


class Resolver:
    """With `is_tracking` it can follow changes, and then resolves again only what each one affects."""

    def __init__(
        self,
        elements: Iterable[Element],
        vocabulary: Vocabulary,
        filter: Filter,
        aliases: Sequence[Alias],
        *,
        is_tracking: bool = False,
    ) -> None:
        self.memo = Memo(is_tracking=is_tracking)
        self._aliases = aliases
        self._graph = graph = Graph(vocabulary, filter, self.memo)
        self._namesakes = Namesakes(vocabulary)
        for element in self._namesakes.split(elements, will_change=is_tracking):
            graph.add(element)
        self._workloads = Workloads(graph)
        self._identity = Identity(graph, self._workloads, aliases)
        self._members = Members(graph, self._workloads, self._identity)
        self._dependencies = Dependencies(graph, self._workloads, self._identity, self._members.of)

    def things(self) -> dict[str, Thing]:
        """Those that have members which the filter shows. They have no display names yet."""
        return {thing_id: self.thing(thing_id) for thing_id in sorted(self._members.by_thing)}

    def update(self, changes: Iterable[tuple[Element | None, Element | None]]) -> dict[str, Thing | None]:
        """Apply pairs of before and after. Returns each thing that may have changed, or `None` if it went."""
        keys = [
            key
            for before, after in self._namesakes.follow(changes)
            for key in self._graph.replace(before, after)
        ]
        discarded = self.memo.discard(keys)
        nodes = {str(key[1]) for key in (*keys, *discarded) if key[0] in ("node", "Members._placement")}
        regrouped = self._members.place(nodes)
        discarded += self.memo.discard(("members", thing_id) for thing_id in regrouped)
        affected = regrouped | {str(key[1]) for key in discarded if key[0] == "Resolver.thing"}
        return {
            thing: self.thing(thing) if thing in self._members.by_thing else None
            for thing in sorted(affected)
        }

    @memoized
    def _found(self, thing_id: str) -> Found:
        self.memo.note_read(("members", thing_id))
        return self._dependencies.of(thing_id) if thing_id in self._members.by_thing else Found({}, [])

    @memoized
    def thing(self, thing_id: str) -> Thing:
        graph, identity, members = self._graph, self._identity, self._members.of(thing_id)
        role, nodes = graph.role(thing_id), [graph.node(member.id) for member in members]
        services = [node for node in nodes if node.type == "service"]
        is_placed = thing_id in self._members.by_thing
        described = (node for node in reversed(nodes) if node.type != CLOUD_VALUE)
        attributes = {
            key: value for node in described for key, value in without_provenance(node.attributes).items()
        }
        if ENTRY_HOSTS in attributes:
            attributes[ENTRY_HOSTS] = sorted(
                {host for node in nodes for host in node.attributes.get(ENTRY_HOSTS, ())}
            )
        return Thing(
            thing_id,
            nodes[0].type,
            role,
            self._workloads.name_of(members[0]),
            identity.spellings(members[0]),
            attributes,
            [
                self._evidence(node, member, identity.resolve(member).reasons if is_placed else ())
                for node, member in zip(nodes, members, strict=True)
            ],
            self._owners(members),
            is_placed and role in ACTORS,
            list(identity.resolve(members[0]).candidates) if is_placed else [],
            distinct(member.declared_service for member in members if member.declared_service),
            [version for service in services for version in self._versions(service)],
            self._found(thing_id).dependencies,
            sends_traces=any(
                graph.was_observed(service.id) and reporters_of(service.attributes) != {PEER}
                for service in services
            ),
            namespaces=sorted(
                {name for service in services for name in identity.services.namespaces(service.id)}
            ),
        )

    def _versions(self, service: Node) -> Iterator[str]:
        graph, whole = self._graph, stored_id(service.id)
        for version in graph.indexed("versions", whole):
            own = {placement.namespace for placement in placements_of(service.attributes)} or {""}
            seen_in = {placement.namespace for placement in placements_of(graph.node(version).attributes)}
            if own & seen_in or (service.id == whole and graph.evidence(whole)):
                yield graph.name_of(version)

    def _evidence(self, node: Node, member: Member, reasons: tuple[str, ...]) -> Evidence:
        label = str(self._graph.locations.get(node.id) or self._graph.name_of(node.id))
        if QUEUE_OWNER in node.attributes:
            label = spellings_of_node(node, self._graph.vocabulary)[-1]
        return Evidence(
            stored_id(node.id),
            node.type,
            self._graph.role(node.id),
            label,
            self._workloads.evidence(member),
            reasons,
        )

    def _owners(self, members: list[Member]) -> Owners:
        graph, workloads = self._graph, self._workloads
        groups = (workloads.group(member).members for member in members if member.declared_service)
        builders = dict.fromkeys([*members, *(member for group in groups for member in group)])
        built_from = (link.end for member in builders for link in workloads.out(member, "built_from"))
        owned = [*(member.id for member in members), *(end for end in built_from if type_of(end) == FOLDER)]
        return owners_of(
            (graph.node(node_id), graph.name_of(link.end), link.evidence)
            for node_id in distinct(owned)
            for link in graph.out(node_id, "owned_by")
        )

    def estate(self) -> Estate:
        graph, things = self._graph, self.things()
        reached = [use for thing_id in things for use in self._found(thing_id).addresses]
        unused = graph.locations.keys() - {address for address, _ in reached}
        resolve_address = self._dependencies.addresses.resolve
        reached += [
            (node, resolve_address(Caller(), node)) for node in sorted(unused) if graph.evidence(node)
        ]
        users, by_node, queried = defaultdict(list), defaultdict(list), set()
        mentioned = [thing for _, found in reached for thing in (*found.things, *found.candidates)]
        for thing in things.values():
            for node_id in distinct([*(member.id for member in thing.members), *thing.declared_services]):
                by_node[node_id].append(thing.id)
            mentioned += thing.candidates
            for dependency in thing.dependencies.values():
                mentioned += [dependency.target, *dependency.candidates]
                if dependency.kind == "database":
                    queried.add(dependency.target)
                for used in distinct([dependency.target, *dependency.brokers]):
                    users[used].append((thing.id, dependency.target))
        for thing_id in mentioned:
            if thing_id not in things:
                things[thing_id] = self.thing(thing_id)
        for thing_id in queried:
            things[thing_id].is_queried = True
        for address, found in reached:
            for thing_id in found.things:
                if thing_id not in by_node[address]:
                    by_node[address].append(thing_id)
                    if address != thing_id and address not in unused:
                        evidence = self._evidence(graph.node(address), Member(address), found.reasons)
                        things[thing_id].addresses.append(evidence)
        for thing_id, name in display_names(things.values()).items():
            things[thing_id].name = name
            by_node.setdefault(thing_id, [thing_id])
        by_name = self._by_name(things, by_node)
        unused_aliases = list(self._unused_aliases())
        listed = (thing for thing in things.values() if thing.is_listed)
        unknowns = unknowns_of(listed, self._members.of, graph, self._workloads, self._is_given)
        return Estate(
            things, dict(users), by_name, dict(by_node), unknowns, self._environments(), unused_aliases
        )

    def _is_given(self, name: str) -> bool:
        name = name.rpartition(IMPORTED)[2]
        values = [node for node in self._graph.named(name, "managed") if type_of(node) == CLOUD_VALUE]
        return bool(values) and all(self._identity.thing_of(value) != value for value in values)

    def _by_name(self, things: dict[str, Thing], by_node: dict[str, list[str]]) -> dict[str, list[str]]:
        """A spelling means the things that have it, or else those with a member or an address that has."""
        graph = self._graph
        own, of_members, of_addresses, of_entries = (defaultdict[str, list[str]](list) for _ in range(4))
        for thing in things.values():
            own_names = {thing.name, *thing.own_spellings}
            others = of_entries if thing.role == "entry" else of_members
            for spelling in (thing.name, *thing.spellings, *thing.public_hosts):
                (own if spelling in own_names else others)[spelling.casefold()].append(thing.id)
            for member in self._members.of(thing.id)[1:]:
                for spelling in self._identity.spellings(member):
                    others[spelling.casefold()].append(thing.id)
        for node_id, location in graph.locations.items():
            for spelling in (location.host, *spellings_of_node(graph.node(node_id), graph.vocabulary)):
                of_addresses[spelling.casefold()] += by_node.get(node_id, ())
        layers = (of_entries, of_addresses, of_members, own)
        return {name: distinct(ids) for layer in layers for name, ids in layer.items() if ids}

    def _environments(self) -> dict[str, str]:
        """Where an environment has several spellings, the one that traces use is shown."""
        graph = self._graph
        admits = Filter(all_variants=graph.filter.all_variants).admits
        stated = {
            (provenance.is_declared, provenance.environment)
            for node_id, node in graph.nodes.items()
            if graph.role(node_id) in ACTORS
            for provenance in provenance_of(node.attributes)
            if provenance.environment and admits(provenance)
        }
        return {environment_key(name): name for _, name in sorted(stated, reverse=True)}

    def _unused_aliases(self) -> Iterator[UnusedAlias]:
        for alias in self._aliases:
            targets = self._identity.alias_targets(alias)
            if not targets and self._identity.needs_a_service(alias):
                problem = f"no service or workload is named {alias.to}"
            elif len(targets) != 1:
                problem = f"{'several things are' if targets else 'nothing is'} named {alias.to}"
            elif alias not in self._identity.used_aliases:
                problem = f"nothing is named {alias.name}"
            else:
                continue
            yield {"name": alias.name, "to": alias.to, "problem": problem}

"""Which thing a service, workload, entry, topic or resource stands for."""

from collections.abc import Iterable, Sequence

from kgraph_platform.estate.cloud import Cloud
from kgraph_platform.estate.entries import Entries
from kgraph_platform.estate.graph import Graph, Link
from kgraph_platform.estate.hosts import is_gateway
from kgraph_platform.estate.memo import memoized
from kgraph_platform.estate.names import spellings_of_group, spellings_of_node
from kgraph_platform.estate.resolution import Resolution, distinct
from kgraph_platform.estate.scopes import Scope, can_be_same
from kgraph_platform.estate.services import Services
from kgraph_platform.estate.settings import Alias
from kgraph_platform.estate.topics import Topics
from kgraph_platform.estate.vocabulary import (
    CLOUD_ENTRY,
    CLOUD_VALUE,
    CLOUD_WORKLOAD,
    DECLARED_SERVICE,
    FUNCTION,
    STEM,
)
from kgraph_platform.estate.workloads import Group, Member, Workloads
from kgraph_platform.model.cloud import ResourceName
from kgraph_platform.model.elements import type_of
from kgraph_platform.registry.definitions import Role

# An alias leads to the first of these that has its target's name.
_ALIAS_TARGETS: tuple[tuple[Role, ...], ...] = (
    ("service",),
    ("workload",),
    ("server", "resource", "topic", "managed"),
)
_STORES = ("server", "topic", "managed")
_STATED = "its manifest sets the service name of {workload} to {service}"
_TRACED = "the spans of {service} come from the workload {workload}"


class Identity:
    def __init__(self, graph: Graph, workloads: Workloads, aliases: Sequence[Alias]) -> None:
        self.memo = graph.memo
        self._graph = graph
        self._workloads = workloads
        self._entries = Entries(graph, workloads)
        self.services = Services(graph)
        self._topics = Topics(graph)
        self._cloud = Cloud(graph)
        self._aliases = {alias.name.casefold(): alias for alias in aliases}
        self.used_aliases: set[Alias] = set()

    def thing_of(self, node_id: str) -> str:
        """Use `resolve` for a workload, whose node may stand for several things."""
        return self.resolve(Member(node_id)).things[0]

    def things_of(self, node_ids: Iterable[str]) -> list[str]:
        members = (member for node_id in node_ids for member in self._workloads.members(node_id))
        return distinct(self.resolve(member).things[0] for member in members)

    def leader(self, thing: str) -> Member:
        """The member that gives a thing its type and name."""
        if self._graph.role(thing) != "workload":
            return Member(thing)
        workloads = self._workloads
        members = (
            workloads.deploying(thing) if type_of(thing) == DECLARED_SERVICE else workloads.members(thing)
        )
        return workloads.group(members[0]).leader

    def spellings(self, member: Member) -> list[str]:
        if self._graph.role(member.id) == "workload":
            return self._spellings_of_group(self._workloads.group(member).leader)
        if self._graph.role(member.id) == "entry" and type_of(member.id) != CLOUD_ENTRY:
            return self._entries.spellings(member.id)
        return spellings_of_node(self._graph.node(member.id), self._graph.vocabulary)

    @memoized
    def _spellings_of_group(self, leader: Member) -> list[str]:
        return spellings_of_group(self._graph, self._workloads.group(leader))

    @memoized
    def resolve(self, member: Member) -> Resolution:
        resolution = self._aliased(member) or self._by_evidence(member)
        visited: list[str] = []
        while self._aliases and (thing := resolution.things[0]) not in visited:
            visited.append(thing)
            onward = self._aliased(self.leader(thing))
            if not onward or onward.things[0] == thing:
                return resolution
            resolution = onward.after(*resolution.reasons)
        # Aliases that form a cycle all lead to one of its things.
        cycle = visited[visited.index(resolution.things[0]) :] if visited else resolution.things
        return Resolution([min(cycle)], resolution.reasons, resolution.candidates)

    def alias_for(self, names: Iterable[str]) -> Resolution | None:
        """What the user says that one of these names means, if the graph has exactly one such thing."""
        for name in names if self._aliases else ():
            alias = self._aliases.get(name.casefold())
            if alias and len(things := self.alias_targets(alias)) == 1:
                self.used_aliases.add(alias)
                return Resolution(things, (f"an alias says that {alias.name} is {alias.to}: {alias.reason}",))
        return None

    @memoized
    def alias_targets(self, alias: Alias) -> list[str]:
        wanted, ambiguous = alias.to.casefold(), list[str]()
        for roles in _ALIAS_TARGETS:
            things = distinct(
                self._by_evidence(member).things[0]
                for short in distinct([alias.to, alias.to.rpartition("/")[2]])
                for member in self._named(short, *roles)
                if wanted in map(str.casefold, self.spellings(member))
            )
            if self.needs_a_service(alias):
                things = [thing for thing in things if self._graph.role(thing) not in _STORES]
            if len(things) == 1:
                return things
            ambiguous = ambiguous or things
        return ambiguous

    @memoized
    def needs_a_service(self, alias: Alias) -> bool:
        """A store often has its product's name, and must not stand in for a service not yet traced."""
        named = self._workloads.groups_named(alias.name.rpartition("/")[2])
        meant = (
            group
            for group in named
            if alias.name.casefold() in map(str.casefold, self.spellings(group.leader))
        )
        return "/" not in alias.to and any(map(self._is_a_program, meant))

    def _is_a_program(self, group: Group) -> bool:
        """Whether it runs a team's own code and calls something. A team may also build a store's image."""

        def ends(*edge_types: str) -> list[str]:
            links = (self._graph.out(member.id, name) for member in group.members for name in edge_types)
            return [link.end for own in links for link in own]

        images = (self._graph.node(end).attributes.get("declared.service.images") for end in ends("deploys"))
        return bool(ends("connects_to", "depends_on") and (ends("built_from", "runs") or any(images)))

    def _aliased(self, member: Member) -> Resolution | None:
        is_aliasable = self._aliases and self._graph.role(member.id) != "server"
        return self.alias_for(reversed(self.spellings(member))) if is_aliasable else None

    def _named(self, name: str, *roles: Role) -> list[Member]:
        nodes = self._graph.named(name, *(role for role in roles if role != "workload"))
        groups = self._workloads.groups_named(name) if "workload" in roles else []
        return [*map(Member, nodes), *(group.leader for group in groups)]

    @memoized
    def _by_evidence(self, member: Member) -> Resolution:
        role = self._graph.role(member.id)
        if role == "workload":
            return self._of_workload(member)
        if role == "resource":
            found = self._namesake(member.id, "workload", "service", "topic")
            found = found or self._namesake(member.id, "server")
        elif role == "consumer":
            found = self._namesake(member.id, "service", "workload")
        elif type_of(member.id) == CLOUD_ENTRY:
            found = self._topics.resolve_resource(member.id)
        elif role == "entry":
            leader = self._entries.leader(member.id)
            found = Resolution([leader], ("entries of one name lead to one service",) * (leader != member.id))
        elif role == "server":
            found = Resolution([self.fullest(member.id)])
        elif role == "service":
            found = self._other_name(member.id) or self.services.resolve(member.id)
        elif role == "topic":
            found = self._topics.resolve(member.id)
        elif type_of(member.id) == CLOUD_VALUE:
            found = self._held_by(member.id)
        elif role == "managed":
            found = self._deployed(member.id) or self._function(member.id) or self._resource(member.id)
        else:
            found = None
        return found or Resolution([member.id])

    def _held_by(self, value: str) -> Resolution | None:
        links, split = self._graph.out(value, "resolves_to"), self._workloads.split
        things = distinct(
            self._by_evidence(one).things[0] for link in links for one in split(link.end, link.evidence)
        )
        reason = f"a template gives it to other stacks as {self._graph.name_of(value)}"
        return Resolution(things, (reason,)) if len(things) == 1 else None

    def _resource(self, node_id: str) -> Resolution:
        """A rented server is the one that an alternative runs in its place, if the filter shows that."""
        found, workloads = self._topics.resolve_resource(node_id), self._workloads
        servers = (
            end for end in self._topics.alternatives(found.things[0]) if self._graph.role(end) == "workload"
        )
        for member in (member for end in servers for member in workloads.members(end)):
            if workloads.evidence(member):
                names = self._graph.name_of(node_id), workloads.name_of(member)
                reason = "one setting names {} in one variant, and {} in another".format(*names)
                return self._by_evidence(member).after(*found.reasons, reason)
        return found

    def _deployed(self, resource: str) -> Resolution | None:
        """A function that one source names may be a workload of another."""
        if not (name := self._cloud.name_of(resource)):
            return None
        template = self._cloud.template_of(name)
        nodes = self._cloud.named(name, CLOUD_WORKLOAD) or filter(None, [template])
        members = (
            member
            for node in nodes
            if type_of(node) == CLOUD_WORKLOAD
            for member in self._workloads.members(node)
        )
        things = distinct(self._by_evidence(member).things[0] for member in members)
        if len(things) == 1:
            return Resolution(things, (f"a source declares the workload {name.name}",))
        return Resolution([resource], candidates=things) if things else None

    def _function(self, resource: str) -> Resolution | None:
        """A function that is invoked is the service whose spans give its name, or that has its name."""
        graph, name = self._graph, self._graph.name_of(resource)
        if not graph.into(resource, "invokes"):
            return None
        functions = (node for node in graph.named(name, "controller") if type_of(node) == FUNCTION)
        services = self._services(link for function in functions for link in graph.out(function, "runs"))
        services = services or self._services_named(name)
        if len(services) != 1:
            return Resolution([resource], candidates=services) if services else None
        return Resolution(services, (f"the function {name} is the service {graph.name_of(services[0])}",))

    def _other_name(self, service: str) -> Resolution | None:
        """Two variants may state different service names for one workload. Only one of them counts."""
        graph, workloads = self._graph, self._workloads
        if graph.was_observed(service):
            return None
        links = graph.into(service, "runs")
        members = [member for link in links for member in workloads.split(link.end, link.evidence)]
        groups = {workloads.group(member).leader for member in members if member.declared_service}
        if len(groups) != 1 or not (stated := self._stated_service(workloads.group(groups.pop()))):
            return None
        return None if stated.things == self.services.resolve(service).things else stated

    def _namesake(self, node_id: str, *roles: Role) -> Resolution | None:
        name = self._graph.name_of(node_id)
        things = distinct(self._by_evidence(member).things[0] for member in self._named(name, *roles))
        if len(things) == 1:
            return Resolution(things, (f"the {type_of(node_id)} {name} has the name of only one thing",))
        return Resolution([node_id], candidates=things) if things else None

    @memoized
    def fullest(self, node_id: str) -> str:
        """The address or server that represents those that differ only in what they leave out."""
        graph, location = self._graph, self._graph.locations[node_id]
        role: Role = "server" if graph.role(node_id) == "server" else "address"
        others = graph.other_spellings(location, role) if "." in location.host else []
        short = [other for other in others if "." not in graph.locations[other].host]
        if len(things := distinct(map(self.fullest, short))) == 1:
            return things[0]
        known = location.comparable_parts()
        fitting = [(-sum(map(bool, known)), node_id)]
        for other in graph.compatible(location, role):
            parts = graph.locations[other].comparable_parts()
            if not can_be_same(known, parts):
                return node_id
            known = tuple(mine or theirs for mine, theirs in zip(known, parts, strict=True))
            fitting.append((-sum(map(bool, parts)), other))
        return min(fitting)[1]

    def _of_workload(self, member: Member) -> Resolution:
        group = self._workloads.group(member)
        reasons = filter(None, [group.members[member]])
        resolution = self._of_group(group.leader)
        if len(resolution.things) == 1:
            return resolution.after(*reasons)
        # Traces show its variants as different services, so each goes by what it states.
        own = self._services(self._workloads.out(member, "runs"))
        return self._as_service(member, own[0], _STATED) if len(own) == 1 else Resolution([group.id])

    @memoized
    def _of_group(self, leader: Member) -> Resolution:
        graph, workloads = self._graph, self._workloads
        group = workloads.group(leader)
        if resolution := self._stated_service(group) or self._traced_service(group):
            return resolution
        members = [member for member in group.members if workloads.evidence(member)]
        scopes = {Scope.of(graph.node(member.id)).parts[-1] for member in members}
        candidates: list[str] = []
        names = (name for member in members for name in (workloads.name_of(member), graph.name_of(member.id)))
        for name in distinct(names):
            services = self._services_named(name)
            in_scope = [
                service
                for service in services
                if graph.node(service).attributes.get("service.namespace") in scopes
                or scopes & self.services.namespaces(service).keys()
            ]
            is_only_workload = services and len(workloads.groups_named(name)) == 1
            if len(matches := in_scope or (services if is_only_workload else [])) == 1:
                return Resolution(matches, (f"the workload {name} has the service's name",))
            candidates += services
        behind_names = None if candidates else self._service_behind_names(group)
        return behind_names or Resolution([group.id], (), candidates)

    @memoized
    def _services_named(self, name: str) -> list[str]:
        return distinct(
            self._by_evidence(Member(node)).things[0] for node in self._graph.named(name, "service")
        )

    def _services(self, links: Iterable[Link]) -> list[str]:
        ends = (link.end for link in links if self._graph.role(link.end) == "service")
        return distinct(self.services.resolve(service).things[0] for service in ends)

    def _as_service(self, workload: Member, service: str, reason: str) -> Resolution:
        names = {"workload": self._graph.name_of(workload.id), "service": self._graph.name_of(service)}
        return Resolution([service], (reason.format_map(names),))

    def _stated_service(self, group: Group) -> Resolution | None:
        graph, name = self._graph, self._workloads.name_of(group.leader)
        stated = self._services(
            link for member in group.members for link in self._workloads.out(member, "runs")
        )
        observed = list(filter(graph.was_observed, stated))
        if len(observed) > 1:
            return Resolution(observed)
        ranked = observed or sorted(stated, key=lambda service: graph.name_of(service) != name)
        return self._as_service(group.leader, ranked[0], _STATED) if ranked else None

    def _traced_service(self, group: Group) -> Resolution | None:
        graph, links = self._graph, list[Link]()
        for member in group.members:
            workload, name = graph.node(member.id), graph.name_of(member.id)
            if workload.type == CLOUD_WORKLOAD:
                links += [
                    link for function in self._traced_as(member.id) for link in graph.out(function, "runs")
                ]
            # A sidecar is named after its container, and is not what its workload's spans come from.
            is_main = workload.attributes.get("k8s.workload.name") == name
            # Without a namespace, a manifest fits the Deployment of an unrelated namesake just as well.
            is_clear = Scope.of(workload).parts[-1] or len(self._workloads.groups_named(name)) <= 1
            for controller in graph.named(name, "controller") if is_main and is_clear else ():
                is_its_kind = type_of(controller) == f"k8s.{workload.attributes['k8s.workload.kind']}"
                if is_its_kind and Scope.of(workload).overlaps(Scope.of(graph.node(controller))):
                    links += graph.out(controller, "runs")
        services = self._services(links)
        if len(services) > 1:
            services = [
                service for service in services if graph.name_of(service) == graph.name_of(group.leader.id)
            ]
        return self._as_service(group.leader, services[0], _TRACED) if len(services) == 1 else None

    def _traced_as(self, workload: str) -> list[str]:
        """The functions, as their spans name them, that a cloud's workload is."""
        graph, read = self._graph, self._graph.node(workload).attributes.get
        if name := self._cloud.name_of(workload):
            return [node for node in graph.named(name.name, "controller") if type_of(node) == FUNCTION]
        return [
            node
            for node in graph.indexed("completed", FUNCTION, read(STEM, ""))
            if self._cloud.template_of(ResourceName(read("cloud.service.name", ""), graph.name_of(node)))
            == workload
        ]

    def _service_behind_names(self, group: Group) -> Resolution | None:
        """A service that has, or answers at, a host name that leads to this group alone."""
        graph, workloads = self._graph, self._workloads
        found: dict[str, str] = {}
        names = (link.end for member in group.members for link in graph.into(member.id, "resolves_to"))
        for definition in filter(graph.locations.__contains__, names):
            host, _, scope = graph.locations[definition]
            if self.groups_at(host) == [group.id]:
                pairs = (
                    link
                    for near in graph.near(host, scope, "address")
                    for link in graph.out(near, "served_by")
                )
                found |= dict.fromkeys(self._services_named(host) or self._services(pairs), host)
        if len(found) != 1:
            return None
        ((service, host),) = found.items()
        # If the service has a workload of its own, this one is a proxy in front of it that sends no spans.
        is_deployed = any(graph.role(link.end) == "workload" for link in graph.into(service, "runs"))
        if (
            is_deployed
            or workloads.groups_named(graph.name_of(service))
            or is_gateway(host, graph.name_of(service))
        ):
            return None
        told = workloads.name_of(group.leader), host, graph.name_of(service)
        return Resolution([service], ("the workload {} is also named {}, which is {}".format(*told),))

    @memoized
    def groups_at(self, host: str) -> list[str]:
        """The groups of workloads that a host name is defined for, in any scope."""
        graph, workloads = self._graph, self._workloads
        return distinct(
            workloads.group(member).id
            for address in graph.named(host, "address")
            for link in graph.out(address, "resolves_to")
            if graph.role(link.end) == "workload"
            for member in workloads.split(link.end, link.evidence)
        )

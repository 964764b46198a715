"""Finds the dependency that a call belongs to. Metrics know less than the graph, so names decide."""

from collections import defaultdict
from collections.abc import Iterator

from kgraph_platform.estate.filter import Filter
from kgraph_platform.estate.model import Dependency, Estate, Thing
from kgraph_platform.estate.scopes import Location
from kgraph_platform.model.calls import HOST, PEER_NAMES, PORT, SERVICE, Call, Items
from kgraph_platform.model.environments import environment_key


def is_in_environment(call: Call, filter: Filter) -> bool:
    """A call that names no environment may be in any."""
    stated = call.environment
    return not (stated and filter.environment) or environment_key(stated) == environment_key(
        filter.environment
    )


class CallMatcher:
    def __init__(self, estate: Estate) -> None:
        self._estate = estate
        self._names: dict[str, dict[str, set[str]]] = {}

    def dependency_of(self, call: Call) -> Dependency | None:
        """There is none if the call fits several."""
        found = [
            dependency for caller in self.services(call.caller) for dependency in self._fitting(caller, call)
        ]
        return found[0] if len(found) == 1 else None

    def services(self, resource: Items) -> list[Thing]:
        """The things that a service's name and namespaces may mean."""
        stated = dict(resource)
        name, estate = stated.get(SERVICE, ""), self._estate
        scopes = (stated.get("k8s.namespace.name"), stated.get("service.namespace"))
        for spelling in (*(f"{scope}/{name}" for scope in scopes if scope), name):
            things = (estate.things[thing_id] for thing_id in estate.by_name.get(spelling.casefold(), ()))
            if fitting := [thing for thing in things if thing.is_listed and _is_within(thing, *scopes)]:
                return fitting
        return []

    def _fitting(self, caller: Thing, call: Call) -> list[Dependency]:
        callees = self.services(call.callee) if call.callee else []
        if direct := [
            caller.dependencies[callee.id] for callee in callees if callee.id in caller.dependencies
        ]:
            return direct
        if call.callee and call.kind == "producer":
            # The count is of the messages that this consumer read.
            return [
                reading
                for callee in callees
                for reading in callee.dependencies.values()
                if (sending := caller.dependencies.get(reading.target)) and sending.reaches(reading)
            ]
        targets: set[str] = set()
        for name in _peer_names(call):
            named = self._targets_by_name(caller).get(name.casefold(), set())
            # Each further name only chooses among what the more telling ones have found.
            targets = (targets & named or targets) if targets else named
        found = [caller.dependencies[target] for target in targets]
        return [one for one in found if (one.kind == "database") == call.is_query] or found

    def _targets_by_name(self, caller: Thing) -> dict[str, set[str]]:
        if caller.id not in self._names:
            self._names[caller.id] = names = defaultdict[str, set[str]](set)
            for target, dependency in caller.dependencies.items():
                for name in _names_of(self._estate.things[target], dependency):
                    names[name.casefold()].add(target)
        return self._names[caller.id]


def _is_within(thing: Thing, kubernetes: str | None, own: str | None) -> bool:
    if kubernetes and thing.namespaces and kubernetes not in thing.namespaces:
        return False
    return not own or thing.attributes.get("service.namespace", own) == own


def _peer_names(call: Call) -> Iterator[str]:
    stated = dict(call.attributes)
    yield from (name for key, name in call.callee if key == SERVICE)
    for key in filter(stated.__contains__, PEER_NAMES):
        if key == HOST and (port := stated.get(PORT, "")).isdecimal():
            yield str(Location(stated[HOST], int(port), None))
        # Any server may have that system or database, so neither stands in for a host that is unknown.
        if not (key.startswith("db.") and HOST in stated):
            yield from _host_names(stated[key])


def _host_names(address: str) -> Iterator[str]:
    """The address, its host, and the Kubernetes Service that the host means."""
    host, _, port = address.rpartition(":")
    host = host.strip("[]") if port.isdecimal() and (":" not in host or host.endswith("]")) else address
    yield from (address, host)
    if ".svc" in host and (service := Location(host, None, None).in_cluster()):
        yield service.host


def _names_of(target: Thing, dependency: Dependency) -> Iterator[str]:
    """A topic is known by its own name alone, since many are reached at one address."""
    yield from (target.short_name, *(member.label for member in target.members), *dependency.databases)
    if system := target.attributes.get("db.system.name"):
        yield system
    for edge in dependency.evidence:
        if edge.type != "connects_to" or target.role != "topic":
            yield from _host_names(edge.label.partition(f" {edge.type} ")[2])

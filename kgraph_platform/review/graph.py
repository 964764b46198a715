"""What the data folder knows of the things that a change removes. It is opened only if it is asked."""

from collections import ChainMap
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property

from kgraph_platform.closing import Closing
from kgraph_platform.crawler.runner.linking import cloud_resources, hosts_in, observed_names
from kgraph_platform.errors import KgraphError
from kgraph_platform.estate.filter import Filter
from kgraph_platform.estate.model import Dependency, Thing
from kgraph_platform.model.elements import node_id
from kgraph_platform.questions.answers import Questions
from kgraph_platform.questions.impact import Hurt, impact
from kgraph_platform.questions.view import View
from kgraph_platform.review.matching import State
from kgraph_platform.review.operations import PROTOBUF, without_parameters
from kgraph_platform.review.reading import edges_of
from kgraph_platform.review.store_copy import has_store, open_copy
from kgraph_platform.settings import Settings


class Graph(Closing):
    def __init__(self, settings: Settings, filter: Filter) -> None:
        self._settings = settings
        self._filter = filter
        self._stack = ExitStack()
        self._matches: dict[str, list[Thing]] = {}
        self.notes: list[str] = []

    @cached_property
    def _questions(self) -> Questions | None:
        try:
            if has_store(self._settings):
                store, settings = open_copy(self._settings, self._stack)
                return Questions(store, settings, self._filter) if store.registry() else None
        except (KgraphError, OSError) as error:
            self.notes.append(f"The graph in {self._settings.home} could not be asked: {error}")
        return None

    @cached_property
    def _view(self) -> View | None:
        if not self._questions:
            return None
        if reason := self._questions.health()["stale_because"]:
            self.notes.append(f"The graph is stale: {reason}.")
        return self._stack.enter_context(self._questions.viewing())

    def known_names(self) -> Iterator[str]:
        if self._questions:
            store = self._questions.store
            yield from hosts_in(store.get({edge.source_id for edge in store.edges(["resolves_to"])}).values())
            yield from observed_names(store)

    def known_resources(self) -> dict[tuple[str, str], str]:
        return cloud_resources(self._questions.store) if self._questions else {}

    def _same(self, view: View, base: State, thing: Thing) -> list[Thing]:
        if thing.id not in self._matches:
            self._matches[thing.id] = self._look_up(view, base, thing)
        return self._matches[thing.id]

    def _look_up(self, view: View, base: State, thing: Thing) -> list[Thing]:
        """What a thing of the repository is in the graph, which may know it only from traces."""
        estate = view.estate
        if found := [
            match for service in thing.declared_services for match in estate.by_node.get(service, ())
        ]:
            return [estate.things[match] for match in dict.fromkeys(found)]
        nodes = [*thing.member_ids, *(address.id for address in thing.addresses)]
        found = [match for node in nodes for match in estate.by_node.get(node, ())]
        names = [thing.name, *thing.spellings, *base.hosts(thing)]
        found += next(filter(None, (estate.by_name.get(name.casefold()) for name in names)), [])
        files = _declaring_files(thing)
        # Another repository's `postgres` is not this one, unless it is another checkout of the same.
        return [
            match
            for match in map(estate.things.__getitem__, dict.fromkeys(found))
            if (match.role == "topic") == (thing.role == "topic")
            if not (thing.declared_services and match.declared_services)
            or match.sends_traces
            or files & _declaring_files(match)
        ]

    def has_seen(self, base: State, source: Thing, target: Thing) -> bool | None:
        if not (view := self._view):
            return None
        callers = self._same(view, base, source)
        targets = {match.id for match in self._same(view, base, target)}
        hosts = base.hosts(target)

        def is_it(dependency: Dependency) -> bool:
            far_end = view.estate.things[dependency.target]
            is_at_its_host = not far_end.is_listed and _host_of(far_end) in hosts and target.is_listed
            return is_at_its_host or not targets.isdisjoint([far_end.id, *dependency.brokers])

        if any(
            found.observed and is_it(found) for caller in callers for found in caller.dependencies.values()
        ):
            return True
        return False if any(caller.sends_traces for caller in callers) else None

    def hurt(self, base: State, lost: Thing, gone: list[Thing], parted: list[Thing]) -> list[Hurt] | None:
        """Leaves out what goes too, and callers that stop declaring it, unless traces show them."""
        if not ((view := self._view) and (matches := self._same(view, base, lost))):
            return None
        estate = view.estate
        gone_ids, parted_ids = (
            {match.id for thing in things for match in self._same(view, base, thing)}
            for things in (gone, parted)
        )
        hurt: dict[str, Hurt] = {}
        for match in matches:
            users = [
                (dependency.source, dependency.target)
                for dependency in estate.dependents(match.id)
                if dependency.source not in gone_ids
                and (dependency.observed or dependency.source not in parted_ids)
            ]
            after = replace(estate, users=ChainMap({match.id: users}, estate.users))  # type: ignore[arg-type]
            hurt = {
                found["name"]: found for found in impact(replace(view, estate=after), match.id, False)
            } | hurt
        gone_names = set(map(estate.name_of, gone_ids))
        left = (found for found in hurt.values() if found["name"] not in gone_names)
        return sorted(left, key=lambda found: (found["distance"], found["name"]))

    def use_of(
        self, base: State, contract: str, api_format: str, operation: str
    ) -> tuple[bool | None, list[str]]:
        """Whether traces show the operation, if they can, and who calls what offers it."""
        if not (view := self._view):
            return None, []
        if api_format == PROTOBUF:
            return None, _names(self._observed_at(view, [node_id("rpc.service", [contract])], "invokes"))
        action, _, path = operation.partition(" ")
        if api_format == "asyncapi":
            topics = [node.id for node in view.snapshot.nodes_named([path]) if node.type == "topic"]
            return None, _names(
                self._observed_at(view, topics, "consumes_from" if action == "SEND" else "publishes_to")
            )
        servers = self._observed_at(
            view, self._endpoints.get((action, without_parameters(path)), []), "exposes"
        )
        implementers = {
            match.id for thing in _implementers(base, contract) for match in self._same(view, base, thing)
        }
        # Many services have a `GET /health`, so a route alone says whose it is only if one answers it.
        servers = [
            server
            for server in servers
            if server.id in implementers or (not implementers and len(servers) == 1)
        ]
        users = (found for server in servers for found in view.estate.dependents(server.id) if found.observed)
        is_traced = any(view.estate.things[thing_id].sends_traces for thing_id in implementers)
        return bool(servers) or (False if is_traced else None), _names(
            view.estate.things[found.source] for found in users
        )

    @cached_property
    def _endpoints(self) -> dict[tuple[str, str], list[str]]:
        found: dict[tuple[str, str], list[str]] = {}
        for node in self._view.snapshot.nodes(["endpoint"]) if self._view else ():
            method, route = node.attributes.get("http.request.method", ""), node.attributes["http.route"]
            found.setdefault((method, without_parameters("/" + route.lstrip("/"))), []).append(node.id)
        return found

    def _observed_at(self, view: View, nodes: list[str], relationship: str) -> list[Thing]:
        """The things from which traces show such an edge to one of these nodes."""
        things = {
            thing.id: thing
            for edge, node in view.into(nodes, relationship)
            if view.filter.was_observed(edge)
            for thing in view.things_at(node.id, edge)
        }
        return list(things.values())

    def close(self) -> None:
        self._stack.close()


def _names(things: Iterable[Thing]) -> list[str]:
    return sorted({thing.name for thing in things})


def _declaring_files(thing: Thing) -> set[str]:
    return {place.file for stated in thing.provenance for place in stated.places}


def _host_of(thing: Thing) -> str:
    """The first label of a name within a cluster, or else the whole host."""
    host = str(thing.attributes.get("server.address", ""))
    return host.partition(".")[0] if host.endswith((".svc", ".svc.cluster.local")) else host


def _implementers(base: State, contract: str) -> Iterator[Thing]:
    elements, estate = base.side.elements, base.estate
    for edge in edges_of(elements, "implements"):
        if elements[edge.target_id].attributes.get("api.name") == contract:
            yield from map(estate.things.__getitem__, estate.by_node.get(edge.source_id, ()))

"""Who is affected if something fails."""

from collections import deque
from collections.abc import Callable, Collection, Iterator
from pathlib import PurePosixPath
from typing import NamedTuple, NotRequired, TypedDict

from kgraph_platform.errors import KgraphError
from kgraph_platform.estate.model import Dependency, Estate, Thing
from kgraph_platform.estate.scopes import Location, can_be_same
from kgraph_platform.estate.vocabulary import DATABASE, FOLDER, TABLE, TEAM
from kgraph_platform.model.elements import Node
from kgraph_platform.model.provenance import Basis
from kgraph_platform.questions.view import View, only_match

_MACHINES = {"host", "k8s.node"}
_HOLDING = ("runs", "contains")


class NoImpactError(KgraphError):
    def __init__(self, thing: Thing) -> None:
        super().__init__(
            f"'{thing.name}' is a team. `kgraph show` lists its services, and the teams that depend on it."
            if thing.type == TEAM
            else f"'{thing.name}' is only a {thing.type.removeprefix('code.')} in the graph, and no service "
            "is tied to it. So kgraph cannot tell who depends on it. `kgraph deps` lists what it knows."
        )


class Hurt(TypedDict):
    name: str
    distance: int
    path: list[str]
    owners: list[str]
    synchronous: bool
    observed: bool
    weak_basis: NotRequired[Basis]
    """Of a step, if every path has one that only a weak declaration speaks for."""
    hosts: NotRequired[list[str]]
    """Only an entry has these, its public ones."""


class _Path(NamedTuple):
    things: tuple[Thing, ...]
    """It ends with the one that is hurt."""
    synchronous: bool = True
    observed: bool = True
    weak_basis: Basis | None = None

    @classmethod
    def along(cls, things: tuple[Thing, ...], synchronous: bool, *dependencies: Dependency) -> "_Path":
        weak_basis = next((dependency.basis for dependency in dependencies if dependency.is_weak), None)
        return cls(things, synchronous, all(dependency.observed for dependency in dependencies), weak_basis)

    def then(self, step: "_Path") -> "_Path":
        return _Path(
            self.things + step.things,
            self.synchronous and step.synchronous,
            self.observed and step.observed,
            self.weak_basis or step.weak_basis,
        )

    def rank(self) -> tuple[bool, bool, list[str]]:
        """Of the shortest paths, show one that was seen, and then one that hurts at once."""
        return not self.observed, not self.synchronous, [thing.id for thing in self.things]


def impact(view: View, name: str, only_observed: bool) -> list[Hurt]:
    lost = view.find_all(name)
    # A host and a Kubernetes node of one name are one machine.
    if sorted(thing.type for thing in lost) != sorted(_MACHINES):
        lost = [only_match(name, lost)]
    first = [_Path((thing,)).then(step) for thing in lost for step in _first_steps(view, thing)]
    if not (first or _can_have_users(view, lost[0])):
        raise NoImpactError(lost[0])
    hurt = _spread(view.estate, lost, first, lambda path: path.observed or not only_observed)
    # A firm path says more than a shorter one that is weak.
    if any("weak_basis" in found for found in hurt.values()):
        hurt |= _spread(view.estate, lost, first, lambda path: not path.weak_basis)
    return sorted(hurt.values(), key=lambda found: (found["distance"], found["name"]))


def directly_hurt(estate: Estate, thing: Thing) -> Iterator[Thing]:
    return (step.things[-1] for step in _steps(estate, _Path((thing,)), set()))


def _spread(
    estate: Estate, lost: list[Thing], onward: list[_Path], counts: Callable[[_Path], bool]
) -> dict[str, Hurt]:
    reached, topics = {thing.id for thing in lost}, set[tuple[object, ...]]()
    hurt: dict[str, Hurt] = {}
    distance = 0
    while onward:
        distance += 1
        frontier = []
        for path in sorted(onward, key=_Path.rank):
            if (end := path.things[-1]).id not in reached and counts(path):
                reached.add(end.id)
                frontier.append(path)
                hurt[end.id] = _hurt(estate, path, distance)
        onward = [
            path.then(step)
            for path in frontier
            for step in _steps(estate, path, topics)
            if step.things[-1].id not in reached
        ]
    return hurt


def _hurt(estate: Estate, path: _Path, distance: int) -> Hurt:
    hurt: Hurt = {
        "name": path.things[-1].name,
        "distance": distance,
        "path": [thing.name for thing in path.things],
        "owners": list(path.things[-1].owners.teams),
        "synchronous": path.synchronous,
        "observed": path.observed,
    }
    if path.weak_basis:
        hurt["weak_basis"] = path.weak_basis
    if path.things[-1].role == "entry":
        hurt["hosts"] = _hosts_lost(estate, *path.things[-2:])
    return hurt


def _hosts_lost(estate: Estate, back_end: Thing, entry: Thing) -> list[str]:
    """A gateway may serve many hosts. One that leads only to another back end stays up."""
    ends = {back_end.id, entry.id}
    return [host for host in entry.public_hosts if not ends.isdisjoint(estate.by_name[host.casefold()])]


def _steps(estate: Estate, path: _Path, followed_topics: set[tuple[object, ...]]) -> Iterator[_Path]:
    """Dependencies are followed backwards, and messages forwards, since consumers lose their input."""
    thing, things = path.things[-1], estate.things
    # A queue that has lost its input still takes what its producers send.
    if thing.role == "topic" and len(path.things) > 1:
        return
    for dependency in estate.dependents(thing.id):
        if (source := things[dependency.source]).role == "topic":
            readers = list(_readers(estate, source.id, [dependency])) if _consumes(dependency) else []
            yield from readers or [_Path.along((source,), False, dependency)]
        elif not (_is_messaging_pair(dependency) and dependency.relationships == ["publishes_to"]):
            # Without its topic a producer fails at once, while a consumer only waits.
            is_waiting = dependency.target_role == "topic" or dependency.relationships == ["consumes_from"]
            is_synchronous = not is_waiting or "publishes_to" in dependency.relationships
            through = () if dependency.target == thing.id else (things[dependency.target],)
            yield _Path.along((*through, things[dependency.source]), is_synchronous, dependency)
    for sending in thing.dependencies.values():
        topic = (
            sending.target,
            path.observed and sending.observed,
            *sending.routing_keys.get("sends_with", ()),
        )
        if _is_messaging_pair(sending):
            yield _Path.along((things[sending.target],), False, sending)
        elif "publishes_to" in sending.relationships and topic not in followed_topics:
            # A topic's other producers would only reach the same consumers again.
            followed_topics.add(topic)
            yield from _readers(estate, sending.target, [sending])


def _readers(estate: Estate, topic: str, arrival: list[Dependency]) -> Iterator[_Path]:
    """Those who get what comes to a topic, also through the queues that subscribe to it."""
    pending = deque[tuple[tuple[Thing, ...], list[Dependency]]]([((estate.things[topic],), arrival)])
    followed = {topic}
    while pending:
        through, steps = pending.popleft()
        for reading in estate.dependents(through[-1].id):
            reader = estate.things[reading.source]
            if reader.id in followed or not steps[-1].reaches(reading):
                continue
            if reader.role == "topic" and any(map(_consumes, estate.dependents(reader.id))):
                followed.add(reader.id)
                pending.append(((*through, reader), [*steps, reading]))
            else:
                yield _Path.along((*through, reader), False, *steps, reading)


def _consumes(dependency: Dependency) -> bool:
    return "consumes_from" in dependency.relationships


def _is_messaging_pair(dependency: Dependency) -> bool:
    return dependency.target_role != "topic" and "publishes_to" in dependency.relationships


def _first_steps(view: View, thing: Thing) -> Iterator[_Path]:
    if view.is_in_estate(thing):
        yield from _steps(view.estate, _Path((thing,)), set())
    if thing.role == "topic":
        yield from _users(view, thing.member_ids, "mentions_topic")
    elif thing.role == "interface":
        yield from _users(view, [thing.id], "invokes", "depends_on")
    elif thing.type == FOLDER:
        yield from _users(view, [thing.id], "built_from")
    elif thing.type == TABLE:
        yield from _users_of_table(view, thing)
    elif thing.type == DATABASE:
        yield from _users_of_database(view, thing)
    elif not view.is_in_estate(thing):
        yield from _residents(view, thing)


def _can_have_users(view: View, thing: Thing) -> bool:
    """Whether an empty answer says anything. It does not for a folder, a document or a team."""
    relationships = view.snapshot.registry.relationships
    holdings = [ends for name in _HOLDING for ends in relationships[name].endpoints]
    types = {name for name, role in view.snapshot.vocabulary.roles.items() if role in ("service", "workload")}
    while holders := {holder for holder, held in holdings if held in types} - types:
        types |= holders
    return bool(thing.role) or thing.type in (DATABASE, TABLE, *types)


def _users(view: View, node_ids: Collection[str], *relationships: str) -> Iterator[_Path]:
    for edge, node in view.into(node_ids, *relationships):
        for user in view.things_at(node.id, edge):
            if user.is_listed:
                yield _Path((user,), observed=view.filter.was_observed(edge))


def _users_of_table(view: View, table: Thing) -> Iterator[_Path]:
    for _, holder in view.into([table.id], "contains"):
        if holder.type == DATABASE:
            (database,) = view.describe([holder])
            yield from map(_Path((database,)).then, _users_of_database(view, database))
        else:
            # A schema file says nothing of servers, so its tables belong to what is built from its folder.
            builders = (list(_users(view, [folder.id], "built_from")) for folder in _upwards(view, holder))
            yield from next(filter(None, builders), [])


def _upwards(view: View, folder: Node) -> Iterator[Node]:
    path, repository = (
        PurePosixPath(folder.attributes["code.folder.path"]),
        folder.attributes["code.repository"],
    )
    for above in (path, *path.parents):
        for node in view.snapshot.nodes_named([str(above)]):
            if node.type == FOLDER and node.attributes["code.repository"] == repository:
                yield node


def _users_of_database(view: View, database: Thing) -> Iterator[_Path]:
    estate, role = view.estate, view.snapshot.vocabulary.role
    # A crawled server has no scope, while each caller's spans may give that host one.
    servers = {
        thing_id
        for _, server in view.into([database.id], "contains")
        for namesake in view.snapshot.nodes_named([Location.of(server).host])
        if role(namesake.id) == "server"
        and can_be_same(Location.of(server).comparable_parts(), Location.of(namesake).comparable_parts())
        for thing_id in estate.by_node.get(namesake.id, ())
    }
    for dependency in (dependency for server in sorted(servers) for dependency in estate.dependents(server)):
        # A client that names databases there, but not this one, is not hurt. One that names none may be.
        if not dependency.databases or database.short_name in dependency.databases:
            yield _Path.along((estate.things[dependency.source],), True, dependency)


def _residents(view: View, place: Thing) -> Iterator[_Path]:
    """What runs on a host, node, zone or the like, or on anything that it holds."""
    role, visited, holders = view.snapshot.vocabulary.role, {place.id}, {place.id: True}
    seen: set[str] = set()
    while holders:
        held: dict[str, bool] = {}
        for edge in view.snapshot.edges_from(holders, _HOLDING):
            end = edge.target_id
            is_skipped = end in seen or end in visited or end.startswith(("service.", "process"))
            if not is_skipped and (evidence := view.filter.evidence(edge)):
                is_observed = holders[edge.source_id] and any(not stated.is_declared for stated in evidence)
                if role(end) in ("service", "workload"):
                    seen.update([end] * is_observed)
                    yield from (_Path((thing,), observed=is_observed) for thing in view.things_at(end, edge))
                else:
                    held[end] = held.get(end) or is_observed
        visited.update(holders := held)

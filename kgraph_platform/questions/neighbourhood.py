"""What is within some steps of a thing. As in an impact, a step passes through topics."""

from collections.abc import Callable, Iterator

from kgraph_platform.estate.model import Dependency, Estate, Thing

# The far end of a topic's link, and the dependency that is that link.
_Link = tuple[str, Dependency]


def neighbourhood(estate: Estate, centres: list[Thing], depth: int) -> list[Thing]:
    """They, what they depend on and what depends on them, each followed in its own direction only."""
    found = {centre.id: centre for centre in centres}
    for step in (_used, _users):
        frontier, visited = centres, {centre.id for centre in centres}
        for _ in range(depth):
            ends = {end for thing in frontier for end in step(estate, thing)} - visited
            visited |= ends
            found |= {end: estate.things[end] for end in ends}
            # A topic's other producers do not depend on the one that led to it.
            frontier = [found[end] for end in ends if step is _used or found[end].role != "topic"]
    return list(found.values())


def _used(estate: Estate, thing: Thing) -> Iterator[str]:
    for dependency in thing.dependencies.values():
        yield dependency.target
        if dependency.target_role == "topic":
            if _may_send(dependency):
                yield from _through(estate, dependency.target, dependency, _readers)
            if _may_read(dependency):
                yield from _through(estate, dependency.target, dependency, _senders)


def _users(estate: Estate, thing: Thing) -> Iterator[str]:
    for dependency in estate.dependents(thing.id):
        # The users of a broker point at its topics.
        yield from (dependency.source, dependency.target)
        if estate.things[dependency.source].role == "topic" and _reads(dependency):
            yield from _through(estate, dependency.source, dependency, _readers)
    for dependency in thing.dependencies.values():
        if dependency.target_role == "topic" and _sends(dependency):
            yield from (dependency.target, *_through(estate, dependency.target, dependency, _readers))


def _through(
    estate: Estate,
    topic: str,
    arrival: Dependency,
    onward: Callable[[Estate, str, Dependency], list[_Link]],
) -> Iterator[str]:
    """What is on the other side of a topic, and the queues and topics on the way."""
    pending, followed = [(topic, arrival)], {topic}
    while pending:
        for end, link in onward(estate, *pending.pop()):
            yield end
            if estate.things[end].role == "topic" and end not in followed:
                followed.add(end)
                pending.append((end, link))


def _readers(estate: Estate, topic: str, sending: Dependency) -> list[_Link]:
    users = [use for use in estate.dependents(topic) if _may_read(use) and _is_routed(sending, use)]
    targets = filter(_sends, estate.things[topic].dependencies.values())
    return [*((use.source, use) for use in users), *((use.target, use) for use in targets)]


def _senders(estate: Estate, topic: str, reading: Dependency) -> list[_Link]:
    users = [use for use in estate.dependents(topic) if _may_send(use) and _is_routed(use, reading)]
    subscriptions = filter(_reads, estate.things[topic].dependencies.values())
    return [*((use.source, use) for use in users), *((use.target, use) for use in subscriptions)]


def _is_routed(sending: Dependency, reading: Dependency) -> bool:
    return sending.reaches(reading) or not _reads(reading)


def _sends(dependency: Dependency) -> bool:
    return "publishes_to" in dependency.relationships


def _reads(dependency: Dependency) -> bool:
    return "consumes_from" in dependency.relationships


# A catalog need not say whether a topic's user sends or reads.
def _may_send(dependency: Dependency) -> bool:
    return _sends(dependency) or not _reads(dependency)


def _may_read(dependency: Dependency) -> bool:
    return _reads(dependency) or not _sends(dependency)

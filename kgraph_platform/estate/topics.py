"""Which stored topics are one."""

from kgraph_platform.estate.graph import Graph
from kgraph_platform.estate.memo import memoized
from kgraph_platform.estate.resolution import Resolution, distinct
from kgraph_platform.estate.vocabulary import QUEUE_SCOPE

_SYSTEM = "messaging.system"


class Topics:
    def __init__(self, graph: Graph) -> None:
        self.memo = graph.memo
        self._graph = graph

    @memoized
    def resolve(self, topic: str) -> Resolution:
        graph = self._graph
        if scope := graph.node(topic).attributes.get(QUEUE_SCOPE):
            return self._default_queue(topic, scope.partition("/")[0])
        senders = [link.end for link in graph.into(topic, "delivers_to")]
        if len(senders) == 1 and not graph.into(senders[0], "delivers_to"):
            names = map(graph.name_of, (topic, *senders))
            return Resolution(
                senders, ("a pair of spans shows that {} is a subscription of {}".format(*names),)
            )
        resolution = self._with_system(topic)
        return (
            resolution
            if resolution.things == [topic]
            else self.resolve(resolution.things[0]).after(*resolution.reasons)
        )

    def _with_system(self, topic: str) -> Resolution:
        """A topic without a system is the only namesake that has one."""
        graph, name = self._graph, self._graph.name_of(topic)
        if _SYSTEM in graph.node(topic).attributes:
            return Resolution([topic])
        scoped = [
            other
            for other in graph.named(name, "topic")
            if graph.node(other).attributes.keys() & {_SYSTEM, QUEUE_SCOPE} == {_SYSTEM}
            and graph.name_of(other) == name
        ]
        if not graph.was_observed(topic):
            scoped = list(filter(graph.was_observed, scoped)) or scoped
        if len(scoped) != 1:
            return Resolution([topic], candidates=scoped)
        where = graph.node(scoped[0]).attributes[_SYSTEM]
        return Resolution(scoped, (f"{name} has no {_SYSTEM}, and the only one that has is in {where}",))

    def _default_queue(self, queue: str, place: str) -> Resolution:
        """Each service has a node for a queue such as `celery`. They are one where messages join them."""
        name = self._graph.name_of(queue)
        leader, reason = self._joined(queue)[0], f"pairs of spans show that they share the queue {name}"
        if place and not self._is_complete(leader) and (shared := self._of_place((name, place))):
            leader, reason = shared, f"there is one queue {name} in {place}"
        return Resolution([leader], (reason,) * (leader != queue))

    @memoized
    def _joined(self, queue: str) -> list[str]:
        graph, name = self._graph, self._graph.name_of(queue)
        same, pending = {queue}, [queue]
        while pending:
            current = pending.pop()
            links = [*graph.out(current, "delivers_to"), *graph.into(current, "delivers_to")]
            # Two libraries of one service may give its queue different systems.
            own = graph.indexed("queue", name, graph.node(current).attributes[QUEUE_SCOPE])
            others = {
                other for other in (*own, *(link.end for link in links)) if self._is_queue(other, name)
            } - same
            same |= others
            pending += others
        return sorted(same)

    def _is_queue(self, topic: str, name: str) -> bool:
        return self._graph.name_of(topic) == name and QUEUE_SCOPE in self._graph.node(topic).attributes

    @memoized
    def _is_complete(self, leader: str) -> bool:
        """Whether both a producer and a consumer are known."""
        uses = ("publishes_to", "consumes_from")
        return all(any(self._graph.into(queue, use) for queue in self._joined(leader)) for use in uses)

    @memoized
    def _of_place(self, key: tuple[str, str]) -> str | None:
        """The queue of a namespace or project, unless it evidently has several."""
        leaders = distinct(self._joined(queue)[0] for queue in self._graph.indexed("queue", *key))
        complete = list(filter(self._is_complete, leaders))
        return None if len(complete) > 1 else min(complete or leaders, default=None)

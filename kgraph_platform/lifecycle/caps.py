"""Caps the elements of each type, so that an attribute with unbounded values cannot fill the graph."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import islice

from kgraph_platform.lifecycle.policy import Policy
from kgraph_platform.model.elements import Edge, Element, type_of
from kgraph_platform.model.tally import Tally
from kgraph_platform.registry.definitions import Registry

CAP_SAMPLE = 10_000


class TypeCaps:
    def __init__(self, registry: Registry, policy: Policy, tally: Tally) -> None:
        self._registry = registry
        self._policy = policy
        self._tally = tally
        self._last_seen: dict[str, dict[str, int]] = defaultdict(dict)
        self._messages: dict[str, str] = {}

    def assume(self, element_ids: Iterable[str], now_ns: int) -> None:
        """Count elements that an earlier run admitted."""
        for element_id in element_ids:
            self._last_seen[type_of(element_id)][element_id] = now_ns

    def admits(self, element: Element, now_ns: int) -> bool:
        """Return whether the element fits under the cap.

        An edge fits only if its endpoints were admitted first.
        """
        if isinstance(element, Edge) and not (
            self._holds(element.source_id) and self._holds(element.target_id)
        ):
            return False
        admitted = self._last_seen[element.type]
        if element.id not in admitted and len(admitted) >= self._policy.max_elements_per_type:
            self._tally.warn("elements_over_cap", element.type, self._message(element.type))
            return False
        admitted[element.id] = now_ns
        return True

    def release_lapsed(self, now_ns: int) -> None:
        for element_type, admitted in self._last_seen.items():
            since_ns = now_ns - self._policy.ttls_ns.get(element_type, 0) - 2 * self._policy.coalesce_ns
            self._last_seen[element_type] = {
                element_id: seen for element_id, seen in admitted.items() if seen >= since_ns
            }

    def _holds(self, node_id: str) -> bool:
        return node_id in self._last_seen[type_of(node_id)]

    def _message(self, element_type: str) -> str:
        if element_type not in self._messages:
            newest_ids = islice(reversed(self._last_seen[element_type]), CAP_SAMPLE)
            cap = self._policy.max_elements_per_type
            self._messages[element_type] = cap_message(self._registry, element_type, cap, newest_ids)
        return self._messages[element_type]


def cap_message(registry: Registry, element_type: str, cap: int, newest_ids: Iterable[str]) -> str:
    """Say that a type is full, and which attribute varies most among its newest elements."""
    message = f"There are {cap:,} {element_type} elements, the most allowed"
    if entity := registry.entities.get(element_type):
        # Only some ids end with a qualifier.
        columns = zip(*(node_id.split(":")[1:] for node_id in newest_ids), strict=False)
        variety = dict(zip(entity.identifying, (len(set(column)) for column in columns), strict=False))
        message += f", because {max(variety, key=variety.__getitem__)} has so many values"
    return f"{message}. New ones are left out."

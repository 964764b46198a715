"""The records from which a job with empty state rebuilds a backed-up graph.

Each element first gets a scaffold: a temporary contributor with all its attributes, dated when it was first
seen. Its real contributors follow, and the scaffold is retracted. So the job publishes each element once,
whole and with its age, and deletes one whose sources were being forgotten as the backup was taken.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from kgraph_platform.durations import to_ns
from kgraph_platform.engines.streaming.records import Declaration
from kgraph_platform.engines.streaming.seeds import Seed
from kgraph_platform.extraction.conditions import compile_condition
from kgraph_platform.lifecycle.policy import Policy
from kgraph_platform.model.elements import Attributes, Element, ends_of, type_of
from kgraph_platform.model.events import Event
from kgraph_platform.model.placement import placements_of
from kgraph_platform.model.provenance import LIVE, provenance_of, without_provenance
from kgraph_platform.registry.definitions import PLACEHOLDER, Registry

# No source's name holds a tab, so these cannot clash with one.
_SCAFFOLD = f"{LIVE.name}\tscaffold"
_RESTORED = f"{LIVE.name}\trestored"
_CENTURY_NS = to_ns(100 * 365 * 86_400)


def is_temporary(record: Declaration) -> bool:
    return record.source in (_SCAFFOLD, _RESTORED)


def key_of(record: Declaration) -> str:
    """Give a seed its own key, or compaction could drop it for its retraction before the job reads it."""
    return f"{record.key}\tseed" if isinstance(record, Seed) else record.key


class Seeding:
    def __init__(
        self, events: Iterable[Event], declarations: Iterable[Declaration], registry: Registry, policy: Policy
    ) -> None:
        self._events = {event.element_id: event for event in events}
        self._registry = registry
        self._ttls_ns = policy.ttls_ns
        self._declared: dict[str, list[Declaration]] = defaultdict(list)
        # The winning declarations go first, so that no attribute briefly takes another value.
        for declaration in sorted(
            declarations, key=lambda declaration: (-declaration.observed_at_unix_nano, declaration.source)
        ):
            self._declared[declaration.element_id].append(declaration)
        self._short_lived = {
            event.element_id: ttl_ns
            for event in self._events.values()
            if event.element and (ttl_ns := _short_ttl_ns(event.element, registry))
        }

    def records(self, taken_ns: int) -> Iterator[Declaration]:
        """Yield the records. A live element counts as last seen when the backup was taken."""
        for element_id in sorted(self._events.keys() | self._declared.keys()):
            event, declared = self._events.get(element_id), self._declared.get(element_id, [])
            if event is None or (element := event.element) is None:
                yield from declared
                continue
            yield Seed.of(element, _SCAFFOLD, event.first_seen_unix_nano or taken_ns, _CENTURY_NS)
            if live := self._live_attributes(element, declared):
                yield Seed.of(element.with_attributes(live), _RESTORED, taken_ns, self._ttl_ns(element))
            yield from declared
            yield Declaration.retract(_SCAFFOLD, element_id)

    def _live_attributes(self, element: Element, declared: list[Declaration]) -> Attributes:
        """Leave out the attributes that a pinned source gives, so that they go when it is forgotten."""
        live: Attributes = {}
        for provenance in provenance_of(element.attributes):
            if provenance.source == LIVE:
                live |= provenance.as_attributes()
        for placement in placements_of(element.attributes):
            if placement.source == LIVE.name:
                live |= placement.as_attributes()
        if not live:
            return {}
        pinned: Attributes = {}
        for declaration in declared:
            pinned = declaration.element.attributes | pinned
        entity = self._registry.entities.get(element.type)
        identifying = (*entity.identifying, entity.qualifier) if entity else ()
        return live | {
            name: value
            for name, value in without_provenance(element.attributes).items()
            if name in identifying or pinned.get(name) != value
        }

    def _ttl_ns(self, element: Element) -> int:
        ends = ends_of(element) or ()
        return min(
            min(self._ttls_ns[type_of(element_id)], self._short_lived.get(element_id, _CENTURY_NS))
            for element_id in (element.id, *ends)
        )


def _short_ttl_ns(element: Element, registry: Registry) -> int | None:
    entity = registry.entities.get(element.type)
    if not (entity and entity.short_lived):
        return None
    applies = compile_condition(entity.short_lived)(_labels(element.attributes, registry))
    return to_ns(entity.short_lived.ttl) if applies else None


def _labels(attributes: Mapping[str, object], registry: Registry) -> dict[str, str]:
    """Rebuild the labels, including any that survive only as a derived attribute, such as a host."""
    texts = {name: str(value) for name, value in attributes.items() if name in registry.attributes}
    copied = {
        origin[1]: text
        for name, text in texts.items()
        for rule in registry.attributes[name].derive
        if (origin := PLACEHOLDER.fullmatch(rule.value))
    }
    return copied | texts

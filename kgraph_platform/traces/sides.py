"""A `Side` is a span reduced to the labels that evidence keeps. Thousands of spans share one."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from kgraph_platform.extraction.conditions import Labels
from kgraph_platform.extraction.derived import compile_derived_attributes
from kgraph_platform.model.calls import PEER_ATTRIBUTES, SERVICE, SERVICE_SCOPES, Call
from kgraph_platform.registry.definitions import SPAN_KIND, SPAN_NAME, EvidenceSource, Registry
from kgraph_platform.registry.definitions import Side as Role

LabelItems = tuple[tuple[str, str], ...]


_CACHED = 4_096
_TEMPORARY = ("messaging.destination.temporary", "messaging.destination.anonymous")


class Side:
    __slots__ = (
        "_halves",
        "call",
        "is_failed",
        "is_outgoing",
        "kind",
        "labels",
        "newest_key",
        "newest_ns",
        "number",
        "resource",
        "service",
        "shape",
        "unpaired_series",
    )

    def __init__(self, labels: Labels, kind: str, service: LabelItems) -> None:
        self.labels = labels
        self.kind = kind
        self.service = service
        self.unpaired_series: list[tuple[EvidenceSource, LabelItems]] = []
        """The series that the span yields without a partner."""
        self.shape: _Shape
        self._halves: dict[str, LabelItems] | None = None
        self.is_outgoing = kind in ("client", "producer", "consumer")
        self.is_failed = False
        self.resource: LabelItems = ()
        self.call: Call | None = None
        """The call that it makes, if it names the other end."""
        self.newest_ns = 0
        self.newest_key = b""
        self.number = -1

    def half(self, role: Role) -> LabelItems:
        """Return its labels as one side of a pair. Most spans are never that, so they are made on demand."""
        if self._halves is None:
            self._halves = {}
        if role not in self._halves:
            self._halves[role] = self.shape.halves[role].of(self.labels)
        return self._halves[role]

    def sends_message_to(self, child: "Side") -> bool:
        return self.kind == "producer" or child.kind == "consumer"

    def call_to(self, child: "Side") -> Call:
        return Call(
            self.resource, child.resource, (), "producer" if self.sends_message_to(child) else "client"
        )


class _Selection(NamedTuple):
    names: tuple[str, ...]
    spellings: tuple[str, ...]

    @classmethod
    def same(cls, names: Iterable[str]) -> "_Selection":
        return cls(kept := tuple(names), kept)

    def of(self, labels: Labels) -> LabelItems:
        return tuple(zip(self.spellings, map(labels.__getitem__, self.names)))  # noqa: B905 - the lengths are equal


class _Shape(NamedTuple):
    """Which labels go where, for spans of one kind that have one set of labels."""

    resource: _Selection
    unpaired: list[tuple[EvidenceSource, _Selection]]
    halves: dict[Role, _Selection]


class _Shapes:
    def __init__(self, registry: Registry) -> None:
        self._evidence = evidence = registry.evidence
        self._kept = {source: set(registry.evidence_attributes(source)) for source in evidence.metrics}
        self._kind_bound = {name for name, attribute in registry.attributes.items() if attribute.span_kinds}

    def find(self, kind: str, names: tuple[str, ...]) -> _Shape:
        ordered = sorted(names)
        unpaired: dict[EvidenceSource, bool] = {"peer": kind != "internal", "discovery": SPAN_NAME in names}
        return _Shape(
            _Selection.same(name for name in (SERVICE, *SERVICE_SCOPES) if name in names),
            [
                (source, _Selection.same(name for name in ordered if name in self._kept[source]))
                for source, is_yielded in unpaired.items()
                if is_yielded
            ],
            {
                "client": self._half(ordered, "client", kind in ("client", "producer")),
                "server": self._half(ordered, "server", kind in ("server", "consumer")),
            },
        )

    def _half(self, names: Iterable[str], role: str, suits_role: bool) -> _Selection:
        service = self._evidence.service[-1]
        kept = tuple(
            name
            for name in names
            if name in self._kept["service_graph"]
            # A server span's route or RPC service must not become a client label when that span is a parent.
            and (name == service or suits_role or name not in self._kind_bound)
        )
        return _Selection(kept, tuple(role if name == service else f"{role}_{name}" for name in kept))


@lru_cache(_CACHED)
def _service(names: tuple[str, ...], *values: str | None) -> LabelItems:
    return tuple((name, value or "") for name, value in zip(names, values, strict=True))


@lru_cache(_CACHED)
def _named_call(resource: LabelItems, attributes: LabelItems, kind: str) -> Call | None:
    call = Call(resource, (), attributes, kind)
    return call if call.peer_name else None


class SideMaker:
    """Makes sides whose labels are spelt as the Collector's connectors spell them."""

    def __init__(self, registry: Registry) -> None:
        self._add_derived = compile_derived_attributes(registry, {*PEER_ATTRIBUTES, *_TEMPORARY})
        self._evidence = evidence = registry.evidence
        self._call, self._messaging = evidence.connections["call"], evidence.connections["messaging"]
        self._shape = lru_cache(_CACHED)(_Shapes(registry).find)

    def service_of(self, labels: Labels) -> LabelItems | None:
        names = self._evidence.service
        return _service(names, *map(labels.get, names)) if names[-1] in labels else None

    def make(self, labels: Labels, is_failed: bool = False) -> Side | None:
        """Make a side, or return `None` if the labels name no service.

        Only a root's labels hold its span name.
        """
        if (service := self.service_of(labels)) is None:
            return None
        kind = labels[SPAN_KIND]
        shape = self._shape(kind, tuple(labels))
        side = Side(labels, kind, service)
        side.shape, side.is_failed = shape, is_failed
        stated_kind = (SPAN_KIND, f"SPAN_KIND_{kind.upper()}")
        side.unpaired_series = [(source, (stated_kind, *kept.of(labels))) for source, kept in shape.unpaired]
        side.resource = shape.resource.of(labels)
        side.call = self._call_of(side, dict(labels)) if side.is_outgoing else None
        return side

    def _call_of(self, side: Side, labels: dict[str, str]) -> Call | None:
        self._add_derived(labels)
        # A temporary queue has a new name each time.
        if "true" in map(labels.get, _TEMPORARY):
            return None
        attributes = tuple([(name, labels[name]) for name in PEER_ATTRIBUTES if name in labels])
        return _named_call(side.resource, attributes, side.kind)

    def connection(self, parent: Side, child: Side) -> LabelItems:
        is_messaging = parent.sends_message_to(child)
        return (("connection_type", (self._messaging if is_messaging else self._call).connection_type),)

"""A `Side` is a span reduced to the labels that evidence keeps. Thousands of spans share one."""

from collections.abc import Iterable, Iterator

from kgraph_platform.extraction.attributes import AttributeReader
from kgraph_platform.extraction.conditions import Labels
from kgraph_platform.model.calls import PEER_ATTRIBUTES, SERVICE, SERVICE_SCOPES, Call
from kgraph_platform.registry.definitions import SPAN_KIND, SPAN_NAME, EvidenceSource, Registry

LabelItems = tuple[tuple[str, str], ...]


_TEMPORARY = ("messaging.destination.temporary", "messaging.destination.anonymous")


def _present(labels: Labels, names: Iterable[str]) -> LabelItems:
    return tuple((name, labels[name]) for name in names if name in labels)


class Side:
    __slots__ = (
        "as_client",
        "as_server",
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
        "unpaired_series",
    )

    def __init__(self, labels: LabelItems, kind: str, service: LabelItems) -> None:
        self.labels = labels
        self.kind = kind
        self.service = service
        self.unpaired_series: list[tuple[EvidenceSource, LabelItems]] = []
        """The series that the span yields without a partner."""
        self.as_client: LabelItems = ()
        self.as_server: LabelItems = ()
        self.is_outgoing = kind in ("client", "producer", "consumer")
        self.is_failed = False
        self.resource: LabelItems = ()
        self.call: Call | None = None
        """The call that it makes, if it names the other end."""
        self.newest_ns = 0
        self.newest_key = b""
        self.number = -1

    def sends_message_to(self, child: "Side") -> bool:
        return self.kind == "producer" or child.kind == "consumer"

    def call_to(self, child: "Side") -> Call:
        return Call(
            self.resource, child.resource, (), "producer" if self.sends_message_to(child) else "client"
        )


class SideMaker:
    """Makes sides whose labels are spelt as the Collector's connectors spell them."""

    def __init__(self, registry: Registry, attributes: AttributeReader) -> None:
        self._attributes = attributes
        self._evidence = evidence = registry.evidence
        self._kept = {source: set(registry.evidence_attributes(source)) for source in evidence.metrics}
        self._kind_bound = {name for name, attribute in registry.attributes.items() if attribute.span_kinds}
        self._call, self._messaging = evidence.connections["call"], evidence.connections["messaging"]

    def make(self, labels: Labels) -> Side | None:
        """Make a side, or return `None` if the labels name no service.

        Only a root's labels hold its span name.
        """
        if self._evidence.service[-1] not in labels:
            return None
        kind = labels[SPAN_KIND]
        service = tuple((name, labels.get(name, "")) for name in self._evidence.service)
        side = Side(tuple(sorted(labels.items())), kind, service)
        stated_kind = (SPAN_KIND, f"SPAN_KIND_{kind.upper()}")
        if kind != "internal":
            side.unpaired_series.append(("peer", (stated_kind, *self._select(side, "peer"))))
        if SPAN_NAME in labels:
            side.unpaired_series.append(("discovery", (stated_kind, *self._select(side, "discovery"))))
        side.as_client = tuple(self._half(side, "client", kind in ("client", "producer")))
        side.as_server = tuple(self._half(side, "server", kind in ("server", "consumer")))
        side.resource = _present(labels, (SERVICE, *SERVICE_SCOPES))
        side.call = self._call_of(side, dict(labels)) if side.is_outgoing else None
        return side

    def _call_of(self, side: Side, labels: dict[str, str]) -> Call | None:
        self._attributes.add_derived(labels)
        # A temporary queue has a new name each time.
        if "true" in map(labels.get, _TEMPORARY):
            return None
        call = Call(side.resource, (), _present(labels, PEER_ATTRIBUTES), side.kind)
        return call if call.peer_name else None

    def connection(self, parent: Side, child: Side) -> LabelItems:
        is_messaging = parent.sends_message_to(child)
        return (("connection_type", (self._messaging if is_messaging else self._call).connection_type),)

    def _select(self, side: Side, source: EvidenceSource) -> Iterator[tuple[str, str]]:
        return (item for item in side.labels if item[0] in self._kept[source])

    def _half(self, side: Side, role: str, suits_role: bool) -> Iterator[tuple[str, str]]:
        for name, text in self._select(side, "service_graph"):
            if name == self._evidence.service[-1]:
                yield role, text
            # A server span's route or RPC service must not become a client label when that span is a parent.
            elif suits_role or name not in self._kind_bound:
                yield f"{role}_{name}", text

"""A `Side` is a span reduced to the labels that evidence keeps. Thousands of spans share one."""

from collections.abc import Iterator

from kgraph_platform.extraction.conditions import Labels
from kgraph_platform.registry.definitions import SPAN_KIND, SPAN_NAME, EvidenceSource, Registry

LabelItems = tuple[tuple[str, str], ...]


class Side:
    __slots__ = (
        "as_client",
        "as_server",
        "kind",
        "labels",
        "newest_ns",
        "number",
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
        self.newest_ns = 0
        self.number = -1


class SideMaker:
    """Makes sides whose labels are spelt as the Collector's connectors spell them."""

    def __init__(self, registry: Registry) -> None:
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
        return side

    def connection(self, parent: Side, child: Side) -> LabelItems:
        is_messaging = parent.kind == "producer" or child.kind == "consumer"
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

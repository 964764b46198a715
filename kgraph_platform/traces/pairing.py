"""Which spans are a pair, and which evidence series spans and pairs yield.

Imports and the receiver share these rules. They differ only in where a span waits for its partner: on disk
until all files are read (`spill.py`), or in memory for a while (`window.py`).
"""

from collections.abc import Iterable, Iterator

from kgraph_platform.model.tally import Tally
from kgraph_platform.registry.definitions import EvidenceSource
from kgraph_platform.traces.sides import LabelItems, Side, SideMaker

# A parent and its child.
Pair = tuple[Side, Side]
# A parent, its child, how many times such spans met, and the key of one such parent.
Match = tuple[Side, Side, int, bytes]
# The kind of evidence, its labels, and when it was last seen. The labels come in parts that repeat.
SeenSeries = tuple[EvidenceSource, tuple[LabelItems, ...], int]


def pairs_between_services(matches: Iterable[Match], tally: Tally) -> Iterator[Match]:
    """Keep and count the matches that cross from one service to another."""
    counts = tally.counts
    for match in matches:
        parent, child, count, _ = match
        if parent.service != child.service:
            counts["pairs"] += count
            yield match


def evidence_series(sides: Iterable[Side], pairs: Iterable[Pair], maker: SideMaker) -> Iterator[SeenSeries]:
    for side in sides:
        for source, labels in side.unpaired_series:
            yield source, (labels,), side.newest_ns
    for parent, child in pairs:
        parts = (parent.half("client"), child.half("server"), maker.connection(parent, child))
        yield "service_graph", parts, min(parent.newest_ns, child.newest_ns)

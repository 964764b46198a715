"""The indexer's offsets. They are kept in the store, so that a restored store resumes at the right place."""

from dataclasses import dataclass, field

from kgraph_platform.errors import check_format_version
from kgraph_platform.kafka.clients import Offsets
from kgraph_platform.store.base import GraphStore, Record

INDEXER = "indexer"
"""This names the indexer's lease and its status record, and is the kind of its other records."""

_VERSION = 1


@dataclass(frozen=True)
class Position:
    offsets: Offsets = field(default_factory=dict)
    topic_ids: dict[str, str] = field(default_factory=dict)
    caught_up_at_unix_ms: int = 0
    gap: str | None = None
    """Why the store may have missed deletes. Only a rebuild clears it."""

    @classmethod
    def read(cls, store: GraphStore) -> "Position":
        record = store.record(INDEXER, "position")
        if record is None:
            return cls()
        check_format_version("The indexer's position", record["version"], _VERSION)
        offsets = {(topic, partition): offset for topic, partition, offset in record["offsets"]}
        return cls(offsets, record["topic_ids"], record["caught_up_at_unix_ms"], record["gap"])

    def write(self, store: GraphStore) -> None:
        store.put_record(INDEXER, "position", self._as_record())

    def write_if_at(self, earlier: "Position", store: GraphStore) -> bool:
        """Write this position only if the store is still at `earlier`, and return whether it was."""
        return store.swap_record(INDEXER, "position", earlier._as_record(), self._as_record())

    def _as_record(self) -> Record | None:
        offsets = [[*partition, offset] for partition, offset in sorted(self.offsets.items())]
        return {**vars(self), "version": _VERSION, "offsets": offsets} if self.topic_ids else None


def records_behind(reached: Offsets, ends: Offsets) -> int:
    return sum(max(0, end - reached.get(partition, 0)) for partition, end in ends.items())

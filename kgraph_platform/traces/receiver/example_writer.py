"""Writes the live example traces to the store, the more rarely the more there are."""

from kgraph_platform.durations import NS_PER_SECOND
from kgraph_platform.model.calls import Call
from kgraph_platform.model.provenance import LIVE
from kgraph_platform.store.base import GraphStore
from kgraph_platform.store.examples import MAX_EXAMPLES, Examples, merge_examples
from kgraph_platform.store.status import RENEW_NS

_WRITTEN_PER_SECOND = 200


class ExampleWriter:
    def __init__(self, store: GraphStore) -> None:
        self.unwritten: Examples = {}
        self._store = store
        self._known: set[Call] = set()
        self._stored = 0
        self._written_ns = 0

    def write(self, now_ns: int, *, is_last: bool = False) -> None:
        """A new call gets its example soon. The others are renewed about once a minute."""
        pause_ns = self._stored * NS_PER_SECOND // _WRITTEN_PER_SECOND
        if self._known.issuperset(self.unwritten):
            pause_ns = max(pause_ns, RENEW_NS)
        if self.unwritten and (is_last or not 0 <= now_ns - self._written_ns < pause_ns):
            self._stored = merge_examples(self._store, LIVE.name, self.unwritten)
            if len(self._known) > MAX_EXAMPLES:
                self._known.clear()
            self._known.update(self.unwritten)
            self.unwritten, self._written_ns = {}, now_ns

"""The interface through which the receiver, `ingest`, `pull` and the crawler write to either profile."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import NamedTuple

from kgraph_platform.closing import Closing
from kgraph_platform.errors import KgraphError
from kgraph_platform.lifecycle.pulled import Added, Addition
from kgraph_platform.model.contributions import Publication
from kgraph_platform.model.provenance import Source
from kgraph_platform.registry.definitions import Registry
from kgraph_platform.store.base import SOURCE_RECORDS, GraphStore

_OWNERS = {"crawl": "a crawl", "import": "imported traces", "pull": "a pull"}


class Published(NamedTuple):
    """How many of a source's statements were new or different, and how many were retracted."""

    changed: int
    retracted: int


class Engine(Closing):
    """An engine is not safe to share between threads. Any number of processes may each have one."""

    store: GraphStore

    @property
    def registry(self) -> Registry:
        """Return the store's registry, which a migration may replace at any time."""
        return self.store.required_registry()

    @abstractmethod
    def submit(self, evidence: Iterable[bytes]) -> None:
        """Accept OTLP metrics requests durably. Call this about once a second, even with no evidence.

        After `StoreUnavailableError`, submit the same evidence again.
        """

    @abstractmethod
    def publish(self, publication: Publication) -> Published:
        """Replace what a pinned source says. When this returns, questions see the result."""

    @abstractmethod
    def add(self, addition: Addition) -> Added:
        """Add a pull to what its source says. When this returns, questions see the result."""

    def refuse_other_kind(self, source: Source) -> None:
        """Refuse a name that another kind of source has, since each would retract what the other found."""
        record = self.store.record(SOURCE_RECORDS, source.name)
        if record and record["kind"] != source.kind:
            raise KgraphError(
                f"The name '{source.name}' belongs to {_OWNERS[record['kind']]}. Choose another."
            )

    @abstractmethod
    def forget(self, source_name: str) -> Published:
        """Retract all that a pinned source says, and its record."""

    def close(self) -> None:
        self.store.close()

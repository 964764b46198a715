"""The interface that every store implements."""

import time
from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any, ClassVar, Literal, NamedTuple

from pydantic import Field, PositiveInt

from kgraph_platform.closing import Closing
from kgraph_platform.durations import NS_PER_MS, PositiveSeconds
from kgraph_platform.errors import KgraphError
from kgraph_platform.model.elements import Edge, Element, Node, type_of
from kgraph_platform.model.events import Event
from kgraph_platform.registry.definitions import Registry
from kgraph_platform.settings import Section

Record = dict[str, Any]
Role = Literal["reader", "writer", "migrator"]

# These kinds of record are kept beside the graph.
SOURCE_RECORDS = "source"
STATUS_RECORDS = "status"

_LOG_PAGE = 5_000


class StoreSettings(Section):
    table: ClassVar[str] = "store"

    log_retention: PositiveSeconds = Field(
        default=7 * 86_400,
        description="How long the change log keeps an entry. "
        "`kgraph changes` and `--at` reach back this far.",
    )
    log_max_entries: PositiveInt = Field(
        default=1_000_000,
        description="The most entries in the change log. Beyond it, the oldest are removed early.",
    )


class StoreUnavailableError(KgraphError):
    """The store is down, busy or full. The same call may succeed later."""


class UnknownTypeError(KgraphError):
    """An event has a type that the store has not been migrated to. Nothing of its batch was written."""

    def __init__(self, element_type: str) -> None:
        super().__init__(f"The store does not know the type '{element_type}'. Run `kgraph migrate`.")


class Change(NamedTuple):
    sequence: int
    at_ms: int
    element_id: str
    before: Element | None
    after: Element | None

    @property
    def source_id(self) -> str | None:
        """Where the edge starts, or `None` for a node."""
        element = self.after or self.before
        return element.source_id if isinstance(element, Edge) else None


class LogPosition(NamedTuple):
    epoch: str
    """A rebuild or restore changes the epoch, and followers of the log must then reload."""
    head: int
    trimmed_through: int
    """A follower that is before this sequence number has missed changes."""
    complete_since_ms: int


class GraphStore(Closing):
    """Readers never see an edge while one of its endpoints is absent, but the log does hold such edges."""

    @abstractmethod
    def apply(self, events: Iterable[Event]) -> int:
        """Durably replace or delete each element by its last event, and return how many changed."""

    def writing(self) -> AbstractContextManager[object]:
        """Make the block's writes one transaction. A store without transactions only keeps their order."""
        return nullcontext()

    @abstractmethod
    def reading(self) -> AbstractContextManager[object]:
        """Make the block's reads see one snapshot of the graph, if the store can."""

    @abstractmethod
    def get(self, element_ids: Collection[str]) -> dict[str, Element]: ...

    @abstractmethod
    def first_seen_ns(self, element_id: str) -> int | None: ...

    @abstractmethod
    def elements(self, *, with_waiting_edges: bool = False) -> Iterator[Element]:
        """Yield all elements, sorted by id."""

    @abstractmethod
    def nodes(self, types: Collection[str]) -> list[Node]: ...

    @abstractmethod
    def nodes_named(self, names: Collection[str]) -> list[Node]:
        """Return the nodes of any type whose `search_name` is one of these, in any letter case."""

    @abstractmethod
    def edges(self, types: Collection[str]) -> list[Edge]: ...

    @abstractmethod
    def edges_from(self, node_ids: Collection[str], types: Collection[str] | None = None) -> list[Edge]: ...

    @abstractmethod
    def edges_to(self, node_ids: Collection[str], types: Collection[str] | None = None) -> list[Edge]: ...

    @abstractmethod
    def counts(self) -> dict[str, int]:
        """Count the elements of each type that has any."""

    @abstractmethod
    def log_position(self) -> LogPosition: ...

    @abstractmethod
    def changes_after(self, sequence: int, limit: int) -> list[Change]: ...

    @abstractmethod
    def changes_since(self, at_ms: int) -> Iterator[Change]:
        """Yield the changes from this time on, in the order in which they happened."""

    def changes_of(self, element_ids: Collection[str]) -> list[Change]:
        """Return the logged changes of these elements, in the order in which they happened."""
        return [change for change in self.changes_since(0) if change.element_id in element_ids]

    def changed_ids(self, after: int, node_types: Collection[str]) -> Iterator[tuple[str, str | None]]:
        """Yield the id of each later change to a node of these types, or to an edge from one.

        An edge comes with its source's id, and a node with `None`.
        """
        while page := self.changes_after(after, _LOG_PAGE):
            after = page[-1].sequence
            for change in page:
                if type_of(change.source_id or change.element_id) in node_types:
                    yield change.element_id, change.source_id

    @abstractmethod
    def trim_log(self, before_ms: int, max_entries: int) -> None: ...

    @abstractmethod
    def replace_log(self, changes: Iterable[Change], complete_since_ms: int) -> None:
        """Replace the log with these changes, and number them again. No event may be applied meanwhile."""

    @abstractmethod
    def renew_epoch(self) -> None:
        """Make followers of the log reload, as after a restore."""

    @abstractmethod
    def reset(self) -> None:
        """Remove every element and the log, under a new epoch. Records and the registry stay."""

    @abstractmethod
    def records(self, kind: str) -> dict[str, Record]:
        """Return the records of one kind, by name. They are small JSON documents outside the graph."""

    @abstractmethod
    def record(self, kind: str, name: str) -> Record | None: ...

    @abstractmethod
    def put_record(self, kind: str, name: str, record: Record | None) -> None:
        """Store the record, or remove it if `record` is `None`."""

    @abstractmethod
    def swap_record(self, kind: str, name: str, expected: Record | None, record: Record | None) -> bool:
        """Put `record` only if `expected` is still there. Of several that try at once, one succeeds."""

    @abstractmethod
    def registry(self) -> Registry | None:
        """Return the registry of the last migration, by this process or another."""

    def required_registry(self) -> Registry:
        if (registry := self.registry()) is None:
            raise KgraphError("The store has not been migrated yet. Run `kgraph migrate`.")
        return registry

    def layout_changes(self, registry: Registry) -> list[str]:
        """Return what `migrate` would do besides recording the registry, one line for each step."""
        return []

    @abstractmethod
    def migrate(self, registry: Registry) -> None:
        """Create what the registry's types need, and record the registry. Nothing is dropped."""

    def is_lost(self) -> bool:
        """Return whether the store has been removed or replaced, and so must be opened again."""
        return False


def now_ms() -> int:
    return time.time_ns() // NS_PER_MS


def last_events(events: Iterable[Event], registry: Registry | None) -> dict[str, Event]:
    """Return a batch's last event for each element, after checking their types."""
    last = {event.element_id: event for event in events}
    check_types((event.element for event in last.values() if event.element), registry)
    return last


def check_types(elements: Iterable[Element], registry: Registry | None) -> None:
    for kind, name in sorted({(element.kind, element.type) for element in elements}):
        if not registry or name not in (registry.entities if kind == "node" else registry.relationships):
            raise UnknownTypeError(name)


def search_name(node: Node, registry: Registry) -> str:
    return str(node.attributes.get(registry.entities[node.type].name_attribute, "")).casefold()


def renamed_types(old: Registry | None, new: Registry) -> list[str]:
    """Return the types whose `search_name` now comes from another attribute."""
    return [
        name
        for name, entity in (old.entities if old else {}).items()
        if new.entities.get(name, entity).name_attribute != entity.name_attribute
    ]


def count_crawls(store: GraphStore) -> int:
    return sum(record["kind"] == "crawl" for record in store.records(SOURCE_RECORDS).values())

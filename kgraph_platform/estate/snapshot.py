"""The stored graph as it is, or as it was at an earlier time."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import TypeVar

from kgraph_platform.durations import NS_PER_MS, format_moment
from kgraph_platform.errors import KgraphError
from kgraph_platform.estate.filter import Filter
from kgraph_platform.estate.vocabulary import Vocabulary
from kgraph_platform.model.elements import Edge, Element, Node
from kgraph_platform.model.provenance import provenance_of
from kgraph_platform.store.base import SOURCE_RECORDS, Change, GraphStore, Record

ElementT = TypeVar("ElementT", Node, Edge)


class BeforeLogError(KgraphError):
    def __init__(self, starts_ms: int) -> None:
        super().__init__(f"The change log only reaches back to {format_moment(starts_ms)}.")


def check_reach(store: GraphStore, at_ms: int) -> None:
    position = store.log_position()
    first = [] if position.trimmed_through else store.changes_after(0, 1)
    if at_ms < (starts_ms := min([position.complete_since_ms, *(change.at_ms for change in first)])):
        raise BeforeLogError(starts_ms)


class Snapshot:
    """Reads the store, and undoes what the log holds for later than `at_ms`."""

    def __init__(self, store: GraphStore, at_ms: int | None = None, *, with_versions: bool = False) -> None:
        self.store = store
        self.at_ms = at_ms
        self.registry = store.required_registry()
        self.vocabulary = Vocabulary(self.registry, with_versions=with_versions)
        self._earlier: dict[str, Element | None] = {}
        self.undo(store.changes_since(at_ms + 1) if at_ms is not None else ())

    def undo(self, log: Iterable[Change]) -> None:
        for change in log:
            self._earlier.setdefault(change.element_id, change.before)

    def resolvable(self) -> list[Element]:
        """What `resolve` reads."""
        vocabulary, store = self.vocabulary, self.store
        nodes = store.nodes(vocabulary.node_types)
        runners = [node.id for node in nodes if vocabulary.role(node.id) in ("workload", "controller")]
        edges = [*store.edges(vocabulary.edge_types), *store.edges_from(runners, ["runs"])]
        return [
            *self._undone(nodes, Node, lambda node: vocabulary.reads(node.id, None)),
            *self._undone(edges, Edge, lambda edge: vocabulary.reads(edge.id, edge.source_id)),
        ]

    def elements(self) -> Iterator[Element]:
        """All, sorted by id."""
        if not self._earlier:
            return self.store.elements()
        stored = {element.id: element for element in self.store.elements(with_waiting_edges=True)}
        present = {key: element for key, element in sorted((stored | self._earlier).items()) if element}
        return (
            element
            for element in present.values()
            if isinstance(element, Node) or (element.source_id in present and element.target_id in present)
        )

    def nodes_by_id(self, node_ids: Collection[str]) -> dict[str, Node]:
        found = self.store.get(node_ids) | {
            key: self._earlier[key] for key in node_ids if key in self._earlier
        }
        return {key: node for key, node in sorted(found.items()) if isinstance(node, Node)}

    def nodes(self, types: Collection[str]) -> list[Node]:
        return self._undone(self.store.nodes(types), Node, lambda node: node.type in types)

    def nodes_named(self, names: Collection[str]) -> list[Node]:
        folded, name_of = {name.casefold() for name in names}, self.vocabulary.name_of
        return self._undone(
            self.store.nodes_named(names), Node, lambda node: name_of(node).casefold() in folded
        )

    def edges_from(self, node_ids: Collection[str], types: Collection[str] | None) -> list[Edge]:
        stored = self.store.edges_from(node_ids, types)
        return self._undone(stored, Edge, lambda edge: edge.source_id in node_ids and _is_of(edge, types))

    def edges_to(self, node_ids: Collection[str], types: Collection[str] | None) -> list[Edge]:
        stored = self.store.edges_to(node_ids, types)
        return self._undone(stored, Edge, lambda edge: edge.target_id in node_ids and _is_of(edge, types))

    def _undone(
        self, stored: Iterable[ElementT], kind: type[ElementT], fits: Callable[[ElementT], bool]
    ) -> list[ElementT]:
        kept = [element for element in stored if element.id not in self._earlier]
        return kept + [
            element for element in self._earlier.values() if isinstance(element, kind) and fits(element)
        ]

    def source_records(self) -> dict[str, Record]:
        """A record describes its source's last read, so one that is later than the snapshot is left out."""
        records = self.store.records(SOURCE_RECORDS).items()
        return {
            name: record
            for name, record in records
            if self.at_ms is None or record.get("published_at_unix_ms", 0) <= self.at_ms
        }

    def first_seen_ms(self, element_ids: Collection[str], filter: Filter) -> dict[str, int]:
        """When each began to count under the filter. What the log no longer tells is left out."""
        store, seen = self.store, {}
        for element_id in element_ids:
            if seen_ns := store.first_seen_ns(element_id):
                seen[element_id] = seen_ns // NS_PER_MS
        if not (filter.is_narrowed or self._earlier):
            return seen
        # The store knows only when an element's latest life began, in whichever environment that was.
        log = defaultdict(list)
        for change in store.changes_of(element_ids):
            log[change.element_id].append(change)
        for element_id, element in (dict.fromkeys(element_ids) | store.get(element_ids)).items():
            changes = log[element_id]
            past = [change for change in changes if self.at_ms is None or change.at_ms <= self.at_ms]
            arrivals = [change for change in past if not (change.before and filter.shows(change.before))]
            is_same_life = all(change.after for change in changes[len(past) :])
            oldest = changes[0].before if changes else element
            if arrivals and (arrivals[-1].before or not is_same_life):
                seen[element_id] = arrivals[-1].at_ms
            elif not arrivals and not (
                is_same_life and oldest and all(map(filter.admits, provenance_of(oldest.attributes)))
            ):
                seen.pop(element_id, None)
        return seen


def _is_of(edge: Edge, types: Collection[str] | None) -> bool:
    return types is None or edge.type in types

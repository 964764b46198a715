"""Applies the current rules for span values to a graph that was filled under earlier rules."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from google.protobuf.message import DecodeError
from opentelemetry.proto.common.v1.common_pb2 import AnyValue

from kgraph_platform.engines.embedded.erasing import erase_history
from kgraph_platform.engines.embedded.state import SqliteState
from kgraph_platform.errors import KgraphError
from kgraph_platform.extraction.stored import Login, StoredValueCleaner, is_named_by, misread_logins
from kgraph_platform.lifecycle.merge import Lifecycle
from kgraph_platform.lifecycle.policy import LifecycleSettings, Policy
from kgraph_platform.model.contributions import Contribution, Sighting
from kgraph_platform.model.elements import Element
from kgraph_platform.model.provenance import Source
from kgraph_platform.model.tally import Tally
from kgraph_platform.registry.definitions import Registry
from kgraph_platform.store.base import SOURCE_RECORDS, STATUS_RECORDS
from kgraph_platform.store.sqlite import SqliteStore
from kgraph_platform.traces.files.inputs import TraceInputs
from kgraph_platform.traces.importer import import_traces


class _Correction(NamedTuple):
    element_id: str
    contributor_id: str
    first_seen_ns: int
    replacement: Sighting | None


def clear_span_values(store: SqliteStore, registry: Registry, settings: LifecycleSettings) -> None:
    """Clean every stored span value. A renamed element keeps its edges and sources, but not its history."""
    if (stored := store.registry()) is None:
        return
    state = SqliteState(store.database)
    lifecycle = Lifecycle(Policy.of(settings, stored), Tally())
    logins = _logins_in_imported_files(store, registry, Policy.of(settings, registry))
    with store.writing():
        for element in _versions(store, state):
            logins |= misread_logins(element.attributes.values())
        cleaner = StoredValueCleaner(stored, registry, logins)
        affected = {element.id for element in _versions(store, state) if cleaner.clean(element) != element}
        head = store.log_position().head
        for correction in list(_corrections(state, cleaner)):
            _apply(correction, store, state, lifecycle)
        store.erase_changes_after(head)
        erase_history(store, affected)
        for name, source in store.records(SOURCE_RECORDS).items():
            if affected and source["kind"] != "crawl":
                elements = sum(1 for _ in state.published(name))
                store.put_record(SOURCE_RECORDS, name, source | {"elements": elements})
        # A warning may quote an element's id.
        for name, status in store.records(STATUS_RECORDS).items():
            if any(element_id in text for text in status.get("warnings", ()) for element_id in affected):
                store.put_record(STATUS_RECORDS, name, status | {"warnings": []})


def _logins_in_imported_files(store: SqliteStore, registry: Registry, policy: Policy) -> set[Login]:
    """Find misread logins by reading the imported files again. In the graph they look like any address."""
    logins: set[Login] = set()
    for name, source in store.records(SOURCE_RECORDS).items():
        paths = [Path(location) for location in source["locations"] if source["kind"] == "import"]
        with suppress(KgraphError, OSError, DecodeError):
            paths = [path for path in paths if path.is_absolute() and (path.is_file() or path.is_dir())]
            if found := misread_logins(_values_with_at_sign(TraceInputs(paths))):
                today = import_traces(TraceInputs(paths), Source(name, "import"), registry, policy).statements
                logins |= {login for login in found if not any(is_named_by(login, id_) for id_ in today)}
    return logins


def _values_with_at_sign(inputs: TraceInputs) -> Iterator[str]:
    for request in inputs.requests(lambda _: None):
        for group in request.view.resource_spans:
            for span in (span for scope in group.scope_spans for span in scope.spans):
                values = (value for value in span.attributes.values() if b"@" in value)
                yield from (AnyValue.FromString(value).string_value for value in values)


def _versions(store: SqliteStore, state: SqliteState) -> Iterator[Element]:
    for head, _, contributor in state.contributions():
        yield head.element.with_attributes(contributor.attributes)
    for change in store.changes_since(0):
        yield from filter(None, (change.before, change.after))


def _corrections(state: SqliteState, cleaner: StoredValueCleaner) -> Iterator[_Correction]:
    for head, contributor_id, (attributes, observed_ns, deadlines) in state.contributions():
        element = head.element.with_attributes(attributes)
        if (cleaned := cleaner.clean(element)) != element:
            ttl_ns = deadlines.event_ns - observed_ns if deadlines else None
            kept = Sighting(Contribution(cleaned, contributor_id, ttl_ns), observed_ns) if cleaned else None
            yield _Correction(element.id, contributor_id, head.first_seen_ns, kept)


def _apply(correction: _Correction, store: SqliteStore, state: SqliteState, lifecycle: Lifecycle) -> None:
    old_id, contributor_id, first_seen_ns, replacement = correction
    with state.batch([old_id]) as states:
        events = [lifecycle.retract(states[old_id], contributor_id, first_seen_ns)]
    state.mark_published(contributor_id, {old_id: None})
    if replacement:
        new_id, is_pinned = replacement.contribution.element.id, replacement.contribution.ttl_ns is None
        at_ns = first_seen_ns if is_pinned else replacement.observed_ns
        with state.batch([new_id]) as states:
            events.append(lifecycle.observe(states[new_id], replacement, at_ns))
        if is_pinned:
            # No statement has this digest, so the next import replaces or retracts it.
            state.mark_published(contributor_id, {new_id: ""})
    store.apply(filter(None, events))

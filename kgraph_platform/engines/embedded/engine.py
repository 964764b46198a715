"""Writes evidence and publications to the graph, in one SQLite transaction each."""

import time
from collections.abc import Callable, Iterable
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from kgraph_platform.durations import NS_PER_MS, to_ns
from kgraph_platform.engines.embedded.state import SqliteState
from kgraph_platform.garbage import garbage_collection_paused
from kgraph_platform.lifecycle.engine import Engine, Published
from kgraph_platform.lifecycle.expiry_clock import ExpiryClock
from kgraph_platform.lifecycle.merge import Lifecycle
from kgraph_platform.lifecycle.pinned import Replacement, plan_replacement, source_record
from kgraph_platform.lifecycle.policy import LifecycleSettings, Policy
from kgraph_platform.lifecycle.pulled import Added, Addition, Held, plan_addition
from kgraph_platform.lifecycle.state import ElementState
from kgraph_platform.model.contributions import Publication, Sighting
from kgraph_platform.model.events import Event
from kgraph_platform.model.tally import Tally
from kgraph_platform.registry.definitions import Registry
from kgraph_platform.store.base import SOURCE_RECORDS, Record, StoreSettings
from kgraph_platform.store.examples import merge_examples, replace_examples
from kgraph_platform.store.migration import IncompatibleRegistryError, migrate
from kgraph_platform.store.scratch import batched
from kgraph_platform.store.sqlite import SqliteStore
from kgraph_platform.store.status import RENEW_NS, ContinuingRecords, StatusWriter

# A crawl submits no evidence, and should not pay for importing Protobuf.
if TYPE_CHECKING:
    from kgraph_platform.lifecycle.intake import Intake

# A mass expiry is spread over calls, so that new evidence never waits long behind it.
_EXPIRIES_PER_CALL = 10_000
_ELEMENTS_PER_BATCH = 5_000
# Each pulled source has one record of this kind, with the deadlines of its elements.
_DEADLINE_RECORDS = "deadlines"

T = TypeVar("T")


class EmbeddedEngine(Engine):
    store: SqliteStore

    def __init__(
        self,
        path: Path,
        registry: Registry,
        lifecycle: LifecycleSettings,
        retention: StoreSettings,
        clock: Callable[[], int] = time.time_ns,
    ) -> None:
        self.store = SqliteStore(path)
        self.tally = Tally()
        self._database = self.store.database
        self._state = SqliteState(self._database)
        self._settings = lifecycle
        self._retention = retention
        self._clock = clock
        self._status = StatusWriter(ContinuingRecords(self.store), "lifecycle", self.tally)
        self._unwritten: list[Sighting] = []
        self._trimmed_ns = 0
        self._registry_error: IncompatibleRegistryError | None = None
        try:
            with self._database.writing():
                migrate(self.store, registry)
        except IncompatibleRegistryError as error:
            # Keep `forget` working, since it removes the elements that no longer fit.
            self._registry_error = error
        self._adopt(super().registry)

    @property
    def registry(self) -> Registry:
        if self._registry_error:
            raise self._registry_error
        return super().registry

    def _adopt(self, registry: Registry) -> None:
        self._adopted = registry
        self._policy = Policy.of(self._settings, registry)
        self._lifecycle = Lifecycle(self._policy, self.tally)
        self._expiry_clock = ExpiryClock(self._policy, self._clock())
        self._intake: Intake | None = None

    def submit(self, evidence: Iterable[bytes]) -> None:
        from kgraph_platform.extraction.evidence import UnreadableEvidenceError

        now_ns = self._clock()
        intake = self._current_intake(now_ns)
        for message in evidence:
            try:
                sightings, watermark_ns = intake.accept(message, now_ns)
            except UnreadableEvidenceError as error:
                self.tally.warn("unreadable_messages", "", f"Evidence was left out: {error}")
                continue
            # `Intake` will not return these again, so keep them until a transaction has stored them.
            self._unwritten += sightings
            if watermark_ns is not None:
                self._expiry_clock.note(watermark_ns, now_ns)
        self._advance(now_ns)
        self._status.renew(now_ns, running=True, **self._expiry_clock.facts())
        self._trim_log(now_ns)

    def _current_intake(self, now_ns: int) -> "Intake":
        from kgraph_platform.lifecycle.intake import Intake

        if (registry := self.registry) is not self._adopted:
            self._adopt(registry)
            self._unwritten = [
                sighting for sighting in self._unwritten if registry.knows(sighting.contribution.element.type)
            ]
        if self._intake is None:
            self._intake = Intake(registry, self._policy, self.tally)
            self._intake.caps.assume(self._state.live_ids(), now_ns)
        return self._intake

    def _advance(self, now_ns: int) -> None:
        horizon = self._expiry_clock.horizon(now_ns)
        if not self._unwritten and not (horizon and self._state.due(horizon, 1)):
            return
        with self._database.writing():
            self._observe(self._unwritten, now_ns)
            if horizon:
                due = self._state.due(horizon, _EXPIRIES_PER_CALL)
                self._run([(element_id, horizon) for element_id in due], self._lifecycle.expire, now_ns)
        self._unwritten = []

    def _observe(self, sightings: Iterable[Sighting], now_ns: int) -> None:
        self._run(
            [(sighting.contribution.element.id, sighting) for sighting in sightings],
            self._lifecycle.observe,
            now_ns,
        )

    def _run(
        self, inputs: list[tuple[str, T]], step: Callable[[ElementState, T, int], Event | None], now_ns: int
    ) -> None:
        """Take each element through one step of the lifecycle, and store the events."""
        # Sorting by id means that each index page is written only once.
        inputs.sort(key=itemgetter(0))
        for part in batched(inputs, _ELEMENTS_PER_BATCH):
            with self._state.batch(element_id for element_id, _ in part) as states:
                events = [step(states[element_id], given, now_ns) for element_id, given in part]
            self.store.apply(filter(None, events))

    def publish(self, publication: Publication) -> Published:
        if self._registry_error:
            raise self._registry_error
        name = publication.source.name
        with garbage_collection_paused(), self._database.writing():
            self.refuse_other_kind(publication.source)
            now_ns = self._clock()
            replace_examples(self.store, name, publication.examples)
            replacement = plan_replacement(publication, lambda: self._state.published(name), now_ns)
            return self._replace(name, replacement, source_record(publication, now_ns), now_ns)

    def add(self, addition: Addition) -> Added:
        if self._registry_error:
            raise self._registry_error
        source = addition.publication.source
        with garbage_collection_paused(), self._database.writing():
            self.refuse_other_kind(source)
            deadlines = self.store.record(_DEADLINE_RECORDS, source.name) or {}
            held = {
                statement.element.id: Held(statement, deadlines.get(statement.element.id, {}))
                for statement in self._state.statements(source.name)
            }
            now_ns = self._clock()
            plan = plan_addition(addition, held, self.store.record(SOURCE_RECORDS, source.name), now_ns)
            self.store.put_record(_DEADLINE_RECORDS, source.name, plan.deadlines)
            merge_examples(self.store, source.name, addition.publication.examples)
            self._replace(source.name, plan.replacement, plan.record, now_ns)
            return plan.added

    def forget(self, source_name: str) -> Published:
        with self._database.writing():
            self.store.put_record(_DEADLINE_RECORDS, source_name, None)
            replace_examples(self.store, source_name, {})
            everything = Replacement([], (element_id for element_id, _ in self._state.published(source_name)))
            return self._replace(source_name, everything, None, self._clock())

    def _replace(
        self, source: str, replacement: Replacement, record: Record | None, now_ns: int
    ) -> Published:
        changed = retracted = 0
        for upserts in batched(replacement.upserts, _ELEMENTS_PER_BATCH):
            self._upsert(source, upserts, now_ns)
            changed += len(upserts)
        for retractions in batched(replacement.retractions, _ELEMENTS_PER_BATCH):
            self._retract(source, retractions, now_ns)
            retracted += len(retractions)
        self.store.put_record(SOURCE_RECORDS, source, record)
        self._trim_log(now_ns)
        return Published(changed, retracted)

    def _upsert(self, source: str, upserts: list[tuple[Sighting, str]], now_ns: int) -> None:
        digests = {sighting.contribution.element.id: digest for sighting, digest in upserts}
        shared = self._state.shared(source, digests)
        merged, sole, observed = [], {}, {}
        for sighting, _ in upserts:
            element = sighting.contribution.element
            if element.id in shared:
                merged.append(sighting)
            else:
                sole[element.id], observed[element.id] = element, sighting.observed_ns
        self._observe(merged, now_ns)
        self.tally.counts["upserts"] += self.store.put(sole, now_ns)
        self._state.mark_sole(source, observed)
        self._state.mark_published(source, digests)

    def _retract(self, source: str, element_ids: list[str], now_ns: int) -> None:
        shared = self._state.shared(source, element_ids)
        self._run([(element_id, source) for element_id in shared], self._lifecycle.retract, now_ns)
        sole = dict.fromkeys(element_id for element_id in element_ids if element_id not in shared)
        self.tally.counts["deletes"] += self.store.put(sole, now_ns)
        self._state.mark_sole(source, sole)
        self._state.mark_published(source, dict.fromkeys(element_ids))

    def _trim_log(self, now_ns: int) -> None:
        if now_ns - self._trimmed_ns >= RENEW_NS:
            before_ns = now_ns - to_ns(self._retention.log_retention)
            self.store.trim_log(before_ns // NS_PER_MS, self._retention.log_max_entries)
            self._trimmed_ns = now_ns

    def close(self) -> None:
        if self._intake is not None:
            self._status.renew(self._clock(), running=False, **self._expiry_clock.facts())
        super().close()

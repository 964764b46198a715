"""Backs up the streaming profile: its compacted topics, and the store's change log.

A backup holds no savepoint, because that is bound to the offsets of one Kafka, and may lie where only Flink
can read it.
"""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from kgraph_platform.durations import NS_PER_MS, format_duration
from kgraph_platform.engines.profile import migrate_store, open_store
from kgraph_platform.engines.streaming.position import INDEXER, Position
from kgraph_platform.engines.streaming.progress import wait_for_indexer, wait_for_job
from kgraph_platform.engines.streaming.records import Declaration, RecordUpdate
from kgraph_platform.errors import KgraphError
from kgraph_platform.flink.deployment import Deployment
from kgraph_platform.indexer.rebuild import reset_graph
from kgraph_platform.kafka.admin import KafkaAdmin
from kgraph_platform.kafka.clients import Reader, Writer
from kgraph_platform.kafka.settings import KafkaSettings
from kgraph_platform.lifecycle.policy import LifecycleSettings, Policy
from kgraph_platform.model.elements import element_from_json, type_of
from kgraph_platform.model.events import Event
from kgraph_platform.operations.backup.contents import Contents, Progress
from kgraph_platform.operations.backup.job import RestoringJob
from kgraph_platform.operations.backup.seeding import Seeding, is_temporary, key_of
from kgraph_platform.registry.definitions import Registry
from kgraph_platform.settings import Settings
from kgraph_platform.store.base import SOURCE_RECORDS, Change, GraphStore, Record
from kgraph_platform.store.lease import LEASE_RECORDS, holder_of

_EVENTS = "events.jsonl"
_DECLARATIONS = "declarations.jsonl"
_CHANGES = "changes.jsonl"
_STORE = "store.json"
_REGISTRY = "registry.json"

_T = TypeVar("_T")


class _StoreFacts(msgspec.Struct):
    sources: dict[str, Record]
    log_complete_since_unix_ms: int


def save(settings: Settings, scratch: Path) -> Contents:
    """Save the topics. The events may be newer than the declarations; the restored job reconciles them."""
    with KafkaAdmin(KafkaSettings.of(settings)) as admin, open_store(settings) as store:
        registry, events_id = store.required_registry(), _checked_events_id(admin, store)
        declarations, sources = _between_publications(admin, store)
        _write_lines(scratch / _DECLARATIONS, declarations)
        with store.reading():
            facts = _StoreFacts(sources, store.log_position().complete_since_ms)
            _write_lines(scratch / _CHANGES, (change[1:] for change in store.changes_since(0)))
        events = [event for event in _newest(admin, admin.kafka.topics.events, Event.parse) if event.element]
        _write_lines(scratch / _EVENTS, events)
        if _checked_events_id(admin, store) != events_id:
            raise KgraphError("The graph was dropped or restored during the backup. Try again.")
    (scratch / _STORE).write_bytes(msgspec.json.encode(facts))
    (scratch / _REGISTRY).write_text(registry.to_json(), encoding="utf-8")
    return _contents(registry, events, declarations, sources)


def _contents(
    registry: Registry, events: list[Event], declarations: list[Declaration], sources: Iterable[str]
) -> Contents:
    element_ids = {event.element_id for event in events} | {
        declaration.element_id for declaration in declarations
    }
    return Contents(registry, dict(Counter(map(type_of, element_ids))), sorted(sources))


def _checked_events_id(admin: KafkaAdmin, store: GraphStore) -> str:
    """Return the events topic's id. Refuse lost topics, whose empty backups would replace the good ones."""
    topic, position = admin.kafka.topics.events, Position.read(store)
    topic_id = admin.topic_id(topic)
    if Deployment.read(store).wanted == "dropped":
        raise KgraphError("The graph is being restored or dropped, or that was cut short. Finish it first.")
    if position.gap or position.topic_ids.get(topic, topic_id) != topic_id:
        raise KgraphError(
            f"The store does not match the topic {topic}, so no backup was taken. "
            "If Kafka has lost data, restore an earlier backup. Otherwise run `kgraph rebuild`."
        )
    return topic_id


def _between_publications(
    admin: KafkaAdmin, store: GraphStore
) -> tuple[list[Declaration], dict[str, Record]]:
    """Read the declarations and source records while no source is being published, so that they agree."""
    topics, timeout = admin.kafka.topics, admin.kafka.publish_timeout
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        ends = admin.end_offsets([topics.declarations])
        if not _publisher(store):
            declarations = _newest(admin, topics.declarations, Declaration.parse)
            updates = _newest(admin, topics.records, RecordUpdate.parse)
            if admin.end_offsets([topics.declarations]) == ends:
                return (
                    [declaration for declaration in declarations if declaration.operation == "upsert"],
                    {
                        update.name: update.record
                        for update in updates
                        if update.kind == SOURCE_RECORDS and update.record
                    },
                )
        time.sleep(0.2)
    raise KgraphError(
        f"Imports or crawls were being published for all of {format_duration(timeout)}, "
        "so no backup was taken. Try again, or raise kafka.publish_timeout."
    )


def _publisher(store: GraphStore) -> str | None:
    leases = (name for name in store.records(LEASE_RECORDS) if name.startswith("publish "))
    return next(filter(None, (holder_of(store, name) for name in leases)), None)


def _newest(admin: KafkaAdmin, topic: str, parse: Callable[[bytes], _T]) -> list[_T]:
    """Return the last readable record of each key. An unreadable one is skipped, as the job skips it."""
    newest: dict[bytes | None, _T] = {}
    with Reader(admin.kafka, admin.kafka.indexer_group) as reader:
        reader.start_at(admin.start_offsets([topic]))
        for message in reader.read_to_end():
            if (value := message.value()) is None:
                newest.pop(message.key(), None)
                continue
            with suppress(KgraphError):
                newest[message.key()] = parse(value)
    return list(newest.values())


def _write_lines(path: Path, values: Iterable[object]) -> None:
    with path.open("wb") as file:
        file.writelines(msgspec.json.encode(value) + b"\n" for value in values)


def _read_lines(path: Path, parse: Callable[[bytes], _T]) -> Iterator[_T]:
    with path.open("rb") as file:
        yield from map(parse, file)


def _change(line: bytes) -> Change:
    at_ms, element_id, *states = msgspec.json.decode(line, type=tuple[int, str, Any, Any])
    before, after = (state and element_from_json(state) for state in states)
    return Change(0, at_ms, element_id, before, after)


class Saved:
    def __init__(self, scratch: Path, taken_at_ms: int) -> None:
        self._taken_ns = taken_at_ms * NS_PER_MS
        self._events = list(_read_lines(scratch / _EVENTS, Event.parse))
        self._declarations = list(_read_lines(scratch / _DECLARATIONS, Declaration.parse))
        self._facts = msgspec.json.decode((scratch / _STORE).read_bytes(), type=_StoreFacts)
        self._changes = scratch / _CHANGES
        # The log is checked now and read again later, since it may be far larger than the graph.
        for _ in _read_lines(self._changes, _change):
            pass
        registry = Registry.from_json((scratch / _REGISTRY).read_text(encoding="utf-8"))
        self.contents = _contents(registry, self._events, self._declarations, self._facts.sources)

    @staticmethod
    def would_replace(settings: Settings) -> bool:
        with KafkaAdmin(KafkaSettings.of(settings)) as admin, open_store(settings) as store:
            ends = admin.end_offsets([admin.kafka.topics.events, admin.kafka.topics.declarations])
            return any(ends.values()) or bool(store.counts())

    def restore(self, settings: Settings, registry: Registry, progress: Progress) -> None:
        policy = Policy.of(settings.section(LifecycleSettings), registry)
        seeding = Seeding(self._events, self._declarations, registry, policy)
        kafka, job = KafkaSettings.of(settings), RestoringJob(settings, progress)
        topics = kafka.topics
        with KafkaAdmin(kafka) as admin, open_store(settings, "writer") as store:
            _require_ready(store)
            with job.emptied() as steps:
                admin.recreate([topics.declarations, topics.records])
                reset_graph(settings)
                migrate_store(settings)
                records = list(seeding.records(self._taken_ns))
                writer = Writer(kafka)
                writer.write(topics.declarations, ((key_of(record), record.to_json()) for record in records))
                writer.write(
                    topics.records, ((update.key, update.to_json()) for update in self._source_records())
                )
                with job.taking_seeds(steps):
                    wait_for_job(admin, writer)
                writer.write(
                    topics.declarations,
                    ((key_of(record), None) for record in records if is_temporary(record)),
                )
                progress("Fill the store")
                wait_for_indexer(admin, store)
                store.replace_log(_read_lines(self._changes, _change), self._facts.log_complete_since_unix_ms)
                store.renew_epoch()

    def _source_records(self) -> list[RecordUpdate]:
        return [
            RecordUpdate(kind="source", name=name, record=record)
            for name, record in self._facts.sources.items()
        ]


def _require_ready(store: GraphStore) -> None:
    if not holder_of(store, INDEXER):
        raise KgraphError(
            "A restore needs a running indexer. Start one, with `kgraph up` or `kgraph indexer`."
        )
    if publisher := _publisher(store):
        raise KgraphError(f"An import or a crawl is being published, by {publisher}. Try again after it.")

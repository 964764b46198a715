"""Writes evidence and publications to Kafka. The Flink job and the indexer take them to the store."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from operator import itemgetter

from kgraph_platform.engines.streaming.progress import wait_for_indexer, wait_for_job
from kgraph_platform.engines.streaming.records import (
    DeadLetter,
    Declaration,
    RecordUpdate,
    UnreadableRecordError,
)
from kgraph_platform.kafka.admin import KafkaAdmin
from kgraph_platform.kafka.clients import Reader, RecordTooLargeError, Writer
from kgraph_platform.kafka.settings import KafkaSettings
from kgraph_platform.lifecycle.engine import Engine, Published
from kgraph_platform.lifecycle.pinned import Replacement, plan_replacement, source_record
from kgraph_platform.lifecycle.pulled import Added, Addition, AttributeDeadlines, Held, plan_addition
from kgraph_platform.model.contributions import Publication, Statement
from kgraph_platform.store.base import SOURCE_RECORDS, GraphStore, Record, check_types
from kgraph_platform.store.examples import merge_examples, replace_examples
from kgraph_platform.store.lease import Lease, holding
from kgraph_platform.store.scratch import Scratch

logger = logging.getLogger(__name__)


class StreamingEngine(Engine):
    def __init__(self, kafka: KafkaSettings, open_store: Callable[[], GraphStore]) -> None:
        self.store = open_store()
        self._open_store = open_store
        self._kafka = kafka
        self._topics = kafka.topics
        self._writer = Writer(kafka)

    def submit(self, evidence: Iterable[bytes]) -> None:
        messages = list(evidence)
        try:
            self._writer.write(self._topics.evidence, [(None, message) for message in messages])
        except RecordTooLargeError:
            # Evidence that arrives twice does no harm.
            for message in messages:
                self._submit_alone(message)

    def _submit_alone(self, message: bytes) -> None:
        try:
            self._writer.write(self._topics.evidence, [(None, message)])
        except RecordTooLargeError as error:
            logger.warning(f"{len(message):,} bytes of evidence were left out: {error}")
            letter = DeadLetter.of("receiver", self._topics.evidence, message, error)
            self._writer.write(self._topics.dead_letters, [(None, letter.to_json())])

    def publish(self, publication: Publication) -> Published:
        check_types((statement.element for statement in publication.sorted_statements()), self.registry)
        name = publication.source.name
        with self._publishing_lease(name) as lease, KafkaAdmin(self._kafka) as admin:
            self.refuse_other_kind(publication.source)
            now_ns = time.time_ns()
            replace_examples(self.store, name, publication.examples)
            replacement = plan_replacement(publication, self._published(admin, name), now_ns)
            return self._replace(admin, lease, name, replacement, source_record(publication, now_ns))

    def add(self, addition: Addition) -> Added:
        publication, name = addition.publication, addition.publication.source.name
        check_types((statement.element for statement in publication.sorted_statements()), self.registry)
        with self._publishing_lease(name) as lease, KafkaAdmin(self._kafka) as admin:
            self.refuse_other_kind(publication.source)
            declarations = dict(self._declarations(admin, name))
            held = {
                element_id: Held(Statement(said.element, said.observed_at_unix_nano), said.deadlines or {})
                for element_id, said in declarations.items()
                if said
            }
            plan = plan_addition(addition, held, self.store.record(SOURCE_RECORDS, name), time.time_ns())
            # Unreadable records are retracted along with what has lapsed.
            gone = sorted(declarations.keys() - plan.deadlines.keys())
            replacement = plan.replacement._replace(retractions=gone)
            merge_examples(self.store, name, publication.examples)
            self._replace(admin, lease, name, replacement, plan.record, plan.deadlines)
            return plan.added

    def forget(self, source_name: str) -> Published:
        with self._publishing_lease(source_name) as lease, KafkaAdmin(self._kafka) as admin:
            replace_examples(self.store, source_name, {})
            everything = Replacement([], map(itemgetter(0), self._declarations(admin, source_name)))
            return self._replace(admin, lease, source_name, everything, None)

    def _publishing_lease(self, source: str) -> AbstractContextManager[Lease]:
        return holding(self._open_store, f"publish {source}", self._kafka.publish_timeout)

    def _published(self, admin: KafkaAdmin, source: str) -> Callable[[], Iterator[tuple[str, str]]]:
        scratch = Scratch("Declarations", "CREATE TABLE digests (element_id TEXT, digest TEXT)")
        # An unreadable record gets a digest that matches no statement, so it is replaced or retracted.
        digests = (
            (element_id, declaration.digest if declaration else "")
            for element_id, declaration in self._declarations(admin, source)
        )
        scratch.insert("INSERT INTO digests VALUES {}", digests)
        return lambda: scratch.rows("SELECT element_id, digest FROM digests ORDER BY rowid")

    def _declarations(self, admin: KafkaAdmin, source: str) -> Iterator[tuple[str, Declaration | None]]:
        """Read what the source says from the topic, which is right even after an interrupted publish.

        The ids are in order. An unreadable record is `None`.
        """
        prefix = Declaration.key_prefix(source).encode()
        scratch = Scratch("Declarations", "CREATE TABLE records (element_id TEXT, value BLOB)")
        with Reader(self._kafka, f"{self._kafka.prefix}kgraph-publisher") as reader:
            reader.start_at(admin.start_offsets([self._topics.declarations]))
            records = (
                (key.removeprefix(prefix).decode(errors="replace"), message.value())
                for message in reader.read_to_end()
                if (key := message.key()) and key.startswith(prefix)
            )
            scratch.insert("INSERT INTO records VALUES {}", records)
        scratch.run("CREATE INDEX records_by_element ON records (element_id)")
        return _stated(
            scratch.rows("SELECT element_id, value, max(rowid) FROM records GROUP BY 1 ORDER BY 1")
        )

    def _replace(
        self,
        admin: KafkaAdmin,
        lease: Lease,
        source: str,
        replacement: Replacement,
        record: Record | None,
        deadlines: Mapping[str, AttributeDeadlines] = {},
    ) -> Published:
        topics, write = self._topics, self._writer.write
        counts: Counter[str] = Counter()

        def declarations() -> Iterator[Declaration]:
            for sighting, digest in replacement.upserts:
                counts["upserts"] += 1
                yield Declaration.upsert(sighting, digest, deadlines.get(sighting.contribution.element.id))
            for element_id in replacement.retractions:
                counts["retractions"] += 1
                yield Declaration.retract(source, element_id)

        completion = RecordUpdate(kind="source", name=source, record=record)
        lease.check()
        write(
            topics.declarations, ((declaration.key, declaration.to_json()) for declaration in declarations())
        )
        write(topics.records, [(completion.key, completion.to_json())])
        wait_for_job(admin, self._writer)
        wait_for_indexer(admin, self.store)
        return Published(counts["upserts"], counts["retractions"])


def _stated(
    last_records: Iterable[tuple[str, bytes | None, int]],
) -> Iterator[tuple[str, Declaration | None]]:
    for element_id, value, _ in last_records:
        if value is None:
            continue
        declaration = None
        with suppress(UnreadableRecordError):
            declaration = Declaration.parse(value)
        if declaration is None or declaration.operation == "upsert":
            yield element_id, declaration

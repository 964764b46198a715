"""Records that have been read and are not stored yet."""

from collections.abc import Collection

from confluent_kafka import Message

from kgraph_platform.durations import NS_PER_MS
from kgraph_platform.engines.streaming.position import INDEXER
from kgraph_platform.engines.streaming.records import DeadLetter, RecordUpdate
from kgraph_platform.errors import KgraphError
from kgraph_platform.kafka.settings import Topics
from kgraph_platform.model.elements import payload_hash
from kgraph_platform.model.events import Event, InvalidEventError
from kgraph_platform.model.tally import Tally


class Batch:
    def __init__(self, topics: Topics, tally: Tally) -> None:
        self._topics = topics
        self._tally = tally
        self.events: dict[str, Event] = {}
        """The last event for each element."""
        self.updates: dict[str, RecordUpdate] = {}
        self.dead_letters: list[DeadLetter] = []
        self.fresh_records = 0
        """How many records were read since the last attempt to store."""

    def add(self, messages: Collection[Message]) -> None:
        self.fresh_records += len(messages)
        events_topic, events, parse, others = self._topics.events, self.events, Event.parse, 0
        for message in messages:
            value = message.value()
            try:
                if message.topic() != events_topic:
                    others += 1
                    if value is not None:
                        update = RecordUpdate.parse(value)
                        self.updates[update.key] = update
                elif value is None:
                    self._add_tombstone(message)
                elif (event := parse(value)).element_id.encode() == message.key():
                    events[event.element_id] = event
                else:
                    raise InvalidEventError("the record's key is not its element_id")
            except KgraphError as error:
                self._reject(message, error)
        self._tally.counts["events"] += len(messages) - others

    def add_unstored(self, earlier: "Batch") -> None:
        """Add what an earlier batch failed to store, unless this one has something newer."""
        self.events = earlier.events | self.events
        self.updates = earlier.updates | self.updates

    def _add_tombstone(self, message: Message) -> None:
        key = (message.key() or b"").decode(errors="replace")
        if key not in self.events or self.events[key].element is not None:
            # After compaction, the tombstone is all that is left of a delete.
            at_ns = max(0, message.timestamp()[1]) * NS_PER_MS
            self.events[key] = Event.of(
                key, None, payload_hash(None), observed_ns=at_ns, now_ns=at_ns, first_seen_ns=None
            )

    def _reject(self, message: Message, error: KgraphError) -> None:
        topic, partition, offset = message.topic() or "", message.partition(), message.offset()
        letter = DeadLetter.of(INDEXER, topic, message.value() or b"", error, partition, offset)
        self.dead_letters.append(letter)
        self._tally.warn(
            "dead_letters",
            f"{topic} {type(error).__name__}",
            f"Offset {offset} of {topic}[{partition}] went to {self._topics.dead_letters}: {letter.reason}",
        )

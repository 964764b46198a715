"""Lists the streaming profile's dead letters, and replays those that can be sent again."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from typing import Literal

from confluent_kafka import Message

from kgraph_platform.engines.profile import STREAMING, open_store, profile_of
from kgraph_platform.engines.streaming.records import DeadLetter, Declaration, RecordUpdate
from kgraph_platform.errors import KgraphError, check_format_version
from kgraph_platform.extraction.evidence import decode_evidence
from kgraph_platform.kafka.admin import KafkaAdmin
from kgraph_platform.kafka.clients import Reader, Writer
from kgraph_platform.kafka.settings import KafkaSettings
from kgraph_platform.model.events import Event
from kgraph_platform.model.tally import Tally
from kgraph_platform.settings import Settings
from kgraph_platform.store.base import GraphStore, now_ms
from kgraph_platform.store.lease import holding

VERSION = 1
_KIND, _NAME = "dead-letters", "replayed"

State = Literal["ready", "replayed", "failed again", "unreadable", "truncated", "superseded"]

_WHY_NOT = {
    "replayed": "was replayed already. To send it once more, add --again",
    "failed again": "was replayed, and failed again. Upgrade the job and the indexer, then add --again",
    "unreadable": "cannot be read by this kgraph either",
    "truncated": "holds only the start of its record",
    "superseded": "is not the newest record of its key, and would undo what came since",
}


@dataclass
class Letter:
    id: str
    """A hash of the record, so that one which fails again, or is read twice, stays one letter."""
    state: State
    stage: str
    topic: str
    key: str | None
    reason: str
    size: int
    count: int
    at_unix_ms: int
    """The time of the last failure."""
    replayed_at_unix_ms: int | None = None


def list_letters(settings: Settings) -> list[Letter]:
    """List the dead letters, oldest first."""
    with _opened(settings) as dead_letters:
        return dead_letters.letters()


def replay(settings: Settings, ids: Collection[str] | None, *, again: bool = False) -> list[Letter]:
    """Replay the named letters, or with `None` all that are ready. If a named one is not, replay none."""
    allowed = ("ready", "replayed", "failed again") if again else ("ready",)
    with _opened(settings) as dead_letters, holding(lambda: open_store(settings, "writer"), "replay"):
        letters = {letter.id: letter for letter in dead_letters.letters()}
        faults = [
            f"{letter_id} {_WHY_NOT[letters[letter_id].state]}."
            if letter_id in letters
            else f"There is no dead letter {letter_id}. See `kgraph dead-letters list --streaming`."
            for letter_id in ids or ()
            if letter_id not in letters or letters[letter_id].state not in allowed
        ]
        if faults:
            raise KgraphError("\n".join([*faults, "Nothing was replayed."]))
        chosen = [
            letter
            for letter in letters.values()
            if letter.state in allowed and (ids is None or letter.id in ids)
        ]
        at_ms = now_ms()
        dead_letters.send(chosen)
        for letter in chosen:
            letter.state, letter.replayed_at_unix_ms = "replayed", at_ms
        # Record the replay last, since repeating an interrupted one does no harm.
        replayed = {
            letter.id: letter.replayed_at_unix_ms for letter in letters.values() if letter.replayed_at_unix_ms
        }
        with open_store(settings, "writer") as store:
            store.put_record(_KIND, _NAME, {"version": VERSION, "at_unix_ms": replayed})
        return chosen


@contextmanager
def _opened(settings: Settings) -> Iterator["_DeadLetterTopic"]:
    if profile_of(settings) != STREAMING:
        raise KgraphError(
            f"Only the streaming profile has such dead letters, and {settings.home} does not use it."
        )
    kafka = KafkaSettings.of(settings)
    # The reader commits nothing. It uses the indexer's group only because Kafka's ACLs allow that name.
    with (
        open_store(settings) as store,
        KafkaAdmin(kafka) as admin,
        Reader(kafka, kafka.indexer_group) as reader,
    ):
        yield _DeadLetterTopic(store, admin, reader)


def _id_of(topic: str, size: int, payload: bytes) -> str:
    return sha256(f"{topic}\n{size}\n".encode() + payload).hexdigest()[:12]


class _DeadLetterTopic:
    """Reads and replays dead letters. It reads payloads twice, since together they may not fit in memory."""

    def __init__(self, store: GraphStore, admin: KafkaAdmin, originals: Reader) -> None:
        self._store = store
        self._registry = store.required_registry()
        self._admin = admin
        self._kafka = admin.kafka
        self._originals = originals

    def _read(self) -> Iterator[tuple[str, DeadLetter]]:
        topic = self._kafka.topics.dead_letters
        with Reader(self._kafka, self._kafka.indexer_group) as reader:
            reader.start_at(self._admin.start_offsets([topic]))
            for message in reader.read_to_end():
                try:
                    dead = DeadLetter.parse(message.value() or b"")
                except KgraphError as error:
                    dead = DeadLetter.of("unknown", topic, message.value() or b"", error)
                yield _id_of(dead.topic, dead.size, dead.payload), dead

    def letters(self) -> list[Letter]:
        record = self._store.record(_KIND, _NAME) or {"version": VERSION, "at_unix_ms": {}}
        check_format_version("The record of replayed dead letters", record["version"], VERSION)
        letters: dict[str, Letter] = {}
        for letter_id, dead in self._read():
            earlier = letters.get(letter_id)
            state, key = (earlier.state, earlier.key) if earlier else self._classify(dead)
            count, at_ms = (
                (earlier.count + 1, max(earlier.at_unix_ms, dead.at_unix_ms))
                if earlier
                else (1, dead.at_unix_ms)
            )
            letters[letter_id] = Letter(
                letter_id, state, dead.stage, dead.topic, key, dead.reason, dead.size, count, at_ms
            )
        newest = self._newest_ids(
            {(letter.topic, letter.key.encode()) for letter in letters.values() if letter.key}
        )
        for letter in letters.values():
            letter.replayed_at_unix_ms = replayed_ms = record["at_unix_ms"].get(letter.id)
            if letter.key and newest.get((letter.topic, letter.key.encode())) != letter.id:
                letter.state = "superseded"
            elif replayed_ms and letter.state == "ready":
                letter.state = "failed again" if letter.at_unix_ms >= replayed_ms else "replayed"
        return sorted(letters.values(), key=lambda letter: letter.at_unix_ms)

    def _classify(self, dead: DeadLetter) -> tuple[State, str | None]:
        """Return the letter's state, and its key.

        The job never sees a key, so each keyed record repeats its own.
        """
        if dead.size != len(dead.payload):
            return "truncated", None
        topics = self._kafka.topics
        try:
            if dead.topic == topics.evidence:
                list(decode_evidence(self._registry, dead.payload, Tally()))
                return "ready", None
            if dead.topic == topics.declarations:
                return "ready", Declaration.parse(dead.payload).key
            if dead.topic == topics.events:
                return "ready", Event.parse(dead.payload).element_id
            if dead.topic == topics.records:
                return "ready", RecordUpdate.parse(dead.payload).key
        except KgraphError:
            pass
        return "unreadable", None

    def _newest_ids(self, keys: set[tuple[str, bytes]]) -> dict[tuple[str, bytes], str]:
        newest = {}
        if keys:
            self._originals.start_at(self._admin.start_offsets({topic for topic, _ in keys}))
            for message in self._originals.read_to_end():
                if (place := _place(message)) in keys:
                    value = message.value() or b""
                    newest[place] = _id_of(place[0], len(value), value)
        return newest

    def send(self, letters: list[Letter]) -> None:
        unsent, writer = {letter.id: letter for letter in letters}, Writer(self._kafka)
        keyed: dict[tuple[str, bytes], bytes | None] = {}

        def evidence() -> Iterator[tuple[None, bytes]]:
            for letter_id, dead in self._read():
                if (letter := unsent.pop(letter_id, None)) and letter.key:
                    keyed[dead.topic, letter.key.encode()] = dead.payload
                elif letter:
                    yield None, dead.payload

        writer.write(self._kafka.topics.evidence, evidence())
        while keyed:
            for topic in {topic for topic, _ in keyed}:
                writer.write(topic, [(key, value) for (other, key), value in keyed.items() if other == topic])
            keyed = self._overwritten(keyed)

    def _overwritten(
        self, sent: dict[tuple[str, bytes], bytes | None]
    ) -> dict[tuple[str, bytes], bytes | None]:
        """Return what others have written under these keys meanwhile.

        It is newer, so it must be written again.
        """
        theirs, last = {}, {}
        self._originals.start_at(self._originals.offsets)
        for message in self._originals.read_to_end():
            if (place := _place(message)) in sent:
                last[place] = message.value()
                if message.value() != sent[place]:
                    theirs[place] = message.value()
        return {place: value for place, value in theirs.items() if last[place] != value}


def _place(message: Message) -> tuple[str, bytes]:
    return message.topic() or "", message.key() or b""

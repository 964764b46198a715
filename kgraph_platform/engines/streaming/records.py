"""The records besides evidence and events. This needs no Kafka client, so that the Flink job can use it."""

import time
from typing import Annotated, Any, Literal, TypeVar

import msgspec

from kgraph_platform.durations import NS_PER_MS
from kgraph_platform.errors import KgraphError, check_format_version
from kgraph_platform.model.contributions import Contribution, Sighting
from kgraph_platform.model.elements import Edge, Element, Node, check_depth, is_edge_id, type_of
from kgraph_platform.model.provenance import LIVE, check_provenance

VERSION = 1
MAX_DEAD_PAYLOAD_BYTES = 512 * 1024
_MAX_REASON_LENGTH = 2_000


class UnreadableRecordError(KgraphError):
    """The record cannot be read, and belongs in the dead letters."""


class _Versioned(msgspec.Struct, kw_only=True, frozen=True):
    version: int = VERSION

    def to_json(self) -> bytes:
        return msgspec.json.encode(self)


_RecordT = TypeVar("_RecordT", bound=_Versioned)


def _parse(value: bytes, shape: type[_RecordT], what: str) -> _RecordT:
    try:
        version = msgspec.json.decode(value, type=_Versioned).version
        check_format_version(what, version, VERSION)
        return msgspec.json.decode(value, type=shape)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise UnreadableRecordError(f"{what} cannot be read: {error}") from None


class Declaration(_Versioned, kw_only=True, frozen=True):
    """All that one pinned source says of one element. It repeats its key, which PyFlink cannot read."""

    operation: Literal["upsert", "retract"]
    source: Annotated[str, msgspec.Meta(min_length=1)]
    element_id: Annotated[str, msgspec.Meta(min_length=1)]
    element: Any = None
    observed_at_unix_nano: Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)] = 0
    digest: str = ""
    """The source's next publisher compares its statement with this."""
    deadlines: dict[str, int] | msgspec.UnsetType = msgspec.UNSET
    """For a pull, when each attribute lapses. The next pull applies them; the job does not."""

    @classmethod
    def upsert(
        cls, sighting: Sighting, digest: str, deadlines: dict[str, int] | None = None
    ) -> "Declaration":
        (element, source, _), observed_ns = sighting
        return cls(
            operation="upsert",
            source=source,
            element_id=element.id,
            element=element,
            observed_at_unix_nano=observed_ns,
            digest=digest,
            deadlines=deadlines or msgspec.UNSET,
        )

    @classmethod
    def retract(cls, source: str, element_id: str) -> "Declaration":
        return cls(operation="retract", source=source, element_id=element_id)

    @staticmethod
    def key_prefix(source: str) -> str:
        """End the source's name with a tab, which no name can hold."""
        return f"{source}\t"

    @property
    def key(self) -> str:
        return self.key_prefix(self.source) + self.element_id

    @property
    def sighting(self) -> Sighting | None:
        """Return the sighting, or `None` for a retraction."""
        if self.operation == "retract":
            return None
        return Sighting(Contribution(self.element, self.source, None), self.observed_at_unix_nano)

    @classmethod
    def parse(cls, value: bytes) -> "Declaration":
        """Parse a declaration, or raise `UnreadableRecordError` or `FormatTooNewError`."""
        declaration = _parse(value, cls, "A declaration")
        if declaration.source == LIVE.name:
            raise UnreadableRecordError(f"A declaration cannot have the source '{LIVE.name}'.")
        if declaration.operation == "retract":
            return declaration
        return msgspec.structs.replace(
            declaration, element=_element(declaration.element_id, declaration.element, value)
        )


def _element(element_id: str, fields: object, record: bytes) -> Element:
    try:
        element = msgspec.convert(fields, Edge) if is_edge_id(element_id) else msgspec.convert(fields, Node)
        check_depth(element.attributes, record)
        check_provenance(element.attributes)
    except ValueError as error:
        raise UnreadableRecordError(f"The element of a declaration cannot be read: {error}") from None
    if (element.id, element.type) != (element_id, type_of(element_id)):
        raise UnreadableRecordError("The id or type of a declaration's element disagrees with element_id.")
    return element


_Milliseconds = Annotated[int, msgspec.Meta(ge=0, lt=2**46)]


class _Status(msgspec.Struct):
    updated_at_unix_ms: _Milliseconds
    running: bool
    counters: dict[str, int]
    warnings: list[str]
    outage_after_ms: _Milliseconds
    last_evidence_at_unix_ms: _Milliseconds | None
    grace_until_unix_ms: _Milliseconds | None


class _Source(msgspec.Struct, tag_field="kind", tag="crawl"):
    name: str
    locations: list[str]
    elements: int
    published_at_unix_ms: _Milliseconds


class _Import(_Source, tag="import"):
    from_unix_ms: _Milliseconds
    until_unix_ms: _Milliseconds


class _Pull(_Import, tag="pull"):
    windows: list[tuple[_Milliseconds, _Milliseconds]]
    complete: bool
    warnings: list[str]


# These are the fields that the questions rely on. Only the job sends its status through Kafka.
_RECORD_SHAPES: dict[str, Any] = {"status": _Status, "source": _Source | _Import | _Pull}


class RecordUpdate(_Versioned, kw_only=True, frozen=True):
    """A stage's status or a source's completion, which the indexer copies to the store's records."""

    kind: Literal["status", "source"]
    name: str
    record: dict[str, Any] | None
    """`None` removes the record."""

    @property
    def key(self) -> str:
        return f"{self.kind}\t{self.name}"

    @classmethod
    def parse(cls, value: bytes) -> "RecordUpdate":
        update = _parse(value, cls, "A status or source record")
        if update.record is not None:
            try:
                msgspec.convert(update.record, _RECORD_SHAPES[update.kind])
            except msgspec.ValidationError as error:
                raise UnreadableRecordError(f"A {update.kind} record cannot be read: {error}") from None
        return update


class DeadLetter(_Versioned, kw_only=True, frozen=True):
    stage: str
    topic: str
    reason: str
    at_unix_ms: int
    size: int
    payload: bytes
    """The start of the record. In JSON it is base64."""
    partition: int | None = None
    offset: int | None = None

    @classmethod
    def of(
        cls,
        stage: str,
        topic: str,
        payload: bytes,
        reason: object,
        partition: int | None = None,
        offset: int | None = None,
    ) -> "DeadLetter":
        return cls(
            stage=stage,
            topic=topic,
            reason=str(reason)[:_MAX_REASON_LENGTH].encode(errors="backslashreplace").decode(),
            at_unix_ms=time.time_ns() // NS_PER_MS,
            size=len(payload),
            payload=payload[:MAX_DEAD_PAYLOAD_BYTES],
            partition=partition,
            offset=offset,
        )

    @classmethod
    def parse(cls, value: bytes) -> "DeadLetter":
        return _parse(value, cls, "A dead letter")

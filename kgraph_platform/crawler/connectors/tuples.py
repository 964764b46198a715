"""The unit of work, its states, and how it ends."""

from enum import StrEnum
from typing import Any, Literal

import msgspec
from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

# Keys of a tuple's metadata.
KEY = "kgraph:key"
VERSION = "kgraph:version"
MEDIA_TYPE = "robos:fileMimeType"
LAST_MEDIA_TYPE = "kgraph:lastMimeType"
LAST_DIGEST = "kgraph:lastDigest"
TICKETS = "kgraph:tickets"


class State(StrEnum):
    ENQUEUED = "ENQUEUED"
    FETCHING = "FETCHING"
    PARSING = "PARSING"
    CLASSIFYING = "CLASSIFYING"
    EMITTING = "EMITTING"
    COMPLETED = "COMPLETED"
    DEAD_LETTER = "DEAD_LETTER"


class FetchEmitTuple(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True, frozen=True
    )

    fetch_key: str
    emit_key: str
    metadata: dict[str, str]
    container: dict[str, Any] | None = None
    routing_params: dict[str, str] = {}

    @property
    def key(self) -> str:
        """The item's path within its source."""
        return self.metadata[KEY]


Fate = Literal["parsed", "unchanged", "skipped", "failed"]


class Outcome(msgspec.Struct):
    key: str
    fate: Fate
    reason: str = ""
    version: str | None = None
    """The item is not read again while it has this version. With `None`, the next crawl tries again."""
    media_type: str | None = None
    digest: str | None = None
    facts: bytes | None = None
    wants: dict[str, str] = {}
    status: str = ""
    """Of a failure: the name of a gRPC status code."""
    attempts: int = 1
    work: str = ""
    """Of a failure: the tuple, as JSON."""
    disclosed: dict[str, str] = {}
    """The withheld texts that the tuple asked for, by ticket."""
    is_unread: bool = False
    """It is not faulty, and may hold facts that cannot be had here."""


class TransientError(Exception):
    """The source or the parser service may answer if asked again. The message must hold no secret."""


class ItemError(Exception):
    """This item cannot be read. The message must hold no secret."""

    def __init__(self, reason: str, status: str = "INVALID_ARGUMENT") -> None:
        super().__init__(reason)
        self.status = status

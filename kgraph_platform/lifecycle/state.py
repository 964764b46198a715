"""What the lifecycle keeps for one element, and the interface to wherever it is kept."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

from msgspec.json import Decoder

from kgraph_platform.lifecycle.frames import decode_frame, encode_frame
from kgraph_platform.model.elements import Attributes, Element, element_of, ends_of

# For each attribute, the time and the id of the contributor whose value it has.
Winners = dict[str, tuple[int, str]]

_Times = tuple[int, int] | None
_CONTRIBUTOR = Decoder(tuple[Attributes, int, _Times])
_HEAD = Decoder(
    tuple[str, tuple[str, str] | None, list[tuple[str, Any, int, str]], int, int, _Times, str, str]
)


class Deadlines(NamedTuple):
    """A deadline in event time and one in processing time."""

    event_ns: int
    processing_ns: int


class ElementState(Protocol):
    """One element's frames. Contributors are stored apart, so that a refresh touches only its own."""

    def read_head(self) -> bytes | None: ...

    def write_head(self, frame: bytes | None) -> None:
        """Store the head, or remove it if `frame` is `None`."""

    def read_contributor(self, contributor_id: str) -> bytes | None: ...

    def write_contributor(self, contributor_id: str, frame: bytes | None) -> None:
        """Store the contributor, or remove it if `frame` is `None`."""

    def contributors(self) -> Iterable[tuple[str, bytes]]: ...

    def move_timers(self, old: Deadlines | None, new: Deadlines | None) -> None:
        """Call `Lifecycle.expire` once the horizon reaches either new time."""


class Contributor(NamedTuple):
    attributes: Attributes
    observed_ns: int
    deadlines: Deadlines | None

    def to_frame(self) -> bytes:
        # cbor2 takes a slow path for subclasses of tuple.
        return encode_frame((self.attributes, self.observed_ns, self.deadlines and tuple(self.deadlines)))

    @staticmethod
    @lru_cache(64)
    def from_frame(frame: bytes) -> "Contributor":
        """Edges that were seen together mostly have one frame. The result is shared: do not change it."""
        attributes, observed_ns, deadlines = decode_frame(frame, _CONTRIBUTOR)
        return Contributor(attributes, observed_ns, deadlines and Deadlines(*deadlines))


@dataclass(slots=True)
class Head:
    """The merged element, and what it takes to refresh it without reading the other contributors."""

    element: Element
    first_seen_ns: int
    winners: Winners
    """While there is one contributor, their times may be those of an earlier sighting."""
    contributor_count: int = 0
    timers: Deadlines | None = None
    """These are no later than the first deadline. A refresh leaves them, and `expire` moves them on."""
    published_hash: str = ""
    published_in_run: str = ""

    def to_frame(self) -> bytes:
        element = self.element
        return encode_frame(
            (
                element.id,
                ends_of(element),
                [(name, value, *self.winners[name]) for name, value in element.attributes.items()],
                self.first_seen_ns,
                self.contributor_count,
                self.timers and tuple(self.timers),
                self.published_hash,
                self.published_in_run,
            )
        )

    @classmethod
    def from_frame(cls, frame: bytes) -> "Head":
        element_id, ends, merged, first_seen_ns, count, timers, published_hash, run = decode_frame(
            frame, _HEAD
        )
        attributes, winners = {}, {}
        for name, value, observed_ns, contributor_id in merged:
            attributes[name], winners[name] = value, (observed_ns, contributor_id)
        element = element_of(element_id, ends, attributes)
        return cls(element, first_seen_ns, winners, count, timers and Deadlines(*timers), published_hash, run)

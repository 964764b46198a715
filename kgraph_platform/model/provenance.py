"""Which sources state an element. Provenance is stored as attributes, so it merges and expires like them."""

from collections.abc import Iterable
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args
from urllib.parse import quote

import msgspec

from kgraph_platform.errors import KgraphError
from kgraph_platform.model.elements import Attributes

PREFIX = "kgraph."
_SOURCE_PREFIX = f"{PREFIX}source."
_MAX_NAME_LENGTH = 200

SourceKind = Literal["live", "import", "pull", "crawl"]
Purpose = Literal["test", "example", "local"]
Basis = Literal["address", "reference", "allowed", "shared", "start order"]
"""What a declared dependency rests on, the surest first. The last three are weak."""
BASES: tuple[Basis, ...] = get_args(Basis)
WEAK_BASES = BASES[2:]
EXPLAINED_BASES: tuple[Basis, ...] = ("allowed", "start order")
"""These say nothing of what is sent, so telemetry between the same two explains them."""
OTLP_PORTS = (4317, 4318)
"""What is sent to these is telemetry."""


class Source(NamedTuple):
    name: str
    kind: SourceKind


LIVE = Source("live", "live")


class Place(NamedTuple):
    """The place of a declaration: a path from the source's root, and a line counted from 1."""

    file: str
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


class Provenance(NamedTuple):
    source: Source
    environment: str | None = None
    places: tuple[Place, ...] = ()
    purpose: Purpose | None = None
    """This is set if only variants for tests, examples or local work declare the element."""
    basis: Basis | None = None
    is_telemetry: bool = False

    @property
    def is_declared(self) -> bool:
        return self.source.kind == "crawl"

    def basis_for(self, relationship: str) -> Basis:
        """Catalogs, contracts and the crawls of earlier releases store none."""
        return self.basis or ("address" if relationship == "connects_to" else "reference")

    def as_attributes(self) -> Attributes:
        value: dict[str, Any] = {"source": self.source.name, "kind": self.source.kind}
        if self.environment:
            value["environment"] = self.environment
        if self.places:
            value["places"] = [place._asdict() for place in self.places]
        if self.purpose:
            value["purpose"] = self.purpose
        if self.basis:
            value["basis"] = self.basis
        if self.is_telemetry:
            value["telemetry"] = True
        return {_source_key(self.source.name, self.environment): value}


@lru_cache(1_024)
def _source_key(name: str, environment: str | None) -> str:
    return _SOURCE_PREFIX + ":".join(quote(part, safe="") for part in (name, environment or ""))


class _StoredPlace(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    file: str
    line: int | None = None


class _Stored(msgspec.Struct, gc=False):
    source: str
    kind: SourceKind
    environment: str | None = None
    places: tuple[_StoredPlace, ...] = ()
    purpose: Purpose | None = None
    basis: Basis | None = None
    telemetry: bool = False


def check_provenance(attributes: Attributes) -> None:
    """Check an element from a topic, since unreadable provenance would make every question fail."""
    for key, value in attributes.items():
        if key.startswith(_SOURCE_PREFIX):
            try:
                msgspec.convert(value, _Stored)
            except msgspec.ValidationError as error:
                raise ValueError(f"{key[:200]}: {error}") from None


def provenance_of(attributes: Attributes) -> list[Provenance]:
    found = []
    for key, value in attributes.items():
        if key.startswith(_SOURCE_PREFIX):
            places = [(place["file"], place.get("line")) for place in value.get("places", ())]
            marks = value.get("purpose"), value.get("basis"), value.get("telemetry", False)
            found.append(
                _provenance(value["source"], value["kind"], value.get("environment"), marks, *places)
            )
    return found


def is_observed(attributes: Attributes) -> bool:
    """Return whether any source is not a crawl. It is faster than `provenance_of` for a much shared node."""
    return any(
        key.startswith(_SOURCE_PREFIX) and value["kind"] != "crawl" for key, value in attributes.items()
    )


# Many elements have the same provenance, and looking it up is faster than building it.
@lru_cache(1_024)
def _provenance(
    name: str,
    kind: SourceKind,
    environment: str | None,
    marks: tuple[Purpose | None, Basis | None, bool],
    *places: tuple[str, int | None],
) -> Provenance:
    return Provenance(Source(name, kind), environment, tuple(map(Place._make, places)), *marks)


def without_provenance(attributes: Attributes) -> Attributes:
    return {key: value for key, value in attributes.items() if not key.startswith(PREFIX)}


def pinned_source(name: str, kind: Literal["import", "pull", "crawl"]) -> Source:
    if name == LIVE.name:
        raise KgraphError(f"The source name '{name}' is kept for live traces. Choose another.")
    if not (name.strip() and name.isprintable() and len(name) <= _MAX_NAME_LENGTH):
        raise KgraphError(f"A source's name is 1 to {_MAX_NAME_LENGTH} printable characters, not {name!r}.")
    return Source(name, kind)


def default_source_name(kind: SourceKind, locations: Iterable[str]) -> str:
    """Make a readable name that differs whenever the absolute paths or URLs do."""
    ordered = sorted(set(locations))
    digest = sha256("\0".join([kind, *ordered]).encode(errors="surrogateescape")).hexdigest()[:8]
    stem = "".join(filter(str.isprintable, Path(ordered[0]).name))[:60]
    return f"{stem or kind}-{digest}"

"""In which Kubernetes namespace a source saw a service. Like provenance, this is stored as attributes.

It is no part of a service's id, because only all the evidence together tells whether two namespaces hold two
services, or one service in two environments.
"""

from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from kgraph_platform.model.elements import Attributes, id_segment
from kgraph_platform.model.provenance import PREFIX, Provenance, provenance_of

_PLACEMENT_PREFIX = f"{PREFIX}placement."

SIDECAR = "sidecar"
PEER = "peer"


class Placement(NamedTuple):
    source: str
    environment: str | None
    namespace: str = ""
    """That of a node, or of the service at which an edge starts."""
    target_namespace: str = ""
    reporter: str = ""
    """For a node, who named the service if it did not name itself: `SIDECAR` or `PEER`."""

    def belongs_to(self, provenance: Provenance) -> bool:
        return self.source == provenance.source.name and self.environment == provenance.environment

    def as_attributes(self) -> Attributes:
        return {_key(self): True}


def placements_of(attributes: Attributes) -> list[Placement]:
    return [_parse(key) for key in attributes if key.startswith(_PLACEMENT_PREFIX)]


def reporters_of(attributes: Attributes) -> set[str]:
    """Who names a service in traces. The service itself is the empty string."""
    placements = placements_of(attributes)
    return {
        reporter
        for provenance in provenance_of(attributes)
        if not provenance.is_declared
        for reporter in [one.reporter for one in placements if one.belongs_to(provenance)] or [""]
    }


@lru_cache(4_096)
def _key(placement: Placement) -> str:
    return _PLACEMENT_PREFIX + ":".join(id_segment(part or "") for part in placement)


@lru_cache(4_096)
def _parse(key: str) -> Placement:
    source, environment, *others = map(unquote, f"{key.removeprefix(_PLACEMENT_PREFIX)}:".split(":"))
    return Placement(source, environment or None, *others[:3])

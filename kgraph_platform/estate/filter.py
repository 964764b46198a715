"""Which evidence counts for an answer."""

from typing import NamedTuple

from kgraph_platform.model.elements import Element
from kgraph_platform.model.environments import environment_key
from kgraph_platform.model.provenance import Provenance, provenance_of


class Filter(NamedTuple):
    environment: str | None = None
    live_only: bool = False
    telemetry: bool = False
    all_variants: bool = False

    @property
    def is_narrowed(self) -> bool:
        return self.environment is not None or self.live_only

    def evidence(self, element: Element) -> list[Provenance]:
        """The element's provenance that counts. An element without any is left out."""
        return list(filter(self.admits, provenance_of(element.attributes)))

    def was_observed(self, element: Element) -> bool:
        return any(not provenance.is_declared for provenance in self.evidence(element))

    def admits(self, provenance: Provenance) -> bool:
        if provenance.purpose and not self.all_variants:
            return False
        if self.live_only and provenance.source.kind == "import":
            return False
        if self.environment is None:
            return True
        if provenance.environment is None:
            return provenance.is_declared
        return environment_key(provenance.environment) == environment_key(self.environment)

    def shows(self, element: Element) -> bool:
        return (self.all_variants and not self.is_narrowed) or bool(self.evidence(element))

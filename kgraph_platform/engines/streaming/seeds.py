"""Seeds are live contributors, which a restore sends to its own job through the declarations topic."""

from typing import Literal

import msgspec

from kgraph_platform.engines.streaming.records import Declaration
from kgraph_platform.model.contributions import Contribution, Sighting
from kgraph_platform.model.elements import Element, element_from_json


class Seed(Declaration, kw_only=True, frozen=True):
    """A live contributor. Any other job reads it as the retraction of an unknown one, and does nothing."""

    operation: Literal["retract"] = "retract"
    ttl_ns: int = 0

    @classmethod
    def of(cls, element: Element, contributor_id: str, observed_ns: int, ttl_ns: int) -> "Seed":
        return cls(
            source=contributor_id,
            element_id=element.id,
            element=element,
            observed_at_unix_nano=observed_ns,
            ttl_ns=ttl_ns,
        )

    @property
    def sighting(self) -> Sighting:
        contribution = Contribution(element_from_json(self.element), self.source, self.ttl_ns)
        return Sighting(contribution, self.observed_at_unix_nano)


def parse_with_seeds(value: bytes) -> Declaration:
    declaration = Declaration.parse(value)
    if declaration.operation == "retract" and declaration.element is not None:
        return msgspec.json.decode(value, type=Seed)
    return declaration

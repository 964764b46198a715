"""The lifecycle's settings, and the limits that follow from them for one registry."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from pydantic import Field, PositiveInt

from kgraph_platform.durations import PositiveSeconds, Seconds, to_ns
from kgraph_platform.errors import KgraphError
from kgraph_platform.registry.definitions import Entity, Registry, Relationship
from kgraph_platform.settings import Section


class LifecycleSettings(Section):
    table: ClassVar[str] = "lifecycle"

    ttl: PositiveSeconds = Field(
        default=86_400,
        description="How long an element from live traces or a pull stays after it was last seen, "
        "unless the registry gives its type another TTL.",
    )
    ttl_by_type: dict[str, PositiveSeconds] = Field(
        default={},
        description='TTLs for single types, such as `{ "k8s.pod" = "1h" }`. '
        "They win over `ttl` and the registry.",
    )
    coalesce: PositiveSeconds = Field(
        default=300,
        description="Repeats of the same live evidence within this interval count once. "
        "It is capped at a quarter of the shortest TTL.",
    )
    out_of_orderness: Seconds = Field(
        default=60,
        description="How far out of order evidence may arrive. "
        "A timestamp further in the future than this counts as now.",
    )
    expiry: Literal["hold", "plain"] = Field(
        default="hold",
        description="With `hold`, nothing expires during an outage of the evidence. "
        "With `plain`, elements expire by the clock regardless, which suits very sparse traffic.",
    )
    outage_after: PositiveSeconds = Field(
        default=300,
        description="A silence this long counts as an outage. It is capped at half of the shortest TTL.",
    )
    grace: Seconds = Field(
        default=600,
        description="How long expiry stays paused after an outage ends or kgraph starts. "
        "It is capped at the shortest TTL.",
    )
    max_contributors: PositiveInt = Field(
        default=50_000,
        description="The most contributors that are tracked for one element. Further ones share one slot.",
    )
    max_elements_per_type: PositiveInt = Field(
        default=500_000,
        description="The most elements of one type. Further new ones are left out, with a warning.",
    )


@dataclass(frozen=True)
class Policy:
    ttls_ns: dict[str, int]
    coalesce_ns: int
    out_of_orderness_ns: int
    holds_in_outage: bool
    outage_after_ns: int
    grace_ns: int
    max_contributors: int
    max_elements_per_type: int

    @classmethod
    def of(cls, settings: LifecycleSettings, registry: Registry) -> "Policy":
        types: dict[str, Entity | Relationship] = {**registry.entities, **registry.relationships}
        if unknown := sorted(settings.ttl_by_type.keys() - types.keys()):
            raise KgraphError(f"lifecycle.ttl_by_type: the registry has no type {', '.join(unknown)}.")
        ttls = {
            name: settings.ttl_by_type.get(name) or definition.ttl or settings.ttl
            for name, definition in types.items()
        }
        short = [entity.short_lived.ttl for entity in registry.entities.values() if entity.short_lived]
        shortest = min([*ttls.values(), *short])
        return cls(
            ttls_ns={name: to_ns(ttl) for name, ttl in ttls.items()},
            coalesce_ns=max(1, to_ns(min(settings.coalesce, shortest / 4))),
            out_of_orderness_ns=to_ns(settings.out_of_orderness),
            holds_in_outage=settings.expiry == "hold",
            # A pause must count as an outage well before it can outlast a TTL.
            outage_after_ns=to_ns(min(settings.outage_after, shortest / 2)),
            grace_ns=to_ns(min(settings.grace, shortest)),
            max_contributors=settings.max_contributors,
            max_elements_per_type=settings.max_elements_per_type,
        )

    def deadline(self, seen_ns: int, ttl_ns: int) -> int:
        """Count the TTL from the end of the coalescing interval, since later sightings in it are dropped."""
        return (seen_ns // self.coalesce_ns + 1) * self.coalesce_ns + ttl_ns

"""Who answers for a thing, and what says so."""

from typing import TypedDict

from kgraph_platform.estate.model import OwnerClaim, Thing
from kgraph_platform.questions.view import View


class Ownership(TypedDict):
    name: str
    owners: list[str]
    default: bool
    conflict: bool
    claims: list[OwnerClaim]


def is_ownable(thing: Thing) -> bool:
    """Every service should have an owner. Anything else is listed only if it has one."""
    return (thing.is_listed and thing.role != "entry") or (
        bool(thing.owners.teams) and thing.role != "interface"
    )


def ownership(view: View, thing: Thing) -> Ownership:
    owners = view.owners(thing)
    return {
        "name": thing.name,
        "owners": list(owners.teams),
        "default": owners.is_default,
        "conflict": owners.is_conflict,
        "claims": [claim.copy() for claim in owners.claims],
    }

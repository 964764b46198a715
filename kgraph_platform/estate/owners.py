"""Who answers for a thing, and what says so."""

from collections.abc import Iterable

from kgraph_platform.estate.model import OwnerClaim, Owners
from kgraph_platform.model.elements import Node
from kgraph_platform.model.provenance import Provenance


def owners_of(statements: Iterable[tuple[Node, str, list[Provenance]]]) -> Owners:
    """Each statement is what is owned, a team, and the evidence for that.

    Teams that one source gives to one folder or catalog entry own it together. A repository-wide default
    counts only when nothing more particular is said.
    """
    together: dict[tuple[str, str], list[OwnerClaim]] = {}
    for owned, team, evidence in statements:
        is_default = bool(owned.attributes.get("code.folder.default_owner"))
        for provenance in evidence:
            source = provenance.source.name
            together.setdefault((owned.id, source), []).extend(
                OwnerClaim(team=team, source=source, file=file, line=line, default=is_default)
                for file, line in provenance.places or [(None, None)]
            )
    if not together:
        return Owners()
    particular = [claims for claims in together.values() if not claims[0]["default"]]
    counted = particular or list(together.values())
    teams = {team_key(claim["team"]): claim["team"] for claims in reversed(counted) for claim in claims}
    in_common = set.intersection(*({team_key(claim["team"]) for claim in claims} for claims in counted))
    claims = {tuple(claim.values()): claim for claims in together.values() for claim in claims}
    return Owners(sorted(teams.values()), not particular, not in_common, list(claims.values()))


def team_key(team: str) -> str:
    """CODEOWNERS writes `@org/payments` for a catalog's `payments`."""
    return team.rpartition("/")[2].lstrip("@").casefold()

"""Who answers for a thing, and what says so."""

import re
from collections import Counter
from collections.abc import Iterable

from kgraph_platform.estate.model import OwnerClaim, Owners
from kgraph_platform.model.elements import Node
from kgraph_platform.model.provenance import Provenance

# Backstage writes a team as `group:default/payments`, and a person as `user:ana`.
_CATALOG_PREFIX = re.compile(r"^(?:(?:group|user):)?(?:default/)?")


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
    identity = team_identities(claim["team"] for claims in counted for claim in claims)
    teams = {identity[claim["team"]]: claim["team"] for claims in reversed(counted) for claim in claims}
    in_common = set.intersection(*({identity[claim["team"]] for claim in claims} for claims in counted))
    claims = {tuple(claim.values()): claim for claims in together.values() for claim in claims}
    return Owners(sorted(teams.values()), not particular, not in_common, list(claims.values()))


def team_path(spelling: str) -> str:
    """A tag may say `Front End` or `front_end`, where GitHub's name for that team is `front-end`."""
    return re.sub(r"[\s_]+", "-", _CATALOG_PREFIX.sub("", spelling.strip().lstrip("@").casefold()))


def team_key(spelling: str) -> str:
    """CODEOWNERS writes `@org/payments` for a catalog's `payments`."""
    return team_path(spelling).rpartition("/")[2]


def team_identities(spellings: Iterable[str]) -> dict[str, str]:
    """Spellings of one team get one value. Namesakes in two organisations or groups are two teams."""
    paths = {spelling: team_path(spelling) for spelling in spellings}
    qualified = Counter(team_key(path) for path in set(paths.values()) if "/" in path)
    return {
        spelling: path if qualified[team_key(path)] > 1 else team_key(path)
        for spelling, path in paths.items()
    }

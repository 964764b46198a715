"""What a listing means for each repository: to be read, left out, or taken out of the graph."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from kgraph_platform.crawler.organisations.listing import Organisation
from kgraph_platform.crawler.organisations.options import Choice, Repository
from kgraph_platform.crawler.settings import CrawlSource
from kgraph_platform.errors import KgraphError
from kgraph_platform.model.wording import some

_NAMED = 3
# So many repositories, or a tenth of them, may vanish at once.
_FEW = 2


class Chosen(NamedTuple):
    key: str
    repository: Repository
    source: CrawlSource


@dataclass
class Plan:
    chosen: list[Chosen] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    """The reasons, by key."""
    leaving: dict[str, str] = field(default_factory=dict)
    """The reasons for which members go, by name."""
    renamed: dict[str, str] = field(default_factory=dict)
    """The new names of members. The old one goes once the new one has been read."""
    doubtful: dict[str, str] = field(default_factory=dict)
    """The members that are not listed and yet stay, with the reason."""


def plan_for(
    organisation: Organisation, members: Mapping[str, Repository], earlier: CrawlSource, force: bool
) -> Plan:
    """`earlier` is the organisation as it was last crawled."""
    choice, earlier_choice = Choice(organisation.source), Choice(earlier)
    listed = organisation.repositories(members.values())
    # A repository has two names while it cannot be read under its new one.
    names = defaultdict(list)
    for name, repository in members.items():
        names[repository.id].append(name)
    plan, narrowed, total = Plan(), [], len(names)
    for repository in listed:
        key, own = organisation.key_of(repository), names.pop(repository.id, [])
        if key is None:
            plan.leaving |= dict.fromkeys(own, f"moved to {repository.path}")
        elif reason := choice.reason_to_leave_out(key, repository):
            plan.left_out[key] = reason
            plan.leaving |= dict.fromkeys(own, reason)
            if own and not earlier_choice.reason_to_leave_out(key, repository):
                narrowed.append(key)
        elif repository.is_disabled:
            # That is often for an unpaid bill, and says nothing of what runs.
            plan.left_out[key] = "disabled"
        else:
            source = organisation.source_of(repository)
            plan.chosen.append(Chosen(key, repository, source))
            plan.renamed |= {name: source.name for name in own if name != source.name}
    if narrowed and not force:
        raise _narrower(organisation.source.name, narrowed)
    missing = [name for own in names.values() for name in own]
    if doubt := not force and _doubt([members[own[0]] for own in names.values()], total, listed):
        # A new repository may have taken the name.
        taken = {chosen.source.name for chosen in plan.chosen}
        plan.doubtful = {name: doubt for name in missing if name not in taken}
    else:
        plan.leaving |= dict.fromkeys(missing, "deleted, or hidden from the token")
    return plan


def _doubt(missing: list[Repository], members: int, listed: list[Repository]) -> str | None:
    """Both hosts answer alike for a deleted repository and for one that the token may no longer see."""
    if any(known.is_private for known in missing) and not any(found.is_private for found in listed):
        sign = "no private repository is"
    elif len(missing) > max(_FEW, members / 10) or 2 * len(missing) > members:
        sign = f"{len(missing):,} of {members:,} repositories are gone at once"
    else:
        return None
    return f"it is no longer listed, and {sign}, so the token may see less. If it is gone, crawl with --force"


def _narrower(name: str, keys: list[str]) -> KgraphError:
    named = some(keys, _NAMED)
    return KgraphError(
        f"These patterns and options leave out repositories that the last crawl of {name} read ({named}). "
        "That would retract their facts, so nothing was changed. If that is meant, run it again with --force."
    )

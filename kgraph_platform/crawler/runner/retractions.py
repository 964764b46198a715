"""The retractions for which a crawl stops and asks for --force."""

from collections.abc import Collection, Iterator, Mapping

from kgraph_platform.crawler.runner.ledger import Ledger
from kgraph_platform.errors import KgraphError
from kgraph_platform.model.elements import Edge, Element
from kgraph_platform.model.provenance import provenance_of
from kgraph_platform.regexes import regex

# Fewer retractions than this need no --force, unless nothing would be left.
_FEW_RETRACTIONS = 10
_IP = regex(r"[\d.]+|.*:.*")


class MassRetractionError(KgraphError):
    def __init__(self, source: str, retracted: int, before: int) -> None:
        super().__init__(
            f"This crawl would retract {retracted:,} of the {before:,} things that {source} declared, "
            "so nothing was changed. If that is meant, run it again with --force."
        )


def refuse_retraction_for_unread(ledger: Ledger, unread: list[str], retracted: Collection[str]) -> None:
    if unread and retracted:
        reason = next(
            (letter.reason for letter in ledger.dead_letters() if letter.key == unread[0]), "it changed"
        )
        raise KgraphError(
            f"{unread[0]} had to be read again, and could not be: {reason}. Its facts might be lost, "
            "so nothing was changed. Fix it and crawl again, or go on with --force."
        )


def refuse_mass_retraction(
    name: str, before: Mapping[str, Element], after: Mapping[str, Element], ledger: Ledger
) -> None:
    # IP addresses come and go with pods, and a service's id changes when its folder is moved.
    passing = {
        key
        for key, element in before.items()
        if element.type in ("declared.service", "blind_spot")
        or _IP.fullmatch(element.attributes.get("server.address", ""))
    }
    lasting = {
        key
        for key, element in before.items()
        if (element.source_id if isinstance(element, Edge) else key) not in passing
        and element.type not in ("deploys", "has_blind_spot")
    }
    retracted = lasting - after.keys()
    if _has_services(after) and not _has_services(before):
        # Earlier releases declared pods and variants under other ids, so only what lost its files counts.
        listed = set(ledger.listing())
        retracted = {key for key in retracted if listed.isdisjoint(_files_of(before[key]))}
    is_emptied = all(element.type == "blind_spot" for element in after.values())
    if 2 * len(retracted) > len(lasting) and (len(retracted) >= _FEW_RETRACTIONS or is_emptied):
        raise MassRetractionError(name, len(retracted), len(lasting))


def _has_services(elements: Mapping[str, Element]) -> bool:
    return any(element.type == "declared.service" for element in elements.values())


def _files_of(element: Element) -> Iterator[str]:
    return (place.file for evidence in provenance_of(element.attributes) for place in evidence.places)

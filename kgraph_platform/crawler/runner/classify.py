"""Running the joins over a source's facts, until they have all that they ask for."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cache

from kgraph_platform.crawler.joins import Crawled, run_joins
from kgraph_platform.crawler.link.addresses import by_fingerprint
from kgraph_platform.crawler.link.declarations import Declarations
from kgraph_platform.crawler.packages import Packages
from kgraph_platform.crawler.packages.linked_data import ELEMENT_ID, EVIDENCE, elements_of
from kgraph_platform.crawler.runner.ledger import Ledger
from kgraph_platform.crawler.settings import CrawlSource
from kgraph_platform.model.elements import Element
from kgraph_platform.model.provenance import pinned_source, provenance_of
from kgraph_platform.store.base import GraphStore

# A withheld path may lead to a file with more that is withheld.
_MAX_PASSES = 5

ReadAgain = Callable[[Mapping[str, Collection[str]]], None]
"""Given items by key, each with the tickets to disclose, it brings the ledger up to date."""


def join_all(
    ledger: Ledger, start: Callable[[], Crawled], read_again: ReadAgain
) -> tuple[Crawled, list[str]]:
    """The outcome, and the items that it lacks something of because they could not be read again."""
    tried: dict[str, set[str]] = {}
    for passes_left in reversed(range(_MAX_PASSES)):
        crawled = start()
        run_joins(crawled)
        disclosures = crawled.disclosures
        missing = disclosures.missing
        asked = ledger.tickets_by_key(disclosures.asked) if missing or crawled.unfit else {}
        due = {key: set[str]() for key in crawled.unfit}
        due |= {key: lacking for key, tickets in asked.items() if (lacking := tickets & missing)}
        due_anew = {key for key, tickets in due.items() if key not in tried or tickets - tried[key]}
        if not (due_anew and passes_left):
            break
        # Parsing an item again replaces all that it has disclosed.
        tickets = {key: asked.get(key, set()) | tried.get(key, set()) for key in sorted(due_anew)}
        read_again(tickets)
        tried |= tickets
    if not due:
        ledger.keep_disclosed(disclosures.asked)
    return crawled, sorted(due)


def starter(
    source: CrawlSource,
    remote: str | None,
    ledger: Ledger,
    packages: Packages,
    known_names: Callable[[], Iterable[str]],
) -> Callable[[], Crawled]:
    taken = {
        name: owner
        for other, entry in packages.sources.items()
        for name, owner in entry.get("claims", {}).items()
        if other != source.name or name.partition("/")[2] == owner
    }
    known = cache(lambda: by_fingerprint(known_names()))

    def start() -> Crawled:
        graph = Declarations(packages.registry, pinned_source(source.name, "crawl"), source.env)
        return Crawled(source, remote, ledger, graph, taken, known)

    return start


def hosts_in(elements: Iterable[Element]) -> Iterator[str]:
    return (element.attributes["server.address"] for element in elements if element.type == "address")


def defined_hosts(packages: Packages) -> Iterator[str]:
    """The names that lead to something in any crawled source."""
    sources = packages.sources
    for node in packages.nodes():
        for name, testimony in node.get(EVIDENCE, {}).items():
            # A node's testimony holds the edges that start at it.
            elements = list(elements_of(node[ELEMENT_ID], testimony)) if name in sources else []
            if any(element.type == "resolves_to" for element in elements):
                yield from hosts_in(elements)


def observed_names(store: GraphStore) -> Iterator[str]:
    for node in store.nodes(["address", "service"]):
        if not all(each.is_declared for each in provenance_of(node.attributes)):
            yield node.attributes["server.address" if node.type == "address" else "service.name"]

"""Linking a source's stored facts, and reading files again for the withheld texts that this needs."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import chain
from typing import TYPE_CHECKING

from kgraph_platform.crawler.claims import Context, Gap
from kgraph_platform.crawler.connectors.bundles import is_bundle
from kgraph_platform.crawler.formats.common.withheld import by_fingerprint, fingerprint
from kgraph_platform.crawler.formats.facts import claims_of
from kgraph_platform.crawler.packages import Packages
from kgraph_platform.crawler.packages.linked_data import EVIDENCE, JsonNode
from kgraph_platform.crawler.packages.package import remembered
from kgraph_platform.crawler.runner.ledger import Ledger
from kgraph_platform.crawler.runner.processor import LASTING
from kgraph_platform.crawler.settings import CrawlSource
from kgraph_platform.estate.vocabulary import CLOUD_RESOURCE, CLOUD_WORKLOAD, cloud_name
from kgraph_platform.model.elements import Edge, Element
from kgraph_platform.model.provenance import is_observed
from kgraph_platform.store.base import GraphStore

# An unchanged crawl does not link, and should not pay for importing `link`.
if TYPE_CHECKING:
    from kgraph_platform.crawler.link import Linked

LINK_VERSION = 6
"""Raise it when the same facts give other elements, and unchanged sources are linked again."""

# A withheld path may lead to a file with more that is withheld.
_MAX_PASSES = 5
DOCUMENT_ENDINGS = (".md", ".markdown", ".pdf", ".docx", ".pptx", ".xlsx", ".sql", ".zip", ".jar")
"""Documents, schemas and archives hide no dependency, owner or operation."""
_HARMLESS = (*DOCUMENT_ENDINGS, ".proto", "codeowners")

ReadAgain = Callable[[Mapping[str, Collection[str]]], None]
"""Given items by key, each with the tickets to disclose, it brings the ledger up to date."""


def link_ledger(ledger: Ledger, context: Context, read_again: ReadAgain) -> tuple["Linked", list[str]]:
    """Also gives the items that had to be read again and could not be, whose facts may be incomplete."""
    from kgraph_platform.crawler.link import link

    context = replace(context, listing=list(ledger.listing()), unread=unread_items(ledger))
    tried: dict[str, set[str]] = {}
    passes_left = _MAX_PASSES
    while True:
        passes_left -= 1
        context = replace(context, disclosed=ledger.disclosed())
        claims = claims_of(ledger.documents(), context)
        linked = link(claims, context)
        missing = linked.tickets - context.disclosed.keys()
        asked = ledger.tickets_by_key(linked.tickets) if missing or claims.unfit else {}
        due = {key: set[str]() for key in claims.unfit}
        due |= {key: lacking for key, tickets in asked.items() if (lacking := tickets & missing)}
        untried = {key for key, tickets in due.items() if key not in tried or tickets - tried[key]}
        if not (untried and passes_left):
            if not due:
                ledger.keep_disclosed(linked.tickets)
            return linked, sorted(due)
        # A large source should not be in memory twice.
        del claims, linked
        # Parsing an item again replaces all that it has disclosed.
        tickets = {key: asked.get(key, set()) | tried.get(key, set()) for key in sorted(untried)}
        read_again(tickets)
        tried |= tickets


def unread_items(ledger: Ledger) -> dict[str, Gap]:
    """A failure that may pass changes nothing in the graph."""
    return {
        key: "not rendered" if is_bundle(key) else "unreadable"
        for key, status in ledger.unread()
        if (not status or status in LASTING) and not key.lower().endswith(_HARMLESS)
    }


def context_of(
    source: CrawlSource, remote: str | None, packages: Packages, known_names: Callable[[], Mapping[str, str]]
) -> Context:
    # Of its own earlier names, a source keeps only the long ones, which are their own location.
    taken = {
        name: location
        for other, entry in packages.sources.items()
        for name, location in entry.get("claims", {}).items()
        if other != source.name or name.partition("/")[2] == location
    }
    return Context(source, packages.registry, remote, taken=taken, known_names=cache(known_names))


def hosts_in(elements: Iterable[Element]) -> Iterator[str]:
    return (element.attributes["server.address"] for element in elements if element.type == "address")


def hosts_defined_by(elements: Mapping[str, Element]) -> set[str]:
    starts = (
        edge.source_id for edge in elements.values() if isinstance(edge, Edge) and edge.type == "resolves_to"
    )
    return set(hosts_in(elements[start] for start in starts))


@remembered
def _definitions(node: JsonNode) -> list[tuple[str, str]]:
    """Each source in which this address leads to something, with the address's host."""
    return [
        (name, evidence["attributes"]["server.address"])
        for name, evidence in sorted(node[EVIDENCE].items())
        if evidence.get("links", {}).get("resolves_to")
    ]


def defined_hosts(packages: Packages) -> Iterator[str]:
    """The names that lead to something in any crawled source."""
    sources = packages.sources
    addresses = (node for node in packages.nodes_of_type("address") if node.outline.sources)
    return (host for node in addresses for name, host in _definitions(node) if name in sources)


def cloud_resources(store: GraphStore) -> dict[tuple[str, str], str]:
    names = map(cloud_name, store.nodes(["topic", CLOUD_RESOURCE, CLOUD_WORKLOAD]))
    return {(name.service, fingerprint(name.name.lower())): name.name for name in names if name}


def observed_names(store: GraphStore) -> Iterator[str]:
    for node in store.nodes(["address", "service"]):
        if is_observed(node.attributes):
            yield node.attributes["server.address" if node.type == "address" else "service.name"]


def known_names(packages: Packages, store: GraphStore) -> dict[str, str]:
    return by_fingerprint(dict.fromkeys(chain(defined_hosts(packages), observed_names(store))))

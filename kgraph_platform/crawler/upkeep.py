"""The graph iterator: sources that are due again, and links that lead nowhere."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from kgraph_platform.crawler.organisations.known import known_organisations
from kgraph_platform.crawler.packages import Packages
from kgraph_platform.crawler.packages.linked_data import annotations_of
from kgraph_platform.crawler.runner.ledger import WHOLE_AT, ledgers
from kgraph_platform.crawler.runner.output_folder import output_folder
from kgraph_platform.crawler.settings import (
    CrawlSource,
    configured_sources,
    packages_folder,
)
from kgraph_platform.engines.profile import open_store
from kgraph_platform.model.elements import Edge, Element
from kgraph_platform.model.provenance import provenance_of
from kgraph_platform.settings import CREDENTIAL_PREFIX, Settings
from kgraph_platform.store.base import GraphStore


class DanglingLink(NamedTuple):
    place: str
    start: str
    link: str
    target: str


def stale_sources(settings: Settings, age: float) -> list[tuple[CrawlSource, Path | None]]:
    """Oldest first, each with its last output folder. A configured source is read as the settings say."""
    configured = configured_sources(settings)
    last: dict[str, tuple[float, CrawlSource, Path | None]] = {
        name: (0, source, None) for name, source in configured.items()
    }
    for ledger in ledgers(settings.home):
        crawled = ledger.source()
        # A source without this note was never crawled to the end, and may be only a mistyped URL.
        if (whole_at := ledger.note(WHOLE_AT)) is not None:
            last[crawled.name] = (
                whole_at,
                configured.get(crawled.name, crawled),
                output_folder(settings, ledger),
            )
    # A repository is read with its organisation.
    for organisation in known_organisations(settings).values():
        for name in organisation.members:
            last.pop(name, None)
    by_age = sorted(last.values(), key=lambda crawl: crawl[0])
    return [(source, out) for whole_at, source, out in by_age if whole_at < time.time() - age]


def dangling_links(settings: Settings, out: Path | None = None) -> list[DanglingLink]:
    with open_store(settings) as store, store.reading():
        in_graph = list(_undefined_targets(store))
    packages = Packages.of(settings, packages_folder(settings, out))
    return sorted([*in_graph, *_broken_annotations(packages)])


def _undefined_targets(store: GraphStore) -> Iterator[DanglingLink]:
    """A source declares both ends of a link, so a target is undefined if links are its only evidence."""
    dependencies, definitions = store.edges(["depends_on"]), store.edges(["resolves_to"])
    defined = {edge.source_id for edge in definitions}
    routes = [edge for edge in definitions if edge.target_id not in defined]
    targets = store.get({edge.target_id for edge in (*dependencies, *routes)})
    mentions: dict[str, set[str]] = {}
    for edge in dependencies:
        mentions.setdefault(edge.target_id, set()).update(_places(edge))
    for edge in dependencies:
        target = targets[edge.target_id]
        is_observed = any(not origin.is_declared for origin in provenance_of(target.attributes))
        if not is_observed and mentions[target.id].issuperset(_places(target)):
            yield _dangling(edge)
    # Such as an Ingress to a Service that no manifest has. A public name needs no definition.
    yield from (_dangling(edge) for edge in routes if "server.scope" in targets[edge.target_id].attributes)


def _places(element: Element) -> list[str]:
    return [
        f"{origin.source.name}: {place}"
        for origin in provenance_of(element.attributes)
        for place in origin.places
    ]


def _dangling(edge: Edge) -> DanglingLink:
    return DanglingLink(min(_places(edge), default=""), edge.source_id, edge.type, edge.target_id)


def _broken_annotations(packages: Packages) -> Iterator[DanglingLink]:
    """Links that people added to the packages, whose targets have gone or never were."""
    present = {node.outline.iri for node in packages.nodes()}
    for package, document in packages.documents.items():
        for node in document["robos:nodes"]:
            for link, value in annotations_of(node).items():
                for target in _iris(value):
                    if target not in present:
                        yield DanglingLink(f"package {package}", str(node.get("@id")), link, target)


def _iris(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _iris(item)
    elif str(value).startswith("urn:robos:") and not value.startswith(
        (CREDENTIAL_PREFIX, "urn:robos:package:")
    ):
        yield value

"""The `.robos/` folder: the record of every crawled source, from which the graph can be rebuilt."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from itertools import chain
from pathlib import Path
from typing import Any

from filelock import FileLock

from kgraph_platform.crawler.packages.cache import Cache, cache_path, load_cache, save_cache
from kgraph_platform.crawler.packages.files import FORMAT_VERSION, NODES, write_atomically
from kgraph_platform.crawler.packages.index import IndexFile
from kgraph_platform.crawler.packages.linked_data import (
    ELEMENT_ID,
    EVIDENCE,
    JsonNode,
    annotations_of,
    elements_of,
    evidence_by_node,
    iri,
    json_node,
    package_of,
)
from kgraph_platform.crawler.packages.package import FORMAT_KEY, Package, StoredNode
from kgraph_platform.model.contributions import Publication, Statement
from kgraph_platform.model.elements import Element
from kgraph_platform.model.provenance import pinned_source
from kgraph_platform.registry.definitions import Registry
from kgraph_platform.registry.generate.linked_data import json_ld_context
from kgraph_platform.registry.resolve import load_registry
from kgraph_platform.settings import Settings

__all__ = ["INDEX", "NODES", "Packages", "packages_lock", "publication", "signature", "write_atomically"]

INDEX = "kgraph.yaml"
_PACKAGE_FILES = "kgraphs/*/package.jsonld"


def signature(folder: Path) -> list[str]:
    """Changes whenever the index or a package is written or removed."""
    paths = sorted([*folder.glob(INDEX), *folder.glob("*.jsonld"), *folder.glob(_PACKAGE_FILES)])
    return [f"{path} {path.stat().st_size} {path.stat().st_mtime_ns}" for path in paths]


def packages_lock(folder: Path) -> FileLock:
    folder.mkdir(parents=True, exist_ok=True)
    return FileLock(folder / ".lock")


def publication(name: str, entry: Mapping[str, Any], elements: Mapping[str, Element]) -> Publication:
    statements = {key: Statement(element) for key, element in elements.items()}
    return Publication(
        pinned_source(name, "crawl"), [entry["location"]], statements, entry.get("details", {})
    )


class Packages:
    """Loaded, changed in memory, and then written. Hold the folder's lock meanwhile.

    Given the data folder, it uses the cache there, and parses only the nodes that it is asked for.
    """

    def __init__(self, folder: Path, registry: Registry, home: Path | None = None) -> None:
        self.folder = folder
        self.registry = registry
        self._cache_path = home and cache_path(home, folder)
        self._cache = load_cache(self._cache_path) if self._cache_path else Cache()
        self._index = IndexFile(folder / INDEX, self._cache.index)
        self.by_id = {
            path.parent.name: Package(path, self._cache.packages.get(path.parent.name))
            for path in sorted(folder.glob(_PACKAGE_FILES))
        }
        self.has_changed = False
        """Since they were loaded or written."""

    @classmethod
    def of(cls, settings: Settings, folder: Path) -> "Packages":
        """With the user's registry, and the cache in the data folder."""
        return cls(folder, load_registry(settings.registry), settings.home)

    @property
    def sources(self) -> dict[str, dict[str, Any]]:
        """Each crawled source's entry in the index, by name."""
        return {entry["id"]: entry for entry in self._index.content["repositories"] if "location" in entry}

    @property
    def documents(self) -> dict[str, dict[str, Any]]:
        """Each package as JSON, by its id. This parses every node."""
        return {
            name: package.head | {NODES: [node.json for node in package.nodes]}
            for name, package in self.by_id.items()
        }

    def nodes(self) -> Iterator[StoredNode]:
        return chain.from_iterable(package.nodes for _, package in sorted(self.by_id.items()))

    def nodes_of_type(self, entity: str) -> Iterator[StoredNode]:
        prefix = iri(f"{entity}:")
        return (node for _, package in sorted(self.by_id.items()) for node in package.starting_with(prefix))

    def elements(self, source_name: str) -> dict[str, Element]:
        return {element.id: element for element in self.elements_of_sources({source_name})}

    def elements_of_sources(self, names: Set[str]) -> Iterator[Element]:
        """An element comes once for each of them that declares it."""
        for node in [node.json for node in self.nodes() if not names.isdisjoint(node.outline.sources)]:
            for name in sorted(node[EVIDENCE].keys() & names):
                yield from elements_of(node[ELEMENT_ID], node[EVIDENCE][name])

    def change(self, package: str, removed: Iterable[StoredNode], added: Iterable[JsonNode]) -> None:
        """The package is made if there is none of this id."""
        if package not in self.by_id:
            self.by_id[package] = Package(self.folder / _PACKAGE_FILES.replace("*", package))
        self.has_changed |= self.by_id[package].change(removed, map(StoredNode.of, added))

    def replace(self, name: str, elements: Mapping[str, Element], entry: dict[str, Any] | None) -> None:
        """Replace what one source says. Without an entry, the source leaves the index."""
        said = evidence_by_node(elements.values())
        unplaced = {iri(element_id): element_id for element_id in said}
        removed: dict[str, list[StoredNode]] = defaultdict(list)
        placed: dict[str, list[JsonNode]] = defaultdict(list)

        def place(element_id: str, old: JsonNode, old_package: str = "") -> None:
            evidence = {source: stated for source, stated in old.get(EVIDENCE, {}).items() if source != name}
            if element_id in said:
                evidence[name] = said[element_id]
            added = annotations_of(old)
            if evidence:
                node = json_node(element_id, evidence, self.registry)
                node["@type"] += added.pop("@type", [])
                placed[package_of(element_id, self.registry)].append(node | added | {EVIDENCE: evidence})
            elif added:
                # What people added is kept, in case the node is declared again.
                placed[old_package].append({"@id": old["@id"], **added})

        for package, stored in self.by_id.items():
            for node in stored.nodes:
                if node.outline.iri in unplaced or name in node.outline.sources:
                    removed[package].append(node)
                    place(unplaced.pop(node.outline.iri, "") or node.json[ELEMENT_ID], node.json, package)
        for element_id in unplaced.values():
            place(element_id, {})
        for package in placed.keys() | self.by_id.keys():
            self.change(package, removed[package], placed[package])
            self._describe(package)
        self._list(name, entry)

    def _list(self, name: str, entry: dict[str, Any] | None) -> None:
        before = self._index.content["repositories"]
        others = [listed for listed in before if listed.get("id") != name]
        own = [self.sources.get(name, {}) | {"id": name} | entry] if entry else []
        after = self._index.content["repositories"] = sorted(others + own, key=_id_of)
        self.has_changed |= after != before

    def _describe(self, package: str) -> None:
        title, stored = package.replace("-", " ").capitalize(), self.by_id[package]
        head: dict[str, Any] = {
            "@id": f"urn:robos:package:{package}",
            "@type": ["oslc:ServiceProvider", "robos:Package"],
            "dcterms:title": title,
        } | stored.head
        stored.head = head | {
            "@context": head.get("@context", {}) | json_ld_context(self.registry),
            FORMAT_KEY: FORMAT_VERSION,
        }
        listed = self._index.content["packages"]
        if all(entry.get("id") != package for entry in listed):
            listed.append(
                {
                    "id": package,
                    "namespace": f"robos.{package}",
                    "title": title,
                    "description": f"What crawled sources declare, in the package {package}.",
                    "path": _PACKAGE_FILES.replace("*", package),
                }
            )
            listed.sort(key=_id_of)

    def write(self) -> None:
        written = {name: package.write() for name, package in sorted(self.by_id.items())}
        self._cache = Cache(self._index.write(), written)
        self.has_changed = False

    def save_cache(self) -> None:
        """Call it after `write`, once the emitters have added what they want remembered."""
        if self._cache_path:
            save_cache(self._cache_path, self._cache)


def _id_of(listed: Mapping[str, Any]) -> str:
    return str(listed.get("id"))

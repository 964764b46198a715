"""The `.robos/` folder: the record of every crawled source, from which the graph can be rebuilt."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from pathlib import Path
from typing import Any

import msgspec
import yaml
from filelock import FileLock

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
from kgraph_platform.crawler.packages.shapes import Index, PackageNode
from kgraph_platform.errors import KgraphError, check_format_version
from kgraph_platform.model.contributions import Publication, Statement
from kgraph_platform.model.elements import Element, canonical_json
from kgraph_platform.model.provenance import pinned_source
from kgraph_platform.model.text import printable_json
from kgraph_platform.registry.definitions import Registry
from kgraph_platform.registry.generate.linked_data import json_ld_context

FORMAT_VERSION = 1
INDEX = "kgraph.yaml"
NODES = "robos:nodes"
_FORMAT = "kgraph:formatVersion"
_PACKAGE_FILES = "kgraphs/*/package.jsonld"


def write_atomically(path: Path, content: bytes) -> None:
    """Readers see the old file or the new one. A file that would not change is not touched."""
    if path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f"{path.name}.tmp")
    with temporary.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    temporary.replace(path)


def json_ld_bytes(document: Mapping[str, Any]) -> bytes:
    return printable_json(msgspec.json.format(canonical_json(document).decode(), indent=2)).encode() + b"\n"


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
    """Loaded whole, changed in memory, and then written. Hold the folder's lock meanwhile."""

    def __init__(self, folder: Path, registry: Registry) -> None:
        self.folder = folder
        self.registry = registry
        self._index = _load_index(folder / INDEX)
        self.documents = {
            path.parent.name: _load_package(path) for path in sorted(folder.glob(_PACKAGE_FILES))
        }
        """By package id."""

    @property
    def sources(self) -> dict[str, dict[str, Any]]:
        """Each crawled source's entry in the index, by name."""
        return {entry["id"]: entry for entry in self._index["repositories"] if "location" in entry}

    def nodes(self) -> Iterator[JsonNode]:
        return (node for _, document in sorted(self.documents.items()) for node in document[NODES])

    def elements(self, source_name: str) -> dict[str, Element]:
        return {element.id: element for element in self.elements_of_sources({source_name})}

    def elements_of_sources(self, names: Set[str]) -> Iterator[Element]:
        """An element comes once for each of them that declares it."""
        for node in self.nodes():
            for name, evidence in node.get(EVIDENCE, {}).items():
                if name in names:
                    yield from elements_of(node[ELEMENT_ID], evidence)

    def replace(self, name: str, elements: Mapping[str, Element], entry: dict[str, Any] | None) -> None:
        """Replace what one source says. Without an entry, the source leaves the index."""
        said = evidence_by_node(elements.values())
        unplaced = {iri(element_id): element_id for element_id in said}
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

        for package, document in self.documents.items():
            for node in document[NODES]:
                if node.get("@id") in unplaced:
                    place(unplaced.pop(node["@id"]), node, package)
                elif name in node.get(EVIDENCE, ()):
                    place(node[ELEMENT_ID], node, package)
                else:
                    placed[package].append(node)
        for element_id in unplaced.values():
            place(element_id, {})
        for package in placed.keys() | self.documents.keys():
            self._fill(package, placed[package])

        others = [listed for listed in self._index["repositories"] if listed.get("id") != name]
        own = [self.sources.get(name, {}) | {"id": name} | entry] if entry else []
        self._index["repositories"] = sorted(others + own, key=lambda listed: str(listed.get("id")))

    def _fill(self, package: str, nodes: list[JsonNode]) -> None:
        title = package.replace("-", " ").capitalize()
        document: dict[str, Any] = {
            "@id": f"urn:robos:package:{package}",
            "@type": ["oslc:ServiceProvider", "robos:Package"],
            "dcterms:title": title,
        } | self.documents.get(package, {})
        self.documents[package] = document | {
            "@context": document.get("@context", {}) | json_ld_context(self.registry),
            _FORMAT: FORMAT_VERSION,
            NODES: sorted(nodes, key=lambda node: str(node.get("@id"))),
        }
        if all(entry.get("id") != package for entry in self._index["packages"]):
            self._index["packages"].append(
                {
                    "id": package,
                    "namespace": f"robos.{package}",
                    "title": title,
                    "description": f"What crawled sources declare, in the package {package}.",
                    "path": _PACKAGE_FILES.replace("*", package),
                }
            )
            self._index["packages"].sort(key=lambda entry: str(entry.get("id")))

    def write(self) -> None:
        for package, document in self.documents.items():
            write_atomically(self.folder / _PACKAGE_FILES.replace("*", package), json_ld_bytes(document))
        index = yaml.safe_dump(self._index, sort_keys=False, allow_unicode=True)
        write_atomically(self.folder / INDEX, index.encode())


def _load_index(path: Path) -> dict[str, Any]:
    try:
        index = yaml.safe_load(path.read_bytes()) if path.exists() else {}
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise _damaged(path, str(error)) from None
    if not isinstance(index, dict):
        raise _damaged(path, "it must be a mapping")
    empty = {"version": "1.0", "formatVersion": FORMAT_VERSION, "title": "Knowledge graph"}
    index = empty | {"repositories": [], "packages": []} | index
    _check(path, index["formatVersion"], index, Index)
    return index


def _load_package(path: Path) -> dict[str, Any]:
    try:
        document = json.loads(path.read_bytes())
        # Half of a surrogate pair is read, but could not be written again.
        msgspec.json.encode(document)
    except (ValueError, RecursionError) as error:
        raise _damaged(path, str(error)) from None
    if not isinstance(document, dict) or not isinstance(document.get("@context", {}), dict):
        raise _damaged(path, "it must be an object with an inline context")
    _check(path, document.get(_FORMAT, FORMAT_VERSION), document.setdefault(NODES, []), list[PackageNode])
    return document


def _check(path: Path, version: object, content: object, shape: type) -> None:
    check_format_version(str(path), version, FORMAT_VERSION)
    try:
        msgspec.convert(content, shape)
    except ValueError as error:
        raise _damaged(path, str(error)) from None


def _damaged(path: Path, cause: str) -> KgraphError:
    return KgraphError(f"{path} cannot be read: {cause}. Nothing was changed; repair or delete the file.")

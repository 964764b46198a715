"""Resources of unknown kinds are kept in packages, outside the graph, until their type is adopted."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import msgspec
import yaml

from kgraph_platform.crawler.formats.resources.kinds import (
    PROPOSALS_FOLDER,
    Kind,
    Unmatched,
    attributes_of,
    infer,
    package_of,
    type_of,
)
from kgraph_platform.crawler.packages import Packages, write_atomically
from kgraph_platform.crawler.packages.gate import violations
from kgraph_platform.crawler.packages.linked_data import (
    ELEMENT_CLASS,
    RECORD,
    JsonNode,
    annotations_of,
    json_node,
)
from kgraph_platform.crawler.packages.package import Package, StoredNode
from kgraph_platform.model.elements import node_id
from kgraph_platform.registry.generate.linked_data import shacl_shapes

_HEADING = """\
# To adopt this type, copy the file into your registry folder and crawl again.
# Text may be a secret. To have an attribute's text stored, add the attribute under `descriptive`.
"""


def _waiting(package: Package) -> list[tuple[StoredNode, Unmatched]]:
    return [
        (node, msgspec.convert(node.json[RECORD]["@value"], Unmatched))
        for node in package.nodes
        if node.outline.is_proposed
    ]


def propose(packages: Packages, source: str, unmatched: Iterable[Unmatched]) -> None:
    """Replaces one source's waiting resources. Call it before `Packages.replace`."""
    removed = {
        name: [node for node, record in _waiting(package) if record.source == source]
        for name, package in packages.by_id.items()
    }
    earlier = {node.outline.iri: node.json for own in removed.values() for node in own}
    added = defaultdict(list)
    for iri, resource in {resource.iri: resource for resource in reversed(list(unmatched))}.items():
        record = {"@type": "@json", "@value": msgspec.to_builtins(resource)}
        added[package_of(resource.resource)].append(earlier.get(iri, {}) | {"@id": iri, RECORD: record})
    for name in removed.keys() | added.keys():
        packages.change(name, removed.get(name, ()), added[name])


def infer_types(packages: Packages) -> None:
    """Infers each kind from all the sources, types its nodes, and writes its shape and registry file."""
    sources, proposed = packages.sources, set[str]()
    for name, package in packages.by_id.items():
        waiting, groups, typed = _waiting(package), defaultdict(list), []
        for node, record in waiting:
            if record.source in sources and not packages.registry.knows(type_of(record.resource)):
                groups[type_of(record.resource)].append((node.json, record))
        for group in groups.values():
            kind = infer([record.resource for _, record in group])
            typed += _typed(group, kind, packages)
            _write(kind, packages)
        proposed |= groups.keys()
        packages.change(name, (node for node, _ in waiting), typed)
    for path in packages.folder.glob(f"kgraphs/*/{PROPOSALS_FOLDER}/*"):
        if path.suffix in (".ttl", ".yaml") and path.stem not in proposed | packages.registry.entities.keys():
            path.unlink()


def _typed(group: list[tuple[JsonNode, Unmatched]], kind: Kind, packages: Packages) -> list[JsonNode]:
    """Those that pass the gate, which holds them to the inferred shape."""
    registry, nodes, additions = kind.added_to(packages.registry), [], []
    for old, record in group:
        attributes = attributes_of(record.resource, record.cluster, registry)
        element_id = node_id(kind.name, map(attributes.get, kind.entity.identifying))
        nodes.append(json_node(element_id, {"": {"attributes": attributes}}, registry) | {"@id": old["@id"]})
        added = annotations_of(old)
        types = [f"type:{kind.name}", ELEMENT_CLASS, *added.pop("@type", [])]
        additions.append(added | {"@type": types, RECORD: old[RECORD]})
    failed = violations(nodes, registry)
    return [node | added for node, added in zip(nodes, additions, strict=True) if node["@id"] not in failed]


def _write(kind: Kind, packages: Packages) -> None:
    definitions: dict[str, Any] = {
        "attributes": {name: {"type": attribute.type} for name, attribute in kind.attributes.items()},
        "entities": {kind.name: kind.entity.model_dump(mode="json", exclude_defaults=True)},
        "relationships": {
            "contains": {"rules": [{"from": "code.folder", "to": kind.name, "sources": ["declared"]}]}
        },
    }
    folder = packages.folder / "kgraphs" / kind.entity.package / PROPOSALS_FOLDER
    write_atomically(
        folder / f"{kind.name}.yaml", (_HEADING + yaml.safe_dump(definitions, sort_keys=False)).encode()
    )
    write_atomically(folder / f"{kind.name}.ttl", shacl_shapes(kind.added_to(packages.registry)).encode())

"""The registry as a JSON-LD context and as SHACL shapes, for the crawler's packages."""

import json
from collections.abc import Iterator
from typing import Any

from kgraph_platform.registry.definitions import Entity, Registry
from kgraph_platform.registry.generate import NOTICE, Artifact

PREFIXES = {
    "dcterms": "http://purl.org/dc/terms/",
    "oslc": "http://open-services.net/ns/core#",
    "robos": "https://robos.dev/ns/sdlc#",
    "kgraph": "urn:kgraph:",
    "type": "urn:kgraph:type:",
    "attribute": "urn:kgraph:attribute:",
    "link": "urn:kgraph:link:",
}
_SHAPE_PREFIXES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "sh": "http://www.w3.org/ns/shacl#",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
}
_DATATYPES = {"int": "xsd:integer", "double": "xsd:double", "boolean": "xsd:boolean"}
_MAX_IDENTITY_LENGTH = 1024


def json_ld_context(registry: Registry) -> dict[str, Any]:
    # JSON-LD 1.1 treats an IRI as a prefix only if it ends in a delimiter, such as `:`.
    return {
        "@version": 1.1,
        **PREFIXES,
        "kgraph:evidence": {"@type": "@json"},
        **{f"link:{name}": {"@type": "@id"} for name in sorted(registry.relationships)},
    }


def shacl_shapes(registry: Registry) -> str:
    prefixes = [f"@prefix {name}: <{iri}> ." for name, iri in (PREFIXES | _SHAPE_PREFIXES).items()]
    declared = {
        name: entity for name, entity in sorted(registry.entities.items()) if "declared" in entity.sources
    }
    classes = " ".join(f"type:{name}" for name in declared)
    known_type = (
        "<urn:kgraph:shape> a sh:NodeShape ;\n  sh:targetClass kgraph:Element ;\n"
        f"  sh:property [ sh:path rdf:type ; sh:in ( kgraph:Element {classes} ) ] ."
    )
    shapes = [
        f"<urn:kgraph:shape:{name}> a sh:NodeShape ;\n  sh:targetClass type:{name} ;\n  sh:nodeKind sh:IRI"
        + "".join(
            f" ;\n  sh:property [ {constraints} ]" for constraints in _properties(name, entity, registry)
        )
        + " ."
        for name, entity in declared.items()
    ]
    return "\n\n".join([f"# {NOTICE}", "\n".join(prefixes), known_type, *shapes]) + "\n"


def _properties(name: str, entity: Entity, registry: Registry) -> Iterator[str]:
    for path in ("dcterms:title", "kgraph:elementId"):
        yield f"sh:path {path} ; sh:datatype xsd:string ; sh:minCount 1 ; sh:maxCount 1"
    for attribute in entity.attributes:
        kind = registry.attributes[attribute].type
        constraints = [
            f"sh:path <{PREFIXES['attribute']}{attribute}>",
            f"sh:datatype {_DATATYPES.get(kind, 'xsd:string')}",
        ]
        if kind != "string[]":
            constraints.append("sh:maxCount 1")
        if attribute in entity.required:
            constraints += ["sh:minCount 1", "sh:minLength 1"]
        if attribute in entity.identifying:
            constraints.append(f"sh:maxLength {_MAX_IDENTITY_LENGTH}")
        yield " ; ".join(constraints)
    for link, relationship in sorted(registry.relationships.items()):
        if targets := [target for source, target in relationship.endpoints if source == name]:
            classes = " ".join(f"[ sh:class type:{target} ]" for target in targets)
            yield f"sh:path link:{link} ; sh:nodeKind sh:IRI ; sh:or ( {classes} )"


ARTIFACTS = [
    Artifact("shapes.ttl", "The SHACL shapes that every crawled node must fit.", shacl_shapes),
    Artifact(
        "context.jsonld",
        "The JSON-LD context of the crawler's packages.",
        lambda registry: json.dumps({"@context": json_ld_context(registry)}, indent=2) + "\n",
    ),
]

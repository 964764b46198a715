"""Custom resources become nodes if the registry knows their kind. For the others a type may be proposed."""

from collections import defaultdict

from msgspec.structs import replace

from kgraph_platform.crawler.claims import Claims
from kgraph_platform.crawler.formats import folder_of
from kgraph_platform.crawler.formats.resources import CustomResource, Resource
from kgraph_platform.crawler.formats.resources.kinds import (
    PROPOSALS_FOLDER,
    Unmatched,
    attributes_of,
    outline,
    package_of,
    type_of,
)
from kgraph_platform.crawler.link.declarations import Declarations
from kgraph_platform.model.provenance import Place

# Without an API group, a `kind` in one file is just a setting of some tool.
_FILES_FOR_A_KIND = 2


def declare_custom_resources(claims: Claims, declarations: Declarations) -> list[Unmatched]:
    """Gives those for whose kind a type is to be proposed."""
    source, by_type, unmatched = declarations.context.source, defaultdict(list), list[Unmatched]()
    for claim in claims.of(CustomResource):
        resource = replace(claim.resource, namespace=claim.resource.namespace or source.namespace or "")
        by_type[type_of(resource)].append((claim.place, resource))
    for entity, group in sorted(by_type.items()):
        first_place, first = group[0]
        if declarations.registry.knows(entity):
            _declare(entity, group, declarations)
        elif source.options.get("inferSchemaIfMissing") and (
            first.group or len({place.file for place, _ in group}) >= _FILES_FOR_A_KIND
        ):
            for place, resource in group:
                unmatched.append(Unmatched(source.name, place.file, source.cluster, outline(resource)))
            proposal = f"kgraphs/{package_of(first)}/{PROPOSALS_FOLDER}/{entity}.yaml"
            declarations.warn(
                first_place,
                f"{first.kind} is a new kind. To have it in the graph, copy {proposal} "
                "from the packages to your registry folder",
            )
    return unmatched


def _declare(entity: str, group: list[tuple[Place, Resource]], declarations: Declarations) -> None:
    registry, cluster = declarations.registry, declarations.context.source.cluster
    lies_in_folder = ("code.folder", entity) in registry.relationships["contains"].endpoints
    for place, resource in group:
        attributes = attributes_of(resource, cluster, registry, declarations.disclosures.plain)
        node = declarations.node(entity, attributes, place)
        if lies_in_folder:
            declarations.edge(declarations.folder(folder_of(place.file), place), "contains", node, place)

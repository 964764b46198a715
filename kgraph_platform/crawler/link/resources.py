"""Resources, and the relationships whose two ends a file names."""

from kgraph_platform.crawler.claims import Claims, Folder, Resource, Thing, Uses
from kgraph_platform.crawler.link.declarations import Declarations
from kgraph_platform.model.provenance import Place


def declare_resources(claims: Claims, declarations: Declarations) -> None:
    resources = claims.of(Resource)
    nodes = [
        declarations.node(claim.thing.entity, claim.thing.attributes, claim.place) for claim in resources
    ]
    defined = set(nodes)

    def end(named: Thing | Folder, place: Place) -> str:
        if isinstance(named, Folder):
            return declarations.folder(named.path, place)
        # The evidence for what is defined is its definition, and not each reference to it.
        node = declarations.context.id_of(named)
        return node if node in defined else declarations.node(named.entity, named.attributes, place)

    for node, resource in zip(nodes, resources, strict=True):
        if resource.within:
            declarations.edge(end(resource.within, resource.place), "contains", node, resource.place)
    for use in claims.of(Uses):
        if isinstance(use.subject, Thing):
            subject, target = end(use.subject, use.place), end(use.target, use.place)
            declarations.edge(subject, use.relationship, target, use.place)

"""Custom resources: typed nodes if the registry knows their kind, and otherwise matter for a proposal."""

from collections import defaultdict

from msgspec.structs import replace

from kgraph_platform.crawler.formats import folder_of, resources
from kgraph_platform.crawler.formats.resources import Resource
from kgraph_platform.crawler.formats.resources.kinds import attributes_of, outline, package_of, type_of
from kgraph_platform.crawler.joins import Crawled, Join
from kgraph_platform.crawler.joins.kubernetes_model import manifests
from kgraph_platform.crawler.packages.proposals import FOLDER, Unmatched
from kgraph_platform.model.provenance import Place

# Without an API group, a `kind` in one file is just a setting of some tool.
_FILES_FOR_A_KIND = 2


def _join(crawled: Crawled) -> None:
    source, by_type = crawled.source, defaultdict(list)
    in_manifests = [(key, manifest.resources) for key, manifest in manifests(crawled)]
    for key, listed in (*in_manifests, *crawled.documents(resources.MEDIA_TYPE, list[Resource])):
        for resource in listed:
            resource.namespace = resource.namespace or source.namespace or ""
            by_type[type_of(resource)].append(Unmatched(source.name, key, source.cluster, resource))
    for name, group in sorted(by_type.items()):
        first = group[0].resource
        if crawled.graph.registry.knows(name):
            _declare(crawled, name, group)
        elif source.options.get("inferSchemaIfMissing") and (
            first.group or len({each.file for each in group}) >= _FILES_FOR_A_KIND
        ):
            crawled.unmatched += (replace(each, resource=outline(each.resource)) for each in group)
            crawled.warn(
                Place(group[0].file, first.line),
                f"{first.kind} is a new kind. To have it in the graph, copy "
                f"kgraphs/{package_of(first)}/{FOLDER}/{name}.yaml from the packages to your registry folder",
            )


def _declare(crawled: Crawled, name: str, group: list[Unmatched]) -> None:
    graph, registry = crawled.graph, crawled.graph.registry
    lies_in_folder = ("code.folder", name) in registry.relationships["contains"].endpoints
    for each in group:
        place = Place(each.file, each.resource.line)
        node = graph.node(
            name, attributes_of(each.resource, each.cluster, registry, crawled.disclosures.plain), place
        )
        if lies_in_folder:
            graph.edge(crawled.folder(folder_of(each.file), place), "contains", node, place)


JOINS = [Join(_join)]

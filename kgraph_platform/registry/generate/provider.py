"""Describes the store's graph for ArangoDB's TinkerPop provider, which refuses a graph that differs."""

from kgraph_platform.registry.definitions import Registry
from kgraph_platform.registry.generate import NOTICE, Artifact
from kgraph_platform.registry.schema import store_schema

PREFIX = "gremlin.arangodb.conf"


def graph_properties(registry: Registry) -> dict[str, list[str]]:
    """Return each key's values. The database, the graph's name and the account come from the settings."""
    schema = store_schema(registry)
    edges = schema.edges.values()
    linked = {name for edge in edges for name in (*edge.from_collections, *edge.to_collections)}
    return {
        "gremlin.graph": ["com.arangodb.tinkerpop.gremlin.structure.ArangoDBGraph"],
        f"{PREFIX}.graph.type": ["COMPLEX"],
        f"{PREFIX}.graph.enableDataDefinition": ["false"],
        f"{PREFIX}.graph.edgeDefinitions": [
            f"{edge.name}:[{','.join(edge.from_collections)}]->[{','.join(edge.to_collections)}]"
            for edge in edges
        ],
        f"{PREFIX}.graph.orphanCollections": sorted(
            {vertex.name for vertex in schema.vertices.values()} - linked
        ),
    }


def _properties_file(registry: Registry) -> str:
    lines = (f"{key}={value}\n" for key, values in graph_properties(registry).items() for value in values)
    return f"# {NOTICE}\n{''.join(lines)}"


ARTIFACTS = [
    Artifact(
        "gremlin-arangodb.properties",
        "The store's graph for ArangoDB's TinkerPop provider.",
        _properties_file,
    )
]

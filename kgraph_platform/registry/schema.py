"""The store's layout for a registry: collections, aliases, indexes and topology."""

from pydantic import BaseModel

from kgraph_platform.registry.definitions import Registry, storage_name

SCHEMA_VERSION = 3


class VertexCollection(BaseModel):
    name: str
    aliases: dict[str, str]
    """For each attribute, the top-level field that holds a copy of it."""
    name_attribute: str
    indexes: list[str]


class EdgeCollection(BaseModel):
    name: str
    from_collections: list[str]
    to_collections: list[str]


class StoreSchema(BaseModel):
    version: int = SCHEMA_VERSION
    vertices: dict[str, VertexCollection]
    """The keys are entity types."""
    edges: dict[str, EdgeCollection]
    """The keys are relationship types."""


def store_schema(registry: Registry) -> StoreSchema:
    return StoreSchema(
        vertices={
            name: VertexCollection(
                name=storage_name(name),
                aliases={attribute: storage_name(attribute) for attribute in entity.attributes},
                name_attribute=entity.name_attribute,
                indexes=sorted(
                    {storage_name(attribute) for attribute in (*entity.required, entity.name_attribute)}
                ),
            )
            for name, entity in sorted(registry.entities.items())
        },
        edges={
            name: EdgeCollection(
                name=storage_name(name),
                from_collections=sorted({storage_name(source) for source, _ in relationship.endpoints}),
                to_collections=sorted({storage_name(target) for _, target in relationship.endpoints}),
            )
            for name, relationship in sorted(registry.relationships.items())
        },
    )

"""Plans and creates the collections, indexes and named graph of a registry.

The named graph has one collection per type. One more collection holds every element exactly as it was
published: questions read that in one request whatever the types, and edges wait there for their endpoints.
kgraph's own collections have a hyphen in their names, which no type has.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple

from arango.exceptions import ArangoServerError
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from kgraph_platform.errors import KgraphError
from kgraph_platform.registry.schema import StoreSchema
from kgraph_platform.store.arango.database import CONFLICT, NO_COLLECTION, NO_DATABASE, Database

ELEMENTS = "kgraph-elements"
CHANGES = "kgraph-changes"
RECORDS = "kgraph-records"
STATE = "kgraph-state"
# The TinkerPop provider writes it on every start, and its account may not create collections.
GRAPH_VARIABLES = "TINKERPOP-GRAPH-VARIABLES"

_OWN_INDEXES = {
    ELEMENTS: [["type"], ["name"], ["source_id"], ["target_id"], ["waiting", "type"]],
    CHANGES: [["sequence"], ["at_ms"]],
    RECORDS: [["kind"]],
    STATE: [],
    GRAPH_VARIABLES: [],
}

# A step gets these errors when another migration, or its own resent request, got there first.
_RACE_ERRORS = {
    CONFLICT,
    NO_COLLECTION,
    1207,  # The database or collection exists.
    1920,  # The graph has the edge definition.
    1921,  # The edge collection has a definition.
    1925,  # The graph exists.
    1928,  # The collection is no longer an orphan.
    1929,  # The collection is in an edge definition.
    1930,  # The edge definition is gone.
    1938,  # The collection is an orphan.
}
_ROUNDS = 5

Ends = tuple[list[str], list[str]]


class Step(NamedTuple):
    line: str
    run: Callable[[], object]


def plan_layout(database: Database, schema: StoreSchema) -> list[Step]:
    """List the missing steps, and change nothing. An interrupted step is planned again the next time."""
    driver: Any = database.driver
    with database.explained():
        try:
            kinds = {collection["name"]: collection["type"] for collection in driver.collections()}
        except ArangoServerError as error:
            if error.error_code != NO_DATABASE:
                raise
            name = database.settings.database
            create = Step(f"+ database {name}", partial(database.named("_system").create_database, name))
            return [create, *_collection_steps(database, schema, {}), *_graph_steps(database, schema, [])]
        return [
            *_collection_steps(database, schema, kinds),
            *_graph_steps(database, schema, driver.graphs()),
        ]


def apply_layout(database: Database, schema: StoreSchema) -> None:
    """Run the steps. Several processes may do so at once, so plan again after losing a race."""
    rounds = Retrying(
        retry=retry_if_exception_type(ArangoServerError),
        stop=stop_after_attempt(_ROUNDS),
        wait=wait_exponential(0.05),
        reraise=True,
    )
    with database.explained():
        rounds(lambda: _run_steps(database, plan_layout(database, schema)))


def _run_steps(database: Database, steps: list[Step]) -> None:
    """Run all steps even after a lost race, and raise the driver's error for it at the end."""
    lost_race = None
    for step in steps:
        with database.explained():
            try:
                step.run()
            except ArangoServerError as error:
                if error.error_code not in _RACE_ERRORS:
                    raise
                lost_race = lost_race or error
    if lost_race:
        raise lost_race


def _replication_factor(database: Database) -> int | None:
    """Return the factor, or `None` for a single server, or a OneShard or satellite database."""
    driver: Any = database.driver
    properties = driver.properties()
    default = properties.get("replication_factor")
    if not isinstance(default, int) or properties.get("sharding") == "single":
        return None
    return max(default, database.settings.replication_factor)


def _collection_steps(database: Database, schema: StoreSchema, kinds: dict[str, str]) -> Iterator[Step]:
    driver: Any = database.driver
    # The database may not exist before the first step has run.
    factor = cache(partial(_replication_factor, database))

    def create(name: str, kind: str) -> None:
        driver.create_collection(name, edge=kind == "edge", replication_factor=factor())

    wanted = [(name, "document", indexes) for name, indexes in _OWN_INDEXES.items()]
    for vertex in schema.vertices.values():
        wanted.append((vertex.name, "document", [[field] for field in ("element_id", *vertex.indexes)]))
    wanted += [(edge.name, "edge", [["element_id"]]) for edge in schema.edges.values()]
    for name, kind, indexes in wanted:
        collection, present = driver.collection(name), []
        if name not in kinds:
            yield Step(f"+ {kind} collection {name}", partial(create, name, kind))
        elif kinds[name] != kind:
            raise KgraphError(
                f"The collection {name} holds {kinds[name]}s, and the registry needs it for {kind}s. "
                "kgraph drops nothing: remove it yourself, or give the type another name."
            )
        else:
            yield from _replication_steps(collection, factor())
            present = [index["fields"] for index in collection.indexes() if index["type"] == "persistent"]
        for fields in indexes:
            if fields not in present:
                index = {"type": "persistent", "fields": fields, "inBackground": True}
                yield Step(f"+ index {name} ({', '.join(fields)})", partial(collection.add_index, index))


def _replication_steps(collection: Any, factor: int | None) -> Iterator[Step]:
    found = collection.properties().get("replication_factor") if factor else None
    if factor and isinstance(found, int) and found < factor:
        line = f"~ replication factor of {collection.name}: {found} -> {factor}"
        yield Step(line, partial(collection.configure, replication_factor=factor))


def _graph_steps(database: Database, schema: StoreSchema, graphs: list[Any]) -> Iterator[Step]:
    """Make the graph's definitions and orphans equal the schema's, or the provider will not open it."""
    name = database.settings.graph
    graph = database.driver.graph(name)
    found = next((listed for listed in graphs if listed["name"] == name), None)
    if found is None:
        yield Step(f"+ graph {name}", partial(database.driver.create_graph, name))
        found = {"edge_definitions": [], "orphan_collections": []}
    present = {
        definition["edge_collection"]: (
            sorted(definition["from_vertex_collections"]),
            sorted(definition["to_vertex_collections"]),
        )
        for definition in found["edge_definitions"]
    }
    wanted = {edge.name: (edge.from_collections, edge.to_collections) for edge in schema.edges.values()}
    for edge, ends in wanted.items():
        if present.get(edge) != ends:
            sign, put = (
                ("~", graph.replace_edge_definition)
                if edge in present
                else ("+", graph.create_edge_definition)
            )
            line = f"{sign} edge definition {edge}: {', '.join(ends[0])} -> {', '.join(ends[1])}"
            yield Step(line, partial(put, edge, *ends))
    for edge in sorted(present.keys() - wanted.keys()):
        yield Step(
            f"- edge definition {edge} (its collection stays)", partial(graph.delete_edge_definition, edge)
        )
    # A vertex collection that loses its last definition stays in the graph, as an orphan.
    members = _endpoints(present) | _endpoints(wanted) | set(found["orphan_collections"])
    vertices = {vertex.name for vertex in schema.vertices.values()}
    for vertex in sorted(vertices - members):
        yield Step(f"+ graph member {vertex}", partial(graph.create_vertex_collection, vertex))
    for vertex in sorted(members - vertices):
        yield Step(
            f"- graph member {vertex} (its collection stays)", partial(graph.delete_vertex_collection, vertex)
        )


def _endpoints(definitions: dict[str, Ends]) -> set[str]:
    return {name for sources, targets in definitions.values() for name in (*sources, *targets)}

"""A database's own catalog as its server, databases, tables and foreign keys."""

from kgraph_platform.crawler.formats.database import SCHEMA, ForeignKey, Schema
from kgraph_platform.crawler.joins import Crawled, Join
from kgraph_platform.model.provenance import Place


def _join(crawled: Crawled) -> None:
    graph = crawled.graph
    schemas = [(Place(key), schema) for key, schema in crawled.documents(SCHEMA, Schema)]
    ids: dict[tuple[str, str, str], str] = {}
    for place, schema in schemas:
        database = _declare_database(crawled, schema, place)
        for table in schema.tables:
            attributes = {
                "db.table.scope": database,
                "db.table.schema": None if schema.name == "public" else schema.name,
                "db.table.name": table.name,
                "db.table.kind": table.kind,
                "db.table.columns": table.columns,
                "db.table.primary_key": table.primary_key,
                "db.table.foreign_keys": sorted({_described(key, schema) for key in table.foreign_keys}),
            }
            node = ids[schema.database, schema.name, table.name] = graph.node("db.table", attributes, place)
            graph.edge(database, "contains", node, place)
    for place, schema in schemas:
        for table in schema.tables:
            for key in table.foreign_keys:
                holder = (schema.database, key.schema) if schema.name else (key.schema or schema.database, "")
                if target := ids.get((*holder, key.table)):
                    graph.edge(ids[schema.database, schema.name, table.name], "references", target, place)


def _declare_database(crawled: Crawled, schema: Schema, place: Place) -> str:
    graph, server = crawled.graph, schema.server
    identity = {"db.server.scope": server.scope, "db.server.name": server.host, "server.port": server.port}
    database = graph.node("database", identity | {"db.namespace": schema.database}, place)
    holder = graph.node("db.server", identity | {"db.system.name": server.system}, place)
    graph.edge(holder, "contains", database, place)
    return database


def _described(key: ForeignKey, schema: Schema) -> str:
    table = key.table if key.schema in ("", schema.name) else f"{key.schema}.{key.table}"
    return f"({', '.join(key.columns)}) -> {table}({', '.join(key.referred)})"


JOINS = [Join(_join)]

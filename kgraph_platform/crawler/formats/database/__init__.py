"""A database's own catalog, as its connector writes it."""

from collections.abc import Iterator

import msgspec

from kgraph_platform.crawler.claims import Claim, Resource, Thing, Uses
from kgraph_platform.crawler.formats import json_format
from kgraph_platform.crawler.formats.facts import Facts
from kgraph_platform.model.provenance import Place

SCHEMA = "application/vnd.kgraph.database-schema+json"


class ForeignKey(msgspec.Struct, array_like=True):
    columns: list[str]
    schema: str
    """In MySQL, the database."""
    table: str
    referred: list[str]


class Table(msgspec.Struct, array_like=True):
    name: str
    kind: str
    columns: list[str]
    primary_key: list[str]
    foreign_keys: list[ForeignKey]


class Server(msgspec.Struct):
    system: str
    host: str
    port: int | None = None
    scope: str | None = None


class Schema(msgspec.Struct):
    server: Server
    database: str
    name: str
    """Empty where databases have no schemas."""
    tables: list[Table]


def _claims(facts: Facts) -> Iterator[Claim]:
    schemas = [(Place(key), schema) for key, schema in facts.of(SCHEMA, Schema)]
    tables: dict[tuple[str, str, str], Thing] = {}
    for place, schema in schemas:
        server = schema.server
        identity = {
            "db.server.scope": server.scope,
            "db.server.name": server.host,
            "server.port": server.port,
        }
        holder = Thing("db.server", identity | {"db.system.name": server.system})
        database = Thing("database", identity | {"db.namespace": schema.database})
        yield from (Resource(place, holder), Resource(place, database, holder))
        scope = facts.context.id_of(database)
        for table in schema.tables:
            attributes = {
                "db.table.scope": scope,
                "db.table.schema": None if schema.name == "public" else schema.name,
                "db.table.name": table.name,
                "db.table.kind": table.kind,
                "db.table.columns": table.columns,
                "db.table.primary_key": table.primary_key,
                "db.table.foreign_keys": sorted({_described(key, schema) for key in table.foreign_keys}),
            }
            thing = tables[schema.database, schema.name, table.name] = Thing("db.table", attributes)
            yield Resource(place, thing, database)
    for place, schema in schemas:
        for table in schema.tables:
            for key in table.foreign_keys:
                home = (schema.database, key.schema) if schema.name else (key.schema or schema.database, "")
                if target := tables.get((*home, key.table)):
                    yield Uses(place, tables[schema.database, schema.name, table.name], "references", target)


def _described(key: ForeignKey, schema: Schema) -> str:
    table = key.table if key.schema in ("", schema.name) else f"{key.schema}.{key.table}"
    return f"({', '.join(key.columns)}) -> {table}({', '.join(key.referred)})"


FORMATS = [json_format(SCHEMA, Schema, _claims)]

"""A database's own catalog, as its connector writes it."""

import msgspec

from kgraph_platform.crawler.formats import json_parser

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


PARSERS = [json_parser(SCHEMA, Schema)]

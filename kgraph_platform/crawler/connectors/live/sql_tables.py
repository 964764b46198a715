"""The tables and views of one schema, through SQLAlchemy's inspector. No row is read."""

import warnings
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection, Inspector, inspect
from sqlalchemy.engine.interfaces import ReflectedColumn
from sqlalchemy.engine.reflection import ObjectKind
from sqlalchemy.exc import CompileError, DBAPIError, SAWarning
from sqlalchemy.types import TypeEngine

from kgraph_platform.crawler.formats.database import ForeignKey, Table

# A column of an extension's type is listed without one.
warnings.filterwarnings("ignore", "Did not recognize type|Unknown schema content", SAWarning)


def _columns(
    inspector: Inspector, schema: str | None, views: set[str]
) -> dict[tuple[str | None, str], list[ReflectedColumn]]:
    if inspector.dialect.name == "postgresql":
        return inspector.get_multi_columns(schema, kind=ObjectKind.ANY)
    # Elsewhere a view may be broken or denied, which must cost no more than its own columns.
    columns = inspector.get_multi_columns(schema)
    for view in views:
        try:
            columns |= inspector.get_multi_columns(schema, [view], ObjectKind.VIEW)
        except DBAPIError as error:
            if error.connection_invalidated:
                raise
    return columns


def tables_of(connection: Connection, schema: str | None) -> list[Table]:
    inspector, dialect = inspect(connection), connection.dialect
    views = set(inspector.get_view_names(schema))
    with suppress(NotImplementedError):
        views.update(inspector.get_materialized_view_names(schema))
    columns = _columns(inspector, schema, views)
    primary_keys = inspector.get_multi_pk_constraint(schema)
    foreign_keys = inspector.get_multi_foreign_keys(schema)
    # PostgreSQL names no schema for a table on the search path.
    unnamed_schema = "public" if schema else ""

    def described(name: str, kind: TypeEngine[Any]) -> str:
        try:
            # In lower case, as from a schema file, but for the values of an enum.
            head, quote, values = kind.compile(dialect).partition("'")
            return f"{name} {head.lower()}{quote}{values}"
        except CompileError:
            return name

    def table(name: str) -> Table:
        key = (schema, name)
        references = (
            ForeignKey(
                constraint["constrained_columns"],
                constraint["referred_schema"] or unnamed_schema,
                constraint["referred_table"],
                constraint["referred_columns"],
            )
            for constraint in foreign_keys.get(key, ())
        )
        return Table(
            name,
            "view" if name in views else "table",
            [described(column["name"], column["type"]) for column in columns.get(key, ())],
            primary_keys[key]["constrained_columns"] if key in primary_keys else [],
            sorted(references, key=repr),
        )

    return [table(name) for name in sorted(views.union(name for _, name in columns))]

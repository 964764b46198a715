"""Schema files and migrations, applied in order, as tables and foreign keys."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from kgraph_platform.crawler.claims import Claim, Folder, Resource, Thing, Uses
from kgraph_platform.crawler.formats import folder_of
from kgraph_platform.crawler.formats.sql import Change, ForeignKey, Name
from kgraph_platform.model.provenance import Place
from kgraph_platform.regexes import regex

_MIGRATIONS = regex(r"(.*/)?(migrations?|migrate)(?=/)", re.IGNORECASE)
_DEFAULT_SCHEMAS = ("", "public", "dbo", "main")


@dataclass
class _Table:
    name: Name
    kind: str
    place: Place
    columns: dict[str, str] = field(default_factory=dict)
    primary_key: list[str] = field(default_factory=list)
    foreign_keys: list[tuple[ForeignKey, Place]] = field(default_factory=list)

    def column(self, name: str) -> str:
        """As it was first spelled."""
        return next((column for column in self.columns if column.lower() == name.lower()), name)


def _key(name: Name) -> tuple[str, str]:
    return "" if name.schema.lower() in _DEFAULT_SCHEMAS else name.schema.lower(), name.name.lower()


class _Schema:
    """The tables of the files of one folder."""

    def __init__(self) -> None:
        self.tables: dict[tuple[str, str], _Table] = {}

    def find(self, name: Name, near: Name | None = None) -> _Table | None:
        beside = _key(Name(name.schema or near.schema, name.name)) if near else _key(name)
        return self.tables.get(beside) or self.tables.get(_key(name))

    def apply(self, change: Change, file: str) -> None:
        if change.action == "drop":
            self.tables.pop(_key(change.table), None)
            return
        if change.action != "alter":
            created = _Table(change.table, change.action, Place(file, change.line))
            for parent in filter(None, map(self.find, change.inherits)):
                created.columns |= parent.columns
            self.tables[_key(change.table)] = created
        if table := self.find(change.table):
            self._remove(table, change)
            self._rename(table, change)
            table.columns |= {table.column(name): kind for name, kind in change.columns.items()}
            table.primary_key = change.primary_key or table.primary_key
            table.foreign_keys += [
                (foreign_key, Place(file, foreign_key.line)) for foreign_key in change.foreign_keys
            ]

    def _remove(self, table: _Table, change: Change) -> None:
        columns = set(map(table.column, change.dropped_columns))
        constraints = set(map(str.lower, change.dropped_constraints))
        table.columns = {name: kind for name, kind in table.columns.items() if name not in columns}
        table.primary_key = [] if columns.intersection(table.primary_key) else table.primary_key
        table.foreign_keys = [
            (foreign_key, place)
            for foreign_key, place in table.foreign_keys
            # An unnamed key gets this name in PostgreSQL.
            if (foreign_key.name or "_".join([table.name.name, *foreign_key.columns, "fkey"])).lower()
            not in constraints
            and columns.isdisjoint(map(table.column, foreign_key.columns))
        ]

    def _rename(self, table: _Table, change: Change) -> None:
        if not (change.renamed_columns or change.new_name):
            return
        renamed = {table.column(old): new for old, new in change.renamed_columns.items()}
        new_name = Name(table.name.schema, change.new_name or table.name.name)

        def follow(names: list[str]) -> list[str]:
            return [renamed.get(table.column(name), name) for name in names]

        for other in self.tables.values():
            for foreign_key, _ in other.foreign_keys:
                foreign_key.columns = follow(foreign_key.columns) if other is table else foreign_key.columns
                if self.find(foreign_key.table, other.name) is table:
                    foreign_key.table, foreign_key.referred = new_name, follow(foreign_key.referred)
        table.primary_key = follow(table.primary_key)
        table.columns = {renamed.get(name, name): kind for name, kind in table.columns.items()}
        self.tables[_key(new_name)] = self.tables.pop(_key(table.name))
        table.name = new_name


def _in_natural_order(key: str) -> str:
    """`V2` comes before `V10`, and `V1` before `V1.1`."""
    return re.sub(r"[0-9]+", lambda number: number[0].zfill(20), key.replace("__", " "))


def table_claims(scripts: Iterable[tuple[str, list[Change]]], repository: str) -> Iterator[Claim]:
    files: dict[str, list[tuple[str, list[Change]]]] = defaultdict(list)
    for key, changes in scripts:
        migrations = _MIGRATIONS.match(key)
        files[migrations[0] if migrations else folder_of(key)].append((key, changes))
    schemas = {folder: _applied(listed) for folder, listed in files.items()}
    # The folder is part of an identity only where it must be, so that a file can move.
    definitions = Counter(key for schema in schemas.values() for key in schema.tables)
    for folder, schema in schemas.items():
        own_scope = str(PurePosixPath(repository, folder))
        scopes = {key: own_scope if definitions[key] > 1 else repository for key in schema.tables}
        yield from _schema_claims(folder, schema, scopes)


def _applied(files: list[tuple[str, list[Change]]]) -> _Schema:
    schema, early = _Schema(), []
    for key, changes in sorted(files, key=lambda file: _in_natural_order(file[0])):
        # A script that only drops, and has no number, is for cleaning up and no step of a migration.
        if any(change.action != "drop" for change in changes) or re.search(r"\d", key):
            for change in changes:
                if change.action == "alter" and not schema.find(change.table):
                    early.append((change, key))
                else:
                    schema.apply(change, key)
    # Such as `constraints.sql` beside `tables.sql`.
    for change, key in early:
        schema.apply(change, key)
    return schema


def _schema_claims(folder: str, schema: _Schema, scopes: dict[tuple[str, str], str]) -> Iterator[Claim]:
    things = {}
    for key, table in schema.tables.items():
        attributes = {
            "db.table.scope": scopes[key],
            "db.table.schema": table.name.schema if key[0] else None,
            "db.table.name": table.name.name,
            "db.table.kind": table.kind,
            "db.table.columns": [f"{name} {kind}".rstrip() for name, kind in table.columns.items()],
            "db.table.primary_key": table.primary_key,
            "db.table.foreign_keys": sorted(
                {_described(foreign_key, table, schema) for foreign_key, _ in table.foreign_keys}
            ),
        }
        things[key] = Thing("db.table", attributes)
        yield Resource(table.place, things[key], Folder(folder))
    for key, table in schema.tables.items():
        for foreign_key, place in table.foreign_keys:
            if target := schema.find(foreign_key.table, table.name):
                yield Uses(place, things[key], "references", things[_key(target.name)])


def _described(key: ForeignKey, table: _Table, schema: _Schema) -> str:
    target = schema.find(key.table, table.name)
    referred = key.referred or (target.primary_key if target else [])
    return (
        f"({', '.join(key.columns)}) -> {(target.name if target else key.table).name}({', '.join(referred)})"
    )

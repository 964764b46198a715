"""One DDL statement as changes to tables. It is apart from the parser since sqlglot is slow to import."""

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from kgraph_platform.crawler.formats.sql import Change, ForeignKey, Name
from kgraph_platform.regexes import regex

_VIEW = regex(
    r"(?is)CREATE\s[^(]*?\bVIEW\s+((?:IF\s+NOT\s+EXISTS\s+)?(?:\"[^\"]*\"|`[^`]*`|\[[^\]]*\]|[\w.$])+)"
)
_BRACKETS = regex(r"'[^']*'|--[^\n]*|[()]")
# Clauses about storage and checking that sqlglot stumbles over.
_NOISE = regex(
    r"(?i)\bWITH\s+(NO)?CHECK\b|\b(NON)?CLUSTERED\b|\bNOT\s+VALID\b|\bON\s+\[PRIMARY\]|\bSUB_TYPE\s+\w+"
    r"|\bWITH\s*\(\s*(PAD_INDEX|STATISTICS_NORECOMPUTE|FILLFACTOR)[^()]*\)"
)


class Reader:
    """A file does not say its dialect, so each is tried, beginning with the last that worked."""

    def __init__(self) -> None:
        self._dialects = ["postgres", "mysql", "tsql", "oracle", "sqlite"]

    def changes(self, statement: str, line: int) -> list[Change] | None:
        """`None` if no dialect can read it."""
        if view := _VIEW.match(statement):
            statement = f"CREATE VIEW {view[1]} AS SELECT 1"
        statement = _NOISE.sub("", statement)
        for text in dict.fromkeys([statement, _without_table_options(statement)]):
            for dialect in self._dialects:
                try:
                    tree = sqlglot.parse_one(text, read=dialect)
                except (SqlglotError, ValueError):
                    continue
                if any(map(_is_misread_index, tree.find_all(exp.ColumnDef))):
                    continue
                if isinstance(tree, exp.Create | exp.Alter | exp.Drop) and tree.find(exp.Table):
                    self._dialects.sort(key=dialect.__ne__)
                    return _changes(tree, line, dialect)
        return None


def _is_misread_index(column: exp.ColumnDef) -> bool:
    """To other dialects, MySQL's `KEY name (column)` is a column of an unknown type."""
    kind = column.kind
    is_unknown = kind is not None and kind.this is exp.DataType.Type.USERDEFINED and bool(kind.expressions)
    return is_unknown and column.name.upper() in ("KEY", "INDEX")


def _without_table_options(statement: str) -> str:
    depth = 0
    for found in _BRACKETS.finditer(statement) if statement[:6].upper() == "CREATE" else ():
        depth += {"(": 1, ")": -1}.get(found[0], 0)
        if found[0] == ")" and depth == 0:
            return statement[: found.end()]
    return statement


def _name(table: exp.Table) -> Name:
    return Name(table.db, table.name)


def _names(expressions: list[exp.Expression]) -> list[str]:
    return [identifier.name for expression in expressions if (identifier := expression.find(exp.Identifier))]


def _changes(tree: exp.Create | exp.Alter | exp.Drop, line: int, dialect: str) -> list[Change]:
    if isinstance(tree, exp.Drop):
        return [Change("drop", _name(table), line) for table in tree.find_all(exp.Table)]
    table = tree.this.find(exp.Table)
    if table is None or table.this.args.get("temporary"):
        return []
    change = Change("alter" if isinstance(tree, exp.Alter) else str(tree.kind).lower(), _name(table), line)
    for part in tree.walk(bfs=False):
        _apply(part, change, dialect)
    return [change]


def _apply(part: object, change: Change, dialect: str) -> None:
    match part:
        case exp.ColumnDef():
            kind = part.kind.sql(dialect, unsupported_level=sqlglot.ErrorLevel.IGNORE) if part.kind else ""
            change.columns[part.name] = kind.lower()
            if part.parent and (old := part.parent.args.get("rename_from")):
                change.renamed_columns[old.name] = part.name
        case exp.Identifier(parent=exp.Schema(parent=exp.Create())):
            change.columns[part.name] = ""
        case exp.AlterColumn() if retyped := part.args.get("dtype"):
            change.columns[part.name] = retyped.sql(dialect).lower()
        case exp.PrimaryKey():
            change.primary_key = _names(part.expressions)
        case exp.PrimaryKeyColumnConstraint() if column := part.find_ancestor(exp.ColumnDef):
            change.primary_key = [column.name]
        case exp.Reference():
            change.foreign_keys += _foreign_key(part, change.line)
        case exp.Drop() if part.kind == "COLUMN":
            change.dropped_columns += [identifier.name for identifier in part.find_all(exp.Identifier)]
        case exp.Drop():
            change.dropped_constraints += [identifier.name for identifier in part.find_all(exp.Identifier)]
        case exp.RenameColumn():
            change.renamed_columns[part.this.name] = part.args["to"].name
        case exp.AlterRename():
            change.new_name = part.this.name
        case exp.InheritsProperty() | exp.PartitionedOfProperty() | exp.LikeProperty():
            change.inherits += map(_name, part.find_all(exp.Table))


def _foreign_key(reference: exp.Reference, line: int) -> list[ForeignKey]:
    table, owner = reference.find(exp.Table), reference.find_ancestor(exp.ForeignKey, exp.ColumnDef)
    if table is None or owner is None:
        return []
    columns = (isinstance(owner, exp.ForeignKey) and _names(owner.expressions)) or _names([owner])
    if column := owner.find_ancestor(exp.ColumnDef):
        columns = [column.name]
    constraint = reference.find_ancestor(exp.Constraint, exp.ColumnConstraint)
    offset = table.this.meta.get("line", 1) - 1
    referred = _names(reference.this.expressions)
    return [ForeignKey(columns, _name(table), referred, line + offset, constraint.name if constraint else "")]

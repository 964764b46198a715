"""SQL DDL, statement by statement, as changes to tables. Rows and default values are never kept."""

import re
from collections.abc import Iterator

import msgspec

from kgraph_platform.crawler.claims import Claim
from kgraph_platform.crawler.formats import Document, Format, NothingToRead, ParseError
from kgraph_platform.crawler.formats.facts import Facts
from kgraph_platform.crawler.formats.sql.statements import statements
from kgraph_platform.regexes import regex

MEDIA_TYPE = "application/sql"

_DDL = regex(
    r"(CREATE\s+(OR\s+(REPLACE|ALTER)\s+)?((UNLOGGED|MATERIALIZED|\w+\s*=\s*\S+|SQL\s+SECURITY\s+\w+)\s+)*"
    r"|ALTER\s+|DROP\s+(MATERIALIZED\s+)?)(TABLE|VIEW)\b",
    re.IGNORECASE,
)
_NO_CHANGE_OF_SHAPE = regex(
    r"(?is)ALTER\s+VIEW\b.*|ALTER\s+TABLE\s+(IF\s+EXISTS\s+)?(ONLY\s+)?\S+\s+(OWNER|ENABLE|DISABLE|(NO)?CHECK"
    r"|ADD\s+(CONSTRAINT\s+\S+\s+)?DEFAULT|SET|ATTACH|CLUSTER|REPLICA|FORCE|VALIDATE|ALTER\s+(COLUMN\s+)?\S+\s+(SET(?!\s+DATA)|DROP|ADD))\b[^,]*"
)
# What follows these in a migration undoes it.
_ROLLBACK = regex(
    r"^--\s*(\+goose\s+down|\+migrate\s+down|migrate:down|//@undo)", re.IGNORECASE | re.MULTILINE
)
_ROLLBACK_FILE = regex(r"(.*[/._-])?(down|rollback|undo)\.sql|(.*/)?U[\d._]+__[^/]*", re.IGNORECASE)
_MAX_STATEMENT_LENGTH = 2**20
_MAX_NOTES = 5


class Name(msgspec.Struct, frozen=True):
    schema: str
    name: str


class ForeignKey(msgspec.Struct):
    columns: list[str]
    table: Name
    referred: list[str]
    line: int
    name: str = ""


class Change(msgspec.Struct, omit_defaults=True):
    action: str
    """`table` or `view` creates one; or else `alter` or `drop`."""
    table: Name
    line: int
    columns: dict[str, str] = {}
    """Added or retyped, with their types."""
    primary_key: list[str] = []
    foreign_keys: list[ForeignKey] = []
    dropped_columns: list[str] = []
    dropped_constraints: list[str] = []
    renamed_columns: dict[str, str] = {}
    new_name: str = ""
    inherits: list[Name] = []


def _parse(document: Document) -> list[Change]:
    from kgraph_platform.crawler.formats.sql.changes import Reader

    if _ROLLBACK_FILE.fullmatch(document.key):
        raise NothingToRead("undoes a migration")
    text = _ROLLBACK.split(document.text(), maxsplit=1)[0]
    reader, changes, unread = Reader(), list[Change](), list[int]()
    for statement, line in statements(text):
        if _DDL.match(statement) and not _NO_CHANGE_OF_SHAPE.fullmatch(statement):
            read = reader.changes(statement, line) if len(statement) <= _MAX_STATEMENT_LENGTH else None
            changes += read or []
            unread += [line] if read is None else []
    if unread:
        more = f" and {len(unread) - _MAX_NOTES} more" if unread[_MAX_NOTES:] else ""
        fault = f"line {', '.join(map(str, unread[:_MAX_NOTES]))}{more}: a statement is not understood"
        if all(change.action == "drop" for change in changes):
            raise ParseError(fault)
        document.notes.append(fault)
    if not changes:
        raise NothingToRead("defines no table")
    return changes


def _claims(facts: Facts) -> Iterator[Claim]:
    from kgraph_platform.crawler.formats.sql.tables import table_claims

    return table_claims(facts.of(MEDIA_TYPE, list[Change]), facts.context.repository)


FORMATS = [Format(MEDIA_TYPE, ("*.sql", "*.ddl"), _parse, version=2, claims=_claims)]

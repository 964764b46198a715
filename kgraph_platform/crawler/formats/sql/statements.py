"""A SQL script as statements, whichever tool it was written for."""

import re
from collections.abc import Iterator

from kgraph_platform.regexes import regex

_SKIPPED = (
    r"(?P<comment>--[^\n]*|/\*.*?(?:\*/|\Z)|^[ \t]*(?:#\s|\\)[^\n]*)"
    r"|(?P<quoted>{string}|\"[^\"\n]*\"|`[^`\n]*`|(?P<tag>\$(?:[a-z_]\w*)?\$).*?(?:(?P=tag)|\Z))"
)
_ENDS = r"^[ \t]*DELIMITER[ \t]+(?P<delimiter>\S+)|(?P<end>{end}|^[ \t]*(?:GO|/)[ \t]*$)"
_STANDARD_STRING = r"\bE'(?>(?:\\.|[^'\\]++)*)'|'[^']*'"
_MYSQL_STRING = r"'(?>(?:\\.|[^'\\]++)*)'"
_MYSQL = regex(r"`\w+`|\bENGINE\s*=|\bAUTO_INCREMENT\b", re.IGNORECASE)
_COPY = regex(r"COPY\s.*\sFROM\s+stdin", re.IGNORECASE | re.DOTALL)
# SQL Server needs nothing between statements.
_NEXT_TABLE = r"(?P<next>^[ \t]*(?=(?:CREATE|ALTER)\s+TABLE\b))"


def _scanner(delimiter: str, string: str) -> re.Pattern[str]:
    # The delimiter comes first, since MySQL's usual `$$` would open a PostgreSQL string.
    pattern = "|".join([_ENDS.format(end=re.escape(delimiter)), _SKIPPED.format(string=string), _NEXT_TABLE])
    return re.compile(pattern, re.IGNORECASE | re.MULTILINE | re.DOTALL)


def statements(text: str) -> Iterator[tuple[str, int]]:
    """Each from its first word, with its line."""
    string = _MYSQL_STRING if _MYSQL.search(text, 0, 2**16) else _STANDARD_STRING
    delimiter, scanner = ";", _scanner(";", string)
    start = position = counted = 0
    line = 1
    while True:
        found = scanner.search(text, position)
        stop = found.start() if found else len(text)
        is_blank = position == start and not text[start:stop].strip()
        position = found.end() if found else stop
        if found and found["next"] is not None and (is_blank or delimiter != ";"):
            position += 1
        elif found and (found["comment"] or found["quoted"]):
            start = position if is_blank else start
        else:
            statement = text[start:stop].lstrip()
            if statement:
                line += text.count("\n", counted, counted := stop - len(statement))
                yield statement, line
            if found is None:
                return
            if found["delimiter"]:
                delimiter, scanner = found["delimiter"], _scanner(found["delimiter"], string)
            elif _COPY.match(statement):
                position = text.find("\n\\.", position) + 1 or len(text)
            start = position

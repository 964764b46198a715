"""The syntaxes of keys and values. Each gives a file's documents, as flat lists."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from kgraph_platform.crawler.formats import ParseError
from kgraph_platform.crawler.formats.common.flatten import flatten, load_toml
from kgraph_platform.crawler.formats.common.located_yaml import YamlError, load_all
from kgraph_platform.regexes import regex

Entries = list[tuple[str, str, int]]
"""Each key with its text and line."""

_JSON_COMMENT = regex(r"""("(?:[^"\\\n]|\\.)*"?|'[^'\n]*')|//.*|/\*(?s:.*?)(?:\*/|\Z)""")
_VARIABLE = regex(
    r"""^[ \t]*(?:export[ \t]+)?(?P<name>[\w.\[\]-]+)[ \t]*[=:][ \t]*
    (?:'(?P<literal>(?:\\.|[^'\\])*)'|"(?P<quoted>(?:\\.|[^"\\])*)"|(?P<bare>[^\n]*))""",
    re.MULTILINE | re.VERBOSE | re.DOTALL,
)
_INI = regex(
    r"^[ \t]*(?:\[(?P<section>[^\]\n]*)\]|(?P<key>[\w.*/\[\]-]+)[ \t]*[=:](?P<value>.*))", re.MULTILINE
)
_COMMENT = regex(r"\s[#;].*")


def with_lines(pattern: re.Pattern[str], text: str) -> Iterator[tuple[re.Match[str], int]]:
    """Each match, with the line that it starts on."""
    line, position = 1, 0
    for found in pattern.finditer(text):
        line, position = line + text.count("\n", position, found.start()), found.start()
        yield found, line


def unquoted(text: str) -> str:
    return _COMMENT.sub("", text).strip().strip("\"'")


def _flattened(documents: list[Any]) -> list[Entries]:
    return [
        list(flatten(document, with_nulls=True))
        for document in documents
        if isinstance(document, dict | list)
    ]


def read_yaml(text: str) -> list[Entries]:
    return _flattened(load_all(text))


def read_json(text: str) -> list[Entries]:
    """Without its comments it is YAML, which allows trailing commas."""
    plain = _JSON_COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
    try:
        return read_yaml(plain.replace("\t", " "))
    except YamlError as error:
        raise ParseError(f"line {error.start}: not valid JSON") from None


def read_toml(text: str) -> list[Entries]:
    return _flattened([load_toml(text)])


def read_properties(text: str) -> list[Entries]:
    import javaproperties

    documents: list[Entries] = [[]]
    line = 1
    try:
        for item in javaproperties.parse(text):
            # A lone word may be a line of a key or a certificate.
            if isinstance(item, javaproperties.KeyValue) and item.source.strip() != item.key:
                documents[-1].append((item.key, item.value.strip(), line))
            elif item.source.rstrip() in ("#---", "!---"):
                documents.append([])
            line += item.source.count("\n")
    except javaproperties.InvalidUEscapeError:
        raise ParseError(f"line {line}: a faulty \\u escape") from None
    return documents


def read_dotenv(text: str) -> list[Entries]:
    entries = []
    for entry, line in with_lines(_VARIABLE, text):
        if entry["literal"] is not None:
            value = entry["literal"].replace("$", "$$")
        elif entry["quoted"] is not None:
            value = entry["quoted"].replace("\\$", "$$").replace('\\"', '"')
        else:
            value = entry["bare"].partition(" #")[0].strip()
        entries.append((entry["name"], value, line))
    return [entries]


def read_ini(text: str) -> list[Entries]:
    """`configparser` keeps no lines, and refuses most dialects."""
    entries, section, counts = [], "", Counter[str]()
    for found, line in with_lines(_INI, text):
        if not found["key"]:
            section = re.sub(r"[\s\"']+", ".", found["section"]).strip(".") + "."
            continue
        key = section + found["key"]
        # A repeated key adds a value.
        entries.append((f"{key}[{counts[key]}]" if counts[key] else key, unquoted(found["value"]), line))
        counts[key] += 1
    return [entries]

"""CODEOWNERS, as GitHub and GitLab write it."""

from collections.abc import Iterator

import msgspec

from kgraph_platform.crawler.claims import Claim, Owns
from kgraph_platform.crawler.formats import Document, Format, folder_of, is_vendored
from kgraph_platform.crawler.formats.archives import SEPARATOR
from kgraph_platform.crawler.formats.facts import Facts
from kgraph_platform.model.provenance import Place
from kgraph_platform.regexes import regex

MEDIA_TYPE = "text/x-codeowners"

# Where a repository's file may lie. Only the first that exists counts.
_FOLDERS = (".github", "", "docs", ".gitlab")
# A file below these is a test's input or a template, and its teams own nothing here.
_SAMPLES = regex(r"(?i)(^|/)_*(tests?|testdata|fixtures?|skeleton|templates?)_*/")
_SECTION = regex(r"\^?\[([^\]]+)\](?:\[\d+\])?(\s.*)?")
_RULE = regex(r"((?:\\.|[^\s\\])+)(.*)")


class Rule(msgspec.Struct):
    pattern: str
    owners: list[str]
    line: int
    section: str


def _owners(text: str | None) -> list[str]:
    return [word for word in (text or "").partition("#")[0].replace(",", " ").split() if "@" in word]


def _parse(document: Document) -> list[Rule]:
    from kgraph_platform.crawler.formats.common.patterns import is_pattern

    rules: list[Rule] = []
    section, section_owners = "", _owners("")
    for number, line in enumerate(map(str.strip, document.text().split("\n")), 1):
        if heading := _SECTION.fullmatch(line):
            section, section_owners = heading[1].lower(), _owners(heading[2])
        elif not line.startswith(("#", "!")) and (rule := _RULE.fullmatch(line)):
            if is_pattern(rule[1]):
                rules.append(Rule(rule[1], _owners(rule[2]) or section_owners, number, section))
            else:
                document.notes.append(f"line {number}: not a pattern")
    return rules


def _claims(facts: Facts) -> Iterator[Claim]:
    """A nested file counts for its own folder, which may be a repository within a folder of several."""
    files = {key: rules for key, rules in facts.of(MEDIA_TYPE, list[Rule]) if not _is_a_copy(key)}
    counting: dict[str, str] = {}
    for key in sorted(files, key=lambda key: _FOLDERS.index(_split(key)[1])):
        counting.setdefault(_split(key)[0], key)
    for root, key in counting.items():
        for rule in files[key]:
            yield Owns(Place(key, rule.line), root, rule.pattern, rule.owners, rule.section)


def _split(key: str) -> tuple[str, str]:
    """The folder that the file's patterns start from, and which of `_FOLDERS` it lies in below that."""
    folder = folder_of(key)
    name = folder.rpartition("/")[2].lower()
    return (folder_of(folder), name) if name in _FOLDERS else (folder, "")


def _is_a_copy(key: str) -> bool:
    return is_vendored(key) or SEPARATOR in key or bool(_SAMPLES.search(key))


FORMATS = [Format(MEDIA_TYPE, ("codeowners",), _parse, version=2, claims=_claims)]

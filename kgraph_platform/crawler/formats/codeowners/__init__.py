"""CODEOWNERS, as GitHub and GitLab write it."""

import re

import msgspec

from kgraph_platform.crawler.formats import Document, Parser
from kgraph_platform.crawler.formats.common.patterns import is_pattern

MEDIA_TYPE = "text/x-codeowners"

_SECTION = re.compile(r"\^?\[([^\]]+)\](?:\[\d+\])?(\s.*)?")
_RULE = re.compile(r"((?:\\.|[^\s\\])+)(.*)")


class Rule(msgspec.Struct):
    pattern: str
    owners: list[str]
    line: int
    section: str


def _owners(text: str | None) -> list[str]:
    return [word for word in (text or "").partition("#")[0].replace(",", " ").split() if "@" in word]


def _parse(document: Document) -> list[Rule]:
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


PARSERS = [Parser(MEDIA_TYPE, ("codeowners",), _parse, version=2)]

"""Markdown pages, and decision records with their status."""

import re
from contextlib import suppress
from functools import cache, partial
from itertools import pairwise
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

from kgraph_platform.crawler.formats import Document, Format, NothingToRead, ParseError, is_vendored
from kgraph_platform.crawler.formats.common.located_yaml import as_dict, as_text, load_all
from kgraph_platform.crawler.formats.common.prose import (
    OWN_PAGE,
    Page,
    digests,
    names_in,
    page_claims,
    title_from,
)
from kgraph_platform.regexes import regex

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

MEDIA_TYPE = "text/markdown"

_FRONT_MATTER = regex(r"\A---[ \t]*\n(.*?\n)(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_STATUSES = "proposed|accepted|approved|rejected|superseded|superceded|amended|withdrawn|deprecated|draft"
# As a heading, a label or a table's cell, with the value next.
_STATUS = regex(rf"^\W{{0,4}}status\W{{1,8}}(?:[\d-]{{10}}\W{{1,4}})?({_STATUSES})\b", re.I | re.MULTILINE)
_DECISIONS = regex(
    r"(^|/)(adrs?|decisions?|[\w-]*decision[-_]records?|architecture[-_]decisions)/|(^|/)adr[-_ ]?\d"
)
_NO_RECORDS = ("readme", "index")


@cache
def _markdown() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt().enable("table")


def _front_matter(text: str) -> tuple[dict[str, Any], str]:
    """The fields, and the text with blank lines in their place."""
    if matter := _FRONT_MATTER.match(text):
        with suppress(ParseError):
            if fields := as_dict(next(iter(load_all(matter[1])), None)):
                body = "\n" * matter[0].count("\n") + text[matter.end() :]
                return {key.lower(): value for key, value in fields.items()}, body
    return {}, text


def _parse(document: Document) -> Page:
    if is_vendored(document.key):
        raise NothingToRead("another project's file")
    if document.data.startswith(OWN_PAGE.encode()):
        raise NothingToRead("one of kgraph's own pages")
    fields, body = _front_matter(document.text())
    title, path = as_text(fields.get("title")), PurePosixPath(document.key)
    names, paragraphs = [(name, 1) for name in names_in(title)], []
    tokens = _markdown().parse(body)
    for before, token in pairwise(tokens):
        if token.type != "inline" or not token.map:
            continue
        line, plain = token.map[0] + 1, ""
        for child in token.children or ():
            if child.type in ("softbreak", "hardbreak"):
                line, plain = line + 1, plain + "\n"
            elif child.type == "text":
                plain += child.content
            elif child.type == "code_inline":
                # `git checkout` names no service, and `web` does.
                is_name = " " not in child.content.strip()
                plain += child.content if is_name or before.type == "heading_open" else " "
                names += [(child.content, line)] if is_name else []
        for number, text in enumerate(plain.split("\n"), token.map[0] + 1):
            names += [(name, number) for name in names_in(text)]
        paragraphs.append(plain)
        title = title or (plain if before.type == "heading_open" else "")
    stated = _STATUS.search("\n".join([f"status: {as_text(fields.get('status'))}.", *paragraphs]))
    status = stated[1].lower().replace("superceded", "superseded") if stated else ""
    is_filed = bool(_DECISIONS.search(document.key.lower())) and path.stem.lower() not in _NO_RECORDS
    is_decision = is_filed or status not in ("", "draft", "deprecated")
    return Page(title_from(title) or path.stem, "markdown", digests(names), status, is_decision)


FORMATS = [Format(MEDIA_TYPE, ("*.md", "*.markdown"), _parse, claims=partial(page_claims, MEDIA_TYPE))]

"""The names that a text may use. They are kept as digests, since any word in a document may be a secret."""

import re
from collections.abc import Iterable, Iterator
from hashlib import blake2b

import msgspec

from kgraph_platform.crawler.claims import Claim, Describes, Thing
from kgraph_platform.crawler.formats.facts import Facts
from kgraph_platform.model.provenance import Place
from kgraph_platform.regexes import regex

OWN_PAGE = "<!-- Written by kgraph on each crawl. Changes made here are lost. -->"

_ADDRESS = regex(r"://\S+|@\S+")
_WORD = regex(r"[^\W_]+(?:[-_.][^\W_]+)*")
_LONGEST_NAME = 3
# These name a service only as `code`, or before the word "service".
_EVERYDAY = {
    *("admin", "api", "app", "application", "backend", "base", "build", "cache", "client", "config", "core"),
    *("data", "database", "db", "default", "dev", "docs", "image", "main", "proxy", "server", "service"),
    *("setup", "test", "tests", "ui", "user", "users", "web", "worker"),
}


class Page(msgspec.Struct):
    title: str
    format: str
    words: dict[str, int]
    """The first line of each, by digest. Lines are 0 in a format that has none."""
    status: str = ""
    is_decision: bool = False


def page_claims(media_type: str, facts: Facts) -> Iterator[Claim]:
    for key, page in facts.of(media_type, Page):
        attributes = {
            "code.repository": facts.context.repository,
            "document.path": key,
            "document.title": page.title,
            "document.kind": "decision" if page.is_decision else "page",
            "document.format": page.format,
            "document.status": page.status,
        }
        yield Describes(Place(key), Thing("document", attributes), page.words)


def digest(name: str) -> str:
    """`Product Catalog`, `product-catalog` and `productcatalog` are one name."""
    return blake2b(re.sub(r"[\W_]", "", name.casefold()).encode(), digest_size=6).hexdigest()


def names_in(text: str) -> Iterator[str]:
    words = _WORD.findall(_ADDRESS.sub(" ", text).casefold())
    for index, word in enumerate(words):
        if word not in _EVERYDAY:
            yield word
        elif word == "service":
            for start in range(max(index - _LONGEST_NAME, 0), index):
                yield from ("".join(words[start:index]), "".join(words[start : index + 1]))


def digests(names: Iterable[tuple[str, int]]) -> dict[str, int]:
    first: dict[str, int] = {}
    for name, line in names:
        first.setdefault(name, line)
    return {digest(name): line for name, line in reversed(first.items())}


def title_from(text: str) -> str:
    return " ".join(re.sub(r"(?<=://)\S*@", "", text[:1000]).split())[:200]

"""Anyone's config file, and those of proxies and monitoring tools, in the syntax that each shows."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from kgraph_platform.crawler.claims import Claim, Setting
from kgraph_platform.crawler.formats import CannotRead, Document, Format, NothingToRead, ParseError, folder_of
from kgraph_platform.crawler.formats.config import kinds
from kgraph_platform.crawler.formats.config.choice import NAMES, may_have_a_syntax, syntax_of
from kgraph_platform.crawler.formats.config.reading import ConfigFile, read_config, settings_in
from kgraph_platform.crawler.formats.facts import Facts
from kgraph_platform.crawler.formats.openapi import contract_files
from kgraph_platform.regexes import regex

MEDIA_TYPE = "application/vnd.kgraph.config"
"""A format may ask for a file of any name as this, through `Document.wants`. That replaces the file's own
format, so ask only where `may_be_read` is false."""

MAX_SIZE = 2**19

_MAX_SIZE_OF_OTHER_JSON = 2**16
# In a folder with so many parts of a contract, the other files are parts that nothing refers to any more.
_MANY_PARTS = 5
_INCLUDED_FOLDER = regex(r"(?:(?:^|/)(?:[\w-]+\.d|sites[\w-]*|includes?|snippets|templates|upstreams?|\.))+$")


def _accepts(key: str) -> bool:
    return may_have_a_syntax(key) and kinds.may_be_config(key)


def _recognises(name: str, text: str) -> bool:
    may_be_data = name.endswith(".json") and not kinds.is_named_as_config(name)
    if len(text) > (_MAX_SIZE_OF_OTHER_JSON if may_be_data else MAX_SIZE):
        return False
    if may_be_data and not text.lstrip().startswith(("{", "/")):
        return False
    return not kinds.holds_something_else(name, text) and bool(syntax_of(name, text))


def _parse(document: Document) -> ConfigFile:
    key = document.key
    if len(document.data) > MAX_SIZE:
        raise NothingToRead("too large for a config file")
    try:
        text = document.text()
        if kinds.holds_something_else(key, text) or not (syntax := syntax_of(key, text)):
            raise NothingToRead("not a config file of a known syntax")
        file = read_config(key, text, syntax)
    except ParseError as error:
        if kinds.must_be_sound(key, document.data):
            raise
        raise CannotRead(f"not read as a config file ({error})") from None
    if file == ConfigFile():
        raise NothingToRead("holds no setting that may be an address")
    return file


def _claims(facts: Facts) -> Iterator[Claim]:
    # The parts of a contract look like any other YAML, and the addresses in them are examples.
    parts = contract_files(facts)
    held = Counter(map(folder_of, parts))
    of_contracts = {folder for folder, count in held.items() if count >= _MANY_PARTS}
    files = [
        (_INCLUDED_FOLDER.sub("", folder_of(key)), file)
        for key, file in facts.of(MEDIA_TYPE, ConfigFile)
        if key not in parts and (folder_of(key) not in of_contracts or kinds.is_named_as_config(key))
    ]
    upstreams: dict[str, dict[str, list[Setting]]] = defaultdict(dict)
    for folder, file in files:
        upstreams[folder] |= file.upstreams
    for folder, file in files:
        yield from settings_in(file, upstreams[folder])


FORMATS = [
    Format(MEDIA_TYPE, NAMES, _parse, _recognises, priority=-2, version=6, claims=_claims, accepts=_accepts)
]

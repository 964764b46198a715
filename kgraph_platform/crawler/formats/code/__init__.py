"""Source code: imports, HTTP routes, addresses, topics, the settings that it reads and where it starts."""

import re
from collections.abc import Iterator
from typing import Literal

import msgspec

from kgraph_platform.crawler.claims import (
    BuiltHere,
    Claim,
    Enables,
    Endpoint,
    EntryPoint,
    Messages,
    Reads,
    Setting,
    Thing,
    Uses,
)
from kgraph_platform.crawler.formats import CannotRead, Document, Format, NothingToRead, decoded
from kgraph_platform.crawler.formats.code import scripts
from kgraph_platform.crawler.formats.code.constants import Constants
from kgraph_platform.crawler.formats.code.modules import module_of
from kgraph_platform.crawler.formats.code.paths import is_foreign, is_test
from kgraph_platform.crawler.formats.common.values import Entry
from kgraph_platform.crawler.formats.common.withheld import fingerprint
from kgraph_platform.crawler.formats.facts import Facts
from kgraph_platform.model.provenance import Place
from kgraph_platform.regexes import regex

MEDIA_TYPE = "text/x-source-code"

MAX_SIZE = 2**20

Relationship = Literal["publishes_to", "consumes_from", "mentions_topic"]

_GRAMMARS = {
    "py": "python",
    "go": "go",
    "java": "java",
    "kt": "kotlin",
    "cs": "c_sharp",
    "php": "php",
    "rs": "rust",
    "tsx": "tsx",
    **dict.fromkeys(("rb", "ru"), "ruby"),
    **dict.fromkeys(("js", "mjs", "cjs", "jsx"), "javascript"),
    **dict.fromkeys(("ts", "mts", "cts"), "typescript"),
}
_LANGUAGES = {"typescript": "javascript", "tsx": "javascript", "c_sharp": "csharp"}
_RUST_TESTS = regex(
    r"^#\[cfg\(test\)\]\s*(?:#\[.{1,200}\]\s*){0,4}(?:pub(?:\(\w+\))? )?mod \w+ \{(?s:.*?)(?:^\}|\Z)",
    re.MULTILINE,
)


class Code(msgspec.Struct, omit_defaults=True):
    language: str
    imports: dict[str, int]
    routes: list[tuple[str, str, int]]
    topics: list[tuple[Relationship, str, int]]
    system: str
    """Of the topics, where the file's libraries settle it."""
    settings: list[Entry] = []
    reads: list[str] = []
    constants: dict[str, str] = {}
    """What may be stored of those that it defines, by `constant_key`."""
    foreign: dict[str, str] = {}
    """The constants of other files that its texts refer to, by their references' keys."""
    features: dict[str, int] = {}
    start: tuple[int, bool] | None = None
    """The line where a program starts, and whether it serves."""
    routing_keys: dict[str, int] = {}
    """Their lines, by fingerprint."""


def _parse(document: Document) -> Code:
    grammar = _GRAMMARS[document.key.rpartition(".")[2].lower()]
    if is_foreign(document.key, document.data):
        raise NothingToRead("generated, or another project's code")
    if is_test(document.key):
        raise NothingToRead("a test, whose addresses, routes and topics are not the service's")
    if len(document.data) > MAX_SIZE or "\0" in decoded(document.data):
        raise CannotRead(f"not text, or larger than {MAX_SIZE >> 20} MiB, so not written by hand")
    from kgraph_platform.crawler.formats.code import programs, routes, stored, topics
    from kgraph_platform.crawler.formats.code.syntax import Source
    from kgraph_platform.crawler.formats.code.texts import Evaluator

    language, text = _LANGUAGES.get(grammar, grammar), document.text()
    if language == "rust":
        text = _RUST_TESTS.sub(lambda tests: "\n" * tests[0].count("\n"), text)
    source = Source(grammar, text)
    if source.has_faults:
        document.notes.append("has syntax that was not understood, and the rest was read")
    evaluator = Evaluator(source)
    settings = stored.settings(evaluator)
    system = topics.system_of(source)
    used = topics.topics(evaluator, has_library=system is not None)
    texts = " ".join([*(entry.value or "" for entry in settings), *(name for _, name, _ in used)])
    return Code(
        language,
        {module: line for name, line in reversed(source.imports) if (module := module_of(language, name))},
        [*routes.in_calls(source, language), *routes.by_file_name(document.key, text)],
        used,
        system or "",
        settings,
        stored.reads(evaluator),
        stored.constants(evaluator),
        {key: evaluator.foreign[key] for key in re.findall(r"_v\w{8}", texts) if key in evaluator.foreign},
        programs.features(source),
        programs.entry_point(source, language, document.key),
        topics.routing_keys(evaluator) if system == "" else {},
    )


def _claims(facts: Facts) -> Iterator[Claim]:
    files = list(facts.of(MEDIA_TYPE, Code))
    constants = Constants((key, code.constants) for key, code in files)
    queues = {
        fingerprint(name): name
        for _, code in files
        for relationship, name, _ in code.topics
        if relationship == "consumes_from" and not code.system
    }
    for key, code in files:
        for name, line in code.imports.items():
            module = Thing("code.module", {"code.language": code.language, "code.module.name": name})
            yield Uses(Place(key, line), BuiltHere(), "imports", module)
        for relationship, stored, line in code.topics:
            if name := constants.filled(key, stored, code.foreign):
                yield Messages(Place(key, line), relationship, code.system, name)
        # A routing key is no destination, but an exchange delivers it to the queue that is named after it.
        for routing_key in sorted(code.routing_keys.keys() & queues.keys()):
            yield Messages(
                Place(key, code.routing_keys[routing_key]), "publishes_to", "", queues[routing_key]
            )
        for entry in code.settings:
            if value := constants.filled(key, entry.value or "", code.foreign):
                yield Setting(Place(key, entry.line), entry.name, value, "code")
        yield from (Endpoint(Place(key, line), method, route) for method, route, line in code.routes)
        yield from (Enables(Place(key, line), feature) for feature, line in code.features.items())
        yield Reads(Place(key), code.reads)
        if code.start:
            yield EntryPoint(Place(key, code.start[0]), code.start[1])


_NAMES = (*(f"*.{ending}" for ending in _GRAMMARS if ending != "ru"), "config.ru")
FORMATS = [
    Format(MEDIA_TYPE, _NAMES, _parse, priority=1, version=10, claims=_claims),
    Format(scripts.MEDIA_TYPE, scripts.NAMES, scripts.parse),
]

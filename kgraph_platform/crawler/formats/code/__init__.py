"""Python, Go, Java, JavaScript and TypeScript: imports, HTTP routes and topic names."""

import re
import sys
from collections.abc import Iterator
from itertools import takewhile

import msgspec

from kgraph_platform.crawler.claims import BuiltHere, Claim, Endpoint, Thing, Uses
from kgraph_platform.crawler.formats import CannotRead, Document, Format, NothingToRead, decoded, is_vendored
from kgraph_platform.crawler.formats.facts import Facts
from kgraph_platform.model.provenance import Place

MEDIA_TYPE = "text/x-source-code"

MAX_SIZE = 2**20

_GRAMMARS = {
    "py": "python",
    "go": "go",
    "java": "java",
    "tsx": "tsx",
    **dict.fromkeys(("js", "mjs", "cjs", "jsx"), "javascript"),
    **dict.fromkeys(("ts", "mts", "cts"), "typescript"),
}
_TEST = re.compile(r"(^|/)(tests?|__tests__|testdata)/|(^|/)test_[^/]*\.py$|(_test|\.test|\.spec|\.cy)\.\w+$")
_GENERATED = re.compile(r"(\.min\.js|\.d\.ts|\.pb\.go|_pb2(_grpc)?\.py|_pb\.js)$")
_NODE_MODULES = {
    *(
        "assert",
        "buffer",
        "child_process",
        "cluster",
        "crypto",
        "dns",
        "events",
        "fs",
        "http",
        "http2",
        "https",
    ),
    *("net", "os", "path", "process", "querystring", "readline", "stream", "timers", "tls", "url", "util"),
    *("worker_threads", "zlib"),
}


class Code(msgspec.Struct):
    language: str
    imports: dict[str, int]
    routes: list[tuple[str, str, int]]
    topics: dict[str, int]
    system: str
    """Of the topics, where the file's libraries settle it."""


def _module(language: str, name: str) -> str:
    """Empty for the standard library, and for a path within the project."""
    if language == "python":
        return "" if name.partition(".")[0] in sys.stdlib_module_names else name
    if language == "go":
        return name if re.match(r"\w[\w-]*\.", name) else ""
    if language == "java":
        package = ".".join(takewhile(lambda part: not part[:1].isupper(), name.split(".")))
        return "" if name.startswith("java.") else package
    script = re.match(r"(@[\w.-]+/)?\w[\w.-]*(?=/|$)", name)
    return script[0] if script and script[0] not in _NODE_MODULES else ""


def _parse(document: Document) -> Code:
    if is_vendored(document.key) or _GENERATED.search(document.key):
        raise NothingToRead("generated, or another project's code")
    if _TEST.search(document.key):
        raise NothingToRead("a test, whose routes and topics are not the service's")
    if len(document.data) > MAX_SIZE or "\0" in decoded(document.data):
        raise CannotRead(f"not text, or larger than {MAX_SIZE >> 20} MiB, so not written by hand")
    from kgraph_platform.crawler.formats.code import routes, topics
    from kgraph_platform.crawler.formats.code.syntax import Source

    grammar = _GRAMMARS[document.key.rpartition(".")[2].lower()]
    language = "javascript" if grammar in ("typescript", "tsx") else grammar
    source = Source(grammar, text := document.text())
    if source.has_faults:
        document.notes.append("has syntax that was not understood, and the rest was read")
    imports = {module: line for name, line in reversed(source.imports) if (module := _module(language, name))}
    served = [*routes.BY_LANGUAGE[language](source), *routes.by_file_name(document.key, text)]
    return Code(language, imports, served, topics.topics(source, language), topics.system_of(source) or "")


def _claims(facts: Facts) -> Iterator[Claim]:
    for key, code in facts.of(MEDIA_TYPE, Code):
        for name, line in code.imports.items():
            module = Thing("code.module", {"code.language": code.language, "code.module.name": name})
            yield Uses(Place(key, line), BuiltHere(), "imports", module)
        for name, line in code.topics.items():
            topic = Thing("topic", {"messaging.system": code.system, "messaging.destination.name": name})
            yield Uses(Place(key, line), BuiltHere(), "mentions_topic", topic)
        yield from (Endpoint(Place(key, line), method, route) for method, route, line in code.routes)


FORMATS = [
    Format(MEDIA_TYPE, tuple(f"*.{ending}" for ending in _GRAMMARS), _parse, priority=1, claims=_claims)
]

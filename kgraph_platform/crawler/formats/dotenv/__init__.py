"""`.env` files. Compose takes its variables from them, and so does the program that they lie with."""

from collections.abc import Iterator

from kgraph_platform.crawler.claims import Claim, Setting
from kgraph_platform.crawler.formats import Document, Format, folder_of
from kgraph_platform.crawler.formats.common.values import Entry, scrub
from kgraph_platform.crawler.formats.config.kinds import may_be_config
from kgraph_platform.crawler.formats.config.syntaxes import read_dotenv
from kgraph_platform.crawler.formats.facts import Facts
from kgraph_platform.model.provenance import Place
from kgraph_platform.regexes import regex

MEDIA_TYPE = "text/x-dotenv"

# Other names are read when a Compose file refers to them.
_NAMES = (
    ".env",
    ".env[._-]*",
    "*.env",
    *(f"env[._-]{word}" for word in ("example", "sample", "dist", "template")),
)
# A file such as `postgres.env` is for the container that Compose gives it to.
_PROGRAMS_OWN = regex(
    r"(?i)\.?env([._-].*)?|(app|config|default|example|sample|template|dev(elopment)?|prod(uction)?|local)\.env"
)
_COMPOSE_FILE = regex(r"(?:^|/)(?:docker-)?compose[^/]*\.ya?ml$")
_CODE = regex(
    r"(?:\.(?:py|[cm]?[jt]s|go|rb|php|rs|csproj|gradle|kts)|(?:package|composer)\.json|Gemfile|go\.mod|pom\.xml"
    r"|(?:Cargo|pyproject)\.toml|requirements\.txt|Pipfile|mix\.exs)$"
)


def _parse(document: Document) -> list[Entry]:
    (entries,) = read_dotenv(document.text())
    return [Entry(name, scrub(name, value), line) for name, value, line in entries]


def _claims(facts: Facts) -> Iterator[Claim]:
    files = [
        (key, entries)
        for key, entries in facts.of(MEDIA_TYPE, list[Entry])
        if _PROGRAMS_OWN.fullmatch(key.rpartition("/")[2]) and may_be_config(key)
    ]
    listing = facts.context.listing if files else ()
    only_for_compose = {folder_of(key) for key in listing if "compose" in key and _COMPOSE_FILE.search(key)}
    only_for_compose -= {
        folder for key in listing if (folder := folder_of(key)) in only_for_compose and _CODE.search(key)
    }
    for key, entries in files:
        if folder_of(key) not in only_for_compose:
            yield from (
                Setting(Place(key, entry.line), entry.name, entry.value or "", "file") for entry in entries
            )


FORMATS = [Format(MEDIA_TYPE, _NAMES, _parse, version=2, claims=_claims)]

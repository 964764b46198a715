"""`.env` files, as Compose reads them."""

import re

from kgraph_platform.crawler.formats import Document, Format, no_claims
from kgraph_platform.crawler.formats.common.values import Entry, scrub

MEDIA_TYPE = "text/x-dotenv"

_ENTRY = re.compile(
    r"""^[ \t]*(?:export[ \t]+)?(?P<name>[\w.\[\]-]+)[ \t]*[=:][ \t]*
    (?:'(?P<literal>(?:\\.|[^'\\])*)'|"(?P<quoted>(?:\\.|[^"\\])*)"|(?P<bare>[^\n]*))""",
    re.MULTILINE | re.VERBOSE | re.DOTALL,
)


def _parse(document: Document) -> list[Entry]:
    text, settings, line, position = document.text(), [], 1, 0
    for entry in _ENTRY.finditer(text):
        line += text.count("\n", position, entry.start())
        position = entry.start()
        if entry["literal"] is not None:
            value = entry["literal"].replace("$", "$$")
        elif entry["quoted"] is not None:
            value = entry["quoted"].replace("\\$", "$$").replace('\\"', '"')
        else:
            value = entry["bare"].partition(" #")[0].strip()
        settings.append(Entry(entry["name"], scrub(entry["name"], value), line))
    return settings


# Other names are read when a Compose file refers to them.
FORMATS = [Format(MEDIA_TYPE, (".env", ".env.*", "*.env"), _parse, version=2, claims=no_claims)]

"""Aspire's AppHost, the C# program that says which resources make up an application."""

from kgraph_platform.crawler.formats import CannotRead, Document, Format, NothingToRead, is_vendored
from kgraph_platform.crawler.formats.aspire.claims import MEDIA_TYPE, aspire_claims
from kgraph_platform.crawler.formats.aspire.steps import Function
from kgraph_platform.crawler.formats.code import MAX_SIZE
from kgraph_platform.regexes import regex

_SIGN = regex(r"DistributedApplication(?:\s*\.CreateBuilder|Builder )|IResourceBuilder<")
_TEST = regex(r"(?i)(^|[/.])\w*tests?/")


def _parse(document: Document) -> list[Function]:
    if is_vendored(document.key) or _TEST.search(document.key) or len(document.data) > MAX_SIZE:
        raise NothingToRead("no AppHost of the source's own")
    from kgraph_platform.crawler.formats.aspire.reading import functions_in

    try:
        return functions_in(document.text())
    except RecursionError:
        raise CannotRead("its calls are nested too deeply") from None


# The priority is that of source code, so that both formats read the file.
FORMATS = [
    Format(MEDIA_TYPE, ("*.cs",), _parse, lambda _, text: _SIGN.search(text), 1, 3, claims=aspire_claims)
]

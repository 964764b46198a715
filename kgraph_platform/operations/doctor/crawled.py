"""Checks that the crawled folders still exist."""

from collections.abc import Iterator

from kgraph_platform.crawler.runner.gone import gone_message, is_gone
from kgraph_platform.crawler.sources import crawled_sources
from kgraph_platform.operations.doctor.finding import Check, Finding
from kgraph_platform.settings import Settings


def _folders(settings: Settings) -> Iterator[Finding]:
    for name, (source, _) in sorted(crawled_sources(settings).items()):
        if is_gone(settings.home, name, source.location):
            yield Finding(f"folder of {name}", "warning", *gone_message(name, source.location))


CHECKS = [Check("crawled folders", _folders, "Move a damaged ledger away, and crawl its source again.")]

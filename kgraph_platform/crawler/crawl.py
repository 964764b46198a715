"""One crawl of one source."""

from contextlib import closing
from pathlib import Path

from kgraph_platform.crawler.group import Group
from kgraph_platform.crawler.run import CrawlReport
from kgraph_platform.crawler.runner.processor import Watcher
from kgraph_platform.crawler.runner.selection import source_meant
from kgraph_platform.crawler.settings import CrawlSource, packages_folder
from kgraph_platform.settings import Settings

__all__ = ["CrawlReport", "crawl"]


def crawl(
    settings: Settings,
    source: CrawlSource,
    *,
    out: Path | None = None,
    commit: bool = False,
    force: bool = False,
    retry: bool = False,
    watch: Watcher | None = None,
) -> CrawlReport:
    """`force` allows any retraction. `retry` also reads dead letters that are unchanged."""
    with closing(Group(settings, commit)) as group:
        report = group.read(
            source_meant(settings, source), packages_folder(settings, out), force, retry, watch
        )
        for error in group.write().values():
            raise error
    return report

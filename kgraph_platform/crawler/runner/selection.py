"""Which source a crawl means, and which of its files it reads."""

import re
from collections.abc import Set
from pathlib import Path

from kgraph_platform.crawler.connectors import LEFT_OUT, Connector, Skip
from kgraph_platform.crawler.formats.common.patterns import patterns_of
from kgraph_platform.crawler.formats.kubernetes.bundle import CHART_FILE, KUSTOMIZATION_FILES
from kgraph_platform.crawler.formats.terraform.roots import is_read_with_folder
from kgraph_platform.crawler.runner.ledger import Ledger, ledger_path
from kgraph_platform.crawler.runner.ledger_index import ledgers_where
from kgraph_platform.crawler.settings import CrawlSource, configured_sources
from kgraph_platform.errors import KgraphError
from kgraph_platform.model.wording import some
from kgraph_platform.regexes import regex
from kgraph_platform.settings import Settings

# They declare nothing by themselves, and a Compose file takes its variables from them.
_ENV_FILES = ("/.env", "/.env.*", "/*.env")
# Sources of one location are different if they state one of these differently.
_SELECTORS = ("env", "include", "cluster", "namespace")
_NAMED = 3
_NOT_TEXT = regex("[\ud800-\udfff]")


def source_meant(settings: Settings, source: CrawlSource) -> CrawlSource:
    """With a name and an absolute path, and with the settings of the known source that it turns out to be."""
    source = source.seen_from(settings.file.parent)
    if _NOT_TEXT.search(source.location):
        raise KgraphError(f"{ascii(source.location)[1:-1]} cannot be crawled, since its name is not UTF-8.")
    if source.path and source.path.is_file():
        source = _around_a_file(settings, source, source.path)
    elif not source.name:
        source = _at_the_same_location(settings, source)
    return source.completed(settings)


def _at_the_same_location(settings: Settings, source: CrawlSource) -> CrawlSource:
    """A second source for the same files would declare every service twice."""
    if ledger_path(settings.home, source.completed(settings).name).exists():
        return source
    stated = source.model_dump(exclude_defaults=True)

    def differences(known: CrawlSource) -> list[str]:
        return [name for name in _SELECTORS if getattr(known, name) != getattr(source, name)]

    fitting = [
        known
        for known in _sources_at(settings, {source.location})
        if not any(name in stated and getattr(known, name) for name in differences(known))
    ]
    fitting = [known for known in fitting if not differences(known)] or fitting
    if len(fitting) > 1:
        names = ", ".join(sorted(known.name for known in fitting))
        raise KgraphError(f"{source.location} is read by several sources: {names}. Crawl one by its name.")
    if not fitting:
        return source
    earlier = fitting[0].model_dump(exclude={"include"} if _is_for_single_files(fitting[0]) else set())
    return CrawlSource(**earlier | stated | {"options": fitting[0].options | source.options})


def _sources_at(settings: Settings, locations: Set[str]) -> list[CrawlSource]:
    ledgers = ledgers_where(settings.home, lambda heading: heading.is_at(locations))
    known = {source.name: source for source in map(Ledger.source, ledgers)} | configured_sources(settings)
    return [source for source in known.values() if source.location in locations]


def _is_for_single_files(source: CrawlSource) -> bool:
    return _ENV_FILES[0] in source.include


def _around_a_file(settings: Settings, source: CrawlSource, file: Path) -> CrawlSource:
    """A file is read as part of the known source that holds it, or else as all that is read of its folder."""
    stated = source.model_dump(exclude_defaults=True, exclude={"path"})
    holder = _holder(settings, file, source.name)
    folder = holder.path if holder and holder.path else file.parent
    around = CrawlSource(**(holder.model_dump() if holder else {}) | stated | {"path": folder})
    reads_all = holder and not around.include
    if reads_all or patterns_of(around.include).match_file(file.relative_to(folder)):
        return around
    is_whole_folder = file.name in (CHART_FILE, *KUSTOMIZATION_FILES) or is_read_with_folder(file.name)
    path = (file.parent if is_whole_folder else file).relative_to(folder)
    added = (_pattern_for(path), *_ENV_FILES)
    return around.model_copy(update={"include": tuple(dict.fromkeys((*around.include, *added)))})


def _holder(settings: Settings, file: Path, name: str) -> CrawlSource | None:
    holders = [
        known
        for known in _sources_at(settings, set(map(str, file.parents)))
        if name in ("", known.name)
        # A source that was made for other files of a folder further up has no claim to this one.
        if known.path == file.parent or not _is_for_single_files(known)
    ]
    return max(holders, key=lambda holder: len(holder.location), default=None)


def _pattern_for(path: Path) -> str:
    return "/" + re.sub(r"[][*?\\ ]", r"\\\g<0>", path.as_posix()) if path.parts else "*"


def refuse_narrower(connector: Connector, ledger: Ledger) -> None:
    """Call it before the ledger records the source's new settings."""
    source, earlier = connector.source, CrawlSource(**ledger.note("source") or connector.source.model_dump())
    if (source.include, source.exclude) == (earlier.include, earlier.exclude):
        return
    entries = list(ledger.entries())
    # A chart's facts also come from its templates and values.
    charts = tuple(
        entry.key.removesuffix(CHART_FILE)
        for entry in entries
        if entry.media_type and entry.key.rpartition("/")[2] == CHART_FILE
    )
    left_out = {item.key for item in connector.items() if isinstance(item, Skip) and item.reason in LEFT_OUT}
    lost = [
        entry.key
        for entry in entries
        if entry.media_type or (entry.key.startswith(charts) and entry.reason not in LEFT_OUT)
        if entry.key in left_out or any(f"{folder}/" in left_out for folder in Path(entry.key).parents)
    ]
    if lost:
        named = some(lost, _NAMED)
        raise KgraphError(
            f"These patterns leave out what the last crawl of {source.name} read ({named}). That would "
            "retract its facts, so nothing was changed. If that is meant, run it again with --force."
        )

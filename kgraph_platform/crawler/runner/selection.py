"""Which of a source's files a crawl reads: one file that was named, and patterns that leave out more."""

import re
from pathlib import Path

from kgraph_platform.crawler.connectors import LEFT_OUT, Connector, Skip
from kgraph_platform.crawler.formats import helm, kustomize
from kgraph_platform.crawler.formats.common.patterns import patterns_of
from kgraph_platform.crawler.runner.ledger import Ledger, ledgers
from kgraph_platform.crawler.settings import CrawlSource, configured_sources
from kgraph_platform.errors import KgraphError
from kgraph_platform.settings import Settings

# They declare nothing by themselves, and a Compose file takes its variables from them.
_ENV_FILES = ("/.env", "/.env.*", "/*.env")
_NAMED = 3


def around_a_file(settings: Settings, source: CrawlSource) -> CrawlSource:
    """A file is read as part of the known source that holds it, or else as all that is read of its folder."""
    source = source.seen_from(settings.file.parent)
    if not (source.path and source.path.is_file()):
        return source
    file, stated = source.path, source.model_dump(exclude_defaults=True, exclude={"path"})
    holder = _holder(settings, file, source.name)
    folder = holder.path if holder and holder.path else file.parent
    around = CrawlSource(**(holder.model_dump() if holder else {}) | stated | {"path": folder})
    reads_all = holder and not around.include
    if reads_all or patterns_of(around.include).match_file(file.relative_to(folder)):
        return around
    is_whole_folder = file.name in (helm.CHART_FILE, *kustomize.FILE_NAMES)
    path = (file.parent if is_whole_folder else file).relative_to(folder)
    added = (_pattern_for(path), *_ENV_FILES)
    return around.model_copy(update={"include": tuple(dict.fromkeys((*around.include, *added)))})


def _holder(settings: Settings, file: Path, name: str) -> CrawlSource | None:
    known = {
        each.name: each
        for each in (CrawlSource(**ledger.note("source")) for ledger in ledgers(settings.home))
    }
    holders = [
        each
        for each in (known | configured_sources(settings)).values()
        if each.path in file.parents and name in ("", each.name)
    ]
    # A source that was made for other files of a folder further up has no claim to this one.
    holders = [each for each in holders if each.path == file.parent or _ENV_FILES[0] not in each.include]
    return max(holders, key=lambda each: len(each.location), default=None)


def _pattern_for(path: Path) -> str:
    return "/" + re.sub(r"[][*?\\ ]", r"\\\g<0>", path.as_posix()) if path.parts else "*"


def refuse_narrower(connector: Connector, ledger: Ledger) -> None:
    """Call it before the ledger notes the source anew."""
    source, earlier = connector.source, CrawlSource(**ledger.note("source") or connector.source.model_dump())
    if (source.include, source.exclude) == (earlier.include, earlier.exclude):
        return
    entries = list(ledger.entries())
    # A chart's facts also come from its templates and values.
    charts = tuple(
        entry.key.removesuffix(helm.CHART_FILE)
        for entry in entries
        if entry.media_type and entry.key.rpartition("/")[2] == helm.CHART_FILE
    )
    left_out = {each.key for each in connector.items() if isinstance(each, Skip) and each.reason in LEFT_OUT}
    lost = [
        entry.key
        for entry in entries
        if entry.media_type or (entry.key.startswith(charts) and entry.reason not in LEFT_OUT)
        if entry.key in left_out or any(f"{folder}/" in left_out for folder in Path(entry.key).parents)
    ]
    if lost:
        named = ", ".join(lost[:_NAMED]) + (f" and {len(lost) - _NAMED:,} more" if lost[_NAMED:] else "")
        raise KgraphError(
            f"These patterns leave out what the last crawl of {source.name} read ({named}). That would "
            "retract its facts, so nothing was changed. If that is meant, run it again with --force."
        )

"""Crawling several sources, and what can be done with those that have been crawled."""

from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import closing
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from kgraph_platform.crawler.batch import Batch
from kgraph_platform.crawler.crawl import CrawlReport
from kgraph_platform.crawler.forgetting import forget_sources
from kgraph_platform.crawler.hosting import account_at
from kgraph_platform.crawler.organisations.known import forget_organisation, known_organisation
from kgraph_platform.crawler.packages import INDEX, Packages, packages_lock, publication
from kgraph_platform.crawler.packages.gate import admit
from kgraph_platform.crawler.runner.ledger import DeadLetter, ledgers, ledgers_named
from kgraph_platform.crawler.runner.ledger_index import ledgers_where
from kgraph_platform.crawler.runner.output_folder import output_folder
from kgraph_platform.crawler.settings import CrawlSource, packages_folder
from kgraph_platform.engines.profile import open_engine
from kgraph_platform.errors import KgraphError
from kgraph_platform.lifecycle.engine import Published
from kgraph_platform.settings import Settings

# A crawl of a folder should not pay for importing an HTTP client.
if TYPE_CHECKING:
    from kgraph_platform.crawler.organisations.crawling import OrganisationReport


class Crawled(NamedTuple):
    reports: list[CrawlReport]
    """One for each source that was read, an organisation's repositories too."""
    organisations: "list[OrganisationReport]"
    failures: list[str]
    """Those of an organisation's repositories are in its report."""


def crawl_sources(
    settings: Settings,
    sources: Iterable[CrawlSource],
    *,
    out: Path | None = None,
    earlier_outs: Mapping[str, Path | None] | None = None,
    commit: bool = False,
    force: bool = False,
    retry: bool = False,
    tell: Callable[[str], None] = lambda text: None,
    show: Callable[[CrawlReport], None] = lambda report: None,
    may_fork: bool = False,
) -> Crawled:
    """Sources and organisations, in any order. One that fails costs only itself.

    `tell` gets lines of progress, and `show` the report of each source given, as soon as it is in the graph.
    `may_fork` lets the first parser be a fork of this process, which starts sooner than a new one.
    """
    organisations = []
    with closing(Batch(settings, commit, force, retry, tell, may_fork)) as batch:
        for source in sources:
            try:
                if report := _crawl(batch, source, out or (earlier_outs or {}).get(source.name), show):
                    organisations.append(report)
            except Exception as error:
                # Those before it are written first, whether or not the batch goes on.
                batch.write()
                batch.fail(error)
        batch.write()
        if organisations or len(batch.reports) > 1:
            batch.link_again()
    return Crawled(list(batch.reports.values()), organisations, batch.failures)


def _crawl(
    batch: Batch, source: CrawlSource, out: Path | None, show: Callable[[CrawlReport], None]
) -> "OrganisationReport | None":
    as_a_group = ""
    if account := account_at(source.url):
        from kgraph_platform.crawler.organisations.crawling import crawl_organisation
        from kgraph_platform.crawler.organisations.selection import NoGroupError, organisation_meant

        if not account.may_be_a_repository:
            # A source that waits may have its name.
            batch.write()
        try:
            if organisation := organisation_meant(batch.settings, source, batch.tell):
                return crawl_organisation(batch, organisation, out)
        except NoGroupError as error:
            as_a_group = str(error)
    if known_organisation(batch.settings, source.name):
        raise KgraphError(f"{source.name} is an organisation. Choose another name, or forget it first.")
    try:
        batch.crawl(source, out, show, batch.fail)
    except KgraphError as error:
        raise KgraphError(f"{error}\nAs a group, {as_a_group}") if as_a_group else error from None
    return None


def crawled_sources(settings: Settings) -> dict[str, tuple[CrawlSource, Path]]:
    """Each source as it was last crawled, with its output folder, by name."""
    return {
        ledger.note("source")["name"]: (ledger.source(), output_folder(settings, ledger))
        for ledger in ledgers(settings.home)
    }


def dead_letters(settings: Settings, names: Collection[str] = ()) -> list[DeadLetter]:
    """Of the sources named, or of all."""
    home = settings.home
    chosen = ledgers_named(home, set(names)) if names else ledgers_where(home, attrgetter("has_dead_letters"))
    letters = [letter for ledger in chosen for letter in ledger.dead_letters()]
    return sorted(letters, key=lambda letter: (letter.source, letter.key))


def with_members(settings: Settings, names: Collection[str]) -> set[str]:
    """These names, and those of the repositories of the organisations among them."""
    organisations = (known_organisation(settings, name) for name in names)
    return {*names, *(member for known in organisations if known for member in known.members)}


def failing_sources(settings: Settings, names: Collection[str] = ()) -> dict[str, tuple[CrawlSource, Path]]:
    """Those with dead letters, without the repositories of an organisation that is among them."""
    failing = {letter.source for letter in dead_letters(settings, with_members(settings, names))}
    covered = {member for name in failing for member in with_members(settings, [name]) - {name}}
    return {
        name: last for name, last in sorted(crawled_sources(settings).items()) if name in failing - covered
    }


def publish_packages(
    settings: Settings, names: Collection[str] = (), out: Path | None = None
) -> dict[str, Published]:
    """Put the sources named, or all, into the graph from the packages alone."""
    folder = packages_folder(settings, out)
    if not (folder / INDEX).is_file():
        raise KgraphError(f"There are no packages in {folder}. `kgraph crawl PATH` writes them.")
    with packages_lock(folder), open_engine(settings) as engine:
        packages = Packages(folder, engine.registry, settings.home)
        organisations = {name for name in names if known_organisation(settings, name)}
        if unknown := set(names) - organisations - packages.sources.keys():
            raise KgraphError(f"The packages in {folder} hold no source {', '.join(sorted(unknown))}.")
        publications = []
        for name in (
            sorted(with_members(settings, names) & packages.sources.keys()) if names else packages.sources
        ):
            elements, held = admit(packages.elements(name), engine.registry)
            if held:
                key, reason = next(iter(held.items()))
                raise KgraphError(
                    f"In {folder}, {key} does not fit the registry: {reason}. Crawl {name} again."
                )
            publications.append(publication(name, packages.sources[name], elements))
            engine.refuse_other_kind(publications[-1].source)
        return {published.source.name: engine.publish(published) for published in publications}


def forget_source(settings: Settings, name: str) -> int:
    """Takes out a pinned source, or an organisation's repositories. Gives the elements retracted."""
    known = known_organisation(settings, name)
    return forget_organisation(settings, known) if known else forget_sources(settings, [name])

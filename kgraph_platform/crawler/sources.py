"""What can be done with sources that have been crawled."""

from collections.abc import Collection
from pathlib import Path

from kgraph_platform.crawler.crawl import CrawlReport, crawl
from kgraph_platform.crawler.packages import INDEX, Packages, packages_lock, publication
from kgraph_platform.crawler.packages.emitters import emit
from kgraph_platform.crawler.packages.gate import admit
from kgraph_platform.crawler.runner.ledger import DeadLetter, ledger_path, ledgers, source_lock
from kgraph_platform.crawler.runner.output_folder import output_folder
from kgraph_platform.crawler.settings import CrawlSource, packages_folder
from kgraph_platform.engines.profile import open_engine
from kgraph_platform.errors import KgraphError
from kgraph_platform.lifecycle.engine import Published
from kgraph_platform.registry.resolve import load_registry
from kgraph_platform.settings import Settings


def crawled_sources(settings: Settings) -> dict[str, tuple[CrawlSource, Path]]:
    """Each source as it was last crawled, with its output folder, by name."""
    return {
        ledger.note("source")["name"]: (ledger.source(), output_folder(settings, ledger))
        for ledger in ledgers(settings.home)
    }


def dead_letters(settings: Settings, names: Collection[str] = ()) -> list[DeadLetter]:
    """Of the sources named, or of all."""
    letters = [letter for ledger in ledgers(settings.home) for letter in ledger.dead_letters()]
    chosen = [letter for letter in letters if not names or letter.source in names]
    return sorted(chosen, key=lambda letter: (letter.source, letter.key))


def retry_dead_letters(settings: Settings, names: Collection[str] = ()) -> list[CrawlReport]:
    failing = {letter.source for letter in dead_letters(settings, names)}
    return [
        crawl(settings, source, out=out, retry=True)
        for name, (source, out) in sorted(crawled_sources(settings).items())
        if name in failing
    ]


def publish_packages(
    settings: Settings, names: Collection[str] = (), out: Path | None = None
) -> dict[str, Published]:
    """Put the sources named, or all, into the graph from the packages alone."""
    folder = packages_folder(settings, out)
    if not (folder / INDEX).is_file():
        raise KgraphError(f"There are no packages in {folder}. `kgraph crawl PATH` writes them.")
    with packages_lock(folder), open_engine(settings) as engine:
        packages = Packages(folder, engine.registry)
        if unknown := set(names) - packages.sources.keys():
            raise KgraphError(f"The packages in {folder} hold no source {', '.join(sorted(unknown))}.")
        publications = []
        for name in names or packages.sources:
            elements, held = admit(packages.elements(name), engine.registry)
            if held:
                key, reason = next(iter(held.items()))
                raise KgraphError(
                    f"In {folder}, {key} does not fit the registry: {reason}. Crawl {name} again."
                )
            publications.append(publication(name, packages.sources[name], elements))
            engine.refuse_other_kind(publications[-1].source)
        return {published.source.name: engine.publish(published) for published in publications}


def forget_source(settings: Settings, name: str) -> Published:
    """Take a pinned source out of the graph and, if it was crawled, out of the packages and the ledgers."""
    crawled = crawled_sources(settings).get(name)
    folder = crawled[1] if crawled else packages_folder(settings)
    with source_lock(settings.home, name):
        if (folder / INDEX).is_file():
            with packages_lock(folder):
                packages = Packages(folder, load_registry(settings.registry))
                if name in packages.sources:
                    packages.replace(name, {}, None)
                    emit(packages)
        ledger = ledger_path(settings.home, name)
        for path in ledger.parent.glob(f"{ledger.name}*"):
            path.unlink()
        with open_engine(settings) as engine:
            return engine.forget(name)

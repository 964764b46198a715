"""Taking sources out of the graph, the packages and the ledgers."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path

from kgraph_platform.crawler.packages import INDEX, Packages, packages_lock
from kgraph_platform.crawler.packages.emitters import emit
from kgraph_platform.crawler.runner.ledger import ledger_path, ledgers_named, source_lock
from kgraph_platform.crawler.runner.output_folder import output_folder
from kgraph_platform.crawler.settings import packages_folder
from kgraph_platform.engines.profile import open_engine
from kgraph_platform.settings import Settings

# Each held lock is an open file.
_AT_ONCE = 100


def forget_sources(settings: Settings, names: Collection[str]) -> int:
    """They may be of any pinned kind. Gives the number of elements that were retracted."""
    crawled = {
        ledger.note("source")["name"]: output_folder(settings, ledger)
        for ledger in ledgers_named(settings.home, names)
    }
    by_folder = defaultdict(list)
    for name in names:
        by_folder[crawled.get(name) or packages_folder(settings)].append(name)
    return sum(
        _forget(settings, own[start : start + _AT_ONCE], folder)
        for folder, own in by_folder.items()
        for start in range(0, len(own), _AT_ONCE)
    )


def _forget(settings: Settings, names: list[str], folder: Path) -> int:
    with ExitStack() as locks:
        for name in names:
            locks.enter_context(source_lock(settings.home, name))
        if (folder / INDEX).is_file():
            with packages_lock(folder):
                packages = Packages.of(settings, folder)
                if packaged := packages.sources.keys() & names:
                    for name in packaged:
                        packages.replace(name, {}, None)
                    emit(packages)
        for name in names:
            delete_ledger(settings, name)
        with open_engine(settings) as engine:
            return sum(engine.forget(name).retracted for name in names)


def delete_ledger(settings: Settings, name: str) -> None:
    ledger = ledger_path(settings.home, name)
    for path in ledger.parent.glob(f"{ledger.name}*"):
        path.unlink()

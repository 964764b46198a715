"""What crawls keep beside the graph: the packages, and a ledger for each source."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from shutil import copyfile

from kgraph_platform.crawler.packages import INDEX, Packages, packages_lock, write_atomically
from kgraph_platform.crawler.packages.emitters import emit, living_docs
from kgraph_platform.crawler.runner.ledger import ledger_path, ledgers, source_lock
from kgraph_platform.crawler.settings import packages_folder
from kgraph_platform.operations.backup.contents import copy_database
from kgraph_platform.registry.definitions import Registry
from kgraph_platform.settings import Settings

_PACKAGES = "packages"


def _record(folder: Path) -> set[Path]:
    """List the index and the packages. The other files are derived from these, or are the user's own."""
    found = [*folder.glob(INDEX), *folder.glob("kgraphs/[!.]*/package.jsonld")]
    return {file.relative_to(folder) for file in found}


def _names(home: Path) -> set[str]:
    return {ledger.note("source")["name"] for ledger in ledgers(home)}


@contextmanager
def paused(settings: Settings) -> Iterator[None]:
    """Hold the lock under which a crawl writes the packages and the graph, so that the two agree."""
    with packages_lock(packages_folder(settings)):
        yield


def save(settings: Settings, scratch: Path) -> None:
    folder = packages_folder(settings)
    for name in _record(folder):
        (scratch / _PACKAGES / name).parent.mkdir(parents=True, exist_ok=True)
        copyfile(folder / name, scratch / _PACKAGES / name)
    for source in _names(settings.home):
        copy = ledger_path(scratch, source)
        copy.parent.mkdir(exist_ok=True)
        copy_database(ledger_path(settings.home, source), copy)


class Saved:
    def __init__(self, scratch: Path, registry: Registry) -> None:
        self._scratch = scratch
        self._registry = registry
        self._sources = _names(scratch)
        Packages(scratch / _PACKAGES, registry)

    @staticmethod
    def would_replace(settings: Settings) -> bool:
        return bool(_record(packages_folder(settings)))

    @contextmanager
    def restoring(self, settings: Settings) -> Iterator[None]:
        """Lock out crawls while the graph is restored, and then put these files in place."""
        with ExitStack() as locks:
            for source in self._sources | _names(settings.home):
                locks.enter_context(source_lock(settings.home, source))
            locks.enter_context(paused(settings))
            yield
            self._restore_packages(packages_folder(settings), settings.home)
            self._restore_ledgers(settings)

    def _restore_packages(self, folder: Path, home: Path) -> None:
        old, new = _record(folder), _record(self._scratch / _PACKAGES)
        for name in old - new:
            (folder / name).unlink()
            (folder / living_docs.FOLDER / f"{name.parent.name}.md").unlink(missing_ok=True)
        for name in new:
            write_atomically(folder / name, (self._scratch / _PACKAGES / name).read_bytes())
        if old or new:
            emit(Packages(folder, self._registry, home))

    def _restore_ledgers(self, settings: Settings) -> None:
        for path in settings.home.glob("crawl/*.db*"):
            path.unlink()
        for source in self._sources:
            copy_database(ledger_path(self._scratch, source), ledger_path(settings.home, source))

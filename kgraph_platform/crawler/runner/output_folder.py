"""The folder of a source's packages. A copy of a data folder must not write to the original's."""

from pathlib import Path

from kgraph_platform.crawler.runner.ledger import Ledger
from kgraph_platform.crawler.settings import DEFAULT_OUT, packages_folder
from kgraph_platform.settings import Settings


def note_output_folder(settings: Settings, ledger: Ledger, folder: Path) -> None:
    home = settings.home.resolve()
    relative = folder.relative_to(home) if folder.is_relative_to(home) else folder
    ledger.set_note("out", "" if folder == packages_folder(settings) else str(relative))
    ledger.set_note("home", str(home))


def output_folder(settings: Settings, ledger: Ledger) -> Path:
    home, noted, default = settings.home.resolve(), ledger.note("out"), packages_folder(settings)
    if not noted:
        return default
    folder = Path(home, noted)
    if folder.is_relative_to(home):
        return folder
    # Format 1 did not note the data folder, and noted even the default output folder as an absolute path.
    if not (origin := ledger.note("home")) and folder.name == DEFAULT_OUT and not folder.exists():
        return default
    original = Path(origin or folder.parent, ledger.path.parent.name, ledger.path.name)
    is_copy = original.exists() and not original.samefile(ledger.path)
    return default if is_copy else folder

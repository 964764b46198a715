"""`kgraph backup` and `restore`."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kgraph_platform.cli.loaded_settings import loaded_settings
from kgraph_platform.cli.output import counted, json_option, moment, note, print_json, say

if TYPE_CHECKING:
    from kgraph_platform.operations.backup.archive import Manifest


@contextmanager
def _cleaning_up_on_sigterm() -> Iterator[None]:
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _report(file: Path, manifest: "Manifest", as_json: bool, what: str) -> None:
    elements = sum(manifest.elements.values())
    if as_json:
        print_json(
            {
                "file": str(file.absolute()),
                "bytes": file.stat().st_size,
                "profile": manifest.profile,
                "taken_at_unix_ms": manifest.taken_at_unix_ms,
                "elements": elements,
                "sources": manifest.sources,
            }
        )
    else:
        say(
            f"{what}: {counted(elements, 'element')} and {counted(len(manifest.sources), 'source')} "
            f"of the {manifest.profile} profile, as of {moment(manifest.taken_at_unix_ms)}."
        )


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, readable=False, path_type=Path), required=False)
@json_option
def backup(file: Path | None, as_json: bool) -> None:
    """Save the graph, its history and its crawls in one file, while kgraph runs.

    Without FILE, it gets a dated name in backup.folder, where only the newest backup.keep stay.
    """
    from kgraph_platform.operations.backup import actions

    settings = loaded_settings()
    file, manifest = (file, actions.back_up(settings, file)) if file else actions.back_up_to_folder(settings)
    _report(file, manifest, as_json, f"Wrote {file}")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Go on even if there is a graph, and lose it.")
@click.option("--verify", is_flag=True, help="Only read the whole file, and change nothing.")
@json_option
@_cleaning_up_on_sigterm()
def restore(file: Path, replace: bool, verify: bool, as_json: bool) -> None:
    """Bring back the graph that `kgraph backup` saved.

    The streaming profile must be up, with or without its job.
    """
    from kgraph_platform.operations.backup import actions

    if verify:
        _report(file, actions.verify(file), as_json, f"{file} is whole")
    else:
        manifest = actions.restore(
            loaded_settings(), file, replace=replace, progress=lambda step: note(f"{step}...")
        )
        _report(file, manifest, as_json, "Restored")


COMMANDS = {"Run and operate": [backup, restore]}

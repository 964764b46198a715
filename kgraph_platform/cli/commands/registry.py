"""`kgraph registry check` and `generate`."""

from pathlib import Path

import click

from kgraph_platform.cli.loaded_settings import loaded_settings
from kgraph_platform.cli.output import CHECK_FOUND_SOMETHING, counted, note, say

_folder_argument = click.argument("folder", required=False, type=Path)


@click.group()
def registry() -> None:
    """Check the model of the graph, or generate files from it."""


@registry.command()
@_folder_argument
def check(folder: Path | None) -> None:
    """Report every fault in the registry, with file and line.

    FOLDER holds your own definitions. It defaults to the `registry` setting.
    """
    from kgraph_platform.registry.resolve import load_registry

    resolved = load_registry(folder or loaded_settings().registry)
    say(
        f"The registry is valid: {counted(len(resolved.entities), 'entity', 'entities')}, "
        f"{counted(len(resolved.relationships), 'relationship')}, hash {resolved.hash[:12]}."
    )


@registry.command()
@_folder_argument
@click.option(
    "--out", type=Path, metavar="DIR", help="Where to write. [default: generated/ in the data folder]"
)
@click.option(
    "--check", "only_check", is_flag=True, help="Write nothing, and exit 3 if a file is out of date."
)
def generate(folder: Path | None, out: Path | None, only_check: bool) -> None:
    """Write the tables, types, schema and reference that follow from the registry.

    FOLDER holds your own definitions. It defaults to the `registry` setting. Without one, in kgraph's own
    repository, the copies in the repository are updated.
    """
    from kgraph_platform.registry.generate import artifacts
    from kgraph_platform.registry.resolve import BUILT_IN, load_registry

    settings = loaded_settings()
    folder = folder or settings.registry
    resolved = load_registry(folder)
    in_repository = not (folder or out) and Path.cwd() == BUILT_IN.parent
    outdated = 0
    for artifact in artifacts():
        target = Path(artifact.checkout_folder) if in_repository else out or settings.home / "generated"
        if not artifact.is_current(resolved, target):
            outdated += 1
            say(
                f"out of date: {target / artifact.file_name}"
                if only_check
                else f"{artifact.write(resolved, target)}"
            )
    if not outdated:
        note("Every generated file is up to date.")
    elif only_check:
        note("Run `kgraph registry generate`.")
        raise SystemExit(CHECK_FOUND_SOMETHING)


COMMANDS = {"Run and operate": [registry]}

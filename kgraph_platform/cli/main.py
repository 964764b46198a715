"""The entry point: finds the commands, and turns failures into messages and exit codes."""

import errno
import functools
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Any

import click

from kgraph_platform.cli import commands
from kgraph_platform.cli.loaded_settings import loaded_settings
from kgraph_platform.cli.output import note, printable
from kgraph_platform.errors import KgraphError
from kgraph_platform.garbage import collect_garbage_rarely

_HEADINGS = ("Fill the graph", "Ask", "Run and operate")
# These promise to leave the data folder as it is.
_WRITING_NOTHING = ("diff",)


def _after_clearing(callback: Callable[..., Any]) -> Callable[..., Any]:
    """Clear old secrets before the command runs. If that fails, as on a full disk, warn and run it anyway."""

    @functools.wraps(callback)
    def run(*arguments: Any, **options: Any) -> Any:
        from kgraph_platform.operations.clearing import clear_once

        # The command itself reports settings that cannot be read.
        with suppress(KgraphError):
            settings = loaded_settings()
            try:
                clear_once(settings)
            except (KgraphError, OSError) as error:
                note(f"{settings.home} may hold secrets that could not be cleared yet: {error}")
        return callback(*arguments, **options)

    return run


class _Kgraph(click.Group):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._by_heading: dict[str, list[click.Command]] = {heading: [] for heading in _HEADINGS}
        for module in iter_modules(commands.__path__):
            for heading, listed in import_module(f"{commands.__name__}.{module.name}").COMMANDS.items():
                self._by_heading[heading] += listed
                for command in listed:
                    if command.name not in _WRITING_NOTHING:
                        command.callback = _after_clearing(command.callback)
                    self.add_command(command)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, listed in self._by_heading.items():
            with formatter.section(heading):
                formatter.write_dl(
                    sorted((str(command.name), command.get_short_help_str(80)) for command in listed)
                )

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (KgraphError, OSError) as error:
            if isinstance(error, OSError) and error.errno == errno.EPIPE:
                raise
            raise click.ClickException(printable(str(error))) from error


@click.group(cls=_Kgraph, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.option("--home", type=Path, metavar="DIR", help="The data folder. [default: $KGRAPH_HOME, or .kgraph]")
@click.version_option(package_name="kgraph")
def main(home: Path | None) -> None:
    """One live graph of what runs, what was declared, and where the two disagree."""
    logging.basicConfig(format="%(message)s")
    collect_garbage_rarely()
    # Pydantic would read every installed distribution's metadata to look for plug-ins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    if home:
        # Set the variable, so that the processes that a command starts use this folder too.
        os.environ["KGRAPH_HOME"] = str(home.absolute())

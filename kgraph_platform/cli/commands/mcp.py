"""`kgraph mcp`."""

import signal
import sys

import click

from kgraph_platform.cli.loaded_settings import loaded_settings
from kgraph_platform.cli.output import note
from kgraph_platform.errors import require_extra


@click.command()
def mcp() -> None:
    """Serve the questions to an assistant, over the Model Context Protocol.

    The assistant's client starts this command, and talks to it on standard input and output. It only reads.
    """
    require_extra("mcp", "mcp")
    # The thread that waits for input cannot be interrupted, and there is nothing to save.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    from kgraph_platform.cli.logs import logging_as
    from kgraph_platform.mcp.server import serve

    settings = loaded_settings()
    if sys.stdin.isatty():
        note("This command is for an assistant's client to start: see docs/assistants.md. Ctrl-D ends it.")
    with logging_as("mcp", settings, as_json=False):
        serve()


COMMANDS = {"Ask": [mcp]}

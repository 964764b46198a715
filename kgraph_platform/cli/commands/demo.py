"""`kgraph demo`."""

import os
import shlex
import shutil
import sys
from pathlib import Path

import click

from kgraph_platform.cli import answers
from kgraph_platform.cli.output import note, print_table, say

_NEXT = {
    "ui": "the map, in a browser",
    "impact orders-db": "who is affected if it fails",
    "why checkout catalog": "the evidence for one dependency",
    "owners": "teams, and what says so",
    "show checkout": "all about one service",
}


@click.command()
@click.argument("folder", default=".kgraph-demo", type=Path)
def demo(folder: Path) -> None:
    """Try kgraph on a made-up shop.

    The shop's traces and repository are written to FOLDER (default .kgraph-demo), and read into a graph
    there. Your own data folder is left alone.
    """
    from kgraph_platform.demo.tour import build_demo
    from kgraph_platform.engines.profile import open_store
    from kgraph_platform.questions.answers import Questions

    note(f"Reading the traces and the repository of a made-up shop into {folder} ...")
    settings, spans = build_demo(folder)
    with Questions(open_store(settings), settings) as graph:
        say(f"\nWhat {spans:,} spans show, and what the repository declares:\n")
        answers.print_deps(graph.deps())
        say("\nWhere the two disagree:\n")
        answers.print_drift(graph.drift())
    say("\nTry next:")
    start = shlex.join([_own_name(), "--home", str(folder)])
    print_table([], ((f"{start} {command}", f"# {gives}") for command, gives in _NEXT.items()), indent="  ")


def _own_name() -> str:
    """Return how to run kgraph. After `make demo`, it is in a virtual environment that is not on the PATH."""
    script = Path(sys.executable).with_name("kgraph")
    return (
        "kgraph" if shutil.which("kgraph") == str(script) or not script.exists() else os.path.relpath(script)
    )


COMMANDS = {"Fill the graph": [demo]}

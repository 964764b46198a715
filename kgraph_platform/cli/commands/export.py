"""`kgraph export`."""

import sys
from collections.abc import Iterable
from contextlib import closing
from typing import TYPE_CHECKING

import click

from kgraph_platform.cli.asking import question, team_option

if TYPE_CHECKING:
    from kgraph_platform.questions.answers import Questions

_FORMATS = click.Choice(["jsonl", "jsonld", "mermaid", "dot", "backstage"], case_sensitive=False)


@click.command()
@click.argument("name", required=False)
@click.option("--format", "format_name", type=_FORMATS, default="jsonl", show_default=True)
@click.option(
    "--depth",
    type=click.IntRange(1, 100),
    default=1,
    metavar="N",
    help="Steps from NAME or the team. [default: 1]",
)
@click.option(
    "--json", "as_json", is_flag=True, help="Print the things and dependencies as one JSON document."
)
@team_option
@question
def export(
    graph: "Questions", name: str | None, format_name: str, depth: int, team: str | None, as_json: bool
) -> None:
    """Write the graph, or its part around NAME or a team, to standard output.

    jsonl and jsonld hold the stored elements. The others hold services and their dependencies.
    """
    from kgraph_platform.cli.output import notes, print_json
    from kgraph_platform.questions.caveats import of_emptiness
    from kgraph_platform.questions.element_exports import ELEMENT_FORMATS, selected_elements
    from kgraph_platform.questions.exports import MAP_FORMATS

    if name is not None and team is not None:
        raise click.UsageError("Give NAME or --team, not both.")
    if as_json:
        print_json(graph.map(name, depth=depth, team=team))
        return
    if format_name in MAP_FORMATS:
        has_lines = _write(MAP_FORMATS[format_name](graph.map(name, depth=depth, team=team)))
    else:
        # If the reader leaves early, as `head` does, the read must end before the store is closed.
        with closing(selected_elements(graph, name, depth, team)) as elements:
            has_lines = _write(ELEMENT_FORMATS[format_name](elements))
    if not has_lines:
        notes(of_emptiness(graph, team))


def _write(lines: Iterable[str]) -> bool:
    """Write the lines to standard output, and return whether there were any."""
    has_lines = False
    for line in lines:
        sys.stdout.buffer.write(f"{line}\n".encode())
        has_lines = True
    sys.stdout.flush()
    return has_lines


COMMANDS = {"Ask": [export]}

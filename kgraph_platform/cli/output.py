"""What commands share: results on standard output, everything else on standard error."""

import json
from collections.abc import Iterable, Sequence

import click

from kgraph_platform.model.text import one_line as one_line
from kgraph_platform.model.text import printable as printable
from kgraph_platform.model.text import printable_json
from kgraph_platform.model.wording import counted as counted
from kgraph_platform.model.wording import some as some

CHECK_FOUND_SOMETHING = 3

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def say(text: str = "") -> None:
    click.echo(printable(text))


def note(text: str) -> None:
    click.echo(printable(text), err=True)


def notes(lines: Iterable[str]) -> None:
    for line in lines:
        note(line)


def print_json(value: object) -> None:
    click.echo(printable_json(json.dumps(value, indent=2, ensure_ascii=False)))


def print_table(heads: Sequence[str], rows: Iterable[Sequence[object]], indent: str = "") -> None:
    """Print plain columns, never cut or wrapped, so that they suit `grep`. Empty columns are left out."""
    from rich.cells import cell_len

    body = [[one_line(cell) for cell in row] for row in rows]
    lines = [[head.upper() for head in heads], *body] if heads else body
    used = [index for index, column in enumerate(zip(*body, strict=True)) if any(column)]
    widths = {index: max(cell_len(line[index]) for line in lines) for index in used}
    padded = (
        (line[index] + " " * (width - cell_len(line[index])) for index, width in widths.items())
        for line in lines
    )
    texts = [indent + "  ".join(cells).rstrip() for cells in padded]
    if body:
        click.echo("\n".join([click.style(texts[0], bold=True), *texts[1:]] if heads else texts))


def pairs_found(pairs: int, rate: float | None) -> str:
    found = f"Found {counted(pairs, 'pair')} across services"
    return f"{found}." if rate is None else f"{found}, a pairing rate of {rate:.0%}."


def moment(unix_ms: int) -> str:
    from kgraph_platform.durations import format_moment

    return format_moment(unix_ms)

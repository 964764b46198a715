"""The command that reviews a change."""

from typing import TYPE_CHECKING

import click

from kgraph_platform.cli.asking import all_variants_option, env_option, telemetry_option
from kgraph_platform.cli.loaded_settings import loaded_settings
from kgraph_platform.cli.output import (
    CHECK_FOUND_SOMETHING,
    json_option,
    note,
    one_line,
    print_json,
    print_table,
    say,
)

if TYPE_CHECKING:
    from kgraph_platform.review.report import Review


@click.command()
@click.argument("base")
@click.argument("head", required=False)
@click.option(
    "--format",
    "layout",
    type=click.Choice(["text", "markdown"]),
    default="text",
    show_default=True,
    help="Markdown suits a pull request's comment.",
)
@click.option(
    "--check", is_flag=True, help="Exit 3 if anything changed, or part of the change cannot be read."
)
@env_option
@telemetry_option
@all_variants_option
@json_option
def diff(
    base: str,
    head: str | None,
    layout: str,
    check: bool,
    env: str | None,
    telemetry: bool,
    all_variants: bool,
    as_json: bool,
) -> None:
    """Say what a change to a git repository does to the architecture.

    BASE and HEAD are revisions, and HEAD defaults to the working tree. BASE...HEAD, or BASE... for the
    working tree, starts where the two parted, as a pull request does. Nothing is written.
    """
    from kgraph_platform.estate.filter import Filter
    from kgraph_platform.review.markdown import markdown
    from kgraph_platform.review.report import has_changes, is_incomplete
    from kgraph_platform.review.review import review

    if as_json and layout != "text":
        raise click.UsageError("Give either --json or --format.")
    found = review(loaded_settings(), base, head, Filter(env, telemetry=telemetry, all_variants=all_variants))
    if as_json:
        print_json(found)
    elif layout == "markdown":
        say(markdown(found))
    else:
        _print_review(found)
    for text in found["notes"]:
        note(one_line(text))
    if check and (has_changes(found) or is_incomplete(found)):
        raise SystemExit(CHECK_FOUND_SOMETHING)


def _print_review(review: "Review") -> None:
    from kgraph_platform.review.wording import compared, sections, verdict

    for title, lines in sections(review).items():
        click.secho(title, bold=True)
        rows = (
            (line.sign, "".join(line.subject), "".join(line.place), "; ".join(map("".join, line.remarks)))
            for line in lines
        )
        print_table([], rows, "  ")
        say()
    say(one_line("".join(compared(review))))
    say(verdict(review))


COMMANDS = {"Ask": [diff]}

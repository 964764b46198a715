"""The commands that ask about the graph."""

from typing import TYPE_CHECKING

import click

from kgraph_platform.cli import answers
from kgraph_platform.cli.asking import explain_emptiness, question, team_option, unix_ms
from kgraph_platform.cli.blind_spots import print_blind_spots, summary_lines
from kgraph_platform.cli.output import CHECK_FOUND_SOMETHING, json_option, moment, note, print_json

if TYPE_CHECKING:
    from kgraph_platform.questions.answers import Questions


@click.command()
@click.argument("name", required=False)
@team_option
@json_option
@question
def deps(graph: "Questions", name: str | None, team: str | None, as_json: bool) -> None:
    """List dependencies: all, or those from and to NAME."""
    rows = graph.deps(name, team=team)
    (print_json if as_json else answers.print_deps)(rows)
    if not rows and name and team is None:
        kind = graph.show(name)["kind"]
        note(f"No dependency from or to the {kind} {name} is known. `kgraph show` lists what else is.")
    elif not rows:
        explain_emptiness(graph, team)
    # A service may have the team's name.
    about = name or (team and f"team/{team}")
    untraced = [spot for spot in graph.blind_spots(about) if name or not spot["traced"]]
    for line in summary_lines("There may be more dependencies behind these blind spots:", untraced):
        note(line)


@click.command()
@click.argument("name")
@json_option
@question
def show(graph: "Questions", name: str, as_json: bool) -> None:
    """Show all that is known of a service, a team, or any other node."""
    details = graph.show(name)
    (print_json if as_json else answers.print_details)(details)
    if "team" not in details:
        _mention_team(graph, "show", name)


def _mention_team(graph: "Questions", command: str, name: str) -> None:
    for team in graph.teams(name):
        note(f"A team has that name too: `kgraph {command} @{team.lstrip('@')}`.")


@click.command()
@click.argument("name")
@click.option("--observed", is_flag=True, help="Leave out paths that are only declared.")
@json_option
@question
def impact(graph: "Questions", name: str, observed: bool, as_json: bool) -> None:
    """List who is hurt if a service, database, topic, host, node or zone goes."""
    hurt = graph.impact(name, observed=observed)
    (print_json if as_json else answers.print_impact)(hurt)
    if not hurt:
        note(f"Nothing is known to depend on {name}.")
        note("That is no all-clear: kgraph knows only what was traced or crawled.")
        if waiting := _started_after(graph, name):
            note(f"Compose starts {', '.join(waiting)} after it, which alone does not show a dependency.")
    for line in summary_lines(
        f"These blind spots may hide who depends on {name}:", graph.impact_blind_spots(name)
    ):
        note(line)


def _started_after(graph: "Questions", name: str) -> list[str]:
    from kgraph_platform.questions.view import AmbiguousNameError

    try:
        neighbours = graph.show(name)["neighbours"]
    except AmbiguousNameError:
        return []
    ordered = (group for group in neighbours if group["relationship"] == "starts_after")
    return [later for group in ordered if group["direction"] == "in" for later in group["names"]]


@click.command("blind-spots")
@click.argument("name", required=False)
@click.option("--impact", "of_impact", is_flag=True, help="Those that may hide who depends on NAME.")
@json_option
@question
def blind_spots(graph: "Questions", name: str | None, of_impact: bool, as_json: bool) -> None:
    """List what crawls could not read: all, or that of NAME."""
    if of_impact and not name:
        raise click.UsageError("--impact needs a NAME.")
    spots = graph.impact_blind_spots(name) if of_impact and name else graph.blind_spots(name)
    (print_json if as_json else print_blind_spots)(spots)
    if not spots:
        note("No crawl has noted such a blind spot.")


@click.command()
@click.argument("name", required=False)
@click.option("--missing", is_flag=True, help="Only what has no owner.")
@json_option
@question
def owners(graph: "Questions", name: str | None, missing: bool, as_json: bool) -> None:
    """List owners, with the file and line that say so. For a team's NAME, list what it owns."""
    found = graph.owners(name, missing=missing)
    (print_json if as_json else answers.print_owners)(found)
    if found and not graph.store.nodes(["team"]):
        note("Owners come from CODEOWNERS, catalog-info files and tags. Read them with `kgraph crawl PATH`.")
    elif not found and missing:
        note("Everything has an owner.")
    elif not found and name:
        note(f"{name} owns no service. `kgraph show` lists the folders that it owns.")
    elif not found:
        explain_emptiness(graph)
    if name and len(found) == 1 and found[0]["name"].casefold() == name.casefold():
        _mention_team(graph, "owners", name)


@click.command()
@click.option(
    "--check", is_flag=True, help="Exit 3 if there is a finding, and 1 if there is nothing to compare."
)
@team_option
@json_option
@question
def drift(graph: "Questions", check: bool, team: str | None, as_json: bool) -> None:
    """Compare what runs with what was declared."""
    from kgraph_platform.questions.drift import has_findings

    report = graph.drift(team=team)
    if (missing := report["nothing_to_compare"]) and check:
        raise click.ClickException(f"There is nothing to compare, so a check would prove nothing. {missing}")
    (print_json if as_json else answers.print_drift)(report)
    if missing and as_json:
        note(f"There is nothing to compare. {missing}")
    if check and has_findings(report):
        raise SystemExit(CHECK_FOUND_SOMETHING)


@click.command()
@click.argument("name", metavar="A")
@click.argument("target", metavar="[B]", required=False)
@json_option
@question
def why(graph: "Questions", name: str, target: str | None, as_json: bool) -> None:
    """Show the evidence for A, or for its dependency on B."""
    explanation = graph.why(name, target)
    if as_json:
        print_json(explanation)
    elif explanation["evidence"]:
        answers.print_explanation(explanation)
    if not explanation["evidence"]:
        hints = "`kgraph impact` finds longer paths, and --telemetry adds spans, logs and scrapes."
        note(f"Nothing shows that {name} depends directly on {target}. {hints}")


@click.command()
@click.option(
    "--since",
    default="24h",
    show_default=True,
    callback=unix_ms,
    metavar="WHEN",
    help="Like 2h, or an ISO 8601 time.",
)
@click.option("--until", callback=unix_ms, metavar="WHEN", help="[default: now]")
@team_option
@json_option
@question
def changes(graph: "Questions", since: int, until: int | None, team: str | None, as_json: bool) -> None:
    """List dependencies, versions and owners that came or went."""
    for flag, end in (("--until", until), ("--at", graph.at_unix_ms)):
        if end is not None and end < since:
            raise click.UsageError(f"{flag} is before --since.")
    report = graph.changes(since, until, team=team)
    (print_json if as_json else answers.print_changes)(report)
    if not report["complete"]:
        note(f"The change log only reaches back to {moment(report['log_starts_unix_ms'])}.")


COMMANDS = {"Ask": [deps, show, impact, owners, drift, why, changes, blind_spots]}

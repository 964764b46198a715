"""The commands that ask about the graph."""

from typing import TYPE_CHECKING

import click

from kgraph_platform.cli import answers
from kgraph_platform.cli.asking import duration_ms, question, team_option, unix_ms
from kgraph_platform.cli.output import CHECK_FOUND_SOMETHING, json_option, notes, print_json

if TYPE_CHECKING:
    from kgraph_platform.questions.answers import Questions


def _has_several_crawls(graph: "Questions") -> bool:
    from kgraph_platform.store.base import count_crawls

    return count_crawls(graph.store) > 1


@click.command()
@click.argument("name", required=False)
@team_option
@click.option(
    "--traffic",
    "traffic_ms",
    callback=duration_ms,
    metavar="DURATION",
    help="Ask Prometheus for each one's rate and failures in the last 15m, say. Failing ones come first.",
)
@json_option
@question
def deps(
    graph: "Questions", name: str | None, team: str | None, traffic_ms: int | None, as_json: bool
) -> None:
    """List dependencies: all, or those from and to NAME."""
    from kgraph_platform.questions import caveats

    if traffic_ms is None:
        rows, remarks = graph.deps(name, team=team), []
    else:
        report = graph.traffic(name, team=team, window_ms=traffic_ms)
        rows, remarks = report["dependencies"], caveats.of_traffic(report)
    (print_json if as_json else answers.print_deps)(rows)
    notes(remarks + caveats.of_deps(graph, name, rows, team))


@click.command()
@click.argument("name")
@json_option
@question
def show(graph: "Questions", name: str, as_json: bool) -> None:
    """Show all that is known of a service, a team, or any other node."""
    from kgraph_platform.questions import caveats

    details = graph.show(name)
    (print_json if as_json else answers.print_details)(details)
    notes(caveats.of_show(graph, name, details))


@click.command()
@click.argument("name")
@click.option("--observed", is_flag=True, help="Leave out paths that are only declared.")
@json_option
@question
def impact(graph: "Questions", name: str, observed: bool, as_json: bool) -> None:
    """List who is affected if a service, database, topic, host, node or zone fails."""
    from kgraph_platform.questions import caveats

    hurt = graph.impact(name, observed=observed)
    (print_json if as_json else answers.print_impact)(hurt)
    notes(caveats.of_impact(graph, name, hurt))


@click.command("blind-spots")
@click.argument("name", required=False)
@click.option("--impact", "of_impact", is_flag=True, help="Those that may hide who depends on NAME.")
@json_option
@question
def blind_spots(graph: "Questions", name: str | None, of_impact: bool, as_json: bool) -> None:
    """List what crawls could not read: all, or that of NAME."""
    from kgraph_platform.questions import caveats

    if of_impact and not name:
        raise click.UsageError("--impact needs a NAME.")
    spots = graph.impact_blind_spots(name) if of_impact and name else graph.blind_spots(name)
    if as_json:
        print_json(spots)
    else:
        answers.print_blind_spots(spots, with_sources=_has_several_crawls(graph))
    notes(caveats.of_blind_spots(spots))


@click.command()
@click.argument("name", required=False)
@click.option("--missing", is_flag=True, help="Only what has no owner.")
@json_option
@question
def owners(graph: "Questions", name: str | None, missing: bool, as_json: bool) -> None:
    """List owners, with the file and line that say so. For a team's NAME, list what it owns."""
    from kgraph_platform.questions import caveats

    found = graph.owners(name, missing=missing)
    if as_json:
        print_json(found)
    else:
        answers.print_owners(found, with_sources=_has_several_crawls(graph))
    notes(caveats.of_owners(graph, name, found, missing=missing))


@click.command()
@click.option(
    "--check", is_flag=True, help="Exit 3 if there is a finding, and 1 if there is nothing to compare."
)
@team_option
@json_option
@question
def drift(graph: "Questions", check: bool, team: str | None, as_json: bool) -> None:
    """Compare what runs with what was declared."""
    from kgraph_platform.questions import caveats
    from kgraph_platform.questions.drift import has_findings

    report = graph.drift(team=team)
    if (missing := report["nothing_to_compare"]) and check:
        raise click.ClickException(f"There is nothing to compare, so a check would prove nothing. {missing}")
    if as_json:
        print_json(report)
        notes(caveats.of_drift(report))
    else:
        answers.print_drift(report, with_sources=_has_several_crawls(graph))
    if check and has_findings(report):
        raise SystemExit(CHECK_FOUND_SOMETHING)


@click.command()
@click.argument("name", metavar="A")
@click.argument("target", metavar="[B]", required=False)
@json_option
@question
def why(graph: "Questions", name: str, target: str | None, as_json: bool) -> None:
    """Show the evidence for A, or for its dependency on B."""
    from kgraph_platform.questions import caveats

    explanation = graph.why(name, target)
    if as_json:
        print_json(explanation)
    elif explanation["evidence"]:
        answers.print_explanation(explanation)
    notes(caveats.of_why(name, target, explanation))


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
    from kgraph_platform.questions import caveats

    for flag, end in (("--until", until), ("--at", graph.at_unix_ms)):
        if end is not None and end < since:
            raise click.UsageError(f"{flag} is before --since.")
    report = graph.changes(since, until, team=team)
    (print_json if as_json else answers.print_changes)(report)
    notes(caveats.of_changes(report))


COMMANDS = {"Ask": [deps, show, impact, owners, drift, why, changes, blind_spots]}

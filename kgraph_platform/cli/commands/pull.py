"""`kgraph pull`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from kgraph_platform.cli.loaded_settings import loaded_settings
from kgraph_platform.cli.output import counted, json_option, moment, note, pairs_found, print_json, say
from kgraph_platform.cli.progress import text_progress
from kgraph_platform.errors import KgraphError

if TYPE_CHECKING:
    from kgraph_platform.operations.pulls import PullReport
    from kgraph_platform.settings import Settings
    from kgraph_platform.traces.pull.settings import PullSource

# These may change how a source of the settings is read, but not which server gets its secret.
_OVERRIDES = {"limit", "page_size", "timeout"}


def _unix_ms(_: click.Context, __: click.Parameter, text: str | None) -> int | None:
    from kgraph_platform.durations import parse_moment
    from kgraph_platform.store.base import now_ms

    try:
        return None if text is None else parse_moment(text, now_ms())
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


@click.command()
@click.argument("words", nargs=-1, metavar="[KIND URL | NAME...]")
@click.option(
    "--since",
    metavar="TIME",
    callback=_unix_ms,
    help="A duration ago, such as 6h, or a time. [default: 1h, or back to the last pull]",
)
@click.option("--until", metavar="TIME", callback=_unix_ms, help="Likewise. [default: now]")
@click.option("--source", "name", metavar="NAME", help="The pull's name. [default: from the URL and tenant]")
@click.option("--limit", type=int, metavar="N", help="The most traces, or edges, to read. [default: 100000]")
@click.option("--credential", metavar="URN", help="The name of a token or password: urn:robos:pass:NAME.")
@click.option("--tenant", help="The tenant to read.")
@click.option("--tenant-header", metavar="NAME", help="[default: X-Scope-OrgID; for Jaeger, x-tenant]")
@click.option("--ca-file", type=Path, metavar="FILE", help="Authorities to trust instead of the system's.")
@click.option("--certificate-file", type=Path, metavar="FILE", help="A client certificate.")
@click.option("--key-file", type=Path, metavar="FILE", help="Its key.")
@click.option("--page-size", type=int, metavar="N", help="Traces in one search. [default: 500]")
@click.option("--timeout", metavar="DURATION", help="For each reply. [default: 120s]")
@json_option
def pull(words: tuple[str, ...], since: int | None, until: int | None, as_json: bool, **flags: Any) -> None:
    """Read what Jaeger, Tempo, Zipkin or Prometheus has seen into the graph.

    A later pull adds to the same source, and what has gone unseen for its TTL lapses. With no KIND and URL,
    the pulls in kgraph.toml are run: those named, or all.

    \b
      kgraph pull jaeger http://localhost:16686 --since 1h
      kgraph pull tempo http://localhost:3200
      kgraph pull zipkin http://localhost:9411
      kgraph pull prometheus http://localhost:9090
    """
    from kgraph_platform.operations import pulls

    settings, reports, failures = loaded_settings(), [], []
    for source in _sources(
        settings, words, {key: value for key, value in flags.items() if value is not None}
    ):
        try:
            with text_progress(f"Pulling {source.name}") as show:
                report = pulls.pull(settings, source, since, until, show)
        except KgraphError as error:
            failures.append(str(error))
        else:
            reports.append(report._asdict())
            if not as_json:
                _print_report(report)
            _print_notes(report)
    if as_json:
        print_json(reports)
    if failures:
        raise KgraphError("\n".join(failures))


def _sources(settings: "Settings", words: tuple[str, ...], flags: dict[str, Any]) -> "list[PullSource]":
    from kgraph_platform.traces.pull.settings import Kind, configured_pulls

    configured, kinds = configured_pulls(settings), get_args(Kind)
    if len(words) == 2 and words[0].lower() in kinds and words[1] not in configured:
        return [_validated({"kind": words[0], "url": words[1], **flags}).completed(Path.cwd())]
    # The words are not quoted, since a URL among them may hold a secret.
    if not configured or not configured.keys() >= set(words):
        listed = f"name pulls of {settings.file.name}: {', '.join(configured)}"
        other = listed if configured else f"list [[pull.sources]] in {settings.file.name}"
        raise click.UsageError(f"Give a kind ({', '.join(kinds)}) and then one URL, or {other}.")
    if flags.keys() - _OVERRIDES:
        raise click.UsageError(
            f"Give a kind and a URL with those options, or put them in {settings.file.name}."
        )
    return [_validated(dict(configured[name]) | flags) for name in dict.fromkeys(words or configured)]


def _validated(fields: dict[str, Any]) -> "PullSource":
    from pydantic import ValidationError

    from kgraph_platform.traces.pull.settings import PullSource

    try:
        return PullSource(**fields)
    except ValidationError as error:
        fault = error.errors()[0]
        place = "".join(f"--{field}: ".replace("_", "-") for field in fault["loc"] if field != "url")
        reason = fault["msg"].removeprefix("Value error, ")
        raise click.UsageError(
            f"{place}{reason}." if place else f"{reason[0].upper()}{reason[1:]}."
        ) from None


def _print_report(report: "PullReport") -> None:
    window = f"from {moment(report.from_unix_ms)} to {moment(report.until_unix_ms)}"
    if report.metrics:
        say(f"Read the metrics {window}.")
        found = (f"{counted(edges, 'edge')} from {kind}" for kind, edges in report.metrics.items())
        say(f"Found {', '.join(found)}.")
    else:
        say(f"Read {counted(report.traces, 'trace')} with {counted(report.spans, 'span')}, {window}.")
        say(pairs_found(report.counters.get("pairs", 0), report.pairing_rate))
    elements = counted(report.elements, "element")
    say(f"Source {report.source} has {elements}: {report.new:,} new, {report.lapsed:,} lapsed.")


def _print_notes(report: "PullReport") -> None:
    if rejected := report.counters.get("rejected_spans"):
        note(f"Skipped {counted(rejected, 'span')} without a service.name or valid ids.")
    if unnamed := report.counters.get("unnamed_series"):
        note(f"Left out {unnamed:,} series in which the caller or the callee has no name.")
    if not report.complete:
        note(f"The pull of {report.source} is incomplete, so nothing lapsed.")
    if report.overdue:
        note(
            f"The next pull lets {counted(report.overdue, 'element')} lapse unless it sees them: they were "
            "last seen more than their TTL ago. See lifecycle.ttl."
        )


COMMANDS = {"Fill the graph": [pull]}

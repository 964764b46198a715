"""`kgraph crawl`, `ledger`, `dead-letters`, `dangling` and `publish`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kgraph_platform.cli import streaming_letters
from kgraph_platform.cli.crawl_reports import print_organisations, print_report
from kgraph_platform.cli.loaded_settings import loaded_settings
from kgraph_platform.cli.output import (
    CHECK_FOUND_SOMETHING,
    counted,
    json_option,
    note,
    print_json,
    print_table,
    say,
)
from kgraph_platform.errors import KgraphError

if TYPE_CHECKING:
    from kgraph_platform.crawler.crawl import CrawlReport
    from kgraph_platform.crawler.runner.ledger import DeadLetter
    from kgraph_platform.crawler.sources import Crawled
    from kgraph_platform.settings import Settings

_out_option = click.option(
    "--out", type=Path, metavar="DIR", help="The folder of packages. [default: .robos/ in the data folder]"
)
_sources_argument = click.argument("names", nargs=-1, metavar="[SOURCE]...")


@click.command(short_help="Read a repository, cluster, database or cloud account.")
@click.argument("targets", nargs=-1, metavar="[PATH|URL]...")
@click.option("--name", help="The source's name. [default: from its path or URL]")
@click.option("--env", help="The environment of declarations that state none.")
@click.option("--include", multiple=True, metavar="PATTERN", help="Read only these files or repositories.")
@click.option(
    "--exclude", multiple=True, metavar="PATTERN", help="Leave these files, folders or repositories out."
)
@click.option("--cluster", help="The cluster that Kubernetes objects belong to.")
@click.option(
    "--namespace", help="The namespace of Kubernetes objects that state none; of a cluster, the one to read."
)
@click.option("--infer-schema", is_flag=True, help="Propose a type for documents of an unknown kind.")
@click.option("--credential", metavar="URN", help="The name of the URL's secret: urn:robos:pass:NAME.")
@click.option("--option", "options", multiple=True, metavar="NAME=VALUE", help="An option of the source.")
@click.option(
    "--known", is_flag=True, help="Crawl the graph's databases and brokers that crawl.servers names."
)
@click.option("--stale", metavar="AGE", help="Crawl the sources not read whole within AGE, such as 12h.")
@_out_option
@click.option("--commit", is_flag=True, help="Commit the packages in their folder's own git repository.")
@click.option("--force", is_flag=True, help="Go on even if that retracts what the source may still say.")
@click.option("--check", is_flag=True, help="Exit 3 if a file failed or a node was held back.")
@json_option
def crawl(
    targets: tuple[str, ...],
    known: bool,
    stale: str | None,
    out: Path | None,
    commit: bool,
    force: bool,
    check: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Add what a repository, organisation, database, broker, cluster or account declares to the graph.

    Give a folder, a file, the name of a source, or a URL. With none, every source in kgraph.toml is
    crawled. Patterns are written as in .gitignore. For a GitHub organisation or a GitLab group, they
    choose repositories.

    \b
      https://host/repository.git#branch   postgresql://user@host/database
      git@host:repository.git#tag          mysql://user@host/database
      kafka://host:9092                    sqlite:///relative/path
      kubernetes://context                 aws://profile/region
      https://github.com/organisation      github+https://host/organisation
      https://gitlab.com/group/subgroup    gitlab+https://host/group
    """
    from kgraph_platform.cli import crawl_targets
    from kgraph_platform.crawler.sources import crawl_sources

    settings = loaded_settings()
    if known or stale:
        if targets or any(given.values()):
            raise click.UsageError(
                "--known and --stale choose the sources, and read them as the settings say."
            )
        chosen = crawl_targets.from_graph(settings, known, stale)
    else:
        chosen = [(source, None) for source in crawl_targets.from_arguments(settings, targets, given)]
    crawled = crawl_sources(
        settings,
        [source for source, _ in chosen],
        out=out,
        earlier_outs={source.name: earlier for source, earlier in chosen},
        commit=commit,
        force=force,
        tell=note,
        show=lambda report: print_report(report, as_json),
        may_fork=True,
    )
    print_organisations(settings, crawled, as_json)
    crawl_targets.note_gone_folders(settings, {source.location for source, _ in chosen})
    if stale:
        crawl_targets.note_dangling_links(settings, out)
    if as_json:
        print_json([_report_json(report) for report in crawled.reports])
    _raise_failures(crawled)
    if check and any(report.dead_letters or report.held_back for report in crawled.reports):
        raise SystemExit(CHECK_FOUND_SOMETHING)


def _raise_failures(crawled: "Crawled") -> None:
    failures = crawled.failures + [
        f"{counted(len(report.failed), 'repository', 'repositories')} of {report.source} could not be read. "
        "Each keeps what it said before. See `kgraph dead-letters list`."
        for report in crawled.organisations
        if report.failed
    ]
    if failures:
        raise KgraphError("\n".join(failures))


def _letter_json(letter: "DeadLetter") -> dict[str, Any]:
    renamed = {"key": "file", "work": "tuple"}
    return {renamed.get(key, key): value for key, value in letter._asdict().items()}


def _report_json(report: "CrawlReport") -> dict[str, Any]:
    return vars(report) | {"dead_letters": [_letter_json(letter) for letter in report.dead_letters]}


def _settings_knowing(names: tuple[str, ...]) -> "Settings":
    from kgraph_platform.crawler.sources import crawled_sources

    settings = loaded_settings()
    if unknown := set(names) - crawled_sources(settings).keys():
        raise KgraphError(f"No source {', '.join(sorted(unknown))} has been crawled. See `kgraph sources`.")
    return settings


@click.command()
@_sources_argument
@json_option
def ledger(names: tuple[str, ...], as_json: bool) -> None:
    """Show what the last crawl did with each file, and why."""
    from kgraph_platform.crawler.runner.ledger import ledgers

    heads = ("source", "file", "fate", "reason", "media_type")
    rows = [
        (name, *entry)
        for crawled in ledgers(_settings_knowing(names).home)
        if (name := crawled.note("source")["name"]) in names or not names
        for entry in crawled.entries()
    ]
    if as_json:
        print_json([dict(zip(heads, row, strict=True)) for row in rows])
    elif rows:
        print_table(heads[:4], [(*row[:3], row[3] or row[4] or "") for row in rows])
    else:
        note("No file has been crawled yet.")


@click.command()
@_out_option
@click.option("--check", is_flag=True, help="Exit 3 if there is one.")
@json_option
def dangling(out: Path | None, check: bool, as_json: bool) -> None:
    """List declared links to things that nothing defines."""
    from kgraph_platform.crawler.upkeep import DanglingLink, dangling_links

    links = dangling_links(loaded_settings(), out)
    if as_json:
        print_json([link._asdict() for link in links])
    elif links:
        print_table(DanglingLink._fields, links)
    else:
        note("No link dangles.")
    if check and links:
        raise SystemExit(CHECK_FOUND_SOMETHING)


@click.group("dead-letters")
def dead_letters() -> None:
    """List and retry what could not be read: a crawl's files, or Kafka's records."""


@dead_letters.command("list")
@_sources_argument
@click.option("--streaming", is_flag=True, help="Show the records that the job or the indexer set aside.")
@json_option
def list_dead_letters(names: tuple[str, ...], streaming: bool, as_json: bool) -> None:
    """Show each file that a crawl could not read, with the cause."""
    from kgraph_platform.crawler import sources
    from kgraph_platform.engines.profile import STREAMING, profile_of

    if streaming:
        if names:
            raise click.UsageError("A source has files that failed, and --streaming lists records.")
        streaming_letters.show(as_json)
        return
    settings = _settings_knowing(names)
    letters = sources.dead_letters(settings, sources.with_members(settings, names))
    if not names and profile_of(settings) == STREAMING:
        note("These are the crawls'. For the job's and the indexer's, add --streaming.")
    if as_json:
        print_json([_letter_json(letter) for letter in letters])
    elif letters:
        print_table(("source", "file", "status", "reason"), [letter[:4] for letter in letters])
    else:
        note("There are no dead letters.")


dead_letters.add_command(streaming_letters.replay)


@dead_letters.command()
@_sources_argument
def retry(names: tuple[str, ...]) -> None:
    """Crawl the sources with dead letters again. Exits 1 if a file still fails."""
    from kgraph_platform.crawler.sources import crawl_sources, failing_sources

    settings = _settings_knowing(names)
    if not (failing := failing_sources(settings, names)):
        note("There are no dead letters.")
        return
    crawled = crawl_sources(
        settings,
        [source for source, _ in failing.values()],
        earlier_outs={name: out for name, (_, out) in failing.items()},
        retry=True,
        tell=note,
        show=print_report,
    )
    print_organisations(settings, crawled)
    _raise_failures(crawled)
    if any(report.dead_letters for report in crawled.reports):
        raise SystemExit(1)


@click.command()
@_sources_argument
@_out_option
def publish(names: tuple[str, ...], out: Path | None) -> None:
    """Put crawled sources into the graph from their packages alone."""
    from kgraph_platform.crawler.sources import publish_packages

    for name, published in publish_packages(loaded_settings(), names, out).items():
        say(f"{name}: {published.changed:,} new or changed, {published.retracted:,} retracted.")


COMMANDS = {
    "Fill the graph": [crawl, publish],
    "Run and operate": [ledger, dead_letters, dangling],
}

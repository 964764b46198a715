"""What a crawl did, laid out for people."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from kgraph_platform.cli.output import counted, note, one_line, say

if TYPE_CHECKING:
    from kgraph_platform.crawler.crawl import CrawlReport
    from kgraph_platform.crawler.organisations.crawling import OrganisationReport
    from kgraph_platform.crawler.sources import Crawled
    from kgraph_platform.questions.blind_spots import BlindSpot
    from kgraph_platform.settings import Settings

_SHOWN = 10


def print_report(report: "CrawlReport", as_json: bool = False) -> None:
    for label, lines in _remarks(report).items():
        _note_some(label, lines, "--json")
    if as_json:
        return
    noun = "file" if report.location.startswith(("/", "http", "ssh", "git", "file")) else "item"
    say(
        f"{report.source}: {counted(report.parsed, noun)} parsed, {report.unchanged:,} unchanged, "
        f"{report.skipped:,} skipped, {len(report.dead_letters):,} failed."
    )
    say(
        f"It declares {counted(report.nodes, 'node')} and {counted(report.edges, 'edge')}: "
        f"{report.changed:,} new or changed, {report.retracted:,} retracted."
    )
    # A database or a broker is not expected to hold services.
    if noun == "file" or report.services:
        say(_found(report.services, report.dependencies, report.owners))
    _print_blind_spots(report.blind_spots)
    if report.committed:
        say(f"Committed in {report.out}.")
    if report.dead_letters:
        note(f"Each {noun} that failed keeps what it said before. See `kgraph dead-letters list`.")
    elif not report.nodes:
        note(f"`kgraph ledger` says why each {noun} was skipped.")


def print_organisations(settings: "Settings", crawled: "Crawled", as_json: bool = False) -> None:
    by_name = {report.source: report for report in crawled.reports}
    for organisation in crawled.organisations:
        reports = [by_name[name] for name in organisation.sources]
        remarks = {"warning": list(organisation.warnings), "held back": [], "failed": []}
        for report in reports:
            for label, lines in _remarks(report).items():
                remarks[label] += [f"{report.source}: {line}" for line in lines]
        for label, lines in remarks.items():
            _note_some(label, lines, "--json")
        for name, reason in organisation.removed.items():
            note(one_line(f"removed: {name}: {reason}"))
        failed = [f"{key}: {reason}" for key, reason in organisation.failed.items()]
        _note_some("not read", failed, "`kgraph dead-letters list`")
        if not as_json:
            _print_totals(settings, organisation, reports)


def _print_totals(settings: "Settings", report: "OrganisationReport", members: "list[CrawlReport]") -> None:
    from kgraph_platform.crawler.packages import Packages, packages_lock
    from kgraph_platform.crawler.sources import with_members
    from kgraph_platform.crawler.summary import joint_summary

    reasons = ", ".join(f"{count:,} {why}" for why, count in Counter(report.left_out.values()).most_common())
    say(
        f"{report.source}: {counted(len(report.read), 'repository', 'repositories')} read, "
        f"{len(report.unchanged):,} unchanged, {len(report.left_out):,} skipped"
        f"{f' ({reasons})' if reasons else ''}, {len(report.failed):,} failed, "
        f"{len(report.removed):,} removed."
    )
    say(
        f"{counted(sum(member.parsed for member in members), 'file')} parsed, "
        f"{sum(len(member.dead_letters) for member in members):,} failed. Nodes and edges: "
        f"{sum(member.changed for member in members):,} new or changed, "
        f"{sum(member.retracted for member in members) + report.retracted:,} retracted."
    )
    with packages_lock(folder := Path(report.out)):
        packages = Packages.of(settings, folder)
    summary = joint_summary(packages, with_members(settings, [report.source, *report.sources]))
    say(_found(summary["services"], summary["dependencies"], summary["owners"]))
    _print_blind_spots(summary["blind_spots"])
    if any(member.committed for member in members):
        say(f"Committed in {report.out}.")


def _remarks(report: "CrawlReport") -> dict[str, list[str]]:
    failed = [f"{letter.key}: {letter.reason}" for letter in report.dead_letters]
    return {"warning": report.warnings, "held back": report.held_back, "failed": failed}


def _note_some(label: str, lines: list[str], lister: str) -> None:
    for line in lines[:_SHOWN]:
        note(f"{label}: {one_line(line)}")
    if len(lines) > _SHOWN:
        note(f"{label}: and {len(lines) - _SHOWN:,} more, which {lister} lists")


def _found(services: int, dependencies: int, owners: int) -> str:
    return (
        f"Found {counted(services, 'service')}, {counted(dependencies, 'dependency', 'dependencies')} "
        f"and {counted(owners, 'owner')}."
    )


def _print_blind_spots(spots: "list[BlindSpot]") -> None:
    from kgraph_platform.questions.blind_spots import summary_lines

    for line in summary_lines("Blind spots, which may hide dependencies:", spots):
        say(line)

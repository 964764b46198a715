"""Checks of the crawled sources, and of how they compare with what runs."""

from hashlib import sha256

from kgraph_platform.crawler.packages import Packages, packages_lock
from kgraph_platform.crawler.settings import packages_folder
from kgraph_platform.crawler.sources import dead_letters, with_members
from kgraph_platform.engines.profile import open_store
from kgraph_platform.model.elements import payload_hash
from kgraph_platform.operations.forgetting import listed_sources
from kgraph_platform.operations.verdict import Verdict, cannot_tell
from kgraph_platform.questions.answers import Questions
from kgraph_platform.questions.deps import is_weak
from kgraph_platform.questions.drift import Drift, Spot, has_findings
from kgraph_platform.settings import Settings
from kgraph_platform.store.base import count_crawls

SHOWN_ROWS = 100

_SHOWN_PLACES = 3
_KINDS = ("undeclared", "unseen", "unresolved")


def declarations_hash(settings: Settings, source_name: str) -> str:
    """Hash all that the packages say for one source, or for an organisation's repositories."""
    folder = packages_folder(settings)
    with packages_lock(folder):
        packages = Packages.of(settings, folder)
    elements = packages.elements_of_sources(with_members(settings, [source_name]))
    return sha256("".join(sorted(map(payload_hash, elements))).encode()).hexdigest()


def every_file_was_read(settings: Settings) -> Verdict:
    letters = dead_letters(settings)
    if not letters:
        return Verdict("ok", "No crawled source has a dead letter.")
    files = [f"{letter.source}: {letter.key}: {letter.reason}" for letter in letters[:SHOWN_ROWS]]
    detail = f"Files that could not be read, and keep what they said before: {len(letters):,}. {files[0]}"
    step = ""
    if unlisted := sorted({letter.source for letter in letters} - listed_sources(settings)):
        step = (
            f"{settings.file.name} does not list {unlisted[0]}, so Dagster cannot crawl it. "
            "Launch `forget_source` with that `name`, or list it and click Reload definitions."
        )
    return Verdict("warning", detail, {"files": files}, step=step)


def drift_report(settings: Settings) -> Drift:
    with Questions(open_store(settings), settings) as graph:
        return graph.drift()


def findings(report: Drift) -> list[dict[str, str]]:
    """List the findings without their times, which change while the findings stay the same."""
    groups = zip(_KINDS, (report["undeclared"], report["unseen"], report["unresolved"]), strict=True)
    return [
        {
            "finding": kind,
            "from": row["from"],
            "to": row["to"],
            "declared at": _places(row.get("declared_in", [])),
            "declare it at": _places(row.get("declare_in", [])),
        }
        for kind, rows in groups
        for row in rows
        if not is_weak(row)
    ]


def _places(spots: list[Spot]) -> str:
    places = [
        f"{spot['source']}: {spot['file']}" + (f":{spot['line']}" if spot["line"] else "")
        for spot in spots[:_SHOWN_PLACES]
    ]
    more = len(spots) - len(places)
    return ", ".join(places) + (f", and {more:,} more" if more else "")


def finding_counts(report: Drift) -> dict[str, int]:
    kinds = [row["finding"] for row in findings(report)]
    return {kind: kinds.count(kind) for kind in _KINDS}


def nothing_has_drifted(settings: Settings) -> Verdict:
    with open_store(settings) as store:
        if not count_crawls(store):
            return cannot_tell("nothing has been crawled, so there is nothing to compare traces with.")
    report = drift_report(settings)
    if missing := report["nothing_to_compare"]:
        return cannot_tell(f"there is nothing to compare. {missing}")
    counts = finding_counts(report)
    if not has_findings(report):
        return Verdict("ok", "What runs and what was declared agree.", counts)
    summary = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
    return Verdict("warning", f"Dependencies that have drifted: {summary}.", counts)

"""Several crawls as one, so that the graph does not depend on their order."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from time import time
from typing import Any

from kgraph_platform.crawler.crawl import WHOLE_AT, CrawlReport, crawl
from kgraph_platform.crawler.formats.kubernetes.bundle import PROGRAMS
from kgraph_platform.crawler.packages import Packages, packages_lock
from kgraph_platform.crawler.runner.harness import parser_settings
from kgraph_platform.crawler.runner.ledger import Ledger, ledger_path, source_lock
from kgraph_platform.crawler.runner.linking import (
    LINK_VERSION,
    cloud_resources,
    defined_hosts,
    observed_names,
)
from kgraph_platform.crawler.runner.lookups import missed_by
from kgraph_platform.crawler.runner.processor import LASTING
from kgraph_platform.crawler.settings import CrawlSettings, CrawlSource, packages_folder
from kgraph_platform.engines.profile import open_store
from kgraph_platform.errors import KgraphError
from kgraph_platform.model.elements import canonical_json
from kgraph_platform.registry.resolve import load_registry
from kgraph_platform.settings import Settings
from kgraph_platform.store.base import SOURCE_RECORDS

# A source that is linked again may itself define more.
_MAX_ROUNDS = 5


@dataclass
class Batch:
    settings: Settings
    commit: bool = False
    force: bool = False
    retry: bool = False
    tell: Callable[[str], None] = lambda text: None
    """Gets a line for each step that takes time."""
    reports: dict[str, CrawlReport] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)
    _outputs: dict[Path, "_Output"] = field(default_factory=dict)

    def crawl(self, source: CrawlSource, out: Path | None, *, force: bool = False) -> CrawlReport:
        report = crawl(
            self.settings, source, out=out, commit=self.commit, force=force or self.force, retry=self.retry
        )
        self.reports[report.source] = report
        return report

    def note_revision(self, name: str) -> None:
        """After a repository's crawl. It lets `unchanged` answer until something that mattered changes."""
        report = self.reports[name]
        with self._ledger(name) as ledger, open_store(self.settings) as store:
            is_whole = ledger.note("emitted") and all(each.status in LASTING for each in report.dead_letters)
            inputs = self._output(Path(report.out)).inputs(ledger, store.record(SOURCE_RECORDS, name))
            ledger.set_note("current", {"inputs": inputs, "warnings": report.warnings} if is_whole else None)

    def unchanged(self, source: CrawlSource, out: Path | None, revision: str) -> CrawlReport | None:
        """The report of a repository that need not be cloned, since the graph has this revision of it."""
        if not ledger_path(self.settings.home, source.name).exists():
            return None
        output = self._output(packages_folder(self.settings, out))
        record = output.records.get(source.name)
        with self._ledger(source.name) as ledger:
            current = ledger.note("current")
            if not (record and current) or record.get("revision") != revision or ledger.source() != source:
                return None
            letters, counts = ledger.dead_letters(), ledger.counts()
            if current["inputs"] != output.inputs(ledger, record) or (self.retry and letters):
                return None
            ledger.set_note(WHOLE_AT, time())
            report = CrawlReport(
                source.name,
                source.location,
                str(output.folder),
                unchanged=counts.get("parsed", 0),
                skipped=counts.get("skipped", 0),
                dead_letters=letters,
                **ledger.note("emitted")["outcome"] | {"warnings": current["warnings"]},
            )
        self.reports[source.name] = report
        return report

    def link_again(self) -> None:
        """Crawls once more each source that asked for a name which another has defined since."""
        tried: dict[str, set[Any]] = {}
        for _ in range(_MAX_ROUNDS):
            due = {name: found for name, found in self._newly_known() if found - tried.get(name, set())}
            if not due:
                return
            tried |= due
            for name in due:
                self.tell(f"{name} uses names that other sources define, and is linked again.")
                try:
                    self._link(name)
                except KgraphError as error:
                    self.failures.append(f"{name} could not be linked again: {error}")

    def _newly_known(self) -> Iterator[tuple[str, set[Any]]]:
        known: dict[str, set[Any]] = {}
        for name, report in self.reports.items():
            with closing(Ledger(ledger_path(self.settings.home, name))) as ledger:
                missed = missed_by(ledger)
            if missed:
                if report.out not in known:
                    known[report.out] = self._known(Path(report.out))
                yield name, missed & known[report.out]

    def _known(self, folder: Path) -> set[Any]:
        from kgraph_platform.crawler.link.dependencies.addresses import by_fingerprint

        with packages_lock(folder), open_store(self.settings) as store:
            packages = Packages(folder, load_registry(self.settings.registry))
            names = by_fingerprint([*defined_hosts(packages), *observed_names(store)])
            return {*names, *cloud_resources(store)}

    def _link(self, name: str) -> None:
        first = self.reports[name]
        with self._ledger(name) as ledger:
            source, was_current = ledger.source(), ledger.note("current")
            ledger.set_note("emitted", None)
        report = self.crawl(source, Path(first.out))
        report.unchanged = max(report.unchanged + report.parsed - max(report.parsed, first.parsed), 0)
        report.parsed = max(report.parsed, first.parsed)
        report.changed += first.changed
        report.retracted += first.retracted
        report.committed |= first.committed
        if was_current:
            self.note_revision(name)

    def _output(self, folder: Path) -> "_Output":
        if folder not in self._outputs:
            self._outputs[folder] = _Output(self.settings, folder)
        return self._outputs[folder]

    @contextmanager
    def _ledger(self, name: str) -> Iterator[Ledger]:
        home = self.settings.home
        with source_lock(home, name), closing(Ledger(ledger_path(home, name))) as ledger:
            yield ledger
            ledger.save()


class _Output:
    """A folder of packages and the graph, as the batch found them."""

    def __init__(self, settings: Settings, folder: Path) -> None:
        registry = load_registry(settings.registry)
        programs = [shutil.which(name) for name in PROGRAMS.values()]
        parsers = parser_settings(settings.section(CrawlSettings))
        self.folder = folder
        self._common = [str(folder), LINK_VERSION, registry.hash, programs, parsers]
        self.records: dict[str, Any] = {}
        """Of the sources that both hold."""
        # There may be no graph yet. Any other fault is for the crawl to report.
        with suppress(KgraphError), packages_lock(folder), open_store(settings) as store:
            packaged = Packages(folder, registry).sources
            self.records = {
                name: record
                for name, record in store.records(SOURCE_RECORDS).items()
                if name in packaged and packaged[name].get("details", {}).items() <= record.items()
            }

    def inputs(self, ledger: Ledger, record: Any) -> str:
        own = [ledger.note("source"), ledger.note("emitted"), record]
        return sha256(canonical_json([self._common, own])).hexdigest()

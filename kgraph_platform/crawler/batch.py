"""Several crawls as one, so that the graph does not depend on their order."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from pathlib import Path
from time import time
from typing import Any, NamedTuple

from kgraph_platform.crawler.formats.kubernetes.bundle import PROGRAMS
from kgraph_platform.crawler.group import Group
from kgraph_platform.crawler.packages import Packages, packages_lock
from kgraph_platform.crawler.run import CrawlReport
from kgraph_platform.crawler.runner.harness import parser_settings
from kgraph_platform.crawler.runner.ledger import WHOLE_AT, Ledger, ledger_path, source_lock
from kgraph_platform.crawler.runner.linking import (
    LINK_VERSION,
    cloud_resources,
    known_names,
)
from kgraph_platform.crawler.runner.lookups import missed_by
from kgraph_platform.crawler.runner.processor import LASTING
from kgraph_platform.crawler.runner.selection import source_meant
from kgraph_platform.crawler.settings import CrawlSettings, CrawlSource, packages_folder
from kgraph_platform.engines.profile import open_store
from kgraph_platform.errors import KgraphError
from kgraph_platform.model.elements import canonical_json
from kgraph_platform.registry.resolve import load_registry
from kgraph_platform.settings import SectionT, Settings
from kgraph_platform.store.base import SOURCE_RECORDS

# A source that is linked again may itself define more.
_MAX_ROUNDS = 5


@dataclass(frozen=True)
class _CheckedOnce(Settings):
    """`[crawl]` may list hundreds of sources, and each crawl asks for it several times."""

    _sections: dict[type, Any] = field(default_factory=dict, init=False, repr=False)

    def section(self, model: type[SectionT]) -> SectionT:
        if model not in self._sections:
            self._sections[model] = super().section(model)
        section: SectionT = self._sections[model]
        return section


class _Waiting(NamedTuple):
    report: CrawlReport
    earlier: CrawlReport | None
    done: Callable[[CrawlReport], None]
    failed: Callable[[Exception], None]


class Batch:
    def __init__(
        self,
        settings: Settings,
        commit: bool,
        force: bool,
        retry: bool,
        tell: Callable[[str], None],
        may_fork: bool,
    ) -> None:
        """`tell` gets a line for each step that takes time."""
        self.settings = _CheckedOnce(settings.home, settings.registry, settings.file, settings.tables)
        self.commit, self.force, self.retry, self.tell = commit, force, retry, tell
        self.reports: dict[str, CrawlReport] = {}
        self.failures: list[str] = []
        self._group = Group(self.settings, commit, may_fork=may_fork)
        self._waiting: list[_Waiting] = []
        self._outputs: dict[Path, _Output] = {}

    def crawl(
        self,
        source: CrawlSource,
        out: Path | None,
        done: Callable[[CrawlReport], None],
        failed: Callable[[Exception], None],
        *,
        force: bool = False,
    ) -> None:
        """It raises if the source cannot be read. Otherwise `done` or `failed` follows its `write`."""
        source, folder = source_meant(self.settings, source), packages_folder(self.settings, out)
        if not self._group.takes(source.name, folder):
            self.write()
        report = self._group.read(source, folder, force or self.force, self.retry)
        self._waiting.append(_Waiting(report, self.reports.get(report.source), done, failed))
        self.reports[report.source] = report
        if self._group.is_full:
            self.write()

    def write(self) -> None:
        """Brings the sources that have been read into the packages and the graph."""
        errors, waiting, self._waiting = self._group.write(), self._waiting, []
        for report, earlier, done, failed in waiting:
            try:
                if error := errors.get(report.source):
                    self._take_back(report, earlier)
                    raise error
                done(report)
            except Exception as error:
                failed(error)

    def _take_back(self, report: CrawlReport, earlier: CrawlReport | None) -> None:
        if earlier:
            self.reports[report.source] = earlier
        else:
            del self.reports[report.source]

    def fail(self, error: Exception, prefix: str = "") -> None:
        """Notes a source's failure. An error that is not kgraph's own ends the batch."""
        if not isinstance(error, KgraphError):
            raise error
        self.failures.append(f"{prefix}{error}")

    def close(self) -> None:
        self._group.close()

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
                failed = partial(self.fail, prefix=f"{name} could not be linked again: ")
                try:
                    self._link(name, failed)
                except KgraphError as error:
                    failed(error)
            self.write()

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
        settings = self.settings
        with packages_lock(folder), open_store(settings) as store:
            packages = Packages.of(settings, folder)
            return {*known_names(packages, store), *cloud_resources(store)}

    def _link(self, name: str, failed: Callable[[Exception], None]) -> None:
        first = self.reports[name]
        with self._ledger(name) as ledger:
            source, was_current = ledger.source(), ledger.note("current")
            ledger.set_note("emitted", None)

        def done(report: CrawlReport) -> None:
            report.unchanged = max(report.unchanged + report.parsed - max(report.parsed, first.parsed), 0)
            report.parsed = max(report.parsed, first.parsed)
            report.changed += first.changed
            report.retracted += first.retracted
            report.committed |= first.committed
            if was_current:
                self.note_revision(name)

        self.crawl(source, Path(first.out), done, failed)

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
            packaged = Packages(folder, registry, settings.home).sources
            self.records = {
                name: record
                for name, record in store.records(SOURCE_RECORDS).items()
                if name in packaged and packaged[name].get("details", {}).items() <= record.items()
            }

    def inputs(self, ledger: Ledger, record: Any) -> str:
        own = [ledger.note("source"), ledger.note("emitted"), record]
        return sha256(canonical_json([self._common, own])).hexdigest()

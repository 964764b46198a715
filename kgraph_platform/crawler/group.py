"""Sources that are read one by one, and then written together."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from kgraph_platform.crawler.connectors import open_connector
from kgraph_platform.crawler.output import Output
from kgraph_platform.crawler.packages import history, packages_lock
from kgraph_platform.crawler.packages.emitters import emit
from kgraph_platform.crawler.run import CrawlReport, Run
from kgraph_platform.crawler.runner.gone import gone_message, is_gone
from kgraph_platform.crawler.runner.ledger import Ledger, ledger_path, source_lock
from kgraph_platform.crawler.runner.ledger_upgrade import upgrade_ledger
from kgraph_platform.crawler.runner.output_folder import note_output_folder
from kgraph_platform.crawler.runner.processor import Parsers, Processor, Watcher
from kgraph_platform.crawler.runner.selection import refuse_narrower
from kgraph_platform.crawler.settings import CrawlSettings, CrawlSource
from kgraph_platform.engines.profile import open_engine
from kgraph_platform.errors import KgraphError
from kgraph_platform.garbage import garbage_collection_paused
from kgraph_platform.model.provenance import pinned_source
from kgraph_platform.settings import Settings

# Each source that waits holds a few open files, and perhaps a clone.
_GROUP_SOURCES = 32
_GROUP_FILES = 2000
_GROUP_SECONDS = 20


class Group:
    """All sources share the few files of the packages, so writing those costs more than a small source."""

    def __init__(self, settings: Settings, commit: bool, *, may_fork: bool = False) -> None:
        self._settings = settings
        self._options = settings.section(CrawlSettings)
        self._commits = commit or self._options.commit
        self._parsers = Parsers(self._options)
        self._held = ExitStack()
        self._runs: list[Run] = []
        self._started = 0.0
        self._sources_read = 0
        if may_fork and not self._options.parser_service:
            # Now there is no thread, lock or database that a fork would inherit.
            self._parsers.client(may_fork=True)

    def takes(self, name: str, folder: Path) -> bool:
        """If not, write the group first."""
        return all(run.report.source != name and run.report.out == str(folder) for run in self._runs)

    @property
    def is_full(self) -> bool:
        # Each source gets a commit of its own.
        size = 1 if self._commits else _GROUP_SOURCES
        is_overdue = time.monotonic() - self._started > _GROUP_SECONDS
        return len(self._runs) >= size or self._is_large or is_overdue

    @property
    def _is_large(self) -> bool:
        return sum(run.files for run in self._runs) >= _GROUP_FILES

    def read(
        self, source: CrawlSource, folder: Path, force: bool, retry: bool, watch: Watcher | None = None
    ) -> CrawlReport:
        """The report is complete once the group has been written."""
        settings, path = self._settings, ledger_path(self._settings.home, source.name)
        _refuse_a_gone_folder(settings, source)
        self._started = self._started if self._runs else time.monotonic()
        with ExitStack() as stack:
            connector = stack.enter_context(closing(open_connector(source, settings)))
            stack.enter_context(source_lock(settings.home, source.name))
            upgrade_ledger(settings, path)
            engine = self._runs[0].engine if self._runs else stack.enter_context(open_engine(settings))
            engine.refuse_other_kind(pinned_source(source.name, "crawl"))
            ledger = stack.enter_context(closing(Ledger(path)))
            if not force:
                refuse_narrower(connector, ledger)
            ledger.set_note("source", source.model_dump(mode="json"))
            note_output_folder(settings, ledger, folder)
            if retry:
                ledger.release_dead_letters()
            processor = stack.enter_context(
                closing(Processor(connector, self._options, watch, self._parsers))
            )
            run = Run(connector, processor, ledger, engine, folder, force)
            run.read()
            self._runs.append(run)
            self._sources_read += 1
            self._held.enter_context(stack.pop_all())
        return run.report

    def write(self) -> dict[str, Exception]:
        """Gives the error of each source that failed, by its name. The group is empty afterwards."""
        # The parsers' memory is freed before the gate and the emitters take theirs, unless more sources
        # may follow that would each cost less than starting the parsers again.
        after_link = self._parsers.stop if self._is_large or self._sources_read == 1 else lambda: None
        runs, self._runs = self._runs, []
        with self._held:
            if runs:
                with _failing(runs), packages_lock(Path(runs[0].report.out)), garbage_collection_paused():
                    self._write(runs, after_link)
            _each(runs, Run.finish)
        return {run.report.source: run.error for run in runs if run.error}

    def _write(self, runs: list[Run], after_link: Callable[[], None]) -> None:
        """The packages come before the graph, and the ledgers last, so a crawl may be killed at any point."""
        output = Output(self._settings.home, Path(runs[0].report.out), runs[0].engine)
        _each(runs, lambda run: run.declare(output, after_link if run is runs[-1] else lambda: None))
        if due := [run for run in runs if run.is_declared]:
            with _failing(due):
                emit(output.packages)
            _each(due, Run.publish)
            output.note_written()
            _each(due, lambda run: run.note_emitted(output, is_last=run is due[-1]))
        if self._commits:
            for report in (run.report for run in runs if not run.error):
                report.committed = history.commit(output.folder, f"Crawl {report.source}")

    def close(self) -> None:
        """What has not been written stays in the ledgers, for the next crawl."""
        self._parsers.stop()
        self._held.close()


@contextmanager
def _failing(runs: list[Run]) -> Iterator[None]:
    """An error costs only these sources."""
    try:
        yield
    except Exception as error:
        for run in runs:
            run.error = run.error or error


def _each(runs: list[Run], step: Callable[[Run], None]) -> None:
    for run in runs:
        if not run.error:
            with _failing([run]):
                step(run)


def _refuse_a_gone_folder(settings: Settings, source: CrawlSource) -> None:
    if source.path and is_gone(settings.home, source.name, source.location):
        raise KgraphError(" ".join(gone_message(source.name, source.location)))

"""One crawl of an organisation: each repository as a source, and then the removal of those that are gone."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from time import time

from kgraph_platform.crawler.batch import Batch
from kgraph_platform.crawler.connectors.git import GIT_URL, Git
from kgraph_platform.crawler.connectors.tuples import Outcome
from kgraph_platform.crawler.hosting import token_advice
from kgraph_platform.crawler.organisations.known import forget_members, known_organisation
from kgraph_platform.crawler.organisations.listing import Organisation
from kgraph_platform.crawler.organisations.options import Repository
from kgraph_platform.crawler.organisations.plan import Chosen, Plan, plan_for
from kgraph_platform.crawler.organisations.rate_limits import RateLimitError
from kgraph_platform.crawler.packages import history, packages_lock
from kgraph_platform.crawler.run import CrawlReport
from kgraph_platform.crawler.runner.ledger import MEMBERS, WHOLE_AT, Ledger, ledger_path, ledgers, source_lock
from kgraph_platform.crawler.runner.output_folder import note_output_folder
from kgraph_platform.crawler.runner.processor import UNAVAILABLE
from kgraph_platform.crawler.settings import CrawlSettings, CrawlSource, configured_sources, packages_folder
from kgraph_platform.errors import KgraphError
from kgraph_platform.extraction.values import repository_name
from kgraph_platform.settings import Settings

_ASKED_AT_ONCE = 4
# Git passes on a status, and none of the headers.
_LIMITED = "returned error: 429"


@dataclass
class OrganisationReport:
    """Repositories go by their paths within the organisation."""

    source: str
    location: str
    out: str
    read: dict[str, str] = field(default_factory=dict)
    unchanged: dict[str, str] = field(default_factory=dict)
    """These two give each repository's source."""
    left_out: dict[str, str] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    removed: dict[str, str] = field(default_factory=dict)
    """These three give reasons. The last is by the name of the source."""
    retracted: int = 0
    """The elements of the removed sources."""
    warnings: list[str] = field(default_factory=list)

    @property
    def sources(self) -> list[str]:
        return sorted([*self.read.values(), *self.unchanged.values()])


def crawl_organisation(batch: Batch, organisation: Organisation, out: Path | None) -> OrganisationReport:
    """It raises only if the listing fails or is refused, and has then changed nothing."""
    settings, source = batch.settings, organisation.source
    # Its repositories may be among the sources that wait.
    batch.write()
    with source_lock(settings.home, source.name):
        known = known_organisation(settings, source.name)
        members = {name: Repository(**fields) for name, fields in (known.members if known else {}).items()}
        plan = plan_for(organisation, members, known.source if known else source, batch.force)
        with closing(Ledger(ledger_path(settings.home, source.name))) as ledger:
            return _Run(batch, organisation, out, ledger, members).carry_out(plan)


class _Run:
    def __init__(
        self,
        batch: Batch,
        organisation: Organisation,
        out: Path | None,
        ledger: Ledger,
        members: dict[str, Repository],
    ) -> None:
        self._batch = batch
        self._settings = batch.settings
        self._organisation = organisation
        self._ledger = ledger
        self._members = members
        self._folder = packages_folder(batch.settings, out)
        source = organisation.source
        self._report = OrganisationReport(source.name, source.location, str(self._folder))
        self._limit: RateLimitError | None = None

    def carry_out(self, plan: Plan) -> OrganisationReport:
        organisation, report = self._organisation, self._report
        self._ledger.set_note("source", organisation.source.model_dump(mode="json"))
        note_output_folder(self._settings, self._ledger, self._folder)
        self._save_members()
        if not organisation.has_token:
            report.warnings.append(
                f"Without a token, only public repositories are listed. {token_advice(organisation.account)}"
            )
        report.left_out |= plan.left_out
        for name, reason in plan.doubtful.items():
            report.failed[organisation.key_of(self._members[name]) or name] = reason
        self._read_all(list(_as_known_sources(self._settings, plan.chosen, self._members)))
        self._remove(plan)
        self._record()
        return report

    def _read_all(self, chosen: list[Chosen]) -> None:
        def revision_if_at_hand(one: Chosen) -> str | None:
            with suppress(KgraphError):
                return self._revision(one.source)
            return None

        # Most of a crawl that finds no change is waiting for these answers.
        with ThreadPoolExecutor(_ASKED_AT_ONCE) as pool:
            for start in range(0, len(chosen), _ASKED_AT_ONCE):
                some = chosen[start : start + _ASKED_AT_ONCE]
                revisions = [None] * len(some) if self._limit else list(pool.map(revision_if_at_hand, some))
                for number, (one, revision) in enumerate(zip(some, revisions, strict=True), start + 1):
                    self._try(one, revision, f"[{number:,}/{len(chosen):,}]")
        self._batch.write()

    def _try(self, one: Chosen, revision: str | None, position: str) -> None:
        try:
            self._within_limits(lambda: self._read(one, revision, position))
        except Exception as error:
            self._fail(one, error)

    def _fail(self, one: Chosen, error: Exception) -> None:
        if isinstance(error, KgraphError | RateLimitError | OSError):
            reason = str(error).removesuffix(" The graph is as it was.")
        else:
            # Even a fault of kgraph's own costs only this repository. Its message might quote a secret.
            reason = f"kgraph failed with {type(error).__name__}. Crawl it alone for the details"
        self._report.failed[one.key] = reason

    def _within_limits(self, read: Callable[[], None]) -> None:
        refusals = 0
        while not self._limit:
            try:
                return read()
            except KgraphError as error:
                if _LIMITED not in str(error):
                    raise
            try:
                # The wait may be long, and what has been read should not wait with it.
                self._batch.write()
                self._organisation.waits.wait(None, refusals)
            except RateLimitError as error:
                self._limit = error
            refusals += 1
        raise self._limit

    def _read(self, one: Chosen, revision: str | None, position: str) -> None:
        key, repository, source = one
        batch, report, before = self._batch, self._report, self._members.get(source.name)
        if not (revision := self._revision(source) if revision is None else revision):
            report.left_out[key] = "empty"
            return
        is_own = source.name == self._organisation.source_of(repository).name
        if is_own and not before:
            # It is noted first, so that a crawl that is killed leaves no source that nothing would remove.
            self._members[source.name] = repository
            self._save_members()

        def count(among: dict[str, str]) -> None:
            among[key] = source.name
            if is_own:
                self._members[source.name] = repository

        def done(_: CrawlReport) -> None:
            batch.note_revision(source.name)
            count(report.read)

        if source.name in batch.reports:
            count(report.read)
        elif batch.unchanged(source, self._folder, revision):
            count(report.unchanged)
        else:
            batch.tell(f"{position} {source.name}")
            # Another repository under the same name owes nothing to what the first declared.
            is_another = bool(before and before.id != repository.id)
            batch.crawl(source, self._folder, done, partial(self._fail, one), force=is_another)

    def _revision(self, source: CrawlSource) -> str:
        with closing(Git(source, self._settings)) as git:
            return git.newest_revision()

    def _remove(self, plan: Plan) -> None:
        report, current = self._report, set(self._report.sources)
        renamed = {old: f"renamed to {new}" for old, new in plan.renamed.items() if new in current}
        report.removed = {name: why for name, why in (plan.leaving | renamed).items() if name not in current}
        if report.removed:
            report.retracted = forget_members(self._settings, report.source, report.removed)
            if self._batch.commit or self._settings.section(CrawlSettings).commit:
                with packages_lock(self._folder):
                    history.commit(self._folder, f"Remove repositories that have left {report.source}")
        for name in report.removed:
            del self._members[name]

    def _record(self) -> None:
        ledger, report = self._ledger, self._report
        outcomes = [
            *(
                Outcome(key, "parsed", f"the source {name}", media_type="", facts=b"")
                for key, name in (report.read | report.unchanged).items()
            ),
            *(Outcome(key, "skipped", reason) for key, reason in report.left_out.items()),
            *(Outcome(key, "failed", reason, status=UNAVAILABLE) for key, reason in report.failed.items()),
        ]
        ledger.begin_listing()
        for outcome in outcomes:
            ledger.list_item(outcome.key)
            ledger.record(outcome)
        ledger.end_listing()
        if not report.failed:
            ledger.set_note(WHOLE_AT, time())
        self._save_members()

    def _save_members(self) -> None:
        ledger = self._ledger
        ledger.set_note(MEMBERS, {name: repository._asdict() for name, repository in self._members.items()})
        ledger.set_note(WHOLE_AT, ledger.note(WHOLE_AT) or 0)
        ledger.save()


def _as_known_sources(
    settings: Settings, chosen: list[Chosen], members: dict[str, Repository]
) -> Iterator[Chosen]:
    """A repository that is already a source is read as that one, or it would be declared twice."""
    crawled = (ledger.source() for ledger in ledgers(settings.home) if ledger.note(WHOLE_AT) is not None)
    configured = configured_sources(settings)
    known = defaultdict(list)
    for _, source in sorted(({source.name: source for source in crawled} | configured).items()):
        if source.url and GIT_URL.match(source.url) and "#" not in source.url:
            with suppress(ValueError):
                known[repository_name(source.url).lower()].append(source)
    for one in chosen:
        sources = known[repository_name(one.source.location).lower()]
        own = [source for source in sources if "hosting" not in source.options]
        yield one._replace(source=own[0]) if own and one.source.name not in members else one

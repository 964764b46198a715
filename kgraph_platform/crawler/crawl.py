"""One crawl of one source, from its listing to the graph."""

import re
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import cache, partial
from hashlib import sha256
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kgraph_platform.crawler.connectors import Connector, open_connector
from kgraph_platform.crawler.connectors.tuples import State
from kgraph_platform.crawler.formats.kubernetes.bundle import missing_programs
from kgraph_platform.crawler.packages import Packages, history, packages_lock, publication, signature
from kgraph_platform.crawler.packages.emitters import emit
from kgraph_platform.crawler.packages.gate import admit
from kgraph_platform.crawler.packages.proposals import propose
from kgraph_platform.crawler.runner.gone import gone_message, is_gone
from kgraph_platform.crawler.runner.harness import Harness
from kgraph_platform.crawler.runner.ledger import DeadLetter, Ledger, ledger_path, source_lock
from kgraph_platform.crawler.runner.ledger_upgrade import upgrade_ledger
from kgraph_platform.crawler.runner.linking import (
    LINK_VERSION,
    cloud_resources,
    context_of,
    defined_hosts,
    hosts_in,
    link_ledger,
    observed_names,
    unread_items,
)
from kgraph_platform.crawler.runner.lookups import noting_missed_names
from kgraph_platform.crawler.runner.output_folder import note_output_folder
from kgraph_platform.crawler.runner.processor import LASTING, Processor, Watcher
from kgraph_platform.crawler.runner.selection import refuse_narrower, source_meant
from kgraph_platform.crawler.settings import CrawlSettings, CrawlSource, packages_folder
from kgraph_platform.engines.profile import open_engine
from kgraph_platform.errors import KgraphError
from kgraph_platform.garbage import garbage_collection_paused
from kgraph_platform.lifecycle.engine import Engine
from kgraph_platform.model.contributions import Publication
from kgraph_platform.model.elements import Edge, Element, Node, canonical_json
from kgraph_platform.model.provenance import pinned_source, provenance_of
from kgraph_platform.questions.blind_spots import BlindSpot
from kgraph_platform.settings import Settings
from kgraph_platform.store.base import SOURCE_RECORDS

if TYPE_CHECKING:
    from kgraph_platform.crawler.link import Linked

# Fewer retractions than this need no --force, unless nothing would be left.
_FEW_RETRACTIONS = 10
# The fields of the report that hold until the source changes.
_OUTCOME = ("nodes", "edges", "held_back", "warnings", "services", "dependencies", "owners", "blind_spots")
_IP = re.compile(r"[\d.]+|.*:.*")

WHOLE_AT = "whole_at"
"""The ledger's note of when a crawl last ended with nothing left to try again, in Unix seconds."""


class MassRetractionError(KgraphError):
    def __init__(self, source: str, retracted: int, before: int) -> None:
        super().__init__(
            f"This crawl would retract {retracted:,} of the {before:,} things that {source} declared, "
            "so nothing was changed. If that is meant, run it again with --force."
        )


@dataclass
class CrawlReport:
    source: str
    location: str
    out: str
    parsed: int = 0
    unchanged: int = 0
    skipped: int = 0
    dead_letters: list[DeadLetter] = field(default_factory=list)
    nodes: int = 0
    edges: int = 0
    changed: int = 0
    retracted: int = 0
    held_back: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    committed: bool = False
    services: int = 0
    dependencies: int = 0
    owners: int = 0
    blind_spots: list[BlindSpot] = field(default_factory=list)


def crawl(
    settings: Settings,
    source: CrawlSource,
    *,
    out: Path | None = None,
    commit: bool = False,
    force: bool = False,
    retry: bool = False,
    watch: Watcher | None = None,
) -> CrawlReport:
    """`force` allows any retraction. `retry` also reads dead letters that are unchanged."""
    options, source = settings.section(CrawlSettings), source_meant(settings, source)
    _refuse_a_gone_folder(settings, source)
    folder = packages_folder(settings, out)
    report = CrawlReport(source.name, source.location, str(folder))
    with ExitStack() as stack:
        connector = stack.enter_context(closing(open_connector(source, settings)))
        stack.enter_context(source_lock(settings.home, source.name))
        upgrade_ledger(settings, ledger_path(settings.home, source.name))
        engine = stack.enter_context(open_engine(settings))
        engine.refuse_other_kind(pinned_source(source.name, "crawl"))
        ledger = stack.enter_context(closing(Ledger(ledger_path(settings.home, source.name))))
        if not force:
            refuse_narrower(connector, ledger)
        ledger.set_note("source", source.model_dump(mode="json"))
        note_output_folder(settings, ledger, folder)
        if retry:
            ledger.release_dead_letters()
        processor = stack.enter_context(closing(Processor(connector, options, watch)))
        run = _Run(connector, processor, ledger, engine, report)
        run.harness.read()
        with packages_lock(folder), garbage_collection_paused():
            run.publish(folder, force)
            if commit or options.commit:
                report.committed = history.commit(folder, f"Crawl {source.name}")
        run.finish()
    return report


class _Run:
    """Links, gates and publishes a source that has been read."""

    def __init__(
        self, connector: Connector, processor: Processor, ledger: Ledger, engine: Engine, report: CrawlReport
    ) -> None:
        self.harness = Harness(processor, ledger)
        self._connector = connector
        self._processor = processor
        self._ledger = ledger
        self._engine = engine
        self._report = report

    def publish(self, folder: Path, force: bool) -> None:
        ledger, engine, report = self._ledger, self._engine, self._report
        emitted = ledger.note("emitted")
        if emitted and emitted["inputs"] == _inputs(self._connector, ledger, engine, folder):
            vars(report).update(emitted["outcome"])
            return
        said, is_whole = self._write_packages(folder, force)
        report.changed, report.retracted = engine.publish(said)
        if is_whole:
            outcome = {name: getattr(report, name) for name in _OUTCOME}
            ledger.set_note(
                "emitted", {"inputs": _inputs(self._connector, ledger, engine, folder), "outcome": outcome}
            )
        ledger.save()

    def _write_packages(self, folder: Path, force: bool) -> tuple[Publication, bool]:
        """What the source says, and whether linking had all that it asked for."""
        self._reach(State.CLASSIFYING)
        source, ledger = self._connector.source, self._ledger
        packages = Packages(folder, self._engine.registry)
        before = packages.elements(source.name)
        known = partial(_known_names, ledger, before, packages, self._engine)
        context = context_of(source, self._connector.repository(), packages, known)
        context = replace(context, known_resources=cache(lambda: cloud_resources(self._engine.store)))
        with noting_missed_names(ledger, context) as context:
            linked, unread = link_ledger(ledger, context, self.harness.read_again)
        # The parsers' memory is freed before the gate and the emitters take theirs.
        self._processor.close()
        elements, entry = _admitted(linked, self._connector, packages, self._report)
        del linked
        if not force:
            _refuse_retraction_for_unread(ledger, unread, before.keys() - elements.keys())
            _refuse_mass_retraction(source.name, before, elements, ledger)
        del before, known, context
        self._reach(State.EMITTING)
        packages.replace(source.name, elements, entry)
        emit(packages)
        return publication(source.name, entry, elements), not unread

    def finish(self) -> None:
        ledger, report, counts = self._ledger, self._report, self._ledger.counts()
        report.parsed, report.skipped = len(set(self.harness.parsed)), counts.get("skipped", 0)
        report.unchanged = max(counts.get("parsed", 0) - report.parsed, 0)
        report.dead_letters = ledger.dead_letters()
        for name in missing_programs(ledger.reasons()):
            report.warnings.append(
                f"{name} is not installed, and the source needs it. Install it and crawl again."
            )
        is_whole = all(letter.status in LASTING for letter in report.dead_letters)
        ledger.set_note(WHOLE_AT, time.time() if is_whole else ledger.note(WHOLE_AT) or 0)
        ledger.save()
        self._reach(State.COMPLETED)

    def _reach(self, state: State) -> None:
        for key in dict.fromkeys(self.harness.parsed):
            self._processor.watch(key, state)


def _known_names(
    ledger: Ledger, before: Mapping[str, Element], packages: Packages, engine: Engine
) -> Iterator[str]:
    # A host stays known after the source that defined it has gone, unless the ledger was deleted too.
    own = hosts_in(before.values()) if ledger.note(WHOLE_AT) is not None else ()
    return chain(own, defined_hosts(packages), observed_names(engine.store))


def _admitted(
    linked: "Linked", connector: Connector, packages: Packages, report: CrawlReport
) -> tuple[dict[str, Element], dict[str, Any]]:
    """The elements that pass the gate, and the source's entry for the index."""
    # An unchanged crawl should not pay for importing this.
    from kgraph_platform.crawler.summary import summary_of

    source = connector.source
    propose(packages, source.name, linked.unmatched)
    declared = linked.elements
    elements, held = admit(declared, packages.registry)
    report.warnings = linked.warnings
    report.held_back = [
        f"{provenance_of(declared[key].attributes)[0].places[0]}: {key[:200]}: {reason}"
        for key, reason in held.items()
    ]
    report.nodes = sum(isinstance(element, Node) for element in elements.values())
    report.edges = len(elements) - report.nodes
    vars(report).update(summary_of(elements.values(), packages.registry))
    details = connector.details() | ({"environment": source.env} if source.env else {})
    return elements, {"location": source.location, "details": details, "claims": linked.reserved}


def _inputs(connector: Connector, ledger: Ledger, engine: Engine, folder: Path) -> str:
    """A digest of what the output depends on besides the documents, and of the output's own state."""
    source = connector.source
    record = engine.store.record(SOURCE_RECORDS, source.name)
    described = [source.model_dump_json(), connector.repository(), connector.details(), engine.registry.hash]
    return sha256(
        canonical_json([LINK_VERSION, described, unread_items(ledger), record, signature(folder)])
    ).hexdigest()


def _refuse_a_gone_folder(settings: Settings, source: CrawlSource) -> None:
    if source.path and is_gone(settings.home, source.name, source.location):
        raise KgraphError(" ".join(gone_message(source.name, source.location)))


def _refuse_retraction_for_unread(ledger: Ledger, unread: list[str], retracted: Collection[str]) -> None:
    if unread and retracted:
        reason = next(
            (letter.reason for letter in ledger.dead_letters() if letter.key == unread[0]), "it changed"
        )
        raise KgraphError(
            f"{unread[0]} had to be read again, and could not be: {reason}. Its facts might be lost, "
            "so nothing was changed. Fix it and crawl again, or go on with --force."
        )


def _refuse_mass_retraction(
    name: str, before: Mapping[str, Element], after: Mapping[str, Element], ledger: Ledger
) -> None:
    # IP addresses come and go with pods, and a service's id changes when its folder is moved.
    passing = {
        key
        for key, element in before.items()
        if element.type in ("declared.service", "blind_spot")
        or _IP.fullmatch(element.attributes.get("server.address", ""))
    }
    lasting = {
        key
        for key, element in before.items()
        if (element.source_id if isinstance(element, Edge) else key) not in passing
        and element.type not in ("deploys", "has_blind_spot")
    }
    retracted = lasting - after.keys()
    if _has_services(after) and not _has_services(before):
        # Earlier releases declared pods and variants under other ids, so only what lost its files counts.
        listed = set(ledger.listing())
        retracted = {key for key in retracted if listed.isdisjoint(_files_of(before[key]))}
    is_emptied = all(element.type == "blind_spot" for element in after.values())
    if 2 * len(retracted) > len(lasting) and (len(retracted) >= _FEW_RETRACTIONS or is_emptied):
        raise MassRetractionError(name, len(retracted), len(lasting))


def _has_services(elements: Mapping[str, Element]) -> bool:
    return any(element.type == "declared.service" for element in elements.values())


def _files_of(element: Element) -> Iterator[str]:
    return (place.file for evidence in provenance_of(element.attributes) for place in evidence.places)

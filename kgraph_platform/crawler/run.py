"""The steps that one source takes, from its listing to the graph."""

import time
from collections import ChainMap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kgraph_platform.crawler.connectors import Connector
from kgraph_platform.crawler.connectors.tuples import State
from kgraph_platform.crawler.formats.common.withheld import by_fingerprint
from kgraph_platform.crawler.formats.kubernetes.bundle import missing_programs
from kgraph_platform.crawler.output import Output
from kgraph_platform.crawler.packages import Packages, publication
from kgraph_platform.crawler.packages.gate import admit
from kgraph_platform.crawler.packages.proposals import propose
from kgraph_platform.crawler.runner.harness import Harness
from kgraph_platform.crawler.runner.ledger import WHOLE_AT, DeadLetter, Ledger
from kgraph_platform.crawler.runner.linking import (
    LINK_VERSION,
    context_of,
    hosts_defined_by,
    hosts_in,
    link_ledger,
    unread_items,
)
from kgraph_platform.crawler.runner.lookups import missed_by, noting_missed_names
from kgraph_platform.crawler.runner.processor import LASTING, Processor
from kgraph_platform.crawler.runner.retractions import refuse_mass_retraction, refuse_retraction_for_unread
from kgraph_platform.lifecycle.engine import Engine
from kgraph_platform.model.contributions import Publication
from kgraph_platform.model.elements import Element, Node, canonical_json
from kgraph_platform.model.provenance import provenance_of
from kgraph_platform.questions.blind_spots import BlindSpot
from kgraph_platform.store.base import SOURCE_RECORDS

if TYPE_CHECKING:
    from kgraph_platform.crawler.link import Linked

# The fields of the report that hold until the source changes.
_OUTCOME = ("nodes", "edges", "held_back", "warnings", "services", "dependencies", "owners", "blind_spots")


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


class Run:
    """Reads, links, gates and publishes one source."""

    def __init__(
        self,
        connector: Connector,
        processor: Processor,
        ledger: Ledger,
        engine: Engine,
        folder: Path,
        force: bool,
    ) -> None:
        self.engine = engine
        self.report = CrawlReport(connector.source.name, connector.source.location, str(folder))
        self.files = 0
        self.error: Exception | None = None
        self._harness = Harness(processor, ledger)
        self._connector = connector
        self._processor = processor
        self._ledger = ledger
        self._force = force
        self._said: Publication | None = None
        self._is_whole = False
        """Whether linking had all that it asked for."""

    @property
    def is_declared(self) -> bool:
        return self._said is not None

    def read(self) -> None:
        self._harness.read()
        self.files = self._ledger.counts().get("parsed", 0)

    def declare(self, output: Output, after_link: Callable[[], None]) -> None:
        """Puts what the source says into the packages in memory, unless it is there already."""
        source, ledger = self._connector.source, self._ledger
        emitted = ledger.note("emitted")
        if emitted and not output.has_changed and emitted["inputs"] == self._inputs(output):
            vars(self.report).update(emitted["outcome"])
            return
        self._reach(State.CLASSIFYING)
        packages = output.packages
        before = packages.elements(source.name)
        known = partial(_known_names, ledger, before, output)
        context = context_of(source, self._connector.repository(), packages, known)
        context = replace(context, known_resources=output.cloud_resources)
        with noting_missed_names(ledger, context) as context:
            linked, unread = link_ledger(ledger, context, self._harness.read_again)
        after_link()
        elements, entry = _admitted(linked, self._connector, packages, self.report)
        unmatched = linked.unmatched
        del linked
        if not self._force:
            refuse_retraction_for_unread(ledger, unread, before.keys() - elements.keys())
            refuse_mass_retraction(source.name, before, elements, ledger)
        hosts_before = hosts_defined_by(before)
        del before, known, context
        self._reach(State.EMITTING)
        propose(packages, source.name, unmatched)
        packages.replace(source.name, elements, entry)
        output.note_hosts(hosts_before, hosts_defined_by(elements))
        self._said, self._is_whole = publication(source.name, entry, elements), not unread

    def publish(self) -> None:
        if self._said:
            self.report.changed, self.report.retracted = self.engine.publish(self._said)

    def note_emitted(self, output: Output, *, is_last: bool) -> None:
        if self._is_whole:
            # A later source of the group may have defined a name that this one asked for.
            missed = set() if is_last else missed_by(self._ledger)
            inputs = None if any(map(output.knows, missed)) else self._inputs(output)
            outcome = {name: getattr(self.report, name) for name in _OUTCOME}
            self._ledger.set_note("emitted", {"inputs": inputs, "outcome": outcome})
        self._ledger.save()

    def finish(self) -> None:
        ledger, report, counts = self._ledger, self.report, self._ledger.counts()
        report.parsed, report.skipped = len(set(self._harness.parsed)), counts.get("skipped", 0)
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
        for key in dict.fromkeys(self._harness.parsed):
            self._processor.watch(key, state)

    def _inputs(self, output: Output) -> str:
        """A digest of what the output depends on besides the documents, and of the output's own state."""
        connector, engine, source = self._connector, self.engine, self._connector.source
        record = engine.store.record(SOURCE_RECORDS, source.name)
        described = [
            source.model_dump_json(),
            connector.repository(),
            connector.details(),
            engine.registry.hash,
        ]
        inputs = [LINK_VERSION, described, unread_items(self._ledger), record, output.signature()]
        return sha256(canonical_json(inputs)).hexdigest()


def _known_names(ledger: Ledger, before: Mapping[str, Element], output: Output) -> Mapping[str, str]:
    # A host stays known after the source that defined it has gone, unless the ledger was deleted too.
    own = hosts_in(before.values()) if ledger.note(WHOLE_AT) is not None else ()
    return ChainMap(output.known_names(), by_fingerprint(own))


def _admitted(
    linked: "Linked", connector: Connector, packages: Packages, report: CrawlReport
) -> tuple[dict[str, Element], dict[str, Any]]:
    """The elements that pass the gate, and the source's entry for the index."""
    # An unchanged crawl should not pay for importing this.
    from kgraph_platform.crawler.summary import summary_of

    source = connector.source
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

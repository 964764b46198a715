"""Crawling two states of a repository into memory.

They share a ledger, as two crawls of one folder do. So an unchanged file is parsed once, and a file that the
change breaks keeps its facts.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from kgraph_platform.crawler.claims import Context
from kgraph_platform.crawler.connectors.git import A_SUBMODULE
from kgraph_platform.crawler.connectors.tuples import KEY, FetchEmitTuple, ItemError, Outcome, TransientError
from kgraph_platform.crawler.formats import decoded
from kgraph_platform.crawler.formats.common.withheld import by_fingerprint
from kgraph_platform.crawler.formats.kubernetes.bundle import missing_programs
from kgraph_platform.crawler.link import Linked
from kgraph_platform.crawler.packages.gate import admit
from kgraph_platform.crawler.runner.harness import Harness
from kgraph_platform.crawler.runner.ledger import Ledger
from kgraph_platform.crawler.runner.linking import hosts_in, link_ledger
from kgraph_platform.crawler.runner.processor import Processor
from kgraph_platform.crawler.settings import CrawlSettings
from kgraph_platform.model.elements import Edge, Element
from kgraph_platform.registry.definitions import Registry
from kgraph_platform.review.operations import Contract, contracts_in
from kgraph_platform.review.trees import Files

# Every other note of a parser says that it passed something over.
_WHOLE = "rendered with "


class Gap(NamedTuple):
    """An item that was not read, or not all of it."""

    reason: str
    content: object
    """It is equal for equal content, wherever the item lies."""
    files: list[str]
    """The item itself, or all those of a chart or an overlay."""
    is_partial: bool = False


@dataclass
class Side:
    """What one state of the repository declares. Paths start at the repository's root."""

    elements: dict[str, Element] = field(default_factory=dict)
    folders: dict[str, str] = field(default_factory=dict)
    """What precedes the keys of each source, by its name."""
    versions: dict[str, str] = field(default_factory=dict)
    readers: dict[str, Callable[[], bytes]] = field(default_factory=dict)
    parts: dict[str, list[str]] = field(default_factory=dict)
    """The files of each chart and overlay."""
    gaps: dict[str, Gap] = field(default_factory=dict)
    contracts: list[Contract] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    missing_programs: set[str] = field(default_factory=set)

    def text(self, file: str) -> str:
        """It is empty if this side lacks the file, or cannot fetch it."""
        return re.sub(r"\r\n?", "\n", decoded(self.readers[file]())) if file in self.readers else ""


class Outside(NamedTuple):
    """What a crawl would learn from the data folder."""

    names: Callable[[], Iterable[str]]
    resources: Callable[[], Mapping[tuple[str, str], str]]


class _MemoryLedger(Ledger):
    def __init__(self) -> None:
        super().__init__(Path(":memory:"))
        self.outcomes: dict[str, Outcome] = {}
        """The latest of each item."""
        self._parsed: dict[str, Outcome] = {}

    def record(self, outcome: Outcome) -> None:
        super().record(outcome)
        if outcome.fate == "parsed":
            self._parsed[outcome.key] = outcome
        self.outcomes[outcome.key] = self._parsed[outcome.key] if outcome.fate == "unchanged" else outcome


def read_sides(
    pairs: list[tuple[Files, Files]], options: CrawlSettings, registry: Registry, outside: Outside
) -> tuple[Side, Side]:
    """Each pair is one source, at the base and at the head."""
    base, head = Side(), Side()
    # Workers elsewhere could not reach these files.
    with closing(Processor(pairs[0][0], options.model_copy(update={"queue": "memory"}))) as processor:
        for before, after in pairs:
            with closing(_MemoryLedger()) as ledger:
                crawl = _Crawl(processor, ledger, registry, outside)
                crawl.read(before, base)
                crawl.read(after, head)
    return base, head


class _Crawl:
    def __init__(
        self, processor: Processor, ledger: _MemoryLedger, registry: Registry, outside: Outside
    ) -> None:
        self._processor = processor
        self._ledger = ledger
        self._registry = registry
        self._outside = outside
        self._defined: set[str] = set()

    def read(self, files: Files, side: Side) -> None:
        self._processor.turn_to(files)
        harness, folder = Harness(self._processor, self._ledger), files.folder
        harness.read()
        context = Context(files.source, self._registry, files.repository())
        linked, not_read_again = self._link(
            harness, replace(context, known_resources=self._outside.resources)
        )
        elements, held_back = admit(linked.elements, self._registry)
        for key, element in elements.items():
            earlier = side.elements.get(key)
            side.elements[key] = (
                element.with_attributes(element.attributes | earlier.attributes) if earlier else element
            )
        side.folders[files.source.name] = folder
        side.versions |= {folder + key: version for key, version in files.versions.items()}
        side.readers |= {folder + key: partial(_content, files, key) for key in files.versions}
        parts = self._processor.connector.parts()
        side.parts |= {folder + key: [folder + part for part in own] for key, own in parts.items()}
        side.contracts += contracts_in(self._ledger.documents(), context, folder)
        side.gaps |= {
            folder + key: gap._replace(files=[folder + file for file in gap.files])
            for key, gap in self._gaps(files, parts, not_read_again)
        }
        side.warnings += [folder + warning for warning in linked.warnings]
        side.warnings += [f"{key[:200]} is left out: {reason}" for key, reason in held_back.items()]
        side.missing_programs.update(missing_programs(self._ledger.reasons()))

    def _link(self, harness: Harness, context: Context) -> tuple[Linked, list[str]]:
        def link(also_known: Iterable[str]) -> tuple[Linked, list[str], bool]:
            known = cache(lambda: by_fingerprint(chain(also_known, self._outside.names())))
            linked, unread = link_ledger(
                self._ledger, replace(context, known_names=known), harness.read_again
            )
            return linked, unread, known.cache_info().currsize > 0

        linked, unread, has_asked = link(())
        earlier, self._defined = self._defined, set(_defined_hosts(linked.elements))
        # As in a second crawl, a word that named a service at the base is still a host once that has gone.
        if has_asked and (gone := earlier - self._defined):
            linked, unread, _ = link(gone)
        return linked, unread

    def _gaps(
        self, files: Files, parts: Mapping[str, list[str]], not_read_again: list[str]
    ) -> Iterator[tuple[str, Gap]]:
        in_bundles = {part for own in parts.values() for part in own} - parts.keys()
        for key in self._ledger.listing():
            outcome, own = self._ledger.outcomes[key], parts.get(key) or [key]
            versions = tuple(sorted(files.versions.get(file, "") for file in own))
            content = versions if key in parts else outcome.digest or versions
            if outcome.is_unread and key in in_bundles:
                continue
            if outcome.fate == "failed" or outcome.is_unread or outcome.reason == A_SUBMODULE:
                yield key, Gap(outcome.reason, content, own)
            elif key in not_read_again:
                yield key, Gap("it had to be read again, and could not be", content, own)
            elif outcome.fate == "parsed":
                notes = [note for note in outcome.reason.split("; ") if note and not note.startswith(_WHOLE)]
                if notes:
                    yield key, Gap("; ".join(notes), content, own, is_partial=True)


def _content(files: Files, key: str) -> bytes:
    work = FetchEmitTuple(fetch_key="", emit_key="", metadata={KEY: key})
    with suppress(ItemError, TransientError, OSError), files.fetch(work) as stream:
        return stream.read(files.settings.section(CrawlSettings).max_file_size)
    return b""


def edges_of(elements: Mapping[str, Element], relationship: str) -> Iterator[Edge]:
    return (edge for edge in elements.values() if isinstance(edge, Edge) and edge.type == relationship)


def _defined_hosts(elements: Mapping[str, Element]) -> Iterator[str]:
    return hosts_in(elements[edge.source_id] for edge in edges_of(elements, "resolves_to"))

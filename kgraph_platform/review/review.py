"""One review, from the arguments to the answer."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from kgraph_platform.crawler.settings import CrawlSettings, CrawlSource
from kgraph_platform.estate.filter import Filter
from kgraph_platform.estate.settings import IdentitySettings
from kgraph_platform.estate.vocabulary import Vocabulary
from kgraph_platform.garbage import garbage_collection_paused
from kgraph_platform.model.wording import counted, some
from kgraph_platform.questions.caveats import of_environment_among
from kgraph_platform.registry.resolve import load_registry
from kgraph_platform.review.comparison import Comparison
from kgraph_platform.review.graph import Graph
from kgraph_platform.review.matching import State
from kgraph_platform.review.reading import Outside, read_sides
from kgraph_platform.review.report import Review, Revision
from kgraph_platform.review.repository import Repository
from kgraph_platform.review.revisions import range_of
from kgraph_platform.review.sources import nearest_settings, sources_in
from kgraph_platform.review.trees import Commit, Files, WorkingTree
from kgraph_platform.review.unread import Doubts
from kgraph_platform.settings import Settings

_MAX_NAMED = 3


def review(settings: Settings, base: str, head: str | None, filter: Filter) -> Review:
    """Of the repository that holds the current folder. Without a head, it is the working tree."""
    with Repository(Path.cwd()) as repository:
        settings = nearest_settings(settings, repository.root)
        revisions = range_of(repository, base, head)
        registry, aliases = load_registry(settings.registry), settings.section(IdentitySettings).aliases
        files_at = cache(repository.files_at)

        def files(source: CrawlSource, revision: Revision) -> Files:
            if revision["commit"] is None:
                return WorkingTree(source, settings, repository)
            return Commit(source, settings, repository, files_at(revision["commit"]))

        sources = sources_in(settings, repository.root)
        pairs = [(files(source, revisions.base), files(source, revisions.head)) for source in sources]
        with Graph(settings, filter) as graph, garbage_collection_paused():
            outside = Outside(graph.known_names, cache(graph.known_resources))
            sides = read_sides(pairs, settings.section(CrawlSettings), registry, outside)
            before, after = (State(side, Vocabulary(registry), filter, aliases) for side in sides)
            doubts = Doubts(*sides)
            comparison = Comparison(before, after, doubts, graph)
            return {
                "base": revisions.base,
                "head": revisions.head,
                "added": comparison.rows("added"),
                "removed": comparison.rows("removed"),
                "changed": comparison.changed_rows(),
                "services": comparison.services(),
                "owners": comparison.owners(),
                "operations": comparison.operations(filter),
                "blind_spots": list(comparison.blind_spots()),
                "unconfirmed": comparison.unconfirmed,
                "unread": doubts.unread(),
                "notes": [*revisions.notes, *_notes(before, after, doubts, filter), *graph.notes],
            }


def _notes(base: State, head: State, doubts: Doubts, filter: Filter) -> Iterator[str]:
    if "" not in (folders := sorted(set(head.side.folders.values()))):
        yield f"Only the sources that kgraph.toml lists were read: {some(folders)}."
    if filter.environment is not None:
        environments = base.estate.environments | head.estate.environments
        yield from of_environment_among(filter.environment, sorted(environments.values()))
    for own, other, when in ((base, head, "before"), (head, base, "after")):
        if only := [
            name for key, name in own.estate.environments.items() if key not in other.estate.environments
        ]:
            yield f"Environments that are found only {when} the change: {some(sorted(only))}."
    if not any(state.deployed or state.side.contracts for state in (base, head)):
        yield "Neither side declares a service that kgraph can find."
    for name in sorted(base.side.missing_programs | head.side.missing_programs):
        yield f"{name} is not installed, and the repository needs it."
    if untouched := doubts.untouched:
        files = counted(len(untouched), "file")
        yield f"{files} that the change does not touch could not be read: {some(untouched, _MAX_NAMED)}."
    earlier = set(map(_without_place, base.side.warnings))
    yield from (warning for warning in head.side.warnings if _without_place(warning) not in earlier)


def _without_place(warning: str) -> str:
    return re.sub(r"^\S*/|:\d+", "", warning)

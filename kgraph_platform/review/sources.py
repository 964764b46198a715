"""The settings and the crawl sources that hold for a repository."""

import os
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

from kgraph_platform.crawler.connectors.git import GIT_URL
from kgraph_platform.crawler.connectors.workspace import Workspace
from kgraph_platform.crawler.settings import CrawlSource, configured_sources
from kgraph_platform.extraction.values import repository_name
from kgraph_platform.settings import Settings


def nearest_settings(settings: Settings, root: Path) -> Settings:
    """From a subfolder, those of the nearest folder up to the root that has settings or a data folder."""
    folders = (folder for folder in (Path.cwd(), *Path.cwd().parents) if folder.is_relative_to(root))
    nearest = next(
        (folder for folder in folders if (folder / "kgraph.toml").exists() or (folder / ".kgraph").exists()),
        None,
    )
    if nearest is None or os.environ.get("KGRAPH_CONFIG"):
        return settings
    with chdir(nearest):
        found = Settings.load()
    # A relative path in a variable starts where the command was run.
    stated = [name for name in ("home", "registry") if os.environ.get(f"KGRAPH_{name.upper()}")]
    return replace(found, **{name: getattr(settings, name) for name in stated})


def sources_in(settings: Settings, root: Path) -> list[CrawlSource]:
    """Those that the settings list within the repository or by its remote, or else the whole of it."""
    whole = CrawlSource(path=root).completed(settings)
    remote = Workspace(whole, settings).repository()
    found = []
    for source in configured_sources(settings).values():
        if source.path and source.path.is_relative_to(root) and not source.path.is_file():
            found.append(source)
        elif remote and source.url and _remote_of(source.url) == remote:
            found.append(source.model_copy(update={"url": None, "path": root, "credential": None}))
    return found or [whole]


def _remote_of(url: str) -> str | None:
    try:
        return repository_name(url.partition("#")[0]) if GIT_URL.match(url) else None
    except ValueError:
        return None

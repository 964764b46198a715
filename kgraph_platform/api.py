"""kgraph's Python API for questions."""

import logging
from dataclasses import replace
from os import PathLike
from pathlib import Path

from kgraph_platform.engines.profile import open_store
from kgraph_platform.errors import KgraphError
from kgraph_platform.estate.filter import Filter
from kgraph_platform.operations.clearing import clear_once
from kgraph_platform.questions.answers import Questions
from kgraph_platform.questions.view import AmbiguousNameError, UnknownNameError
from kgraph_platform.settings import Settings

__all__ = ["AmbiguousNameError", "KgraphError", "Questions", "UnknownNameError", "open_graph"]

_log = logging.getLogger(__name__)


def open_graph(
    home: str | PathLike[str] | None = None,
    *,
    env: str | None = None,
    live: bool = False,
    telemetry: bool = False,
    all_variants: bool = False,
    at_unix_ms: int | None = None,
) -> Questions:
    """The graph in a data folder, by default the one that the `kgraph` command would use."""
    settings = Settings.load()
    if home is not None:
        settings = replace(settings, home=Path(home).absolute())
    try:
        clear_once(settings)
    except (KgraphError, OSError) as error:
        _log.warning("%s may hold secrets that could not be cleared yet: %s", settings.home, error)
    return Questions(open_store(settings), settings, Filter(env, live, telemetry, all_variants), at_unix_ms)

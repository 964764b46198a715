"""What the commands that ask a question share."""

import functools
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kgraph_platform.cli.output import note

if TYPE_CHECKING:
    from kgraph_platform.questions.answers import Questions
    from kgraph_platform.settings import Settings
    from kgraph_platform.store.base import GraphStore


def store_to_ask(settings: "Settings") -> "GraphStore":
    """An unused data folder answers as an empty graph does, and stays unused."""
    from kgraph_platform.engines.profile import STREAMING, NoGraphError, open_store, profile_of
    from kgraph_platform.registry.resolve import load_registry
    from kgraph_platform.store.sqlite import SqliteStore

    if profile_of(settings) == STREAMING:
        return open_store(settings)
    with suppress(NoGraphError):
        if (store := open_store(settings)).registry():
            return store
        store.close()
    note(f"There is no graph in {settings.home} yet. `kgraph demo` makes one to try.")
    empty = SqliteStore(Path(":memory:"))
    empty.migrate(load_registry())
    return empty


def question(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options that narrow the graph, and passes it, opened, as the first argument."""

    @click.option("--env", metavar="NAME", help="Only this environment, and what is declared for all.")
    @click.option("--live", is_flag=True, help="Leave imported recordings out.")
    @click.option("--telemetry", is_flag=True, help="Include dependencies on telemetry back ends.")
    @functools.wraps(command)
    def run(env: str | None, live: bool, telemetry: bool, **arguments: Any) -> None:
        from kgraph_platform.questions.answers import Questions
        from kgraph_platform.settings import Settings

        settings = Settings.load()
        with Questions(store_to_ask(settings), settings, env=env, live=live, telemetry=telemetry) as graph:
            if env is not None and env not in (known := graph.environments()):
                note(f"No environment is named '{env}'. There are: {', '.join(known) or 'none'}.")
            command(graph, **arguments)
            if reason := graph.health()["stale_because"]:
                note(f"The graph is stale: {reason}.")

    return run


def explain_emptiness(graph: "Questions") -> None:
    from kgraph_platform.questions.health import why_empty
    from kgraph_platform.store.base import now_ms

    is_narrowed = graph.filter.environment is not None or graph.filter.live_only
    note("No dependency is left by --env or --live." if is_narrowed else why_empty(graph.store, now_ms()))

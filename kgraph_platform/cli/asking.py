"""What the commands that ask a question share."""

import functools
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kgraph_platform.cli.loaded_settings import loaded_settings
from kgraph_platform.cli.output import note

if TYPE_CHECKING:
    from kgraph_platform.questions.answers import Questions
    from kgraph_platform.settings import Settings
    from kgraph_platform.store.base import GraphStore


team_option = click.option(
    "--team", metavar="NAME", help="Only what concerns the services that this team owns."
)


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


def unix_ms(context: click.Context, option: click.Parameter, text: str | None) -> int | None:
    from kgraph_platform.durations import parse_moment
    from kgraph_platform.store.base import now_ms

    try:
        return None if text is None else parse_moment(text, now_ms())
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def question(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options that narrow the graph, and passes it, opened, as the first argument."""

    @click.option("--env", metavar="NAME", help="Only this environment, and what is declared for all.")
    @click.option("--live", is_flag=True, help="Leave imported recordings out. Pulls stay.")
    @click.option("--telemetry", is_flag=True, help="Include dependencies on telemetry back ends.")
    @click.option("--all-variants", is_flag=True, help="Include variants for tests, examples and local work.")
    @click.option(
        "--at", callback=unix_ms, metavar="TIME", help="As it was then: like 2h, or an ISO 8601 time."
    )
    @functools.wraps(command)
    def run(
        env: str | None, live: bool, telemetry: bool, all_variants: bool, at: int | None, **arguments: Any
    ) -> None:
        from kgraph_platform.estate.filter import Filter
        from kgraph_platform.model.environments import environment_key
        from kgraph_platform.questions.answers import Questions

        settings = loaded_settings()
        with Questions(
            store_to_ask(settings), settings, Filter(env, live, telemetry, all_variants), at
        ) as graph:
            if env is not None and environment_key(env) not in map(
                environment_key, known := graph.environments()
            ):
                note(f"No environment is named '{env}'. There are: {', '.join(known) or 'none'}.")
            command(graph, **arguments)
            if at is None and (reason := graph.health()["stale_because"]):
                note(f"The graph is stale: {reason}.")

    return run


def explain_emptiness(graph: "Questions", team: str | None = None) -> None:
    from kgraph_platform.questions.answers import Questions
    from kgraph_platform.questions.health import why_empty
    from kgraph_platform.store.base import now_ms

    with_all = Questions(
        graph.store, graph.settings, graph.filter._replace(all_variants=True), graph.at_unix_ms
    )
    if team is not None:
        note(f"Nothing that {team} owns has a known dependency. `kgraph owners` lists who owns what.")
    elif not graph.filter.all_variants and with_all.deps():
        note("Only variants for tests, examples or local work have dependencies. Add --all-variants.")
    elif graph.filter.is_narrowed or graph.at_unix_ms is not None:
        note("No dependency is left by --env, --live or --at.")
    else:
        note(why_empty(graph.store, now_ms()))

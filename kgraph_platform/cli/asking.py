"""What the commands that ask a question share."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from kgraph_platform.cli.loaded_settings import loaded_settings
from kgraph_platform.cli.output import notes

if TYPE_CHECKING:
    from kgraph_platform.settings import Settings
    from kgraph_platform.store.base import GraphStore

env_option = click.option(
    "--env", metavar="NAME", help="Only this environment, and what is declared for all."
)
telemetry_option = click.option(
    "--telemetry", is_flag=True, help="Include dependencies on telemetry back ends."
)
all_variants_option = click.option(
    "--all-variants", is_flag=True, help="Include variants for tests, examples and local work."
)
team_option = click.option(
    "--team", metavar="NAME", help="Only what concerns the services that this team owns."
)


def store_to_ask(settings: "Settings") -> "GraphStore":
    from kgraph_platform.engines.reading import store_or_empty

    store, remarks = store_or_empty(settings)
    notes(remarks)
    return store


def unix_ms(context: click.Context, option: click.Parameter, text: str | None) -> int | None:
    from kgraph_platform.durations import parse_moment
    from kgraph_platform.store.base import now_ms

    try:
        return None if text is None else parse_moment(text, now_ms())
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def duration_ms(context: click.Context, option: click.Parameter, text: str | None) -> int | None:
    from kgraph_platform.durations import parse_duration

    try:
        return None if text is None else round(parse_duration(text) * 1000)
    except (ValueError, OverflowError) as error:
        raise click.BadParameter(str(error)) from None


def question(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options that narrow the graph, and passes it, opened, as the first argument."""

    @env_option
    @click.option("--live", is_flag=True, help="Leave imported recordings out. Pulls stay.")
    @telemetry_option
    @all_variants_option
    @click.option(
        "--at", callback=unix_ms, metavar="TIME", help="As it was then: like 2h, or an ISO 8601 time."
    )
    @functools.wraps(command)
    def run(
        env: str | None, live: bool, telemetry: bool, all_variants: bool, at: int | None, **arguments: Any
    ) -> None:
        from kgraph_platform.estate.filter import Filter
        from kgraph_platform.questions import caveats
        from kgraph_platform.questions.answers import Questions

        settings = loaded_settings()
        store = store_to_ask(settings)
        with Questions(store, settings, Filter(env, live, telemetry, all_variants), at) as graph:
            notes(caveats.of_environment(graph))
            command(graph, **arguments)
            notes(caveats.of_staleness(graph))

    return run

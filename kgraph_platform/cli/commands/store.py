"""`kgraph indexer`, `migrate` and `rebuild`."""

import click

from kgraph_platform.cli.loaded_settings import loaded_settings
from kgraph_platform.cli.output import CHECK_FOUND_SOMETHING, counted, json_option, note, print_json, say
from kgraph_platform.cli.progress import stop_on_signal
from kgraph_platform.errors import require_extra


@click.command()
def indexer() -> None:
    """Write the graph's events from Kafka to the store, until stopped.

    `kgraph up` starts one. A second one stands by until the first has gone.
    """
    require_extra("streaming", "confluent_kafka")
    stop = stop_on_signal()
    from contextlib import closing

    from kgraph_platform.cli.monitored import monitored
    from kgraph_platform.engines.profile import claim_streaming, migrate_store, sqlite_path, uses_arango
    from kgraph_platform.indexer.service import Indexer
    from kgraph_platform.monitoring.parts import indexer_status

    settings = loaded_settings()
    with monitored("indexer", settings) as started:
        claim_streaming(settings)
        if not (uses_arango(settings) or sqlite_path(settings).exists()):
            migrate_store(settings)
        with closing(Indexer.of(settings)) as running:
            started(indexer_status(running, settings))
            running.run(stop)


@click.command()
@click.option("--plan", is_flag=True, help="Show the changes, and make none.")
@click.option("--check", is_flag=True, help="As --plan, and exit 3 if there are any.")
@json_option
def migrate(plan: bool, check: bool, as_json: bool) -> None:
    """Bring the store up to date with the registry. Nothing is ever dropped."""
    from kgraph_platform.engines.profile import migrate_store

    only_plan = plan or check
    changes = migrate_store(loaded_settings(), only_plan=only_plan)
    if as_json:
        print_json({"changes": changes, "applied": bool(changes) and not only_plan})
    elif changes:
        say("\n".join(changes))
        note(
            f"{counted(len(changes), 'change')} "
            + ("to make with `kgraph migrate`." if only_plan else "made.")
        )
    else:
        note("The store is up to date.")
    if check and changes:
        raise SystemExit(CHECK_FOUND_SOMETHING)


@click.command()
@click.option(
    "--even-if-empty", is_flag=True, help="Go on even if Kafka holds no event, and erase the graph."
)
def rebuild(even_if_empty: bool) -> None:
    """Empty the store and fill it again from Kafka.

    Questions see a partial graph until this returns, and the history of changes starts anew.
    """
    require_extra("streaming", "confluent_kafka")
    from kgraph_platform.indexer import rebuild as rebuilding

    counts = rebuilding.rebuild(loaded_settings(), even_if_empty=even_if_empty)
    say(f"Rebuilt the store: {counted(sum(counts.values()), 'element')}.")


COMMANDS = {"Run and operate": [indexer, migrate, rebuild]}

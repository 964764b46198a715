"""The part of `kgraph dead-letters` that handles the streaming profile."""

import click

from kgraph_platform.cli.loaded_settings import loaded_settings
from kgraph_platform.cli.output import counted, json_option, moment, note, print_json, print_table, say
from kgraph_platform.errors import require_extra


def show(as_json: bool) -> None:
    require_extra("streaming", "confluent_kafka")
    from kgraph_platform.operations.dead_letters import list_letters

    letters = list_letters(loaded_settings())
    if as_json:
        print_json([vars(letter) for letter in letters])
    elif letters:
        print_table(
            ("id", "state", "last failed", "times", "topic", "reason"),
            (
                (
                    letter.id,
                    letter.state,
                    moment(letter.at_unix_ms),
                    letter.count,
                    letter.topic,
                    letter.reason,
                )
                for letter in letters
            ),
        )
    else:
        note("There are no dead letters.")


@click.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--all", "everything", is_flag=True, help="Each one that is ready.")
@click.option("--again", is_flag=True, help="Also those that were replayed before.")
@json_option
def replay(ids: tuple[str, ...], everything: bool, again: bool, as_json: bool) -> None:
    """Send the job's and the indexer's dead letters again.

    `list --streaming` shows the IDs. Mend the cause first, which is mostly a part that needs an upgrade.
    """
    if everything == bool(ids):
        raise click.UsageError("Give either IDs or --all.")
    require_extra("streaming", "confluent_kafka")
    from kgraph_platform.operations import dead_letters

    sent = dead_letters.replay(loaded_settings(), None if everything else ids, again=again)
    if as_json:
        print_json([vars(letter) for letter in sent])
    elif sent:
        say(f"Replayed {counted(len(sent), 'record')}.")
    else:
        note("None is ready. `kgraph dead-letters list --streaming` shows the state of each.")

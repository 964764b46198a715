"""`kgraph sources` and `forget`."""

from pathlib import Path

import click

from kgraph_platform.cli.asking import store_to_ask
from kgraph_platform.cli.loaded_settings import loaded_settings
from kgraph_platform.cli.output import counted, json_option, moment, note, print_json, print_table, say


@click.command()
@json_option
def sources(as_json: bool) -> None:
    """List the imports, pulls and crawls that the graph holds."""
    from kgraph_platform.store.base import SOURCE_RECORDS

    with store_to_ask(loaded_settings()) as store:
        records = list(store.records(SOURCE_RECORDS).values())
    if as_json:
        print_json(records)
    else:
        print_table(
            ["name", "kind", "elements", "read at", "from"],
            (
                (
                    record["name"],
                    record["kind"],
                    f"{record['elements']:,}",
                    moment(record["published_at_unix_ms"]),
                    ", ".join(record["locations"]),
                )
                for record in records
            ),
        )
    if not records:
        note("There is no import, pull or crawl. `kgraph status` shows live traces.")


@click.command()
@click.argument("source")
def forget(source: str) -> None:
    """Take an import, a pull or a crawl out of the graph.

    SOURCE is its name in `kgraph sources`, or the path or URL that it was read from. What other sources
    say stays.
    """
    from difflib import get_close_matches

    from kgraph_platform.crawler.sources import forget_source
    from kgraph_platform.engines.profile import open_store
    from kgraph_platform.errors import KgraphError
    from kgraph_platform.masking import mask
    from kgraph_platform.store.base import SOURCE_RECORDS

    settings = loaded_settings()
    with open_store(settings) as store:
        records = store.records(SOURCE_RECORDS)
    read_there = [
        name
        for name, record in records.items()
        if record["locations"] in ([source], [source.rstrip("/")], [str(Path(source).resolve())])
    ]
    names = [source] if source in records else read_there
    if len(names) != 1:
        near = names or get_close_matches(source, records, cutoff=0.5)
        hint = f"Did you mean {' or '.join(near)}?" if near else "`kgraph sources` lists them."
        raise KgraphError(f"No source is named '{mask(source, ())}'. {hint}")
    retracted = forget_source(settings, names[0]).retracted
    say(f"Forgot {names[0]}, and what it said of {counted(retracted, 'element')}.")


COMMANDS = {"Fill the graph": [sources, forget]}

"""`kgraph sources` and `forget`."""

from contextlib import nullcontext, suppress
from pathlib import Path

import click

from kgraph_platform.cli.asking import store_to_ask
from kgraph_platform.cli.loaded_settings import loaded_settings
from kgraph_platform.cli.output import counted, json_option, moment, note, print_json, print_table, say


@click.command()
@json_option
def sources(as_json: bool) -> None:
    """List the imports, pulls and crawls that the graph holds."""
    from kgraph_platform.crawler.organisations.known import known_organisations
    from kgraph_platform.store.base import SOURCE_RECORDS

    settings = loaded_settings()
    with store_to_ask(settings) as store:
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
    held = {record["name"] for record in records}
    for name, known in sorted(known_organisations(settings).items()):
        note(f"{name} has {len(held & known.members.keys()):,} of these, as `kgraph ledger {name}` shows.")
    if not records:
        note("There is no import, pull or crawl. `kgraph status` shows live traces.")


@click.command()
@click.argument("source")
def forget(source: str) -> None:
    """Take an import, a pull or a crawl out of the graph.

    SOURCE is its name in `kgraph sources`, or the path or URL that it was read from. An organisation
    goes with all its repositories. What other sources say stays.
    """
    from difflib import get_close_matches

    from kgraph_platform.crawler.hosting import spelled_alike
    from kgraph_platform.crawler.organisations.known import known_organisations
    from kgraph_platform.crawler.sources import forget_source
    from kgraph_platform.engines.profile import NoGraphError, open_store
    from kgraph_platform.errors import KgraphError
    from kgraph_platform.masking import mask
    from kgraph_platform.store.base import SOURCE_RECORDS

    settings = loaded_settings()
    organisations = known_organisations(settings)
    locations = {name: [known.source.location] for name, known in organisations.items()}
    # An organisation is known even if none of its repositories has been read.
    with suppress(NoGraphError) if organisations else nullcontext(), open_store(settings) as store:
        locations |= {name: record["locations"] for name, record in store.records(SOURCE_RECORDS).items()}
    spellings = ([source], [source.rstrip("/")], [str(Path(source).resolve())], [spelled_alike(source)])
    read_there = [name for name, own in locations.items() if own in spellings]
    names = [source] if source in locations else read_there
    if len(names) != 1:
        near = names or get_close_matches(source, locations, cutoff=0.5)
        hint = f"Did you mean {' or '.join(near)}?" if near else "`kgraph sources` lists them."
        raise KgraphError(f"No source is named '{mask(source, ())}'. {hint}")
    retracted = counted(forget_source(settings, names[0]), "element")
    if known := organisations.get(names[0]):
        repositories = counted(len(known.members), "repository", "repositories")
        say(f"Forgot {names[0]}, and what its {repositories} said of {retracted}.")
    else:
        say(f"Forgot {names[0]}, and what it said of {retracted}.")
    for name, known in organisations.items():
        if names[0] in known.members:
            note(f"The next crawl of {name} reads it again, unless you give that `--exclude` and `--force`.")


COMMANDS = {"Fill the graph": [sources, forget]}

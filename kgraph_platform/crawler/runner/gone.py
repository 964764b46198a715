"""Sources whose folder is gone. No crawl can retract their facts, so people must be told."""

import shlex
from pathlib import Path

from kgraph_platform.crawler.runner.ledger import ledger_path
from kgraph_platform.store.base import SOURCE_RECORDS, GraphStore


def is_gone(home: Path, name: str, location: str) -> bool:
    """A source without a ledger here was crawled on another machine, where its folder may well be."""
    return location.startswith("/") and ledger_path(home, name).exists() and not Path(location).exists()


def gone_folders(home: Path, store: GraphStore) -> dict[str, str]:
    """By the source's name."""
    return {
        name: location
        for name, record in store.records(SOURCE_RECORDS).items()
        for location in record["locations"]
        if record["kind"] == "crawl" and is_gone(home, name, location)
    }


def gone_message(name: str, folder: str) -> tuple[str, str]:
    """What is wrong, and what to do."""
    quoted = shlex.quote(name)
    return (
        f"The folder {folder} is gone, and what {name} declared stays in the graph.",
        f"If it has moved, run `kgraph crawl PATH --name {quoted}`. "
        f"Otherwise `kgraph forget {quoted}` removes its facts.",
    )

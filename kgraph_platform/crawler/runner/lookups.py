"""The names that a source's link asked the rest of the graph for in vain. Another source may bring one."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from kgraph_platform.crawler.claims import Context
from kgraph_platform.crawler.runner.ledger import Ledger

_NOTE = "missed"


class _Watched(Mapping[Any, str]):
    def __init__(self, known: Callable[[], Mapping[Any, str]], missed: set[Any]) -> None:
        self._known = known
        self._missed = missed

    def __getitem__(self, key: Any) -> str:
        if key not in self._known():
            self._missed.add(key)
        return self._known()[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._known())

    def __len__(self) -> int:
        return len(self._known())


@contextmanager
def noting_missed_names(ledger: Ledger, context: Context) -> Iterator[Context]:
    """Gives the context to link with. What is noted are fingerprints, which the ledger already has."""
    missed: set[Any] = set()
    names, resources = _Watched(context.known_names, missed), _Watched(context.known_resources, missed)
    yield replace(context, known_names=lambda: names, known_resources=lambda: resources)
    ledger.set_note(_NOTE, sorted(missed, key=str))


def missed_by(ledger: Ledger) -> set[Any]:
    return {tuple(key) if isinstance(key, list) else key for key in ledger.note(_NOTE) or ()}

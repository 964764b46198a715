"""An example trace for each call of a source. They change too often to be part of the graph or its log."""

from collections.abc import Iterable, Mapping
from heapq import nlargest

import msgspec

from kgraph_platform.model.calls import SERVICE, Call, Example
from kgraph_platform.store.base import GraphStore

EXAMPLE_RECORDS = "examples"
MAX_EXAMPLES = 50_000

Examples = dict[Call, Example]


def add_example(examples: Examples, call: Call, example: Example) -> None:
    if call not in examples or examples[call].rank <= example.rank:
        examples[call] = example


def examples_of(store: GraphStore, source: str, callers: Iterable[str] | None = None) -> Examples:
    """All of a source, or those of the services with these names."""
    record = store.record(EXAMPLE_RECORDS, source) or {}
    stored = [entry for name in (record if callers is None else callers) for entry in record.get(name, ())]
    return dict(msgspec.convert(stored, list[tuple[Call, Example]]))


def replace_examples(store: GraphStore, source: str, examples: Mapping[Call, Example]) -> int:
    """Return how many were kept."""
    newest = nlargest(MAX_EXAMPLES, examples.items(), key=lambda entry: entry[1].at_ms)
    record: dict[str, list[tuple[Call, Example]]] = {}
    for call, example in newest:
        record.setdefault(dict(call.caller)[SERVICE], []).append((call, example))
    store.put_record(EXAMPLE_RECORDS, source, record or None)
    return len(newest)


def merge_examples(store: GraphStore, source: str, examples: Mapping[Call, Example]) -> int:
    merged = examples_of(store, source)
    for call, example in examples.items():
        add_example(merged, call, example)
    return replace_examples(store, source, merged)

"""Merges sightings into one statement for each element, on disk, since each new pod adds some ten."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

from msgspec.json import Decoder, encode

from kgraph_platform.lifecycle.caps import CAP_SAMPLE, cap_message
from kgraph_platform.lifecycle.merge import merge_attributes
from kgraph_platform.lifecycle.policy import Policy
from kgraph_platform.lifecycle.state import Winners
from kgraph_platform.model.contributions import Sighting, SortedStatements, Statement
from kgraph_platform.model.elements import Attributes, Edge, Element, Node, is_edge_id
from kgraph_platform.model.tally import Tally
from kgraph_platform.registry.definitions import Registry
from kgraph_platform.store.scratch import Scratch

_SCHEMA = """
CREATE TABLE sightings (element_id TEXT, contributor_id TEXT, observed_ns INTEGER, element TEXT);
CREATE TABLE left_out (element_id TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE arrivals (element_id TEXT UNIQUE);
"""
_SIGHTINGS = "SELECT element_id, contributor_id, observed_ns, element FROM sightings"
# An id starts with its type.
_OF_TYPE = "element_id >= ?1 || ':' AND element_id < ?1 || ';'"
# The oldest elements fill a cap, in a fixed order, so that the same ones are kept each time.
_RANK = f"""
INSERT OR IGNORE INTO arrivals SELECT element_id FROM sightings WHERE {_OF_TYPE}
GROUP BY element_id, contributor_id ORDER BY max(observed_ns), contributor_id DESC
"""
_PAST_CAP = "element_id IN (SELECT element_id FROM arrivals WHERE rowid > ?)"
_DROP_LOOSE_EDGES = """
DELETE FROM sightings
WHERE json_extract(element, '$.source_id') IN left_out OR json_extract(element, '$.target_id') IN left_out
"""

_decode_node, _decode_edge = Decoder(Node).decode, Decoder(Edge).decode


def merge_sightings(
    sightings: Iterable[Sighting], registry: Registry, policy: Policy, tally: Tally
) -> SortedStatements:
    """Merge as the lifecycle merges live contributors. Of one contributor, the newest sighting counts."""
    scratch = Scratch("Elements", _SCHEMA)
    scratch.insert(
        "INSERT INTO sightings VALUES {}",
        (
            (element.id, contributor_id, observed_ns, encode(element).decode())
            for (element, contributor_id, _), observed_ns in sightings
        ),
    )
    scratch.run("CREATE INDEX sightings_by_element ON sightings (element_id)")
    cap = policy.max_elements_per_type
    if scratch.value("SELECT max(rowid) > ? FROM sightings", cap):
        for name in registry.entities:
            _apply_cap(scratch, name, cap, registry, tally)
        if scratch.value("SELECT count(*) FROM left_out"):
            scratch.execute(_DROP_LOOSE_EDGES)
        for name in registry.relationships:
            _apply_cap(scratch, name, cap, registry, tally)
    return _StatementsOnDisk(scratch)


def _apply_cap(scratch: Scratch, element_type: str, cap: int, registry: Registry, tally: Tally) -> None:
    prefix = element_type if element_type in registry.entities else f"edge:{element_type}"
    if scratch.value(f"SELECT count(DISTINCT element_id) FROM sightings WHERE {_OF_TYPE}", prefix) <= cap:
        return
    scratch.execute("DELETE FROM arrivals")
    scratch.execute(_RANK, prefix)
    query = "SELECT element_id FROM arrivals WHERE rowid <= ? ORDER BY rowid DESC LIMIT ?"
    newest_ids = map(itemgetter(0), scratch.rows(query, cap, CAP_SAMPLE))
    refused = scratch.value(f"SELECT count(DISTINCT contributor_id) FROM sightings WHERE {_PAST_CAP}", cap)
    tally.warn(
        "elements_over_cap", element_type, cap_message(registry, element_type, cap, newest_ids), refused
    )
    scratch.execute(f"DELETE FROM sightings WHERE {_PAST_CAP}", cap)
    scratch.execute("INSERT INTO left_out SELECT element_id FROM arrivals WHERE rowid > ?", cap)


class _StatementsOnDisk(SortedStatements):
    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self._length: int = scratch.value("SELECT count(DISTINCT element_id) FROM sightings")

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[str]:
        return map(itemgetter(0), self._scratch.rows("SELECT DISTINCT element_id FROM sightings ORDER BY 1"))

    def __getitem__(self, element_id: str) -> Statement:
        if rows := list(self._scratch.rows(f"{_SIGHTINGS} WHERE element_id = ?", element_id)):
            return _merged(rows)
        raise KeyError(element_id)

    def in_order(self) -> Iterator[Statement]:
        # Sorting reads the table from start to end, which is faster than following the index all over it.
        for _, rows in groupby(self._scratch.rows(f"{_SIGHTINGS} ORDER BY +element_id"), itemgetter(0)):
            yield _merged(list(rows))


def _merged(rows: Sequence[Any]) -> Statement:
    element_id, _, newest_ns, text = rows[0]
    decode = _decode_edge if is_edge_id(element_id) else _decode_node
    element: Element = decode(text)
    if len(rows) == 1:
        return Statement(element, newest_ns)
    merged: Attributes = {}
    winners: Winners = {}
    for _, contributor_id, observed_ns, text in rows:
        merge_attributes(merged, winners, contributor_id, decode(text).attributes, observed_ns)
        newest_ns = max(newest_ns, observed_ns)
    return Statement(element.with_attributes(merged), newest_ns)

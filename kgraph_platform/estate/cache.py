"""Estates kept in the data folder between commands. The files can be deleted at any time."""

import os
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import unquote
from zlib import crc32

import msgspec

from kgraph_platform.estate.filter import Filter
from kgraph_platform.estate.model import Estate, Thing, Unknown, UnusedAlias
from kgraph_platform.estate.settings import Alias
from kgraph_platform.estate.snapshot import Snapshot
from kgraph_platform.estate.vocabulary import POD_IP
from kgraph_platform.model.elements import type_of
from kgraph_platform.store.base import LogPosition

Value = TypeVar("Value")

_MAX_FILES = 12
_KEYS_PER_SHARD = 32
# Past this many entries, checking the log takes longer than noting in the file that it was checked.
_MAX_UNNOTED_ENTRIES = 5_000
_INDEXES = (Thing, list[tuple[str, str]], list[str], list[str], list[Unknown])

# The explorer's threads would otherwise all resolve the same estate at once.
_resolving = threading.Lock()


class _File(msgspec.Struct, array_like=True):
    head: int
    """The estate holds for the log up to this entry."""
    indexes: list[list[msgspec.Raw]]
    environments: dict[str, str]
    unused_aliases: list[UnusedAlias]

    def estate(self) -> Estate:
        things, users, by_name, by_node, unknowns = map(_Sharded[Any], self.indexes, _INDEXES)
        return Estate(things, users, by_name, by_node, unknowns, self.environments, self.unused_aliases)


class _Sharded(Mapping[str, Value]):
    """Decodes a shard when it is first read, so that a narrow question costs the same in any estate."""

    def __init__(self, shards: list[msgspec.Raw], value_type: Any) -> None:
        self._encoded = shards
        self._decode = msgspec.msgpack.Decoder(dict[str, value_type]).decode
        self._decoded: dict[int, dict[str, Value]] = {}

    def _shard(self, number: int) -> dict[str, Value]:
        if number not in self._decoded:
            self._decoded[number] = self._decode(self._encoded[number])
        return self._decoded[number]

    def __getitem__(self, key: str) -> Value:
        return self._shard(_shard_of(key, len(self._encoded)))[key]

    def __iter__(self) -> Iterator[str]:
        return (key for number in range(len(self._encoded)) for key in self._shard(number))

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _shard_of(key: str, shards: int) -> int:
    return crc32(key.encode(errors="replace")) % shards


def _sharded(index: Mapping[str, object]) -> list[msgspec.Raw]:
    shards: list[dict[str, object]] = [{} for _ in range(len(index) // _KEYS_PER_SHARD + 1)]
    for key, value in index.items():
        shards[_shard_of(key, len(shards))][key] = value
    return [msgspec.Raw(msgspec.msgpack.encode(shard)) for shard in shards]


def estate_of(snapshot: Snapshot, filter: Filter, aliases: Sequence[Alias], home: Path) -> Estate:
    """Only the present is kept."""
    if snapshot.at_ms is not None:
        return _resolve(snapshot, filter, aliases)
    # Taken first, so that a change that arrives during the read is checked next time.
    position = snapshot.store.log_position()
    inputs = (position.epoch, snapshot.registry.hash, filter, aliases, _code_version())
    path = home / f"estate-{sha256(repr(inputs).encode()).hexdigest()[:24]}.cache"
    if estate := _load(path, snapshot, position):
        return estate
    with _resolving:
        if not (estate := _load(path, snapshot, position)):
            estate = _resolve(snapshot, filter, aliases)
            if estate.things:
                mappings = (estate.things, estate.users, estate.by_name, estate.by_node, estate.blind_spots)
                indexes = list(map(_sharded, mappings))
                _save(path, _File(position.head, indexes, estate.environments, estate.unused_aliases))
    return estate


def _resolve(snapshot: Snapshot, filter: Filter, aliases: Sequence[Alias]) -> Estate:
    from kgraph_platform.estate.resolve import resolve

    return resolve(snapshot.resolvable(), snapshot.vocabulary, filter, aliases)


def _code_version() -> int:
    """Other code may resolve otherwise, or lay its file out otherwise."""
    package = Path(__file__).parents[1]
    modules = sorted(path for folder in ("estate", "model") for path in (package / folder).glob("*.py"))
    return crc32(b"".join(map(Path.read_bytes, modules)))


def _load(path: Path, snapshot: Snapshot, position: LogPosition) -> Estate | None:
    try:
        data = memoryview(path.read_bytes())
        # Shards are decoded too late to fall back, so damage must be found now.
        if data[:4] != crc32(data[4:]).to_bytes(4):
            return None
    except OSError:
        return None
    file = msgspec.msgpack.decode(data[4:], type=_File)
    estate = file.estate()
    if not position.trimmed_through <= file.head <= position.head or _is_outdated(
        estate, snapshot, file.head
    ):
        return None
    if position.head - file.head > _MAX_UNNOTED_ENTRIES:
        file.head = position.head
        _save(path, file)
    return estate


def _is_outdated(estate: Estate, snapshot: Snapshot, head: int) -> bool:
    vocabulary = snapshot.vocabulary
    for element_id, source_id in snapshot.store.changed_ids(head, vocabulary.node_types):
        node_id = source_id or element_id
        # Jobs and IP addresses churn as pods do. They matter only to a workload or a host of their name.
        is_idle = (
            type_of(node_id) in ("k8s.job", POD_IP)
            and unquote(node_id.rpartition(":")[2]).casefold() not in estate.by_name
        )
        if vocabulary.reads(element_id, source_id) and not is_idle:
            return True
    return False


def _save(path: Path, file: _File) -> None:
    """A data folder that is read-only or full only makes questions slower."""
    data = msgspec.msgpack.encode(file)
    with suppress(OSError):
        for old in sorted(cache_files(path.parent), key=os.path.getmtime, reverse=True)[_MAX_FILES:]:
            old.unlink()
        descriptor, name = tempfile.mkstemp(".cache", "estate-", path.parent)
        try:
            with os.fdopen(descriptor, "wb") as written:
                written.writelines([crc32(data).to_bytes(4), data])
            Path(name).replace(path)
        finally:
            Path(name).unlink(missing_ok=True)


def cache_files(home: Path) -> list[Path]:
    return list(home.glob("estate-*.cache"))

"""The files that git tracks, from the bytes of its index."""

import struct
from collections.abc import Iterable, Iterator

_HEADER = struct.Struct(">4sII")
# An entry starts with times, sizes and a SHA-1, and then has its flags.
_ENTRY = struct.Struct(">60xH")
_HAS_MORE_FLAGS, _NAME_LENGTH = 0x4000, 0xFFF


def tracked_keys(index: bytes) -> set[str]:
    """The keys of the files and of the folders above them. There are none if the index is not understood."""
    try:
        files = [name.decode(errors="surrogateescape") for name in _names(index)]
    except (struct.error, ValueError, IndexError):
        return set()
    return with_folders(files)


def with_folders(files: Iterable[str]) -> set[str]:
    keys = set(files)
    for key in list(keys):
        while (key := key.rpartition("/")[0]) and f"{key}/" not in keys:
            keys.add(f"{key}/")
    return keys


def _names(index: bytes) -> Iterator[bytes]:
    signature, version, count = _HEADER.unpack_from(index)
    if signature != b"DIRC" or version not in (2, 3, 4):
        raise ValueError
    position, name = _HEADER.size, b""
    for _ in range(count):
        (flags,) = _ENTRY.unpack_from(index, position)
        start, kept = position + _ENTRY.size + (2 if flags & _HAS_MORE_FLAGS else 0), b""
        if version == 4:
            # A name says how much of the one before it to cut off, and then what to add.
            cut, start = _number(index, start)
            kept = name[: len(name) - cut]
        end = index.index(0, start)
        name = kept + index[start:end]
        if len(name) != flags & _NAME_LENGTH:
            raise ValueError
        yield name
        # Before version 4, each entry is padded to a multiple of eight bytes.
        position = end + 1 if version == 4 else position + (end - position) // 8 * 8 + 8


def _number(index: bytes, position: int) -> tuple[int, int]:
    """A number of one or two bytes, which is enough for a name's length, and the position after it."""
    first = index[position]
    if first < 0x80:
        return first, position + 1
    return (first - 0x80 + 1) * 0x80 + index[position + 1], position + 2

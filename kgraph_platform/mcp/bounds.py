"""Cuts an answer to a size that an assistant can read, and says what was left out."""

import json
import sys
from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple, TypedDict

from kgraph_platform.errors import KgraphError
from kgraph_platform.model.text import printable_json

MAX_BYTES = 32_000

_ALL = sys.maxsize
# No typed record has this many keys, so only free mappings such as attributes are cut.
_MAX_KEYS = 50
_CHARACTERS_PER_PAGE = 4_000
# The items of a list inside a row, and the characters of a text. The second pair is for a huge row.
_INNER_LIMITS = ((20, 500), (3, 100))


class Rest(TypedDict):
    part: str
    offset: int


class Cut(TypedDict):
    """A list, mapping or text that is not whole. `next` has the arguments that give what follows."""

    part: str
    total: int
    offset: int
    shown: int
    next: Rest | None


class Excerpt(NamedTuple):
    value: Any
    cuts: list[Cut]


class _Limits(NamedTuple):
    rows: int
    inner_items: int = _ALL
    characters: int = _ALL


def as_text(value: object) -> str:
    return printable_json(json.dumps(value, ensure_ascii=False, separators=(",", ":")))


def fits(value: object) -> bool:
    return len(as_text(value).encode()) <= MAX_BYTES


def shortened(text: str, most_bytes: int) -> str:
    start = text[:most_bytes]
    while len(as_text(start).encode()) > most_bytes:
        start = start[: len(start) * 9 // 10]
    return text if start == text else f"{start}… ({len(text) - len(start):,} more characters)"


def exceeds(value: object, limit: int) -> bool:
    """Whether it has a list of more rows than `limit`."""
    if isinstance(value, dict):
        return any(exceeds(inner, limit) for inner in value.values())
    return isinstance(value, list) and len(value) > limit


def excerpt(whole: Any, part: str, offset: int, limit: int, is_small: Callable[[Excerpt], bool]) -> Excerpt:
    """As much as `is_small` allows of what the JSON Pointer `part` names, from `offset` on."""
    value = _at(whole, part)
    if offset and not part and isinstance(value, dict):
        raise KgraphError("This answer has several lists. With offset, give the part that `cut` names.")

    def within(limits: _Limits) -> Excerpt:
        cuts: list[Cut] = []
        return Excerpt(_cut(value, part, limits, cuts, offset=offset), cuts)

    def attempts() -> Iterator[Excerpt]:
        # No row takes less than two bytes.
        most = min(limit, MAX_BYTES // 2)
        yield within(_Limits(most))
        for inner in _INNER_LIMITS:
            options = [_Limits(rows, *inner) for rows in range(1, most + 1)]
            fitting = bisect_left(options, True, key=lambda limits: not is_small(within(limits)))
            yield within(options[max(fitting - 1, 0)])

    if found := next(filter(is_small, attempts()), None):
        return found
    raise KgraphError("Not even one item of this answer is small enough. The command's --json has it all.")


def _at(value: Any, part: str) -> Any:
    try:
        first, *steps = part.split("/")
        for step in steps:
            key = step.replace("~1", "/").replace("~0", "~")
            value = value[int(key) if isinstance(value, list) else key]
        if not first and isinstance(value, list | dict | str):
            return value
    except (LookupError, TypeError, ValueError):
        pass
    raise KgraphError(f"This answer has no list or text at '{part}'. Give a part that `cut` names.")


def _cut(
    value: Any,
    part: str,
    limits: _Limits,
    cuts: list[Cut],
    *,
    offset: int | None = None,
    in_row: bool = False,
) -> Any:
    """Only the value that was asked for has an `offset`."""
    if isinstance(value, str):
        most = limits.characters if offset is None else _CHARACTERS_PER_PAGE
    elif isinstance(value, list):
        most = limits.inner_items if in_row else limits.rows
    elif isinstance(value, dict):
        most = _ALL if limits.inner_items == _ALL else _MAX_KEYS
    else:
        return value
    start = min(offset or 0, len(value))
    end = min(start + most, len(value))
    if end - start < len(value):
        rest = Rest(part=part, offset=end) if end < len(value) else None
        cuts.append(Cut(part=part, total=len(value), offset=start, shown=end - start, next=rest))
    if isinstance(value, str):
        return value[start:end] + "…" * (end < len(value))
    if isinstance(value, list):
        return [_cut(value[at], f"{part}/{at}", limits, cuts, in_row=True) for at in range(start, end)]
    return {
        key: _cut(inner, f"{part}/{key.replace('~', '~0').replace('/', '~1')}", limits, cuts, in_row=in_row)
        for key, inner in islice(value.items(), start, end)
    }

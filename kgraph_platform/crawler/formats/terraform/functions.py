"""Terraform's functions. One that is not in a table here gives an unknown value."""

import base64
import hashlib
import math
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache, partial
from itertools import product
from typing import Any
from urllib.parse import quote_plus

import re2

from kgraph_platform.crawler.formats.cloud.stack import is_known
from kgraph_platform.crawler.formats.common.cloud_references import GENERATED, HANDLE, UNKNOWN
from kgraph_platform.crawler.formats.terraform.encodings import (
    base64_encoded,
    json_decoded,
    json_encoded,
    yaml_decoded,
)
from kgraph_platform.crawler.formats.terraform.sensitive import without_secrets
from kgraph_platform.crawler.formats.terraform.values import (
    MAX_ITEMS,
    REST,
    Invalid,
    Set,
    Unknown,
    all_of,
    any_of,
    check_length,
    distinct,
    equal,
    is_handle,
    is_open,
    members,
    or_unknown,
    to_bool,
    to_number,
    to_set,
    to_text,
)
from kgraph_platform.regexes import regex

Function = Callable[..., Any]

_VERB = regex(r"%([-+# 0]*)(\d{0,4})(?:\.(\d{1,3}))?(?:\[(\d+)\])?([a-zA-Z%])")


def _list(value: Any) -> list[Any]:
    if isinstance(value, Mapping):
        raise Invalid
    return [item for _, item in members(value)]


def _merge(*maps: Any) -> Any:
    """What an unknown map may override is kept, and the result says that it has more."""
    if len(given := [one for one in maps if one not in (None, [], {})]) == 1 and is_handle(given[0]):
        return given[0]
    merged: dict[str, Any] = {}
    for one in given:
        for key, value in [(REST, REST)] if is_handle(one) else one.items():
            # The key that wins gives the place.
            merged.pop(key, None)
            merged[key] = value
    return merged


def _flatten(items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        yield from _flatten(item) if isinstance(item, list) else [REST if item == UNKNOWN else item]


def _length(value: Any) -> Any:
    if is_handle(value) or is_open(value) or (isinstance(value, str) and not is_known(value)):
        length = Unknown(UNKNOWN)
        is_text = isinstance(value, str)
        length.minimum = int(value != UNKNOWN) if is_text else sum(item is not REST for item in value)
        return length
    return len(value)


def _element(items: Any, index: Any) -> Any:
    if is_handle(items) or is_handle(index):
        return items if is_handle(items) else UNKNOWN
    index = int(to_number(index))
    return UNKNOWN if is_open(items[: index + 1 or None]) else items[index % len(items)]


def _one(items: Any) -> Any:
    if is_handle(items) or is_open(items):
        return items if is_handle(items) else next((item for item in items if item is not REST), UNKNOWN)
    (item,) = items or [None]
    return item


def _first(values: Iterable[Any], *empty: Any) -> Any:
    for value in values:
        if value is not None and value not in empty:
            return value
    raise Invalid


def _contains(items: Any, value: Any) -> Any:
    return UNKNOWN if is_handle(items) else or_unknown(any_of(equal(item, value) for item in _list(items)))


def _zipmap(keys: Any, values: Any) -> Any:
    if any(is_handle(one) or is_open(one) for one in (keys, values)):
        return UNKNOWN
    return dict(zip(map(to_text, keys), values, strict=True))


def _setproduct(*collections: Any) -> Any:
    if any(is_handle(one) or is_open(one) for one in collections):
        return UNKNOWN
    check_length(math.prod(map(len, collections)), MAX_ITEMS)
    return [*map(list, product(*collections))]


def _range(*bounds: Any) -> list[int]:
    numbers = [int(to_number(bound)) for bound in bounds]
    start, stop = numbers[:2] if numbers[1:] else (0, *numbers)
    if len(found := range(start, stop, *numbers[2:] or [1 if start <= stop else -1])) > 1024:
        raise Invalid
    return list(found)


def _slice(items: Any, start: Any, end: Any) -> Any:
    if is_handle(items) or is_open(items) or is_handle(start) or is_handle(end):
        return UNKNOWN
    if not 0 <= to_number(start) <= to_number(end) <= len(items):
        raise Invalid
    return items[to_number(start) : to_number(end)]


def _transpose(lists: dict[str, list[str]]) -> dict[str, list[str]]:
    keys: dict[str, list[str]] = {}
    for key, items in members(lists):
        for item in items:
            keys.setdefault(to_text(item), []).append(key)
    return keys


def _join(separator: str, *lists: Any) -> str:
    texts = [to_text(item) for one in lists for item in ([one] if is_handle(one) else _list(one))]
    check_length(len(separator) * len(texts))
    return texts[0] if len(texts) == 1 else separator.join(texts)


def _split(separator: str, text: Any) -> Any:
    if text == UNKNOWN or not is_known(separator):
        return UNKNOWN
    parts = _around_handles(
        to_text(text), lambda part: "\0".join(part.split(separator) if separator else part)
    )
    # What a handle stands for may hold the separator too.
    return [*parts.split("\0"), *([] if is_known(parts) else [REST])]


def _format(pattern: str, *values: Any) -> str:
    following = 0

    def written(verb: re.Match[str]) -> str:
        nonlocal following
        flags, width, precision, position, letter = verb.groups()
        if letter == "%":
            return "%"
        following = int(position) if position else following + 1
        value = values[following - 1]
        if letter == "q" or (letter == "v" and ("#" in flags or not isinstance(value, str | int | float))):
            return str(json_encoded(to_text(value) if letter == "q" else value))
        if isinstance(value, str) and not is_known(value):
            return UNKNOWN if precision else value
        spec = f"%{flags}{width}{f'.{precision}' if precision else ''}"
        return f"{spec}s" % to_text(value) if letter in "svt" else f"{spec}{letter}" % to_number(value)

    return _VERB.sub(written, pattern)


def _formatlist(pattern: str, *values: Any) -> Any:
    if UNKNOWN in values:
        return UNKNOWN
    count = max((len(value) for value in values if isinstance(value, list)), default=1)
    rows = zip(*(value if isinstance(value, list) else [value] * count for value in values), strict=True)
    return [REST if is_open(list(row)) else _format(pattern, *row) for row in rows]


@lru_cache(maxsize=256)
def _compiled(pattern: str) -> Any:
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(str(pattern), options)
    except re2.error:
        raise Invalid from None


def _captured(pattern: str, text: str) -> list[Any]:
    found = _compiled(pattern).finditer(to_text(text))
    return [one.groupdict() or list(one.groups()) or one[0] for one in found]


def _replace(text: Any, old: str, new: str) -> str:
    text, new = to_text(text), to_text(new)
    if not is_known(old):
        return UNKNOWN
    if not (len(old) > 1 and old[0] == old[-1] == "/"):
        check_length(text.count(old) * len(new))
        return _around_handles(text, lambda part: part.replace(old, new))

    def expanded(match: Any) -> str:
        groups = {str(at): group for at, group in enumerate((match[0], *match.groups()))} | match.groupdict()
        return re.sub(r"\$\{?(\w+)\}?", lambda name: groups.get(name[1]) or "", new)

    if is_known(text):
        check_length(len(text) * len(new), 2**30)
        return str(_compiled(old[1:-1]).sub(expanded, text))
    # Cutting the scheme or the port from an endpoint leaves the same resource.
    return text if is_handle(text) else UNKNOWN


def _around_handles(text: str, change: Callable[[str], str]) -> str:
    parts = re.split(f"({HANDLE.pattern})", text)
    return "".join(part if index % 2 or not part else change(part) for index, part in enumerate(parts))


def _trim(text: str, characters: str) -> str:
    """A handle begins and ends with an underscore."""
    return text.strip(characters if is_known(text) else characters.replace("_", ""))


def _substr(text: str, offset: Any, length: Any) -> str:
    if is_handle(offset) or is_handle(length):
        return UNKNOWN
    text, start, count = to_text(text), int(to_number(offset)), int(to_number(length))
    if is_known(text):
        return text[start:][: None if count < 0 else count]
    known: str = HANDLE.split(text)[0]
    if 0 <= start <= start + count <= len(known):
        return known[start : start + count]
    return GENERATED if text == GENERATED else UNKNOWN


def _has_affix(text: str, affix: str, side: int) -> Any:
    known = HANDLE.split(text)[side]
    if not is_known(affix) or (not is_known(text) and len(known) < len(affix)):
        return UNKNOWN
    return known.endswith(affix) if side else known.startswith(affix)


def _basename(path: str) -> str:
    """The name of the source's own folder is not known."""
    return UNKNOWN if (name := posixpath.basename(path.rstrip("/"))) in (".", "..") else name


def _indent(spaces: Any, text: str) -> str:
    check_length(to_number(spaces) * (text.count("\n") + 1))
    return text.replace("\n", "\n" + " " * int(to_number(spaces)))


def _digest(algorithm: str, text: str) -> str:
    return hashlib.new(algorithm, text.encode(), usedforsecurity=False).hexdigest()


def _unless_handle(function: Function) -> Function:
    """For a conversion, after which a handle stands for what it did before."""
    return lambda value: value if value is None or is_handle(value) else function(value)


def _of_numbers(function: Function) -> Function:
    return lambda *values: function(*map(to_number, values))


def _of_map(function: Function) -> Function:
    return lambda value: UNKNOWN if is_handle(value) else function(members({**value}))


MOVING: dict[str, Function] = {
    "base64encode": base64_encoded,
    "coalesce": lambda *values: _first(values, ""),
    "coalescelist": lambda *lists: _first(lists, []),
    "compact": _unless_handle(lambda items: [item for item in _list(items) if item not in (None, "")]),
    "concat": lambda *lists: [item for one in lists for item in _list(one)],
    "distinct": _unless_handle(lambda items: distinct(_list(items))),
    "element": _element,
    "ephemeralasnull": lambda value: value,
    "flatten": _unless_handle(lambda items: list(_flatten(_list(items)))),
    "format": _format,
    "formatlist": _formatlist,
    "join": _join,
    "jsondecode": json_decoded,
    "keys": _of_map(lambda pairs: [REST if key == UNKNOWN else key for key, _ in pairs]),
    "length": _length,
    "list": lambda *items: list(items),
    "map": lambda *items: _zipmap(items[::2], items[1::2]),
    "merge": _merge,
    "nonsensitive": lambda value: value,
    "one": _one,
    "reverse": _unless_handle(lambda items: _list(items)[::-1]),
    "sensitive": partial(without_secrets, "value"),
    "setproduct": _setproduct,
    "setunion": lambda *sets: to_set(item for one in sets for item in _list(one)),
    "slice": _slice,
    "sort": _unless_handle(lambda items: sorted(map(to_text, _list(items)))),
    "tobool": _unless_handle(lambda value: or_unknown(to_bool(value))),
    "tolist": _unless_handle(_list),
    "tomap": _unless_handle(lambda value: {**value}),
    "tonumber": _unless_handle(to_number),
    "toset": _unless_handle(lambda items: to_set(_list(items))),
    "tostring": _unless_handle(to_text),
    "values": _of_map(lambda pairs: [item for _, item in pairs]),
    "yamldecode": yaml_decoded,
    "zipmap": _zipmap,
}
"""These pass handles on as they are."""

INSPECTING: dict[str, Function] = {
    "alltrue": lambda items: or_unknown(all_of(map(to_bool, _list(items)))),
    "anytrue": lambda items: or_unknown(any_of(map(to_bool, _list(items)))),
    "basename": _basename,
    "chomp": lambda text: text.rstrip("\r\n"),
    "contains": _contains,
    "dirname": lambda path: posixpath.dirname(path) or ("." if is_known(path) else UNKNOWN),
    "endswith": lambda text, suffix: _has_affix(text, suffix, -1),
    "indent": _indent,
    "lower": lambda text: to_text(text).lower(),
    "pathexpand": str,
    "replace": _replace,
    "split": _split,
    "startswith": lambda text, prefix: _has_affix(text, prefix, 0),
    "substr": _substr,
    "title": lambda text: re.sub(r"\b[a-z]", lambda letter: letter[0].upper(), text),
    "trim": _trim,
    "trimprefix": lambda text, prefix: text if is_handle(text) else text.removeprefix(prefix),
    "trimspace": lambda text: to_text(text).strip(),
    "trimsuffix": lambda text, suffix: text if is_handle(text) else text.removesuffix(suffix),
    "upper": lambda text: _around_handles(to_text(text), str.upper),
    "urlencode": lambda text: quote_plus(to_text(text)),
    "uuid": lambda: GENERATED,
}
"""These look into texts. They get the names that are known, and work around the other handles."""

EXACT: dict[str, Function] = {
    "abs": _of_numbers(abs),
    "base64decode": lambda text: base64.b64decode(text, validate=True).decode(),
    "ceil": _of_numbers(math.ceil),
    "chunklist": lambda items, size: [items[at : at + size] for at in range(0, len(items), size)],
    "floor": _of_numbers(math.floor),
    "index": lambda items, value: _list(items).index(value),
    "max": _of_numbers(max),
    "min": _of_numbers(min),
    "parseint": lambda text, base: to_number(int(text, base)),
    "pow": _of_numbers(lambda base, exponent: to_number(math.pow(base, exponent))),
    "range": _range,
    "regex": lambda pattern, text: _captured(pattern, text)[0],
    "regexall": _captured,
    "setintersection": lambda *sets: to_set(set(sets[0]).intersection(*sets)),
    "setsubtract": lambda items, others: Set(sorted(set(items) - set(others))),
    "signum": _of_numbers(lambda number: (number > 0) - (number < 0)),
    "strcontains": lambda text, part: part in to_text(text),
    "strrev": lambda text: to_text(text)[::-1],
    "sum": lambda numbers: sum(map(to_number, numbers)),
    "transpose": _transpose,
    **{algorithm: partial(_digest, algorithm) for algorithm in ("md5", "sha1", "sha256", "sha512")},
}
"""These need the whole of their arguments."""

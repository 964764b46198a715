"""Constants that one file defines and another uses, as `ServiceNames.USER`."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import PurePosixPath

from kgraph_platform.crawler.claims import shared_depth
from kgraph_platform.crawler.formats.code.partial import UNKNOWN, known_part
from kgraph_platform.crawler.formats.common.withheld import fingerprint
from kgraph_platform.regexes import regex

_REFERENCE = regex(r"\$\{(_v[0-9a-f]{8})\}")
_MAX_NAMESAKES = 200


def constant_key(holder: str, name: str) -> str:
    """How `Holder.NAME` is stored, since what follows a `$` in a Kotlin string may be half a password."""
    return f"{holder and fingerprint(holder.lower())}.{fingerprint(name)}"


class Constants:
    def __init__(self, files: Iterable[tuple[str, Mapping[str, str]]]) -> None:
        """Each file's key, and what is stored of its constants by `constant_key`."""
        self._by_name: dict[tuple[str, str], list[tuple[str, str]]] = defaultdict(list)
        for key, constants in files:
            path = PurePosixPath(key)
            # Without a class, a constant goes by its module or package. It may also be imported by itself.
            modules = (
                {fingerprint(name.lower()) for name in (path.stem, path.parent.name)} if constants else set()
            )
            for written, value in constants.items():
                holder, _, name = written.partition(".")
                for qualifier in {"", holder} if holder else {"", *modules}:
                    self._by_name[qualifier, name].append((key, value))
        self._value = cache(self._nearest)

    def filled(self, file: str, text: str, foreign: Mapping[str, str]) -> str:
        """A stored text with the values of its `foreign` constants. One that is not found is unknown."""
        if not foreign:
            return text

        def value(reference: re.Match[str]) -> str:
            return self._value(file, foreign[reference[1]]) if reference[1] in foreign else reference[0]

        whole = _REFERENCE.sub(value, text).replace(f":-{UNKNOWN}}}", "}")
        return known_part(whole, is_address=False)

    def _nearest(self, file: str, written: str) -> str:
        holder, _, name = written.partition(".")
        # A module may be imported under another name.
        namesakes = self._by_name.get((holder, name)) or self._by_name.get(("", name), [])
        if not 0 < len(namesakes) <= _MAX_NAMESAKES:
            return UNKNOWN
        ending = PurePosixPath(file).suffix
        ranked = [((key.endswith(ending), shared_depth(file, key)), key, value) for key, value in namesakes]
        best = max(ranked)
        # Two that are as near may belong to two other services.
        return best[2] if sum(rank == best[0] for rank, _, _ in ranked) == 1 else UNKNOWN

"""Where a finding is written, with the lines that the change touches first."""

import re
from collections.abc import Collection, Iterable, Iterator
from difflib import SequenceMatcher
from functools import cache, cached_property

from kgraph_platform.model.provenance import Place
from kgraph_platform.review.reading import Side
from kgraph_platform.review.report import Placed

_VALUES_FILE = re.compile(r"(?i)(?:^|/)(?:[^/]*\.env(?:\.[^/]*)?|[^/]*\.tfvars|[^/]*values.*\.ya?ml)$")
_ASSIGNMENT = re.compile(r"""\s*(?:export |- )?["']?(?P<key>[\w.-]+)["']?\s*[:=](?P<value>.*)""")


class Edits:
    """The lines that one side has and the other lacks."""

    def __init__(self, own: Side, other: Side) -> None:
        self._own, self._other = own, other
        self._lines = cache(lambda file: own.text(file).split("\n"))
        self._edited_lines = cache(self._compare)

    def _has_changed(self, file: str) -> bool:
        return self._own.versions.get(file) != self._other.versions.get(file)

    def _compare(self, file: str) -> set[int]:
        if not self._has_changed(file):
            return set()
        steps = SequenceMatcher(None, self._lines(file), self._other.text(file).split("\n")).get_opcodes()
        return {line + 1 for step, start, end, *_ in steps if step != "equal" for line in range(start, end)}

    def _is_edited(self, place: Place) -> bool:
        return place.line in self._edited_lines(place.file)

    def placed(self, places: Iterable[Place]) -> Placed:
        ordered = list(dict.fromkeys(places))
        if len(ordered) > 1:
            ordered.sort(key=lambda place: (not self._is_edited(place), not self._has_changed(place.file)))
        file, line = ordered[0] if ordered else (None, None)
        return {"file": file, "line": line, "places": list(map(str, ordered))}

    @cached_property
    def _edited_values(self) -> list[tuple[Place, str, str]]:
        """Each with its key and its value."""
        return [
            (Place(file, line), found["key"], found["value"])
            for file in sorted(filter(_VALUES_FILE.search, self._own.versions))
            for line in sorted(self._edited_lines(file))
            if (found := _ASSIGNMENT.match(self._lines(file)[line - 1]))
        ]

    def values_behind(self, places: list[Place], names: Collection[str]) -> Iterator[Place]:
        """The edited values that hold one of these names, and are filled in at one of these places.

        Evidence names a template's line, while the change is often in a chart's values or in `.env`.
        """
        if not self._edited_values or any(map(self._is_edited, places)):
            return
        files = {place.file for place in places}
        bundled = {part for parts in self._own.parts.values() if files.intersection(parts) for part in parts}
        written = "\n".join(
            text for file, line in places if line for text in self._lines(file)[line - 1 : line]
        )
        for place, key, value in self._edited_values:
            if (place.file in bundled or _has_word(written, key)) and any(
                _has_word(value, name) for name in names
            ):
                yield place


def _has_word(text: str, word: str) -> bool:
    return bool(re.search(rf"(?i)(?<![\w-]){re.escape(word)}(?![\w-])", text))

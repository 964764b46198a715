"""The files that a change touches and that could not be read, and the findings that they put in doubt."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from kgraph_platform.crawler.runner.linking import DOCUMENT_ENDINGS
from kgraph_platform.review.reading import Gap, Side
from kgraph_platform.review.report import Change, Unread

# Any other note that both sides have is a standing limit, such as a chart's remote dependency.
_LEAVES_OUT_A_VARIANT = re.compile("not rendered with|only its charts")


def _wording(gap: Gap) -> str:
    return re.sub(r"\d+", "", gap.reason)


def _touched(own: Side, other: Side) -> dict[str, Gap]:
    """The gaps that the change makes or edits. One that only moves is left out."""
    moved = Counter(gap.content for path, gap in other.gaps.items() if path not in own.gaps)
    touched = {}
    for path, gap in own.gaps.items():
        theirs = other.gaps.get(path)
        if path.lower().endswith(DOCUMENT_ENDINGS) or (theirs and theirs.content == gap.content):
            continue
        if not theirs and moved[gap.content]:
            moved[gap.content] -= 1
            continue
        is_new_limit = not (theirs and _wording(theirs) == _wording(gap))
        if not gap.is_partial or is_new_limit or _LEAVES_OUT_A_VARIANT.search(gap.reason):
            touched[path] = gap
    return touched


class _Blindness:
    """What one side could not read of the change."""

    def __init__(self, own: Side, other: Side) -> None:
        self.gaps = _touched(own, other)
        self._sides = own, other
        self._files = {
            file for path, gap in self.gaps.items() for file in (*gap.files, *other.parts.get(path, ()))
        }

    @cached_property
    def _texts(self) -> list[str]:
        return ["\n".join(map(side.text, self._files)).casefold() for side in self._sides]

    def may_hide(self, files: Iterable[str], name: str) -> bool:
        """Whether it is declared in an unread file, or those name it more often than on the other side."""
        own, other = (text.count(name.casefold()) for text in self._texts)
        return own > other or not self._files.isdisjoint(files)


class Doubts:
    def __init__(self, base: Side, head: Side) -> None:
        self._base, self._head = _Blindness(base, head), _Blindness(head, base)
        self.untouched = sorted(
            path
            for path, gap in head.gaps.items()
            if not (gap.is_partial or path in self._head.gaps or path.lower().endswith(DOCUMENT_ENDINGS))
        )
        """The files that could not be read before the change either."""

    def unread(self) -> list[Unread]:
        base, head = self._base.gaps, self._head.gaps
        return [
            {
                "file": path,
                "side": "base" if path not in head else "both" if path in base else "head",
                "reason": gap.reason,
            }
            for path, gap in sorted((base | head).items())
        ]

    def covers(self, change: Change, files: Iterable[str], name: str) -> bool:
        """Whether the side that seems to lack something may have it in a file that it could not read."""
        return (self._head if change == "removed" else self._base).may_hide(files, name)

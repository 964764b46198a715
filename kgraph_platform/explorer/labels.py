"""Names, shortened to fit a box, and the widths of those boxes."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from os.path import commonprefix

from rich.cells import cell_len, set_cell_size

_MAX_CELLS = 32
_KEPT_AT_EACH_END = 8
_CELL_WIDTH = 7.8
_ICON_AND_PADDING = 46
_MIN_WIDTH = 112
_PART_OF_WORD = re.compile(r"[^\W_]{0,7}")


def labels_of(names: Collection[str]) -> dict[str, str]:
    """A different label for each name."""
    alike = defaultdict(list)
    for name in names:
        alike[_ends(name)].append(name)
    labels: dict[str, str] = {}
    for label, group in alike.items():
        labels |= {group[0]: label} if len(group) == 1 else _middles(group)
    uses = Counter(labels.values())
    return {name: label if uses[label] == 1 else name for name, label in labels.items()}


def _ends(name: str) -> str:
    """Long names tend to differ at one end or the other, so the middle goes."""
    if cell_len(name) <= _MAX_CELLS:
        return name
    half = _MAX_CELLS // 2
    return f"{set_cell_size(name, half).rstrip()}…{set_cell_size(name[::-1], half - 1).rstrip()[::-1]}"


def _middles(names: list[str]) -> dict[str, str]:
    """For names with the same ends: a little of each end, and the words in which they differ."""
    before = _shared_words(names)
    after = _shared_words([name[before:][::-1] for name in names])
    if min(before, after) <= _KEPT_AT_EACH_END:
        return {name: name for name in names}
    middles = labels_of([name[before:-after] for name in names])
    return {
        name: f"{name[:_KEPT_AT_EACH_END]}…{middles[name[before:-after]]}…{name[-_KEPT_AT_EACH_END:]}"
        for name in names
    }


def _shared_words(names: list[str]) -> int:
    """The length of their common start, less the word in which they part."""
    shared = commonprefix(names)  # noqa: RUF071
    word = _PART_OF_WORD.match(shared[::-1])
    return len(shared) - (word.end() if word else 0)


def width_of(label: str) -> float:
    """That of its box. It is a guess, since the browser chooses the font."""
    return max(_MIN_WIDTH, round(_ICON_AND_PADDING + _CELL_WIDTH * cell_len(label)))

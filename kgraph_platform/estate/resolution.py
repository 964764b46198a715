"""What a name stands for, and why."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Resolution(NamedTuple):
    things: Sequence[str]
    """There are several only for a name that is known to lead to several, such as a gateway's."""
    reasons: tuple[str, ...] = ()
    candidates: Sequence[str] = ()
    """What it might be, when that could not be decided."""

    def after(self, *reasons: str) -> "Resolution":
        return Resolution(self.things, reasons + self.reasons, self.candidates)


UNDECIDED = Resolution(())


def distinct(ids: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(ids))

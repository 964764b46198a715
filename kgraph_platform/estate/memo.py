"""Memoization that can record what each result read, so that a change discards only what it affects."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import wraps
from typing import Any, Protocol, TypeVar

Key = tuple[Hashable, ...]


class Memo:
    def __init__(self, *, is_tracking: bool) -> None:
        self.is_tracking = is_tracking
        self.results: dict[Key, Any] = {}
        self.running: Key | None = None
        self._readers: dict[Key, set[Key]] = defaultdict(set)

    def note_read(self, key: Key) -> None:
        if self.running:
            self._readers[key].add(self.running)

    def discard(self, changed: Iterable[Key]) -> list[Key]:
        """Discard every result that read one of these, directly or not, and return their keys."""
        pending, discarded = list(changed), []
        while pending:
            key = pending.pop()
            pending += self._readers.pop(key, ())
            if key in self.results:
                del self.results[key]
                discarded.append(key)
        return discarded


class _HasMemo(Protocol):
    memo: Memo


Owner = TypeVar("Owner", bound=_HasMemo)
Argument = TypeVar("Argument", bound=Hashable)
Result = TypeVar("Result")


def memoized(method: Callable[[Owner, Argument], Result]) -> Callable[[Owner, Argument], Result]:
    """A result's key is the method's qualified name and its argument. Callers must not change a result."""
    name = method.__qualname__

    @wraps(method)
    def recall(owner: Owner, argument: Argument) -> Result:
        memo, key = owner.memo, (name, argument)
        if caller := memo.running:
            memo.note_read(key)
        if key not in memo.results:
            memo.running = key if memo.is_tracking else None
            memo.results[key] = method(owner, argument)
            memo.running = caller
        result: Result = memo.results[key]
        return result

    return recall

"""What one check found."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from kgraph_platform.operations.verdict import State, Verdict
from kgraph_platform.settings import Settings


class Finding(NamedTuple):
    check: str
    state: State
    detail: str
    fix: str | None = None

    @classmethod
    def of(cls, check: str, verdict: Verdict, fix: str, *, is_minor: bool = False) -> "Finding":
        state = "warning" if is_minor and verdict.state == "failed" else verdict.state
        return cls(check, state, verdict.detail, fix if state in ("warning", "failed") else None)


class Check(NamedTuple):
    name: str
    run: Callable[[Settings], Iterable[Finding]]
    fix: str
    """The fix to show if the check raises a `KgraphError` or an `OSError`."""

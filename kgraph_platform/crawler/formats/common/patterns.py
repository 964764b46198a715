"""Patterns in the syntax of .gitignore, matched by RE2: Python's engine hangs on a row of asterisks."""

import re
from collections.abc import Iterable

import re2
from pathspec import GitIgnoreSpec, PathSpec
from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from kgraph_platform.errors import KgraphError

_FAULTS = (ValueError, re.error, re2.error)
_ALL_BELOW = re.compile(r"/\*\*(?=/? *$)")


class _EntryPattern(GitIgnoreSpecPattern):
    """Matches an entry and not what is below it, as in git. Else `!config/` would bring back config/.env."""

    @classmethod
    def pattern_to_regex(cls, pattern: str) -> tuple[str | None, bool | None]:  # type: ignore[override]
        regex, ignores = super().pattern_to_regex(_ALL_BELOW.sub("/**/*", pattern))
        return regex and f"{regex}$", ignores


IgnoreLines = PathSpec[_EntryPattern]


def compiled(patterns: Iterable[str]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(patterns, backend="re2")


def is_pattern(line: str) -> bool:
    try:
        compiled([line])
    except _FAULTS:
        return False
    return True


def patterns_of(patterns: Iterable[str]) -> GitIgnoreSpec:
    try:
        return compiled(pattern.removeprefix("./") for pattern in patterns)
    except _FAULTS as error:
        raise KgraphError(f"A pattern to include or exclude is faulty: {error}") from None


def gitignore(text: str) -> list[IgnoreLines]:
    """For a walk from the top. The first that matches decides. A faulty line is passed over, as git does."""
    return _last_first(text.splitlines())


def _last_first(lines: list[str]) -> list[IgnoreLines]:
    try:
        return [PathSpec.from_lines(_EntryPattern, lines, backend="re2")]
    except _FAULTS:
        # A line is faulty, or there are more than the thousand or so that RE2 holds in one set.
        half = len(lines) // 2
        return _last_first(lines[half:]) + _last_first(lines[:half]) if half else []

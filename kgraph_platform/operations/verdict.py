"""The result of one check."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from kgraph_platform.errors import KgraphError
from kgraph_platform.settings import Settings

POLL_SECONDS = 3

State = Literal["ok", "warning", "failed", "unknown"]


@dataclass(frozen=True)
class Verdict:
    state: State
    """`unknown` means that the check could not be made, and not that it failed."""
    detail: str
    facts: dict[str, Any] = field(default_factory=dict)
    marker: str = ""
    """This changes when the result changes within one state. The detail cannot serve, since it holds ages."""


CheckFunction = Callable[[Settings], Verdict]


def cannot_tell(reason: object, facts: dict[str, Any] | None = None) -> Verdict:
    return Verdict("unknown", f"Cannot tell: {reason}", facts or {})


def run_check(check: CheckFunction, settings: Settings) -> Verdict:
    """Run a check. Report an error that it does not handle as "unknown", not as a failure."""
    try:
        return check(settings)
    except KgraphError as error:
        return cannot_tell(error)


def with_short_timeouts(settings: Settings) -> Settings:
    """Shorten the time-outs for polling, since Dagster ends a tick after a minute."""
    tables = {name: settings.tables.get(name, {}) | {"timeout": POLL_SECONDS} for name in ("arango", "kafka")}
    return replace(settings, tables=settings.tables | tables)

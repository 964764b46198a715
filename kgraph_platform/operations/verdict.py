"""The result of one check."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from kgraph_platform.durations import format_duration
from kgraph_platform.errors import KgraphError
from kgraph_platform.settings import Settings

POLL_SECONDS = 3
# Dagster ends a tick after a minute, and then records none of its results.
_TICK_SECONDS = 40

State = Literal["ok", "warning", "failed", "unknown"]


@dataclass(frozen=True)
class Verdict:
    state: State
    """`unknown` means that the check could not be made, and not that it failed."""
    detail: str
    facts: dict[str, Any] = field(default_factory=dict)
    marker: str = ""
    """This changes when the result changes within one state. The detail cannot serve, since it holds ages."""
    step: str = ""
    """What to do next in Dagster's UI, if it is not the check's usual step."""
    is_unanswered: bool = False
    """The state is unknown because something that should answer does not, which must not last."""


CheckFunction = Callable[[Settings], Verdict]


def cannot_tell(reason: object, facts: dict[str, Any] | None = None) -> Verdict:
    """There is nothing to check, or another check reports the cause."""
    return Verdict("unknown", f"Cannot tell: {reason}", facts or {}, marker=str(reason))


def unanswered(reason: object, facts: dict[str, Any] | None = None) -> Verdict:
    step = "Bring back or correct what this names. The check is then made again."
    return Verdict("unknown", f"Cannot tell: {reason}", facts or {}, step=step, is_unanswered=True)


def run_check(check: CheckFunction, settings: Settings) -> Verdict:
    """Run a check. Report an error that it does not handle as "unknown", not as a failure."""
    try:
        return check(settings)
    except (KgraphError, OSError) as error:
        return unanswered(error)
    except Exception as error:
        # The message is left out, since it may quote a secret.
        return unanswered(f"the check raised {type(error).__name__}.")


def run_checks(
    checks: Sequence[CheckFunction], settings: Settings, seconds: float = _TICK_SECONDS
) -> list[Verdict]:
    """Run the checks side by side, and leave behind those that hang."""
    pool = ThreadPoolExecutor(len(checks))
    futures = [pool.submit(run_check, check, settings) for check in checks]
    pool.shutdown(wait=False)
    wait(futures, seconds)
    late = unanswered(f"the check gave no answer in {format_duration(seconds)}.")
    return [future.result() if future.done() else late for future in futures]


def with_short_timeouts(settings: Settings) -> Settings:
    """Shorten the time-outs for polling."""
    tables = {name: settings.tables.get(name, {}) | {"timeout": POLL_SECONDS} for name in ("arango", "kafka")}
    return replace(settings, tables=settings.tables | tables)

"""Lengths of time as people write them: `90s`, `15m`, `1h30m`, `7d`."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated

from pydantic import BeforeValidator, Field

NS_PER_SECOND = 1_000_000_000
NS_PER_MS = 1_000_000

_UNIT_SECONDS = {"w": 604_800, "d": 86_400, "h": 3_600, "ms": 0.001, "m": 60, "s": 1, "": 1}
_PART = r"(\d+(?:\.\d+)?)\s*(ms|[wdhms]|$)\s*"


def parse_duration(text: str) -> float:
    """Return the seconds in `text`. A bare number is seconds."""
    lowered = text.strip().lower()
    if not re.fullmatch(f"(?:{_PART})+", lowered):
        raise ValueError(f"{text!r} is not a duration; write it like 90s, 15m, 1h30m or 7d")
    return sum(float(number) * _UNIT_SECONDS[unit] for number, unit in re.findall(_PART, lowered))


def parse_moment(text: str, now_ms: int) -> int:
    """Return the Unix milliseconds of a duration ago, or of an ISO 8601 time, which is UTC by default."""
    with suppress(ValueError):
        moment = datetime.fromisoformat(text.strip())
        return max(0, round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000))
    try:
        return max(0, now_ms - round(parse_duration(text) * 1000))
    except (ValueError, OverflowError):
        raise ValueError(f"{text!r} is neither a duration like 2h nor a time like 2026-01-31T08:00") from None


def format_moment(unix_ms: int) -> str:
    return datetime.fromtimestamp(unix_ms / 1000, UTC).strftime("%Y-%m-%d %H:%M:%S UTC")


def format_duration(seconds: float) -> str:
    """Round to the largest unit that keeps the figure readable."""
    for unit, smallest in (("d", 2), ("h", 2), ("m", 2)):
        count = seconds / _UNIT_SECONDS[unit]
        if count >= smallest or (count == 1 and unit != "d"):
            return f"{count:.0f}{unit}"
    return f"{seconds:.0f}s"


def to_ns(seconds: float) -> int:
    return round(seconds * NS_PER_SECOND)


Seconds = Annotated[
    float,
    BeforeValidator(lambda value: parse_duration(value) if isinstance(value, str) else value),
    Field(ge=0, le=100 * 365 * 86_400),
]
PositiveSeconds = Annotated[Seconds, Field(gt=0)]

"""Waiting for a host's rate limits, aloud and within a bound."""

import time
from collections.abc import Callable
from email.utils import parsedate_to_datetime

import httpx

from kgraph_platform.crawler.connectors.tuples import TransientError
from kgraph_platform.durations import format_duration
from kgraph_platform.regexes import regex

# Without a header that says how long, GitHub asks for a minute, and for longer each time.
_FIRST_WAIT = 60
_SECONDS = regex(r"[0-9]{1,12}")


class RateLimitError(TransientError):
    """The limit lasts longer than the crawl may wait."""


class Waits:
    def __init__(self, host: str, max_wait: float, tell: Callable[[str], None]) -> None:
        self._host = host
        self._max_wait = max_wait
        self._tell = tell
        self._waited = 0.0

    def wait(self, seconds: float | None, earlier_refusals: int = 0) -> None:
        """Without `seconds`, the wait doubles with each refusal of one request."""
        # At least a second, or a server that always says 0 would never use up the bound.
        seconds = _FIRST_WAIT * 2**earlier_refusals if seconds is None else max(round(seconds), 1)
        if self._waited + seconds > self._max_wait:
            raise RateLimitError(
                f"{self._host} limits requests for another {format_duration(seconds)}, which would pass "
                f"the option max_wait ({format_duration(self._max_wait)})"
            )
        self._tell(f"{self._host} limits requests. Waiting {format_duration(seconds)}.")
        self._waited += seconds
        time.sleep(seconds)


def is_limited(response: httpx.Response) -> bool:
    """GitHub answers 403 both for a limit and for a lack of rights."""
    if response.status_code != 403:
        return response.status_code == 429
    return seconds_to_wait(response) is not None or "rate limit" in response.text.lower()


def seconds_to_wait(response: httpx.Response) -> float | None:
    """How long the headers ask to wait before the next request, if they do."""
    headers = response.headers
    # Times count from the server's clock, which may differ from this machine's.
    now = _unix_time(headers.get("date", "")) or time.time()
    ends = [
        _unix_time(headers.get(f"{prefix}-reset", ""))
        for prefix in ("x-ratelimit", "ratelimit")
        if headers.get(f"{prefix}-remaining") == "0"
    ]
    retry_after = headers.get("retry-after", "")
    ends.append(now + int(retry_after) if _SECONDS.fullmatch(retry_after) else _unix_time(retry_after))
    return max((end - now for end in ends if end), default=None)


def _unix_time(text: str) -> float | None:
    try:
        return float(text) if _SECONDS.fullmatch(text) else parsedate_to_datetime(text).timestamp()
    except ValueError:
        return None

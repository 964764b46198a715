"""Counters and warnings of one stage."""

import logging
from collections import Counter
from collections.abc import Mapping

logger = logging.getLogger(__name__)

_MAX_WARNINGS = 50


class Tally:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.warnings: dict[str, str] = {}

    def warn(self, counter: str, subject: str, message: str, times: int = 1) -> None:
        """Count it, and log only the first message about each subject."""
        self.counts[counter] += times
        key = f"{counter}:{subject}"
        if key not in self.warnings and len(self.warnings) < _MAX_WARNINGS:
            self.warnings[key] = message
            logger.warning(message)


def pairing_rate(counts: Mapping[str, int]) -> float | None:
    """Return the share of references to another service's spans for which that span arrived."""
    pairs, unpaired = counts.get("pairs", 0), counts.get("unpaired", 0)
    return pairs / (pairs + unpaired) if pairs + unpaired else None

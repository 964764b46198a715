"""Helpers that build Prometheus metrics at the time of a scrape."""

import re
from collections.abc import Iterable, Iterator, Mapping

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

_COUNTER_NAME = re.compile(r"[a-z][a-z_]*")


def gauge(name: str, meaning: str, value: float | None) -> Metric:
    """Make a gauge, which has no sample while the value is unknown."""
    return GaugeMetricFamily(f"kgraph_{name}", meaning, value)


def timestamp(name: str, meaning: str, unix_ms: float | None) -> Metric:
    return gauge(f"{name}_timestamp_seconds", meaning, unix_ms / 1000 if unix_ms else None)


def counter(name: str, meaning: str, value: float | None) -> Metric:
    return CounterMetricFamily(f"kgraph_{name}", meaning, value)


def gauges(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    return _labelled(GaugeMetricFamily(f"kgraph_{name}", meaning, labels=[label]), values)


def counters(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    return _labelled(CounterMetricFamily(f"kgraph_{name}", meaning, labels=[label]), values)


def state(name: str, meaning: str, states: Iterable[str], current: str) -> Metric:
    return gauges(f"{name}_state", meaning, "state", dict.fromkeys(states, 0) | {current: 1})


def tally(stage: str, meanings: Mapping[str, str], counts: Mapping[str, int]) -> Iterator[Metric]:
    """Export every counter even at zero, since Prometheus would miss the increase with which it appears."""
    for name, count in (dict.fromkeys(meanings, 0) | dict(counts)).items():
        if _COUNTER_NAME.fullmatch(name):
            yield counter(f"{stage}_{name}", meanings.get(name, name.replace("_", " ")), count)


def _labelled(family: GaugeMetricFamily | CounterMetricFamily, values: Mapping[str, float]) -> Metric:
    for key, value in dict(values).items():
        family.add_metric([key], value)
    return family

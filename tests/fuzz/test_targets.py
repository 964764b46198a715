"""The targets themselves, without the fuzzer."""

import pytest

from kgraph_platform.crawler.formats import formats
from tests.fuzz.crawler_targets import MEDIA_TYPES
from tests.fuzz.targets import TARGETS
from tests.support.needs import need_module

_EXTRAS = {"office": ("iscc_tika", "documents"), "crawl-queue": ("confluent_kafka", "kafka")}


def test_every_parser_has_a_seed():
    assert set(MEDIA_TYPES.values()) == set(formats())


@pytest.mark.parametrize(
    "name",
    [pytest.param(each, marks=[pytest.mark.slow] * (each in ("office", "link", "gate"))) for each in TARGETS],
)
def test_each_seed_is_read_and_half_of_it_ends_clearly(name):
    if name in _EXTRAS:
        need_module(*_EXTRAS[name])
    for seed, data in TARGETS[name].seeds.items():
        assert TARGETS[name].read(seed, data), seed
        TARGETS[name].run(seed, data[: len(data) // 2])

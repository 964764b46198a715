"""A real Collector gives each situation the rows that an import does."""

from collections import defaultdict

import pytest

from kgraph_platform.extraction.extractor import Extractor
from kgraph_platform.kafka.admin import KafkaAdmin
from kgraph_platform.lifecycle.policy import LifecycleSettings, Policy
from kgraph_platform.model.provenance import LIVE
from kgraph_platform.model.tally import Tally
from kgraph_platform.traces.files.building import request_bytes
from tests.situations import SITUATIONS
from tests.situations.model import check
from tests.support.collector import Collector, collector_binary, series_of
from tests.support.kafka import shared_broker
from tests.support.needs import needs

pytestmark = [pytest.mark.slow, needs(collector_binary)]

# Every series carries this attribute, so it tells which situation a series is of.
MARK = "service.instance.id"


@pytest.fixture(scope="module")
def series(tmp_path_factory):
    kafka, by_situation = shared_broker().settings(), defaultdict(list)
    KafkaAdmin(kafka).ensure_topics()
    with Collector(tmp_path_factory.mktemp("collector"), kafka) as collector:
        for name, situation in SITUATIONS.items():
            collector.send(
                request_bytes((span.resource | {MARK: name}, [span.fields]) for span in situation.spans)
            )
        for source, labels in series_of(collector.finish()):
            by_situation[labels.get(MARK) or labels.get(f"client_{MARK}")].append((source, labels))
    return by_situation


@pytest.mark.parametrize("name", SITUATIONS)
def test_it_gives_its_rows_and_no_others(registry, tmp_path, series, name):
    extractor = Extractor(registry, LIVE, Policy.of(LifecycleSettings(), registry).ttls_ns, Tally())
    situation, elements = SITUATIONS[name], {}
    for source, labels in series[name]:
        for element, *_ in extractor.extract(source, labels):
            earlier = elements.get(element.id, element)
            elements[element.id] = element.with_attributes(earlier.attributes | element.attributes)

    check(situation, list(elements.values()), registry, tmp_path, situation.collector_misses)
    assert not [text for text in situation.not_stored if text != "topic:" and text in repr(series[name])]

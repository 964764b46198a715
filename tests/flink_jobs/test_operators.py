"""The operators' own decisions, with dictionaries in place of Flink's state and timers."""

import json
import random
import time
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import msgspec
import pytest

from kgraph_platform.engines.streaming.records import DeadLetter
from kgraph_platform.flink.spec import JobSpec
from kgraph_platform.lifecycle.state import Deadlines
from kgraph_platform.model.contributions import Contribution, Sighting
from kgraph_platform.settings import Settings
from tests.support.needs import need_module
from tests.support.stores import service

pytestmark = pytest.mark.slow

HOUR_NS = 3_600 * 10**9


class Runtime:
    """One key's state and timers."""

    def __init__(self):
        self.counts, self.event_timers, self.processing_timers, self.watermark = Counter(), set(), set(), 0
        self.values, self.map = {}, {}
        self.register_event_time_timer = self.event_timers.add
        self.delete_event_time_timer = self.event_timers.discard
        self.register_processing_time_timer = self.processing_timers.add
        self.delete_processing_time_timer = self.processing_timers.discard

    def current_watermark(self):
        return self.watermark

    def get_state(self, descriptor):
        held = self.values
        return SimpleNamespace(
            value=lambda: held.get(0), update=lambda new: held.update({0: new}), clear=held.clear
        )

    def get_map_state(self, descriptor):
        held = self.map
        return SimpleNamespace(get=held.get, put=held.__setitem__, remove=held.pop, items=held.items)

    def get_metrics_group(self):
        return self

    def add_group(self, name):
        return self

    def counter(self, name):
        return SimpleNamespace(inc=lambda count: self.counts.update({name: count}))


@pytest.fixture
def spec(tmp_path, registry):
    need_module("pyflink", "streaming")
    return JobSpec.of(Settings(tmp_path), registry)


def test_an_element_has_at_most_one_timer_of_each_kind_and_none_in_the_past(spec, monkeypatch):
    from flink_jobs.state import FlinkElementState

    runtime, now_ns = Runtime(), time.time_ns()
    state = FlinkElementState(runtime, spec.policy)
    state.load(runtime)
    runtime.watermark = now_ns // 10**6
    soon, later, overdue = (Deadlines(*[now_ns + hours * HOUR_NS] * 2) for hours in (1, 2, -9))

    state.move_timers(None, soon)
    state.move_timers(soon, later)
    assert runtime.event_timers == runtime.processing_timers == {-(-later.event_ns // 10**6)}

    state.move_timers(later, overdue)
    (retry_ms,) = runtime.processing_timers
    assert runtime.event_timers == set()
    assert now_ns < retry_ms * 10**6 <= time.time_ns() + 10**9 + 10**6, "what comes too old goes at once"

    looked_ns = retry_ms * 10**6
    monkeypatch.setattr(time, "time_ns", lambda: looked_ns)
    state.move_timers(overdue, overdue)
    assert runtime.processing_timers == {(looked_ns + spec.policy.coalesce_ns) // 10**6}

    state.move_timers(overdue, None)
    assert runtime.processing_timers == set()


def test_contributors_come_and_go_alike_beside_the_head_and_in_the_map(spec):
    from flink_jobs.state import FlinkElementState

    runtime, expected, chance = Runtime(), {}, random.Random(1)
    state = FlinkElementState(runtime, spec.policy)
    for step in range(500):
        state.load(runtime)
        name = chance.choice("abcd")
        assert state.read_contributor(name) == expected.get(name)
        if name in expected and chance.random() < 0.6:
            assert sorted(state.contributors()) == sorted(expected.items())
            del expected[name]
        else:
            expected[name] = str(step).encode()
        state.write_contributor(name, expected.get(name))
        state.write_head(b"head" if expected else None)
        state.save()
        assert bool(runtime.values or runtime.map) == bool(expected)


@pytest.mark.parametrize("depth", [399, 900])
def test_a_declaration_that_the_state_could_not_hold_is_a_dead_letter(spec, depth):
    from flink_jobs.readers import DeclarationReader

    element = {"id": "service::a", "type": "service", "attributes": {"deep": "?"}}
    fields = {"operation": "upsert", "source": "s", "element_id": "service::a", "element": element}
    value = json.dumps(fields).replace('"?"', "[" * depth + "]" * depth).encode()
    runtime, reader = Runtime(), DeclarationReader(spec, ["control"])
    reader.open(runtime)

    rejected, _ = reader.process_element(value, None)
    assert DeadLetter.parse(rejected[1].dead_letter).payload == value
    assert runtime.counts == {"unreadable_messages": 1}


def test_a_taskmanager_with_outdated_modules_says_so(spec, monkeypatch):
    from flink_jobs import elements

    monkeypatch.setattr(elements, "_LOADED_CODE", "earlier")
    with pytest.raises(RuntimeError, match="Restart it"):
        elements.ElementLifecycle(spec, ["control"]).open(Runtime())


def test_reports_go_on_after_the_clock_was_set_back(spec, monkeypatch):
    from flink_jobs.elements import ElementLifecycle
    from flink_jobs.messages import EvidenceArrived

    runtime, lifecycle = Runtime(), ElementLifecycle(spec, ["control"])
    lifecycle.open(runtime)
    for now_ns in (2 * HOUR_NS, HOUR_NS, HOUR_NS + 1):
        monkeypatch.setattr(time, "time_ns", lambda now_ns=now_ns: now_ns)
        list(
            lifecycle.process_element(EvidenceArrived(now_ns), SimpleNamespace(timer_service=lambda: runtime))
        )
    assert runtime.processing_timers == {7_201_000, 3_601_000}


@pytest.mark.parametrize("key", ["control", "service::a"])
def test_a_timer_that_fires_ahead_of_the_clock_sets_none_before_itself(spec, key):
    from flink_jobs.elements import ElementLifecycle
    from flink_jobs.messages import flatten

    runtime, lifecycle = Runtime(), ElementLifecycle(spec, ["control"])
    context = SimpleNamespace(timer_service=lambda: runtime, get_current_key=lambda: key)
    lifecycle.open(runtime)
    if key != "control":
        sighting = Sighting(Contribution(service("a"), "live", HOUR_NS), time.time_ns())
        list(lifecycle.process_element(flatten(sighting), context))
    fired_ms = (time.time_ns() + 9 * HOUR_NS) // 10**6
    list(lifecycle.on_timer(fired_ms, context))
    assert min(runtime.processing_timers) > fired_ms


def test_what_came_too_old_goes_with_flinks_first_watermark_though_no_evidence_follows(spec):
    from flink_jobs.elements import ElementLifecycle
    from flink_jobs.messages import EvidenceArrived, flatten

    spec = msgspec.structs.replace(spec, policy=replace(spec.policy, grace_ns=0))
    runtime, lifecycle, now_ns = Runtime(), ElementLifecycle(spec, ["control"]), time.time_ns()
    context = SimpleNamespace(timer_service=lambda: runtime, get_current_key=lambda: "service::a")
    lifecycle.open(runtime)
    too_old = Sighting(Contribution(service("a"), "live", HOUR_NS), now_ns - 9 * HOUR_NS)
    list(lifecycle.process_element(flatten(too_old), context))
    list(lifecycle.process_element(EvidenceArrived(now_ns), context))
    (due_ms,) = runtime.event_timers
    assert list(lifecycle.on_timer(due_ms, context)) == [], "a silent partition may hold newer evidence"

    runtime.watermark = now_ns // 10**6
    delete, _ = lifecycle.on_timer(due_ms, context)
    assert json.loads(delete[2])["operation"] == "delete"


@pytest.mark.parametrize(("size", "topic"), [("1MB", "dead_letters"), ("2MB", "events")])
def test_an_event_past_the_message_size_is_a_dead_letter(spec, tmp_path, registry, size, topic):
    from flink_jobs.elements import ElementLifecycle
    from flink_jobs.messages import flatten

    sized = JobSpec.of(Settings(tmp_path, tables={"kafka": {"max_message_size": size}}), registry)
    assert sized.hash != spec.hash
    runtime, lifecycle = Runtime(), ElementLifecycle(sized, ["control"])
    lifecycle.open(runtime)
    large = Sighting(Contribution(service("a", note="x" * 10**6), "live", HOUR_NS), time.time_ns())
    (record,) = lifecycle.process_element(flatten(large), SimpleNamespace(timer_service=lambda: runtime))
    assert record[0] == getattr(spec.topics, topic)
    assert len(record[2]) < sized.max_record_bytes

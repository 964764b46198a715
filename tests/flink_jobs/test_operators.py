"""The operators' own decisions, with dictionaries in place of Flink's state and timers."""

import json
import random
import time
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace

import msgspec
import pytest

from kgraph_platform.engines.streaming.records import DeadLetter
from kgraph_platform.flink.spec import JobSpec
from kgraph_platform.lifecycle.state import Deadlines
from kgraph_platform.model.contributions import Contribution, Sighting
from kgraph_platform.settings import Settings
from tests.e2e.profiles import calls
from tests.flink_jobs.runtime import ManyKeys, Runtime
from tests.support.needs import need_module
from tests.support.stores import service

pytestmark = pytest.mark.slow

HOUR_NS = 3_600 * 10**9
CONTROL = "#0"


@pytest.fixture
def spec(tmp_path, registry, monkeypatch):
    need_module("pyflink", "streaming")
    monkeypatch.setattr("flink_jobs.many_keys._compiled", lambda: SimpleNamespace(newInstance=ManyKeys))
    return JobSpec.of(Settings(tmp_path), registry)


def opened(operator, runtime):
    operator.open(runtime)
    return operator


@contextmanager
def loaded(runtime, spec):
    """The state of one key, in a batch of its own."""
    from flink_jobs.keyed import KeyedFrames
    from flink_jobs.state import FlinkElementState

    frames = KeyedFrames(runtime)
    state = FlinkElementState(frames, spec.policy)
    with frames.batch(["key"], runtime):
        state.load("key")
        yield state
        state.save()


def move_timers(runtime, spec, new):
    with loaded(runtime, spec) as state:
        state.write_head(b"head")
        state.move_timers(None, new)


def seeing(element, observed_ns, contributor_id="live"):
    from flink_jobs.messages import flatten

    return element.id, flatten(Sighting(Contribution(element, contributor_id, HOUR_NS), observed_ns))


def test_an_element_has_at_most_one_timer_of_each_kind_and_none_in_the_past(spec, monkeypatch):
    runtime, now_ns = Runtime(), time.time_ns()
    runtime.watermark = now_ns // 10**6
    soon, later, overdue = (Deadlines(*[now_ns + hours * HOUR_NS] * 2) for hours in (1, 2, -9))
    soon_ms, later_ms = (-(-due.event_ns // 10**6) for due in (soon, later))
    arrived_late = Deadlines(soon.event_ns, later.processing_ns)

    move_timers(runtime, spec, arrived_late)
    assert (runtime.event_timers, runtime.processing_timers) == ({soon_ms}, {later_ms})

    move_timers(runtime, spec, soon)
    assert (runtime.event_timers, runtime.processing_timers) == (set(), {soon_ms}), "the clock comes first"

    move_timers(runtime, spec, overdue)
    (retry_ms,) = runtime.processing_timers
    assert runtime.event_timers == set()
    assert now_ns < retry_ms * 10**6 <= time.time_ns() + 10**9 + 10**6, "what comes too old goes at once"

    looked_ns = retry_ms * 10**6
    monkeypatch.setattr(time, "time_ns", lambda: looked_ns)
    move_timers(runtime, spec, overdue)
    assert runtime.processing_timers == {(looked_ns + spec.policy.coalesce_ns) // 10**6}

    move_timers(runtime, spec, None)
    assert runtime.processing_timers == set()


def test_an_overdue_element_wakes_when_the_watermark_catches_up(spec):
    runtime, due_ms = Runtime(), (time.time_ns() - HOUR_NS) // 10**6
    move_timers(runtime, spec, Deadlines(due_ms * 10**6, due_ms * 10**6))
    assert runtime.event_timers == {due_ms}


@pytest.mark.parametrize("parallelism", [1, 3])
def test_batches_bring_each_element_to_its_own_subtask_and_key_before_the_watermark(spec, parallelism):
    from flink_jobs.elements import ElementLifecycle
    from flink_jobs.messages import EvidenceArrived
    from flink_jobs.readers import EvidenceReader

    (evidence,) = calls(*((f"caller-{number}", "hub") for number in range(500)))
    rows = list(opened(EvidenceReader(spec), Runtime(parallelism)).process_element(evidence, None))
    assert parallelism < len(rows) < 10

    published = []
    for subtask in range(parallelism):
        runtime = Runtime(parallelism, subtask)
        lifecycle = opened(ElementLifecycle(spec), runtime)
        batches = [batch for key, batch in rows if runtime.owns(key)]
        own = [
            record[1].decode() for batch in batches for record in lifecycle.process_element(batch, runtime)
        ]
        assert sorted(own) == sorted(runtime.values)
        assert runtime.keys_with_timers == {*own, *(key for key, _ in batches[-1] if key.startswith("#"))}
        kinds = [type(message) for batch in batches for _, message in batch]
        assert kinds[: len(own) + 1] == [*[list] * len(own), EvidenceArrived]
        published += own
    assert len(published) == len(set(published)) == 501 + 500


def test_an_element_that_comes_often_in_one_batch_ends_as_if_each_message_came_alone(spec):
    from flink_jobs.elements import ElementLifecycle
    from flink_jobs.messages import Retraction

    now_ns, outcomes = time.time_ns(), []
    messages = [
        seeing(service(name, n=number), now_ns - number * HOUR_NS, str(number))
        for number in range(4)
        for name in "ab"
    ]
    messages += [("service::a", Retraction(str(number))) for number in range(4)]
    for batches in ([messages], [[message] for message in messages]):
        runtime = Runtime()
        lifecycle = opened(ElementLifecycle(spec), runtime)
        records = [record for batch in batches for record in lifecycle.process_element(batch, runtime)]
        assert runtime.values.keys() == runtime.keys_with_timers == {"service::b"}
        runtime.key = "service::b"
        assert (len(runtime.maps["service::b"]), len(runtime.processing_timers)) == (2, 1)
        events = [(key, value and json.loads(value)["payload_hash"]) for _, key, value in records]
        outcomes.append((events, runtime.event_timers))
    assert outcomes[0] == outcomes[1]


def test_contributors_come_and_go_alike_beside_the_head_and_in_the_map(spec):
    runtime, expected, chance = Runtime(), {}, random.Random(1)
    for step in range(500):
        with loaded(runtime, spec) as state:
            name = chance.choice("abcd")
            assert state.read_contributor(name) == expected.get(name)
            if name in expected and chance.random() < 0.6:
                assert sorted(state.contributors()) == sorted(expected.items())
                del expected[name]
            else:
                expected[name] = str(step).encode()
            state.write_contributor(name, expected.get(name))
            state.write_head(b"head" if expected else None)
        assert bool(runtime.values or runtime.maps[runtime.key]) == bool(expected)


@pytest.mark.parametrize("depth", [399, 900])
def test_a_declaration_that_the_state_could_not_hold_is_a_dead_letter(spec, depth):
    from flink_jobs.readers import DeclarationReader

    element = {"id": "service::a", "type": "service", "attributes": {"deep": "?"}}
    fields = {"operation": "upsert", "source": "s", "element_id": "service::a", "element": element}
    value = json.dumps(fields).replace('"?"', "[" * depth + "]" * depth).encode()
    runtime = Runtime()

    ((_, [(_, rejected), _]),) = opened(DeclarationReader(spec), runtime).process_element(value, None)
    assert DeadLetter.parse(rejected.dead_letter).payload == value
    assert runtime.counts == {"unreadable_messages": 1}


def test_a_taskmanager_with_outdated_modules_says_so(spec, monkeypatch):
    from flink_jobs import elements

    monkeypatch.setattr(elements, "_LOADED_CODE", "earlier")
    with pytest.raises(RuntimeError, match="Restart it"):
        elements.ElementLifecycle(spec).open(Runtime())


def test_reports_go_on_after_the_clock_was_set_back(spec, monkeypatch):
    from flink_jobs.elements import ElementLifecycle
    from flink_jobs.messages import EvidenceArrived

    runtime = Runtime()
    lifecycle = opened(ElementLifecycle(spec), runtime)
    for now_ns in (2 * HOUR_NS, HOUR_NS, HOUR_NS + 1):
        monkeypatch.setattr(time, "time_ns", lambda now_ns=now_ns: now_ns)
        list(lifecycle.process_element([(CONTROL, EvidenceArrived(now_ns))], runtime))
    assert runtime.processing_timers == {7_201_000, 3_601_000}


@pytest.mark.parametrize("key", [CONTROL, "service::a"])
def test_a_timer_that_fires_ahead_of_the_clock_sets_none_before_itself(spec, key):
    from flink_jobs.elements import ElementLifecycle

    runtime = Runtime()
    lifecycle = opened(ElementLifecycle(spec), runtime)
    list(lifecycle.process_element([seeing(service("a"), time.time_ns())], runtime))
    runtime.key = key
    fired_ms = (time.time_ns() + 9 * HOUR_NS) // 10**6
    list(lifecycle.on_timer(fired_ms, runtime))
    assert min(runtime.processing_timers) > fired_ms


def test_what_came_too_old_goes_with_flinks_first_watermark_though_no_evidence_follows(spec):
    from flink_jobs.elements import ElementLifecycle
    from flink_jobs.messages import EvidenceArrived

    spec = msgspec.structs.replace(spec, policy=replace(spec.policy, grace_ns=0))
    runtime, now_ns = Runtime(), time.time_ns()
    lifecycle = opened(ElementLifecycle(spec), runtime)
    too_old = seeing(service("a"), now_ns - 9 * HOUR_NS)
    list(lifecycle.process_element([too_old, (CONTROL, EvidenceArrived(now_ns))], runtime))
    runtime.key = "service::a"
    (due_ms,) = runtime.event_timers
    assert list(lifecycle.on_timer(due_ms, runtime)) == [], "a silent partition may hold newer evidence"

    runtime.watermark = now_ns // 10**6
    delete, _ = lifecycle.on_timer(due_ms, runtime)
    assert json.loads(delete[2])["operation"] == "delete"


@pytest.mark.parametrize(("size", "topic"), [("1MB", "dead_letters"), ("2MB", "events")])
def test_an_event_past_the_message_size_is_a_dead_letter(spec, tmp_path, registry, size, topic):
    from flink_jobs.elements import ElementLifecycle

    sized = JobSpec.of(Settings(tmp_path, tables={"kafka": {"max_message_size": size}}), registry)
    assert sized.hash != spec.hash
    runtime, large = Runtime(), seeing(service("a", note="x" * 10**6), time.time_ns())
    (record,) = opened(ElementLifecycle(sized), runtime).process_element([large], runtime)
    assert record[0] == getattr(spec.topics, topic)
    assert len(record[2]) < sized.max_record_bytes

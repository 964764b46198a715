"""The lifecycle against a model that keeps every contributor and recomputes everything at each step."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgraph_platform.lifecycle.merge import Lifecycle
from kgraph_platform.lifecycle.policy import Policy
from kgraph_platform.lifecycle.state import Deadlines
from kgraph_platform.model.contributions import Contribution, Sighting
from kgraph_platform.model.elements import Node, payload_hash
from kgraph_platform.model.events import Event
from kgraph_platform.model.tally import Tally
from tests.support.memory_state import MemoryState

TTL, INTERVAL = 40, 10
LIVE_PAYLOADS = {"a": {"x": 1}, "b": {"x": 2, "y": 1}, "c": {"y": 2}, "d": {"x": 1, "z": 1}}


def policy(max_contributors=100):
    return Policy({}, INTERVAL, 0, True, 0, 0, max_contributors, 100)


def sighting(contributor_id, attributes, observed, ttl=TTL):
    return Sighting(Contribution(Node("thing:1", "thing", attributes), contributor_id, ttl), observed)


def model_attributes(contributors):
    """`contributors` maps an id to its attributes, time of observation and time of arrival."""
    merged = {}
    for _, (attributes, _, _) in sorted(contributors.items(), key=lambda each: (-each[1][1], each[0])):
        merged = attributes | merged
    return merged if contributors else None


def has_lapsed(seen, horizon):
    return horizon >= seen - seen % INTERVAL + INTERVAL + TTL


STEPS = st.one_of(
    st.tuples(st.just("live"), st.sampled_from(sorted(LIVE_PAYLOADS)), st.integers(0, 60)),
    st.tuples(
        st.just("pin"),
        st.sampled_from(["b-pin", "pin"]),
        st.integers(0, 60),
        st.dictionaries(st.sampled_from("xyz"), st.integers(0, 2)),
    ),
    st.tuples(st.just("retract"), st.sampled_from(["b-pin", "pin"])),
    st.tuples(st.just("wait"), st.integers(1, 45), st.integers(0, 60)),
    st.just(("restart",)),
)


@settings(max_examples=400)
@given(st.lists(STEPS, max_size=40))
def test_events_follow_the_model_under_reordering_duplicates_expiry_and_restarts(steps):
    state, lifecycle = MemoryState(), Lifecycle(policy(), Tally())
    model, now, published = {}, 100, None
    for action, *arguments in steps:
        event = None
        if action == "live":
            name, age = arguments
            event = lifecycle.observe(state, sighting(name, LIVE_PAYLOADS[name], now - age), now)
            model[name] = (LIVE_PAYLOADS[name], max(now - age, model.get(name, (0, 0))[1]), now)
        elif action == "pin":
            name, age, attributes = arguments
            event = lifecycle.observe(state, sighting(name, attributes, now - age, ttl=None), now)
            model[name] = (attributes, now - age, None)
        elif action == "retract":
            event = lifecycle.retract(state, arguments[0], now)
            model.pop(arguments[0], None)
        elif action == "wait":
            now += arguments[0]
            horizon = Deadlines(now - arguments[1], now)
            if state.timers and any(
                timer <= reached for timer, reached in zip(state.timers, horizon, strict=True)
            ):
                event = lifecycle.expire(state, horizon, now)
            model = {
                name: (attributes, observed, arrived)
                for name, (attributes, observed, arrived) in model.items()
                if arrived is None or not (has_lapsed(observed, horizon.event_ns) or has_lapsed(arrived, now))
            }
        else:
            lifecycle = Lifecycle(policy(), Tally())

        expected = model_attributes(model)
        assert (event is not None) == (expected != published)
        if event:
            assert Event.parse(event.to_json()) == event
            assert event.payload_hash == payload_hash(event.element)
            assert (event.element and event.element.attributes) == expected
        assert (state.frames.keys(), state.head is None) == (model.keys(), not model)
        published = expected


def test_a_refresh_reads_no_other_contributor():
    state, lifecycle = MemoryState(), Lifecycle(policy(), Tally())
    for now in (1, 20):
        for number in range(50):
            lifecycle.observe(state, sighting(f"c{number}", {"x": number}, now), now)
    assert state.scans == 0


def test_an_only_contributor_is_renewed_without_its_head_and_still_beats_an_older_one():
    state, lifecycle = MemoryState(), Lifecycle(policy(), Tally())
    lifecycle.observe(state, sighting("b", {"x": "newest"}, 1), 1)
    head = state.head
    assert lifecycle.observe(state, sighting("b", {"x": "newest"}, 30), 30) is None
    assert state.head is head
    assert lifecycle.observe(state, sighting("a", {"x": "older"}, 20), 31) is None
    assert lifecycle.observe(state, sighting("c", {"x": "newer"}, 32), 32).element.attributes == {
        "x": "newer"
    }


@pytest.mark.parametrize(("run_id", "republishes"), [("first", False), ("restored", True)])
def test_a_new_run_publishes_each_element_once_more(run_id, republishes):
    state, seen = MemoryState(), sighting("a", {"x": 1}, 1)
    Lifecycle(policy(), Tally(), "first").observe(state, seen, 1)
    later = Lifecycle(policy(), Tally(), run_id)
    assert [later.observe(state, seen, 2) is not None for _ in range(2)] == [republishes, False]


def test_past_the_cap_the_element_stays_alive_and_the_attribute_is_named():
    state, tally = MemoryState(), Tally()
    lifecycle = Lifecycle(policy(max_contributors=3), tally)
    for now in range(1, 30):
        lifecycle.observe(state, sighting(f"c{now}", {"name": "same", "request.id": now}, now), now)

    assert (len(state.frames), tally.counts["contributors_over_cap"]) == (4, 26)
    assert "because request.id keeps changing" in "".join(tally.warnings.values())
    assert lifecycle.expire(state, Deadlines(29 + TTL, 29 + TTL), 29 + TTL) is None

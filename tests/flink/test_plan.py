import pytest

from kgraph_platform.flink.deployment import Resumable
from kgraph_platform.flink.observe import JobStatus, Observed
from kgraph_platform.flink.plan import Desired, plan

SAME = {"code": "c1", "registry": "r1"}
NEW_REGISTRY = {"code": "c1", "registry": "r2"}
NEW_CODE = {"code": "c2", "registry": "r1"}


def observed(health="running", snapshot="chk-7", is_state_lost=False, **changes):
    is_active = health in ("running", "starting", "sick")
    status = JobStatus(health, health, "j1", fingerprint=None if health == "absent" else SAME)
    return Observed(
        status, ["j1"] if is_active else [], Resumable(snapshot, is_state_lost), {"tm": "c1"}
    )._replace(**changes)


@pytest.mark.parametrize(
    ("desired", "seen", "actions"),
    [
        (Desired(SAME), observed(), []),
        (Desired(SAME), observed("starting"), []),
        (Desired(NEW_REGISTRY), observed(), ["stop", "submit"]),
        (Desired(NEW_REGISTRY), observed("starting"), ["cancel", "submit"]),
        (Desired(SAME), observed("sick"), ["cancel", "submit"]),
        (Desired(SAME), observed("ended"), ["submit"]),
        (Desired(SAME), observed("absent"), ["submit"]),
        (Desired(SAME, restore_from="older"), observed(), ["stop", "submit"]),
        (Desired(NEW_CODE), observed(), ["stop", "restart_taskmanagers", "submit"]),
        (Desired(NEW_CODE), observed("absent"), ["restart_taskmanagers", "submit"]),
        (Desired(NEW_CODE), observed(taskmanagers={"tm": None}), ["stop", "restart_taskmanagers", "submit"]),
        (Desired(NEW_CODE), observed("absent", taskmanagers={"new": None}), ["submit"]),
        (
            Desired(NEW_CODE, owns_taskmanagers=False),
            observed(taskmanagers={"new": None}),
            ["stop", "submit"],
        ),
        (Desired(SAME, restore_from="kept"), observed("absent", is_state_lost=True), ["submit"]),
        (Desired(None), observed(), ["stop"]),
        (Desired(None), observed("sick"), ["cancel"]),
        (Desired(None), observed("ended"), []),
    ],
)
def test_steps(desired, seen, actions):
    planned = plan(desired, seen)
    assert ([step.action for step in planned.steps], planned.refusal) == (actions, None)


def test_only_the_newest_of_several_jobs_is_kept():
    steps = plan(Desired(SAME), observed(active=["old", "older", "j1"])).steps
    assert [(step.action, step.job_id) for step in steps] == [("cancel", "old"), ("cancel", "older")]


def test_a_plan_names_what_changed_and_where_the_state_comes_from():
    assert plan(Desired(NEW_REGISTRY), observed()).reason == "Changed: registry."
    assert plan(Desired(SAME), observed("absent")).steps[0].description.endswith("from chk-7")
    assert plan(Desired(SAME), observed("absent", snapshot=None)).steps[0].description.endswith("empty state")


@pytest.mark.parametrize(
    ("desired", "seen", "advice"),
    [
        (Desired(NEW_CODE, owns_taskmanagers=False), observed(), "restart tm"),
        (Desired(SAME), observed("absent", snapshot=None, is_state_lost=True), "--from PATH"),
        (Desired(SAME), observed("sick", snapshot=None, is_state_lost=True), "drop-state"),
    ],
)
def test_a_refusal_comes_before_any_step(desired, seen, advice):
    planned = plan(desired, seen)
    assert planned.steps == ()
    assert advice in planned.refusal

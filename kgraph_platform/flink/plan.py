"""Plans the steps from the observed state to the desired one. Nothing here has effects."""

from typing import Literal, NamedTuple

from kgraph_platform.flink.observe import Observed

Action = Literal["cancel", "stop", "restart_taskmanagers", "submit"]


class Desired(NamedTuple):
    fingerprint: dict[str, str] | None
    """This is `None` when no job should run."""
    owns_taskmanagers: bool = True
    restore_from: str | None = None
    """A snapshot that the user chose, instead of the newest."""


class Step(NamedTuple):
    action: Action
    description: str
    job_id: str | None = None


class Plan(NamedTuple):
    reason: str
    steps: tuple[Step, ...] = ()
    refusal: str | None = None
    """Why nothing may be done, and what to do about it."""


def plan(desired: Desired, observed: Observed) -> Plan:
    status, wanted = observed.status, desired.fingerprint
    surplus = tuple(
        Step("cancel", f"Cancel the surplus job {job_id}", job_id) for job_id in observed.active[:-1]
    )
    if wanted is None:
        reason = "The job is running." if observed.active else "The job is not running."
        return Plan(reason, surplus + _ending(observed))

    running = status.fingerprint or {}
    changed = status.differs_in(wanted)
    if not observed.active:
        reason = "The job is not running."
    elif desired.restore_from:
        reason = "The job is to go back to other state."
    elif changed:
        reason = f"Changed: {', '.join(changed)}."
    elif status.health == "sick":
        reason = f"The job is sick ({status.detail})."
    else:
        return Plan("The job is up to date.", surplus)

    if observed.resumable.is_state_lost and not (desired.restore_from or status.health == "running"):
        return Plan(
            reason,
            refusal="The job had state, and no checkpoint of it can be found from here. Name the newest one "
            "with `kgraph job deploy --from PATH`, or start afresh with `kgraph job drop-state`.",
        )
    code = wanted["code"]
    outdated = sorted(name for name, loaded in observed.taskmanagers.items() if loaded not in (None, code))
    if outdated and not desired.owns_taskmanagers:
        return Plan(
            reason,
            refusal="kgraph's code has changed, and a TaskManager keeps the Python modules that it has "
            f"loaded. Install this kgraph on the cluster, restart {', '.join(outdated)}, and deploy again.",
        )
    steps = surplus + _ending(observed)
    if desired.owns_taskmanagers and (outdated or running.get("code", code) != code):
        steps += (Step("restart_taskmanagers", "Restart the TaskManager, so that it loads the new code"),)
    return Plan(reason, (*steps, Step("submit", f"Submit the job {_origin(desired, observed)}")))


def _ending(observed: Observed) -> tuple[Step, ...]:
    if not observed.active:
        return ()
    if observed.status.health == "running":
        return (Step("stop", "Stop the job with a savepoint", observed.active[-1]),)
    return (Step("cancel", "Cancel the job, and keep its newest checkpoint", observed.active[-1]),)


def _origin(desired: Desired, observed: Observed) -> str:
    if desired.restore_from:
        return f"from {desired.restore_from}"
    if observed.status.health == "running":
        return "from that savepoint"
    if observed.resumable.snapshot is None:
        return "with empty state"
    return "from that checkpoint" if observed.active else f"from {observed.resumable.snapshot}"

"""`kgraph job plan`, `deploy`, `stop`, `savepoint` and `drop-state`."""

from typing import TYPE_CHECKING

import click

from kgraph_platform.cli.loaded_settings import loaded_settings
from kgraph_platform.cli.output import CHECK_FOUND_SOMETHING, json_option, note, print_json, say

if TYPE_CHECKING:
    from kgraph_platform.stack.job import JobControl


def _control() -> "JobControl":
    from kgraph_platform.stack.job import JobControl

    return JobControl(loaded_settings(), lambda step: note(f"{step}..."))


_from_option = click.option(
    "--from",
    "restore_from",
    metavar="PATH",
    help="Resume from this savepoint or checkpoint, instead of the newest.",
)


@click.group()
def job() -> None:
    """Deploy, upgrade or stop the Flink job of the streaming profile."""


@job.command()
@_from_option
@click.option("--check", is_flag=True, help="Exit 3 unless the job is up to date.")
@json_option
def plan(restore_from: str | None, check: bool, as_json: bool) -> None:
    """Show what `deploy` would do."""
    planned = _control().plan(restore_from)
    if as_json:
        steps = [{"action": step.action, "description": step.description} for step in planned.steps]
        print_json({"reason": planned.reason, "steps": steps, "refusal": planned.refusal})
    else:
        say(planned.reason)
        for number, step in enumerate(planned.steps, 1):
            say(f"  {number}. {step.description}")
        if planned.refusal:
            say(f"A deploy would be refused. {planned.refusal}")
    if check and (planned.steps or planned.refusal):
        raise SystemExit(CHECK_FOUND_SOMETHING)


@job.command()
@_from_option
def deploy(restore_from: str | None) -> None:
    """Make the job match the settings, the registry and the installed code. Its state is kept."""
    done = _control().deploy(restore_from)
    say("The job is running." if done.steps else done.reason)


@job.command()
def stop() -> None:
    """Stop the job with a savepoint. Nothing restarts it until the next deploy."""
    snapshot = _control().stop()
    say(f"The job is stopped. Its state is in {snapshot}" if snapshot else "The job is stopped.")


@job.command()
@click.argument("folder", required=False)
def savepoint(folder: str | None) -> None:
    """Save the running job's state, and print where."""
    say(_control().savepoint(folder))


@job.command("drop-state")
@click.argument("name", required=False, default="")
def drop_state(name: str) -> None:
    """Start the graph afresh from the declarations and the evidence that Kafka still holds.

    This empties the job's state, the events topic and the store. NAME confirms it: give the job's name.
    """
    _control().drop_state(name)
    say("The state is dropped. The job is reading the declarations and the evidence again.")


COMMANDS = {"Run and operate": [job]}

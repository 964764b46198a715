"""An operator's mistakes with the job and the registry. Each also checks what the operator is told."""

import os
import signal
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from tests.faults.trial import RECOVERY_SECONDS
from tests.support.command import wait_for


def restore_from_the_wrong_place(trial):
    """A path that is not there, and then a savepoint that is damaged."""
    stack, before = trial.stack, trial.both.active_jobs()
    saved = Path(stack.run("job", "savepoint").strip().removeprefix("file:"))
    assert "There is no savepoint" in stack.run("job", "deploy", "--from", f"{saved}x", exit_code=1)
    os.truncate(saved / "_metadata", trial.dice.randrange(10, 100))
    assert "Flink cannot read" in stack.run("job", "deploy", "--from", saved, exit_code=1)
    assert trial.both.active_jobs() == before
    assert "up to date" in stack.run("job", "deploy")
    return "the job never stopped"


def deploy_what_cannot_run(trial):
    stack = trial.stack
    with patch.dict(stack.variables, KGRAPH_FLINK_STATE_DIR=f"{os.devnull}/state"):
        assert "runs again with its earlier settings" in stack.run("job", "deploy", exit_code=1)
    assert "up to date" in stack.run("job", "plan")
    return "Flink could not write to its state folder"


@contextmanager
def saved_for_a_while(file, text):
    file.write_text(text)
    try:
        yield
    finally:
        file.unlink()


def restart_the_receiver_on_a_faulty_registry(trial):
    stack = trial.stack
    with saved_for_a_while(Path(stack.variables["KGRAPH_REGISTRY"], "faulty.yaml"), "entities: {tenant: ["):
        pid = stack.pid("receiver")
        os.kill(pid, signal.SIGTERM)
        wait_for(lambda: stack.pid("receiver") != pid)
        wait_for(lambda: "The store's registry applies" in stack.run("logs", "receiver"))
        trial.await_recovery()
    return "it came back on the store's"


def lose_the_job_while_settings_are_pending(trial):
    stack = trial.stack
    with saved_for_a_while(stack.folder / "kgraph.toml", '[lifecycle]\nttl = "1s"\n'):
        stack.kill("jobmanager")
        wait_for(lambda: trial.both.status().health == "running", RECOVERY_SECONDS)
        assert "Changed: lifecycle settings" in stack.run("job", "plan")
    return "they still wait for a deploy"


FAULTS = {
    "wrong-restore": restore_from_the_wrong_place,
    "failed-deploy": deploy_what_cannot_run,
    "faulty-registry": restart_the_receiver_on_a_faulty_registry,
    "pending-settings": lose_the_job_while_settings_are_pending,
}

"""An upgrade from the last release, whose stack and job are running."""

import shutil
from contextlib import contextmanager

from tests.benchmarks.released import RELEASE, Released
from tests.faults.trial import VARIABLES
from tests.support.stack import Stack


@contextmanager
def running(folder):
    stack = Stack(folder / "release", **VARIABLES)
    Released(stack.folder)
    stack.variables["PYTHONPATH"] = str((stack.folder / RELEASE).rename(stack.folder / "code"))
    with stack.running():
        yield stack


@contextmanager
def load(trial):
    """The release reads spans by other rules, so only evidence flows. A new import then replaces its own."""
    with trial.writing_evidence():
        yield
    with trial.importing():
        pass
    trial.await_same_ids()
    # Today's rules note more about a service, which it gets when it is next seen.
    names = (element_id.removeprefix("service::") for element_id in trial.both.ids())
    trial.send_calls(*(name for name in names if name.startswith("once-")))


def upgrade(trial):
    """The code is replaced where it lies, as pip does. The job goes first, and then the other parts."""
    stack = trial.stack
    shutil.rmtree(stack.folder / "code")
    stack.copy_code()
    stack.run("migrate")
    assert "from that savepoint" in stack.run("job", "deploy")
    stack.run("down")
    assert "savepoint-" in stack.run("up")
    return f"from {RELEASE}"


FAULTS = {"upgrade-release": upgrade}

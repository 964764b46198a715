"""Faults in a seeded order, on real stacks under load. Exits 1 at the first that harms the graph."""

import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

import click

from tests.faults import cluster, dagster_faults, faults, mistakes, release
from tests.faults.trial import VARIABLES, Trial
from tests.support.stack import Stack

DISK = "size=2g"
IS_INSIDE = "KGRAPH_TEST_OWN_MOUNTS"


def in_own_mount_namespace():
    """There a small disk can be mounted without privileges, and it goes when the campaign does."""
    if IS_INSIDE not in os.environ:
        command = [
            "unshare",
            "--map-root-user",
            "--mount",
            sys.executable,
            "-m",
            __spec__.name,
            *sys.argv[1:],
        ]
        os.execvpe(command[0], command, os.environ | {IS_INSIDE: "1"})


def settable_clock(folder):
    """The variables for it."""
    source, library, skew = Path(__file__).with_name("skewed_clock.c"), folder / "clock.so", folder / "skew"
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
    skew.write_bytes(bytes(8))
    return {"LD_PRELOAD": str(library), "KGRAPH_TEST_SKEW": str(skew)}


@contextmanager
def local_stack(folder):
    """On a small disk of its own, with a registry folder that is empty at first."""
    stack = Stack(folder / "disk", **VARIABLES, **settable_clock(folder))
    subprocess.run(["mount", "-t", "tmpfs", "-o", DISK, "tmpfs", stack.folder], check=True)
    try:
        (stack.folder / "model").mkdir()
        stack.variables["KGRAPH_REGISTRY"] = str(stack.folder / "model")
        stack.code = stack.copy_code()
        with stack.running():
            yield stack
    finally:
        shutil.copytree(stack.home / "logs", folder / "logs")
        subprocess.run(["umount", "--lazy", stack.folder], check=True)


@contextmanager
def full_load(trial):
    with trial.under_load(), trial.importing():
        yield


class Stage(NamedTuple):
    """A stack, and the faults that strike it."""

    running: Callable
    faults: dict
    load: Callable = full_load
    is_shuffled: bool = False


STAGES = (
    Stage(local_stack, faults.FAULTS | mistakes.FAULTS | dagster_faults.FAULTS, is_shuffled=True),
    Stage(dagster_faults.quiet_stack, dagster_faults.QUIET_FAULTS, nullcontext),
    Stage(cluster.running, cluster.FAULTS),
    Stage(release.running, release.FAULTS, release.load),
)


def run(trial, stage, name):
    with stage.load(trial):
        time.sleep(trial.dice.uniform(0.5, 6))
        what = stage.faults[name](trial)
        ended = time.monotonic()
        trial.await_recovery()
        seconds = time.monotonic() - ended
    trial.await_same_graph()
    return f"{what}; recovered in {seconds:.0f} s; the same {trial.size:,} elements"


def campaign(folder, only, seed, minutes):
    end, left_out = time.monotonic() + 60 * minutes, []
    for stage in STAGES:
        order = [name for name in only or stage.faults if name in stage.faults]
        if stage.is_shuffled and not only:
            random.Random(seed).shuffle(order)
        if order and time.monotonic() < end:
            with stage.running(folder) as stack:
                trial = Trial(stack, seed)
                with trial.importing():
                    pass
                while order and time.monotonic() < end:
                    print(f"{order[0]:26}", end="", flush=True)
                    print(run(trial, stage, order.pop(0)), flush=True)
        left_out += order
    if left_out:
        print(f"No time was left for: {' '.join(left_out)}")


@click.command(help=__doc__)
@click.argument("only", nargs=-1, type=click.Choice([name for stage in STAGES for name in stage.faults]))
@click.option("--seed", default=1)
@click.option("--minutes", default=45, help="No fault begins after this.")
def main(only, seed, minutes):
    in_own_mount_namespace()
    folder = Path(tempfile.mkdtemp(prefix="kgraph-faults-"))
    try:
        campaign(folder, only, seed, minutes)
    except BaseException:
        print(f"FAILED. The logs are under {folder}", flush=True)
        raise
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()

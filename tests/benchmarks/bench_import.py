"""An import in which every request is served by a new pod, against the release, and its memory."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from kgraph_platform.demo.estates import synthetic_estate
from kgraph_platform.demo.traffic import Traffic
from tests.benchmarks.measure import Figure
from tests.benchmarks.released import CHECKOUT, RELEASE, Released

SMALL, LARGE = 600, 6_200
"""Each trace brings 108 elements."""

# A process inherits the peak memory of the one that starts it, so a small one stands between.
_MEASURED = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "usage = resource.getrusage(resource.RUSAGE_CHILDREN); "
    "print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss, file=sys.stderr)"
)


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    mebibytes: float
    elements: int


def recording(folder, traces, seed):
    """No pod of one seed is in another's recording."""
    traffic = Traffic(synthetic_estate(50), 1_766_000_000 * 10**9, replicas=10**12, seed=seed)
    with (path := folder / f"{traces}-{seed}.binpb").open("wb") as file:
        for request in traffic.requests(traces):
            file.write(len(request).to_bytes(4) + request)
    return path


def ingest(code, home, path):
    variables = os.environ | {"KGRAPH_HOME": str(home), "PYTHONPATH": str(code)}
    command = [sys.executable, "-m", "kgraph_platform", "ingest", path, "--source", "pods", "--json"]
    started = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", _MEASURED, *command], cwd=code, env=variables, capture_output=True, text=True
    )
    seconds = time.perf_counter() - started
    assert done.returncode == 0, done.stderr
    cpu_seconds, peak = map(float, done.stderr.splitlines()[-1].split())
    mebibytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    return Run(seconds, cpu_seconds, mebibytes, json.loads(done.stdout)["elements"])


def first_and_second(code, folder, paths):
    """The second import replaces every pod of the first."""
    with tempfile.TemporaryDirectory(dir=folder) as home:
        return [ingest(code, home, path) for path in paths]


def run():
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        released = Released(folder)
        paths = {size: [recording(folder, size, seed) for seed in (1, 2)] for size in (SMALL, LARGE)}
        small, large = (first_and_second(CHECKOUT, folder, paths[size]) for size in (SMALL, LARGE))
        (earlier,) = first_and_second(released.code, folder, paths[LARGE][:1])
        _, earlier_second = first_and_second(released.code, folder, paths[SMALL])
    for what, ours, theirs in (("a first", large[0], earlier), ("a second", small[1], earlier_second)):
        yield Figure(
            f"{what} import of {ours.elements:,} elements, against {RELEASE}",
            ours.seconds / theirs.seconds,
            at_most=0.5,
            detail=f"{ours.seconds:.1f} and {theirs.seconds:.1f} s, "
            f"{ours.mebibytes:,.0f} and {theirs.mebibytes:,.0f} MiB",
        )
        yield Figure("the same in CPU time", ours.cpu_seconds / theirs.cpu_seconds)
    for what, few, many in zip(("a first", "a second"), small, large, strict=True):
        yield Figure(
            f"memory of {what} import of {many.elements:,} elements, against {few.elements:,}",
            many.mebibytes / few.mebibytes,
            at_most=1.5,
            detail=f"{many.mebibytes:.0f} and {few.mebibytes:.0f} MiB, {many.seconds:.0f} s",
        )

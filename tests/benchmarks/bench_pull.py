"""A pull's speed and peak memory as the traces in a real Zipkin grow."""

import json
import subprocess
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil

from tests.benchmarks.measure import Figure
from tests.support.back_ends import Zipkin, haystack
from tests.support.command import Kgraph

# The caches of the two temporary databases are full by the second size.
SIZES = (10_000, 100_000, 240_000)


def _pull(url, size):
    with tempfile.TemporaryDirectory() as folder:
        kgraph, started, peak = Kgraph(Path(folder)), time.perf_counter(), 0
        with kgraph.spawn(
            "pull", "zipkin", url, "--since", "2h", "--limit", size, "--json", stdout=subprocess.PIPE
        ) as child:
            while child.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    peak = max(peak, psutil.Process(child.pid).memory_info().rss)
                time.sleep(0.02)
            seconds, (report,) = time.perf_counter() - started, json.load(child.stdout)
        assert (report["complete"], report["traces"]) == (True, size) and "cart -> fraud" in kgraph.deps()
    return seconds, peak / 1e6


def run():
    peaks = []
    for size in SIZES:
        with closing(Zipkin().start()) as zipkin:
            zipkin.add(haystack(size))
            seconds, peak = _pull(zipkin.url, size)
        peaks.append(peak)
        yield Figure(f"peak memory, {size:,} traces", peak, "MB", detail=f"{size / seconds:,.0f} traces/s")
    yield Figure("memory at the largest size, to the one before", peaks[2] / peaks[1], at_most=1.1)

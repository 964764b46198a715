"""A pull's speed from a real Zipkin, and its peak memory as the traces grow past what that one holds."""

import json
import subprocess
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil

from tests.benchmarks.measure import Figure
from tests.support.back_ends import HttpDouble, Zipkin, haystack
from tests.support.command import Kgraph

REAL_SIZE = 100_000
# The temporary databases' caches and the garbage between two collections are at their bounds by the second.
SIZES = (10_000, 300_000, 900_000)


class EndlessZipkin(HttpDouble):
    """It makes each trace up when asked. One began in each of the last `size` milliseconds."""

    def __init__(self, size):
        super().__init__()
        self._newest_ms = time.time_ns() // 10**6
        self._oldest_ms = self._newest_ms - size + 1

    def answer(self, path, query, headers):
        if path.endswith("/services"):
            return 200, ["web", "cart", "fraud"]
        until_ms = int(query["endTs"])
        from_ms = max(self._oldest_ms, until_ms - int(query["lookback"]))
        found = range(min(until_ms, self._newest_ms), from_ms - 1, -1)[: int(query["limit"])]
        return 200, list(map(self._trace, found))

    def _trace(self, at_ms):
        caller, callee = ("cart", "fraud") if at_ms == self._oldest_ms + 777 else ("web", "cart")
        shared = {"traceId": f"{hash((at_ms,)) % 2**64:016x}{at_ms:016x}", "timestamp": at_ms * 1_000}
        return [
            shared | {"id": "1" * 16, "kind": "CLIENT", "localEndpoint": {"serviceName": caller}},
            shared
            | {
                "id": "2" * 16,
                "parentId": "1" * 16,
                "kind": "SERVER",
                "localEndpoint": {"serviceName": callee},
            },
        ]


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
    with closing(Zipkin().start()) as zipkin:
        zipkin.add(haystack(REAL_SIZE))
        seconds, peak = _pull(zipkin.url, REAL_SIZE)
    yield Figure(
        f"{REAL_SIZE:,} traces from Zipkin", REAL_SIZE / seconds, "traces/s", detail=f"{peak:.0f} MB"
    )
    peaks = []
    for size in SIZES:
        with EndlessZipkin(size) as double:
            peaks.append(_pull(double.url, size)[1])
        yield Figure(f"peak memory, {size:,} traces", peaks[-1], "MB")
    yield Figure("memory for three times the traces", peaks[2] / peaks[1], at_most=1.1)

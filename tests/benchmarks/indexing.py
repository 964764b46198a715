"""Indexes a backlog into a new store, and prints the seconds that it took, by the clock and in CPU time.

It runs as a script, so that it can measure any release's code.
"""

import sys
import time
from contextlib import closing

from kgraph_platform.indexer.service import Indexer
from kgraph_platform.settings import Settings

if __name__ == "__main__":
    with closing(Indexer.of(Settings.load())) as indexer:
        started, started_cpu = time.perf_counter(), time.process_time()
        while indexer.tally.counts["changes"] < int(sys.argv[1]):
            indexer.step()
            assert indexer.state == "indexing", indexer.problem
        print(time.perf_counter() - started, time.process_time() - started_cpu)

"""Both profiles under pod churn, with every retention short. Exits 1 unless all that they hold levels off."""

import json
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import mean

import click
import psutil

from kgraph_platform.processes.running import supervised
from tests.e2e.profiles import Profiles
from tests.faults.load import Churn, repeating, send
from tests.support.command import wait_for
from tests.support.stack import Stack

SERVICES = 50
POD_LIFETIME_SECONDS = 60
TRACES_A_SECOND = 20
SAMPLE_SECONDS = 10
MOST_GROWTH = 0.1
# A file that is rolled or compacted in steps moves by this much, however little it holds.
STEP_MIB = 4
MIB = 2**20

SHORT = {
    "KGRAPH_LIFECYCLE_TTL": "60s",
    "KGRAPH_LIFECYCLE_OUT_OF_ORDERNESS": "5s",
    "KGRAPH_STORE_LOG_RETENTION": "2m",
    "KGRAPH_KAFKA_EVIDENCE_RETENTION": "2m",
    "KGRAPH_KAFKA_TOMBSTONE_RETENTION": "2m",
    "KGRAPH_FLINK_CHECKPOINT_INTERVAL": "2s",
}


def memory_mib(pid):
    process = psutil.Process(pid)
    return sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]) / MIB


def disk_mib(folder, pattern="**/*"):
    """Blocks, since Kafka's indexes are sparse files."""
    total = 0
    with suppress(FileNotFoundError):
        for file in folder.glob(pattern):
            with suppress(FileNotFoundError):
                total += file.stat().st_blocks * 512
    return total / MIB


def element_count(stack):
    with stack.store() as store:
        return sum(store.counts().values())


def sample(stack, embedded, server):
    home = stack.home
    return {
        **{f"MiB of memory: {name}": memory_mib(part.pid) for name, part in supervised(home).items()},
        "MiB of memory: embedded": memory_mib(server.pid),
        "MiB on disk: Kafka": disk_mib(home / "kafka"),
        "MiB on disk: checkpoints": disk_mib(home / "flink" / "state"),
        "MiB on disk: RocksDB": disk_mib(home / "flink" / "tmp", "**/db/*"),
        "MiB on disk: store": disk_mib(home, "graph.db*"),
        "MiB on disk: logs": disk_mib(home / "logs"),
        "MiB on disk: embedded": disk_mib(embedded.home),
        "elements: streaming": element_count(stack),
        "elements: embedded": element_count(embedded),
    }


@contextmanager
def serving(embedded):
    with embedded.kgraph.spawn("serve", cwd=embedded.folder) as server:
        try:
            wait_for((embedded.home / "graph.db").exists)
            yield server
        finally:
            server.terminate()


def soak(folder, minutes, seed):
    """Returns each measure's samples."""
    stack, embedded = Stack(folder / "streaming", **SHORT), Stack(folder / "embedded", **SHORT)
    traffic, samples = Churn(SERVICES, POD_LIFETIME_SECONDS, seed), defaultdict(list)

    def one_second(client):
        for request in traffic.requests(TRACES_A_SECOND):
            for each in (stack, embedded):
                send(client, each.variables["KGRAPH_RECEIVER_HTTP_PORT"], request)

    with stack.running(), serving(embedded) as server, repeating(one_second, every=1):
        end = time.monotonic() + 60 * minutes
        while time.monotonic() < end:
            time.sleep(SAMPLE_SECONDS)
            now = sample(stack, embedded, server)
            print(json.dumps({name: round(value, 1) for name, value in now.items()}), file=sys.stderr)
            for name, value in now.items():
                samples[name].append(value)
        restarts = {name: part.restarts for name, part in supervised(stack.home).items()}
        restarts["job"] = Profiles(stack).status().restarts
        assert not any(restarts.values()), f"restarts: {restarts}"
    return samples


def report(samples):
    """The first third is for filling up. The last must be no higher than the second."""
    is_level = True
    print(f"{'mean of each third':32}{'first':>9}{'second':>9}{'last':>9}")
    for name, values in samples.items():
        third = len(values) // 3
        first, second, last = mean(values[:third]), mean(values[third:-third]), mean(values[-third:])
        grows = last - second > max(MOST_GROWTH * second, STEP_MIB)
        is_level &= not grows
        print(f"{name:32}{first:9,.1f}{second:9,.1f}{last:9,.1f}{'  GROWS' if grows else ''}")
    return is_level


@click.command(help=__doc__)
@click.option("--minutes", default=30, type=click.IntRange(1))
@click.option("--seed", default=1)
def main(minutes, seed):
    with tempfile.TemporaryDirectory(prefix="kgraph-soak-") as folder:
        sys.exit(not report(soak(Path(folder), minutes, seed)))


if __name__ == "__main__":
    main()

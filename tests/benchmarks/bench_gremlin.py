"""`kgraph gremlin` against a bare Gremlin Server, both asked by stock gremlinpython."""

import multiprocessing
import random
import re
import subprocess
import time
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

import psutil

from kgraph_platform.gremlin.jvm import class_path
from kgraph_platform.model.provenance import LIVE, Provenance
from kgraph_platform.processes.jvm import find_java
from kgraph_platform.registry.resolve import load_registry
from kgraph_platform.store.sqlite import SqliteStore
from tests.benchmarks.measure import Figure
from tests.support.command import Kgraph, free_port
from tests.support.gremlin import calls, need_gremlin, service, stock_source, write

NODES, CALLEES = 100_000, 4
NAMES = [f"service-{number}" for number in range(NODES)]
SEEN = Provenance(LIVE, "production").as_attributes()
REQUESTS = 1_000
CHANGES_PER_BATCH, BATCHES_PER_SECOND = 100, 10


def look_up(g, name):
    return g.V().has("service", "service_name", name).values("service_name").next()


def four_hops(g, name):
    start = g.V().has("service", "service_name", name)
    return start.out("calls").out("calls").out("calls").out("calls").dedup().count().next()


def fill(home):
    dice = random.Random(0)
    pairs = [(name, callee) for name in NAMES for callee in dice.sample(NAMES, CALLEES)]
    (home / "bare.txt").write_text("\n".join([*NAMES, *map(" ".join, pairs)]))
    with SqliteStore(home / "graph.db") as store:
        store.migrate(load_registry())
        write(store, *(service(name, **SEEN) for name in NAMES), *(calls(*pair, **SEEN) for pair in pairs))


@contextmanager
def bare_server(home):
    port, source = free_port(), Path(__file__).with_name("BareGremlinServer.java")
    quiet = "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"
    command = [find_java(), quiet, "-cp", class_path("replica"), source, str(port), home / "bare.txt"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline().strip() == b"ready"
        with stock_source(f"ws://127.0.0.1:{port}/gremlin") as g:
            yield g, process.pid


@contextmanager
def our_server(home):
    port = free_port()
    with Kgraph(home).spawn("gremlin", "--port", port, stderr=subprocess.PIPE) as process:
        try:
            assert b"answers at" in (said := process.stderr.readline()), said
            with stock_source(f"ws://127.0.0.1:{port}/gremlin") as g:
                yield g, psutil.Process(process.pid)
        finally:
            process.terminate()


def keep_writing(home, stop):
    """Adds services that call into the graph and removes them again, which changes no answer."""
    with SqliteStore(home / "graph.db") as store:
        previous = []
        for batch in count():
            names = [f"passing-{batch}-{index}" for index in range(CHANGES_PER_BATCH // 4)]
            new = [*map(service, names), *(calls(name, random.choice(NAMES)) for name in names)]
            write(store, *new, deleting=previous)
            previous = new
            if stop.wait(1 / BATCHES_PER_SECOND):
                return


@contextmanager
def being_written(home):
    processes = multiprocessing.get_context("spawn")
    stop = processes.Event()
    writer = processes.Process(target=keep_writing, args=(home, stop))
    writer.start()
    try:
        time.sleep(3)
        yield
    finally:
        stop.set()
        writer.join()
    assert writer.exitcode == 0


def compare(question, ours, bare, when):
    """The servers take turns request by request. The mean counts every stall, which a median would hide."""
    times = ([], [])
    for name in random.sample(NAMES, REQUESTS):
        answers = []
        for g, own in zip((ours, bare), times, strict=True):
            started = time.perf_counter()
            answers.append(question(g, name))
            own.append((time.perf_counter() - started) * 1000)
        assert answers[0] == answers[1]
    detail = "mean {:.2f} ms against {:.2f}, median {:.2f} against {:.2f}".format(
        *map(mean, times), *map(median, times)
    )
    what = f"{question.__name__.replace('_', ' ')} {when}, against a bare server"
    return Figure(what, mean(times[0]) / mean(times[1]), at_most=2, detail=detail)


def seconds_until_visible(g, store, name):
    write(store, service(name))
    stored = time.perf_counter()
    while not g.V().has("service_name", name).has_next():
        time.sleep(0.005)
    return time.perf_counter() - stored


def live_heap_mb(pid):
    histogram = subprocess.check_output(
        [find_java().with_name("jcmd"), str(pid), "GC.class_histogram"], text=True
    )
    return int(re.search(r"^Total\s+\d+\s+(\d+)", histogram, re.M)[1]) / 2**20


def run():
    need_gremlin()
    with TemporaryDirectory() as folder:
        home = Path(folder)
        fill(home)
        with bare_server(home) as (bare, bare_pid), SqliteStore(home / "graph.db") as store:
            started = time.perf_counter()
            with our_server(home) as (ours, parent):
                yield Figure(
                    f"load of {NODES:,} nodes and {NODES * CALLEES:,} edges",
                    time.perf_counter() - started,
                    "s",
                )
                seconds_until_visible(ours, store, "first")
                yield Figure("until it follows the log", time.perf_counter() - started, "s")
                yield from measure(ours, bare, store, home)
                (jvm,) = parent.children()
                jvm_mb, parent_mb = (each.memory_info().rss >> 20 for each in (jvm, parent))
                resident = f"resident: JVM {jvm_mb} MB, parent {parent_mb} MB"
                yield Figure("live heap, both copies", live_heap_mb(jvm.pid), "MB", detail=resident)
                yield Figure("live heap of the bare server", live_heap_mb(bare_pid), "MB")


def measure(ours, bare, store, home):
    for question in (look_up, four_hops):
        compare(question, ours, bare, "to warm up")
    for question in (look_up, four_hops):
        yield compare(question, ours, bare, "at rest")
    with being_written(home):
        for question in (look_up, four_hops):
            yield compare(question, ours, bare, "while written")
        delays = [seconds_until_visible(ours, store, f"marker-{number}") for number in range(30)]
    yield Figure(
        "a stored change is visible, at worst",
        max(delays),
        "s",
        at_most=1,
        detail=f"median {median(delays):.2f} s",
    )

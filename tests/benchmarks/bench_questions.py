"""Whole commands on a large estate whose pods churn, against the last release's."""

import subprocess
import tempfile
import time
from functools import partial
from itertools import count
from pathlib import Path

from kgraph_platform.api import open_graph
from kgraph_platform.demo.estates import synthetic_estate
from kgraph_platform.demo.traffic import Traffic
from kgraph_platform.estate.cache import cache_files
from tests.benchmarks.measure import Figure, best_seconds
from tests.benchmarks.released import RELEASE, Released
from tests.support.command import Kgraph
from tests.support.declared import Declared
from tests.support.spans import Span, call, framed, ingest

SERVICES = 5_000
# So many that nearly every visit is to a new pod, which fills the graph with few spans.
REPLICAS = 1_000
NEW_PODS = 1_000
WIDE = {"drift": ("drift",), "a shared service": ("impact", "config"), "a zone": ("impact", "north-1a")}
NARROW = {"one database": ("impact", "db-0000"), "deps NAME": ("deps", "service-00001")}

_rollouts = count()


def build(folder, size):
    """Observed in full, and declared but for every tenth service. Each declared one also uses `config`."""
    estate, kgraph = synthetic_estate(size), Kgraph(folder / str(size))
    recording = folder / f"{size}.binpb"
    recording.write_bytes(framed(*Traffic(estate, time.time_ns(), REPLICAS).requests(size * 9 // 10)))
    kgraph("ingest", recording)
    with Declared(kgraph, is_linked=True) as declared:
        declared.kubernetes("shop", "config")
        for name, service in estate.items():
            uses = [] if name.endswith("1") else [f"{callee}:8080" for callee in (*service.calls, "config")]
            declared.kubernetes("shop", name, uses=uses, owners=[f"team-{name[:-1]}"])
    churn(kgraph)
    return kgraph


def churn(kgraph):
    """Replace some pods with new ones."""
    rollout = next(_rollouts)
    pods = (
        {"service.name": f"service-{number:05}", "k8s.pod.name": f"pod-{rollout}-{number}"}
        for number in range(NEW_PODS)
    )
    ingest(kgraph, *(Span(pod, "server") for pod in pods), source="pods")


def command(kgraph, *arguments):
    assert kgraph.spawn(*arguments, stdout=subprocess.DEVNULL).wait() == 0


def seconds_after(prepare, run, rounds=3):
    return min(prepare() or best_seconds(run, rounds=1)[0] for _ in range(rounds))


def against_the_release(folder):
    released, kgraph = Released(folder), build(folder, SERVICES)
    old_home = released.copy_graph(kgraph.home)
    command(kgraph, "owners")

    def forget():
        for file in cache_files(kgraph.home):
            file.unlink()

    for label, question in (WIDE | NARROW).items():
        (old,) = best_seconds(partial(released, old_home, *question), rounds=3)
        run = partial(command, kgraph, *question)
        kept, anew = (seconds_after(prepare, run) for prepare in (partial(churn, kgraph), forget))
        what = f"`{question[0]}` of {label}" if question[0] == "impact" else f"`{label}`"
        target = 0.33 if label in WIDE else 1
        detail = f"{kept:.2f} s against {old:.2f} s"
        yield Figure(f"{what} while pods churn, against {RELEASE}", kept / old, at_most=target, detail=detail)
        yield Figure("  the same, when the estate must be resolved", anew / old, detail=f"{anew:.2f} s")
    (old,) = best_seconds(partial(released, old_home, "changes"), rounds=1)
    (new,) = best_seconds(partial(command, kgraph, "changes"), rounds=1)
    yield Figure(f"`changes` against {RELEASE}", new / old, detail=f"{new:.1f} s against {old:.1f} s")


def hub(folder, size):
    """One service with this many topics, each with a consumer, and as many peers."""
    kgraph, spans = Kgraph(folder / f"hub-{size}"), []
    for number in range(size):
        topic = {"messaging.system": "kafka", "messaging.destination.name": f"topic-{number}"}
        producer = Span("hub", "producer", topic | {"server.address": "kafka"})
        peer = {"server.address": f"peer-{number}", "rpc.service": f"Peer{number}"}
        spans += [producer, Span(f"reader-{number}", "consumer", topic, parent=producer)]
        spans += call("hub", f"peer-{number}", peer)
    ingest(kgraph, *spans)
    with Declared(kgraph, is_linked=True) as declared:
        declared.compose("shop", "kafka")
        declared.compose("shop", "hub", uses=["kafka:9092", *(f"peer-{number}:80" for number in range(size))])

    def impact():
        for file in cache_files(kgraph.home):
            file.unlink()
        with open_graph(kgraph.home) as graph:
            assert len(graph.impact("hub")) == size

    return impact


def run():
    with tempfile.TemporaryDirectory() as folder:
        few, many = best_seconds(*(hub(Path(folder), size) for size in (500, 5_000)), rounds=3)
        what = (
            "growth of a first `impact` against growth of one service's topics and peers, from 500 to 5,000"
        )
        yield Figure(what, many / few / 10, at_most=1.5, detail=f"{few:.2f} s and {many:.2f} s")
        yield from against_the_release(Path(folder))

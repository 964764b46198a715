import pytest

from tests.support.command import Kgraph
from tests.support.declarations import HERE, declaring
from tests.support.spans import Span, call, ingest


def messages(producer, topic, *consumers):
    about = {"messaging.system": "kafka", "messaging.destination.name": topic, "server.address": "broker"}
    sent = Span(producer, "producer", about)
    return [sent, *(Span(consumer, "consumer", about, parent=sent) for consumer in consumers)]


@pytest.fixture(scope="module")
def estate(tmp_path_factory):
    kgraph = Kgraph(tmp_path_factory.mktemp("neighbourhood"))
    calls = [("web", "checkout"), ("web", "cart"), ("checkout", "cart"), ("receipts", "mailer")]
    ingest(
        kgraph,
        *(span for pair in calls for span in call(*pair)),
        *messages("checkout", "orders", "receipts", "stock"),
        *messages("returns", "orders"),
    )
    return kgraph


def names(kgraph, *arguments):
    return {node["name"] for node in kgraph.json("export", *arguments)["nodes"]}


@pytest.mark.parametrize(
    ("centre", "depth", "others"),
    [
        ("checkout", 1, "web cart orders receipts stock"),
        ("checkout", 2, "web cart orders receipts stock mailer returns"),
        ("stock", 1, "orders checkout returns"),
        ("orders", 1, "checkout returns receipts stock"),
        ("web", 2, "checkout cart orders receipts stock"),
        ("cart", 2, "web checkout orders receipts stock"),
    ],
)
def test_a_step_passes_through_a_topic(estate, centre, depth, others):
    assert names(estate, centre, "--depth", depth) == {centre, *others.split()}


def test_every_dependency_between_two_neighbours_is_kept(estate):
    rows = estate.json("export", "checkout")["dependencies"]

    assert ("web", "cart") in {(row["from"], row["to"]) for row in rows}


def test_a_step_passes_through_subscriptions_even_in_a_circle(kgraph):
    with declaring(kgraph) as source:
        placed, jobs = (
            source.node("topic", {"messaging.system": "aws_sqs", "messaging.destination.name": name}, HERE)
            for name in ("placed", "jobs")
        )
        source.edge(source.workload("shop"), "publishes_to", placed, HERE)
        source.edge(jobs, "consumes_from", placed, HERE)
        source.edge(placed, "consumes_from", jobs, HERE)
        source.edge(source.workload("worker"), "consumes_from", jobs, HERE)

    assert names(kgraph, "shop") == names(kgraph, "worker") == {"shop", "placed", "jobs", "worker"}

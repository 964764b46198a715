"""What a graph adds to the review."""

from contextlib import closing

import pytest

from kgraph_platform.engines.profile import open_engine
from kgraph_platform.settings import Settings
from tests.support.git import arrows, compose, contents_of
from tests.support.spans import Span, call, ingest

pytestmark = pytest.mark.slow

API = "openapi: 3.0.0\ninfo: {title: Orders}\npaths:\n  /health: {get: {}}\n"
PROTO = "package shop;\nservice Stock { %s }"
ORDERS = {"build": "orders"}
BASE = {
    "compose.yaml": compose(
        web=["cart", "orders", "ads", "cache"], batch=["cart"], cart=[], ads=[], cache=[], orders=ORDERS
    ),
    "orders/openapi.yaml": API + "  /orders/{id}: {get: {}, delete: {}}\n",
    "stock.proto": PROTO % "rpc Count (A) returns (B);",
}
HEAD = {
    "compose.yaml": compose(web=["orders"], batch=[], ads=[], cache=[], orders=ORDERS),
    "orders/openapi.yaml": API,
    "stock.proto": PROTO % "",
}
SPANS = [
    *call("gateway", "web"),
    *call("web", "cart"),
    *call("mobile", "cart"),
    *call("web", "orders", None, {"http.request.method": "GET", "http.route": "/orders/:orderId"}),
    Span("web", "client", {"server.address": "cache", "server.port": 80}),
    Span("mobile", "client", {"rpc.system": "grpc", "rpc.service": "shop.Stock"}),
]


@pytest.mark.parametrize("is_crawled", [True, False])
def test_traces_and_users_of_what_is_removed(kgraph, git, is_crawled):
    git.commit(BASE)
    ingest(kgraph, *SPANS)
    if is_crawled:
        kgraph("crawl", ".")
    # Any other command would clear this folder of old secrets, and mark it.
    (kgraph.home / "secrets-cleared").unlink()
    git.write(HEAD)
    before = contents_of(kgraph.home, git.root)

    review = kgraph.json("diff", "HEAD")

    assert contents_of(kgraph.home, git.root) == before
    assert dict(
        zip(arrows(review["removed"]), [row["seen_in_traces"] for row in review["removed"]], strict=True)
    ) == {
        "batch -> cart": None,
        "web -> ads": False,
        "web -> cache": True,
        "web -> cart": True,
    }
    (cart,) = review["services"]
    assert [(hurt["name"], hurt["distance"]) for hurt in cart["hurt"]] == [
        ("mobile", 1),
        ("web", 1),
        ("gateway", 2),
    ]
    assert [
        (lost["operation"], lost["seen_in_traces"], lost["callers"]) for lost in review["operations"]
    ] == [
        ("DELETE /orders/{id}", False, []),
        ("GET /orders/{id}", True, ["web"]),
        ("Count", None, ["mobile"]),
    ]


def test_a_graph_that_is_being_written_is_read_whole_and_left_alone(kgraph, git):
    git.commit(BASE)
    git.write(HEAD)
    with closing(open_engine(Settings(kgraph.home))):
        ingest(kgraph, *SPANS)
        assert (kgraph.home / "graph.db-wal").stat().st_size
        before = contents_of(kgraph.home)

        text = kgraph("diff", "HEAD").stdout

        assert contents_of(kgraph.home) == before
    assert "affects mobile, web, gateway" in text
    assert "still seen in traces" in text


def test_a_bare_word_is_a_host_if_the_graph_knows_it(kgraph, git):
    git.commit({"compose.yaml": compose(web=[])})
    git.write({"compose.yaml": compose(web={"image": "acme/web", "environment": {"CART_HOST": "cart"}})})
    assert [spot["gap"] for spot in kgraph.json("diff", "HEAD")["blind_spots"]] == ["unknown host"]
    ingest(kgraph, *SPANS)

    assert arrows(kgraph.json("diff", "HEAD")["added"]) == ["web -> cart"]


def test_a_damaged_graph_costs_only_what_it_would_add(kgraph, git):
    git.commit(BASE)
    git.write(HEAD)
    kgraph.home.mkdir()
    (kgraph.home / "graph.db").write_text("not a database" * 100)

    review = kgraph.json("diff", "HEAD")

    assert [row["seen_in_traces"] for row in review["removed"]] == [None] * 4
    assert "could not be asked" in review["notes"][-1]

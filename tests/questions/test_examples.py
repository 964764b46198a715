"""The example trace that `why` gives."""

import json

from kgraph_platform.api import open_graph
from kgraph_platform.questions.settings import TracesSettings
from kgraph_platform.store.examples import EXAMPLE_RECORDS
from tests.support.spans import Span, call, ingest

GATEWAY = {"server.address": "gateway"}


def trace_id(span):
    return span.ids["trace_id"].hex()


def example(kgraph, *arguments):
    return (kgraph.json("why", *arguments)["example_trace"] or {}).get("id")


def test_each_dependency_has_a_trace_of_its_own_and_a_failure_is_preferred(kgraph):
    to_cart, to_stock = call("web", "cart", GATEWAY), call("web", "stock", GATEWAY)
    queries = [
        Span("cart", "client", {"db.system": "redis", "server.address": "store"}, at=at, failed=at == 1)
        for at in range(3)
    ]
    ingest(kgraph, *to_cart, *to_stock, *queries)
    assert example(kgraph, "web", "cart") == trace_id(to_cart[0])
    assert example(kgraph, "web", "stock") == example(kgraph, "stock") == trace_id(to_stock[0])
    kgraph.variables["KGRAPH_TRACES_UI_URL"] = "https://jaeger.example/"
    failed = trace_id(queries[1])
    assert (
        f"a call failed: {failed}\nhttps://jaeger.example/trace/{failed}"
        in kgraph("why", "cart", "store").stdout
    )


def test_an_example_is_of_the_environment_and_goes_with_its_source(kgraph):
    calls = {
        env: call(*({"service.name": name, "deployment.environment.name": env} for name in ("web", "cart")))
        for env in ("prod", "staging")
    }
    ingest(kgraph, *calls["prod"], *calls["staging"])
    for env, spans in calls.items():
        assert example(kgraph, "web", "cart", "--env", env) == trace_id(spans[0])
    kgraph("forget", "spans")
    with open_graph(kgraph.home) as graph:
        assert graph.store.records(EXAMPLE_RECORDS) == {}


def test_a_list_of_dependencies_has_no_trace_to_give(kgraph):
    listed = json.dumps([{"parent": "web", "child": "cart", "callCount": 1}])
    kgraph("ingest", "-", "--source", "list", input=listed)
    assert kgraph.deps() == {"web -> cart"}
    assert example(kgraph, "web", "cart") is None


def test_a_link_may_have_the_id_anywhere_and_is_always_to_the_web(kgraph):
    assert TracesSettings(ui_url="http://ui/#/x?q={trace_id}&a={b}").link("0f") == "http://ui/#/x?q=0f&a={b}"
    ingest(kgraph, *call("web", "cart"))
    for url in ("javascript:alert(1)", "https://me:sesame@ui/"):
        kgraph.variables["KGRAPH_TRACES_UI_URL"] = url
        refusal = kgraph("why", "web", "cart", exit_code=1).stderr
        assert "KGRAPH_TRACES_UI_URL" in refusal
        assert url not in refusal

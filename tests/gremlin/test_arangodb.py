# ruff: noqa: E402
"""Both back ends over ArangoDB. The tests with `arango_server` need the real server."""

import re
from contextlib import contextmanager
from pathlib import Path

import pytest

from kgraph_platform.engines.profile import open_store
from kgraph_platform.errors import KgraphError
from kgraph_platform.gremlin.jvm import JvmEndedError
from kgraph_platform.gremlin.launch import server_for
from kgraph_platform.gremlin.provider import provider_of
from kgraph_platform.gremlin.server import GremlinServer
from kgraph_platform.gremlin.settings import GremlinSettings
from kgraph_platform.registry.generate.provider import PREFIX
from kgraph_platform.settings import Settings
from tests.support.arango_accounts import shipped_accounts
from tests.support.command import free_port
from tests.support.gremlin import QUICK_START, await_equal, calls, following, need_gremlin, write
from tests.support.stores import (  # noqa: F401
    ARANGO_KINDS,
    arango_double,
    arango_server,
    double,
    extended,
    open_arango,
    service,
)

need_gremlin()

from kgraph_platform.gremlin.client import connect
from kgraph_platform.gremlin.errors import RefusedError


@pytest.fixture(params=ARANGO_KINDS)
def arango(request):
    return request.getfixturevalue(request.param)


def settings_for(arango, home):
    """With the reader's account alone."""
    user, password = arango.account("reader")
    table = {"url": arango.url, "database": arango.database, "username": user, "password": password}
    return Settings(home, tables={"arango": table})


@contextmanager
def graph_over(arango, home, backend):
    gremlin = GremlinSettings(port=free_port(), backend=backend)
    server = server_for(settings_for(arango, home), gremlin, open_store, QUICK_START)
    with following(server), connect(gremlin.local_url, retry_for=60) as graph:
        yield graph


def test_the_properties_agree_with_the_migrated_schema(arango, registry, tmp_path):
    with open_arango(arango) as store:
        for each in (registry, extended(registry, ["lone.thing", "queue"], calls=("service", "queue"))):
            store.migrate(each)
            properties = provider_of(settings_for(arango, tmp_path))(each)
            (migrated,) = store.database.driver.graphs()

            definitions = [
                re.fullmatch(r"(\w+):\[(.+)]->\[(.+)]", text).groups()
                for text in properties[f"{PREFIX}.graph.edgeDefinitions"]
            ]
            assert {name: ({*a.split(",")}, {*b.split(",")}) for name, a, b in definitions} == {
                edge["edge_collection"]: (
                    {*edge["from_vertex_collections"]},
                    {*edge["to_vertex_collections"]},
                )
                for edge in migrated["edge_definitions"]
            }
            assert properties[f"{PREFIX}.graph.orphanCollections"] == sorted(migrated["orphan_collections"])
            assert properties[f"{PREFIX}.graph.name"] == migrated["name"]
        assert "lone_thing" in migrated["orphan_collections"]
        assert store.database.driver.has_collection("TINKERPOP-GRAPH-VARIABLES")


def test_the_provider_gets_the_readers_account(registry, tmp_path):
    table = {"url": "https://db.example", "username": "reader", "password": "r", "writer_username": "writer"}
    properties = provider_of(Settings(tmp_path, tables={"arango": table}))(registry)
    assert [properties[f"{PREFIX}.driver.{key}"] for key in ("hosts", "useSsl", "user", "password")] == [
        "db.example:443",
        "true",
        "reader",
        "r",
    ]


def test_the_provider_needs_arangodb(tmp_path):
    with pytest.raises(KgraphError, match=r"arango\.url is not set"):
        provider_of(Settings(tmp_path))


def test_a_provider_that_may_not_write_its_variables_names_the_right():
    ended = JvmEndedError("ArangoDBException: Response: 403, Error: 11 - forbidden", 1)
    assert "Read/Write on the collection TINKERPOP-GRAPH-VARIABLES" in str(ended)


def check_it_shows_the_store(root, registry, home, backend):
    with shipped_accounts(root) as arango, open_arango(arango) as store:
        store.migrate(registry)
        write(store, service("a"), service("b"), calls("a", "b"), calls("a", "c"))
        with graph_over(arango, home, backend) as graph:
            await_equal(graph, store)
            write(store, service("c"), deleting=[service("b")])
            await_equal(graph, store)
            assert graph.query("g.V().has('service','service_name','a').out().values('service_name')") == [
                "c"
            ]
            with pytest.raises(RefusedError):
                graph.g.V().drop().iterate()
            store.migrate(extended(registry, ["queue"], calls=("service", "queue")))
            write(store, service("b"))
            await_equal(graph, store)


def test_a_replica_follows_arangodb(arango, registry, tmp_path):
    check_it_shows_the_store(arango, registry, tmp_path, "replica")


@pytest.mark.slow
@pytest.mark.parametrize("arango", ["arango_server"], indirect=True)
def test_the_provider_reads_arangodb(arango, registry, tmp_path):
    check_it_shows_the_store(arango, registry, tmp_path, "arangodb")


def test_the_image_holds_the_providers_jars():
    dockerfile = (Path(__file__).parents[2] / "deploy" / "Dockerfile").read_text()
    assert "KGRAPH_GREMLIN_BACKEND=arangodb kgraph gremlin --prepare" in dockerfile


@pytest.mark.slow
def test_any_provider_is_behind_the_allow_list(shop_home):
    def tinkergraph(_):
        return {"gremlin.graph": "org.apache.tinkerpop.gremlin.tinkergraph.structure.TinkerGraph"}

    gremlin = GremlinSettings(port=free_port())
    server = GremlinServer(gremlin, lambda: open_store(Settings(shop_home)), "g", tinkergraph, QUICK_START)
    with server, connect(gremlin.local_url) as graph:
        with pytest.raises(RefusedError):
            graph.g.add_v("service").iterate()
        assert graph.g.V().count().next() == 0

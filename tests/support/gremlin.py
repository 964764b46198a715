"""A Gremlin server that follows a data folder, and the graph as it shows there."""

import re
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Thread

from msgspec import to_builtins

from kgraph_platform.engines.profile import open_store
from kgraph_platform.gremlin.launch import server_for
from kgraph_platform.gremlin.settings import GremlinSettings
from kgraph_platform.settings import Settings
from tests.support import stores
from tests.support.command import free_port, wait_for
from tests.support.needs import need_maven, need_module
from tests.support.stores import service

MANUAL = Path(__file__).parents[2] / "docs" / "gremlin.md"
QUICK_START = ("-XX:TieredStopAtLevel=1",)


def need_gremlin():
    need_module("gremlin_python", "gremlin")
    need_maven()


@contextmanager
def following(server):
    stop = Event()
    with server:
        follower = Thread(target=server.follow, args=[stop])
        follower.start()
        try:
            yield server
        finally:
            stop.set()
            follower.join()


def serving(home, jvm_options=QUICK_START, **options):
    need_gremlin()
    gremlin = GremlinSettings(**{"port": free_port(), **options})
    return following(server_for(Settings(home), gremlin, open_store, jvm_options))


@contextmanager
def stock_source(url, **options):
    """gremlinpython as it comes."""
    from gremlin_python.driver.driver_remote_connection import DriverRemoteConnection
    from gremlin_python.process.anonymous_traversal import traversal

    connection = DriverRemoteConnection(url, "g", pool_size=1, **options)
    try:
        yield traversal().with_(connection)
    finally:
        connection.close()


def served_elements(graph):
    """In the form and order of an export."""
    from kgraph_platform.gremlin.results import json_result

    return sorted(json_result(graph.query("g.union(V(), V().outE())")), key=lambda element: element["id"])


def stored_elements(store):
    return to_builtins(list(store.elements()))


def await_equal(graph, store):
    wait_for(lambda: served_elements(graph) == stored_elements(store))


def calls(caller, callee, **attributes):
    return stores.calls(service(caller), service(callee), **attributes)


def write(store, *upserts, deleting=()):
    """As one batch."""
    store.apply([*map(stores.delete, deleting), *map(stores.upsert, upserts)])


def recipes():
    """The cookbook's questions, each with its traversal and the answer that it shows."""
    text = MANUAL.read_text(encoding="utf-8")
    found = re.findall(r"^### ([^\n]+)\n\n```gremlin\n(.*?)```\n\n```text\n(.*?)```", text, re.M | re.S)
    assert len(found) == text.count("```gremlin")
    return found
